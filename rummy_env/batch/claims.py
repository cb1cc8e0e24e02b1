"""One step of a batch shared among threads, each claiming chunks of games until none is left."""

from typing import TYPE_CHECKING, Any

from numba import types
from numba.extending import intrinsic

from rummy_env.batch.kernels import step_games
from rummy_env.engine.compiled import kernel
from rummy_env.engine.intrinsics import WORD, address
from rummy_env.engine.state import Array

# Looks at a counter, of about a nanosecond each. Waiting so is cheaper than sleeping and waking.
_PATIENCE, _LINGER = 500_000, 2_000

if TYPE_CHECKING:

    def _add(row: Array, at: int, amount: int) -> int: ...
    def _read(row: Array, at: int) -> int: ...
else:

    @intrinsic
    def _add(typing, row, at, amount):
        """Add to `row[at]` atomically, and give what it held before."""

        def build(context, builder, signature, args):
            counter = address(context, builder, signature.args[0], args[0], args[1], WORD)
            return builder.atomic_rmw("add", counter, args[2], "seq_cst")

        return types.int64(row, types.int64, types.int64), build

    @intrinsic
    def _read(typing, row, at):
        """`row[at]`, along with all that its writers wrote before they added to it."""

        def build(context, builder, signature, args):
            counter = address(context, builder, signature.args[0], args[0], args[1], WORD)
            return builder.load_atomic(counter, "acquire", 8)

        return types.int64(row, types.int64), build


@kernel
def step_claimed(share: int, shares: int, games: int, claims: Array, args: tuple[Any, ...]) -> bool:
    """Step every chunk that no other thread has claimed, and say whether all are finished.

    `claims` starts as zeros: one for each chunk, then the count of those finished.
    """
    chunks, stepped = len(claims) - 1, 0
    for turn in range(shares):
        owner = (share + turn) % shares
        first, last = chunks * owner // shares, chunks * (owner + 1) // shares
        for k in range(last - first):
            # Its own from the front and others' from the back, so most games stay in one cache.
            chunk = last - 1 - k if turn else first + k
            if not _read(claims, chunk) and not _add(claims, chunk, 1):
                step_games(games * chunk // chunks, games * (chunk + 1) // chunks, *args)
                stepped += 1
    _add(claims, chunks, stepped)
    for _ in range(_PATIENCE):
        if _read(claims, chunks) == chunks:
            # Helpers leave last, so that the caller finds Python's lock free.
            for _ in range(_LINGER if share else 0):
                _read(claims, chunks)
            return True
    return False
