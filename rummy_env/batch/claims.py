"""Sharing a batch's work among threads, each claiming chunks of games until none is left.

The threads meet in `board`, an int64 array with a cache line for each counter. Each job has a
number, `serial * _TASKS + task`, which is higher than the last job's. Each chunk has a counter, and
the thread that raises it to the job's number does that chunk. So a thread that is late for a job
finds nothing left to claim, and no counter is ever reset.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import WORD, address
from rummy_env.batch.kernels import STEP, first_refused, sample_games, step_games
from rummy_env.engine.state import Array

# Tasks beside those of `step_games`.
CHECK, SAMPLE = 6, 7
_TASKS = 8
LINE = 16  # counters apart, since processors fetch cache lines in pairs
JOB, FINISHED, REFUSED, SHARES = range(0, 4 * LINE, LINE)
# A line for each share follows, with its first chunk and how many its thread last stepped.
FIRST, STEPPED = 0, 8
_CHUNKS_A_SHARE = 32
# Looks at a counter, of about a nanosecond each, before a helper sleeps. Waking takes as long as
# stepping hundreds of games, so it waits out the Python between two steps.
_PATIENCE = 500_000

if TYPE_CHECKING:

    def _add(board: Array, at: int, amount: int) -> int: ...
    def _raise_to(board: Array, at: int, amount: int) -> int: ...
    def _read(board: Array, at: int) -> int: ...
else:

    def _atomic(operation):
        """An intrinsic that changes `board[at]` atomically, and gives what it held before."""

        @intrinsic
        def change(typing, board, at, amount):
            def build(context, builder, signature, args):
                counter = address(context, builder, signature.args[0], args[0], args[1], WORD)
                return builder.atomic_rmw(operation, counter, args[2], "seq_cst")

            return types.int64(board, types.int64, types.int64), build

        return change

    _add, _raise_to = _atomic("add"), _atomic("max")

    @intrinsic
    def _read(typing, board, at):
        """`board[at]`, along with all that its writers wrote before they changed it."""

        def build(context, builder, signature, args):
            counter = address(context, builder, signature.args[0], args[0], args[1], WORD)
            return builder.load_atomic(counter, "acquire", 8)

        return types.int64(board, types.int64), build


def new_board(shares: int) -> Array:
    board = np.zeros(SHARES + (shares + 1 + shares * _CHUNKS_A_SHARE) * LINE, np.int64)
    board[SHARES + FIRST :: LINE][: shares + 1] = np.arange(shares + 1) * _CHUNKS_A_SHARE
    return board


@helper
def _even_out(shares: int, board: Array) -> None:
    """Give a faster thread more games of its own, so that few move between caches at each step."""
    before = 0
    for at in range(SHARES + LINE, SHARES + shares * LINE, LINE):
        before += board[at - LINE + STEPPED]
        board[at - LINE + STEPPED] = 0
        first = board[at + FIRST]
        if before > first + 1 and first + 1 < board[at + LINE + FIRST]:
            board[at + FIRST] += 1
        elif before < first - 1 and first - 1 > board[at - LINE + FIRST]:
            board[at + FIRST] -= 1


@helper
def _work(job: int, share: int, shares: int, board: Array, forfeit: bool, args: Any) -> None:
    actions, where, rewards, done, states, legal = args[:6]
    chunks, games, task, worked = shares * _CHUNKS_A_SHARE, len(states), job % _TASKS, 0
    claims = SHARES + (shares + 1) * LINE
    for turn in range(shares):
        owner = SHARES + (share + turn) % shares * LINE
        start, stop = board[owner + FIRST], board[owner + LINE + FIRST]
        for k in range(stop - start):
            # Its own from the front and others' from the back, so most games stay in one cache.
            chunk = stop - 1 - k if turn else start + k
            if _raise_to(board, claims + chunk * LINE, job) >= job:
                if turn == 0 or shares == 2:
                    break  # the rest have been claimed from the other end
                continue
            first, last = games * chunk // chunks, games * (chunk + 1) // chunks
            if task == CHECK:
                refused = first_refused(first, last, states, legal, actions, where, forfeit)
                if refused < games:
                    _raise_to(board, REFUSED, games - refused)
            elif task == SAMPLE:
                sample_games(first, last, legal, args[6], actions)
            else:
                for i in range(first, last):
                    done[i] = False
                    for seat in range(rewards.shape[1]):
                        rewards[i, seat] = 0
                step_games(first, last, task, *args)
            worked += 1
        if task in (CHECK, SAMPLE) and turn == 0 and share:
            break  # light work is not worth another thread's cache lines
    if task == STEP:
        board[SHARES + share * LINE + STEPPED] = worked
    _add(board, FINISHED, worked)


@kernel
def take_part(share: int, task: int, shares: int, board: Array, forfeit: bool, args: Any) -> int:
    """As share 0, get a task done; a STEP is checked first. As another, help until none comes.

    Returns the first game whose action is refused, or the number of games.
    """
    chunks, job, waited = shares * _CHUNKS_A_SHARE, 0, 0
    doing = CHECK if task == STEP else task
    while waited < _PATIENCE:
        if share == 0:
            if doing == CHECK:
                board[REFUSED] = 0
            job = (board[JOB] // _TASKS + 1) * _TASKS + doing
            _raise_to(board, JOB, job)
        elif _read(board, JOB) == job:
            waited += 1
            continue
        else:
            job, waited = _read(board, JOB), 0
        _work(job, share, shares, board, forfeit, args)
        if share == 0:
            while _read(board, FINISHED) < chunks * (job // _TASKS):
                pass
            if doing == STEP:
                _even_out(shares, board)
            if doing == task or board[REFUSED]:
                return len(args[0]) - board[REFUSED] * (doing == CHECK)
            doing = task
    return 0
