"""`greedy` playing whole turns, with no return to Python between its moves."""

from typing import Any

from rummy_env.agents.greedy import greedy_move
from rummy_env.batch.kernels import STEP, step_games
from rummy_env.encoding.planes_v0.write import observe
from rummy_env.engine.compiled import kernel
from rummy_env.engine.legal import find_legal, write_mask
from rummy_env.engine.play import advance
from rummy_env.engine.state import Array

# Games at a time: few enough that their rows stay in the nearest cache from move to move.
_BLOCK = 16


@kernel
def play_greedy_turns(
    playing: Array,
    seats: Array,
    observations: Array,
    masks: Array,
    to_play: Array,
    actions: Array,
    moving: Array,
    rewards: Array,
    done: Array,
    buffers: tuple[Any, ...],
) -> None:
    """In the games that `playing` picks, move until `seats[i]` is to play or `done[i]` is set.

    The games that are `moving` first play their `actions`. Both arrays are then scratch space.
    The batch neither records nor resets itself.
    """
    for first in range(0, len(seats), _BLOCK):
        last = min(first + _BLOCK, len(seats))
        busy = True
        while busy:
            step_games(first, last, STEP, actions, moving, rewards, done, *buffers)
            busy = False
            for i in range(first, last):
                moving[i] = playing[i] and not done[i] and to_play[i] != seats[i]
                if moving[i]:
                    actions[i] = greedy_move(observations[i], masks[i])
                    busy = True


@kernel
def play_greedy_replies(
    state: Array,
    legal: Array,
    decks: Array,
    action: int,
    seat: int,
    mode: int,
    dense: bool,
    room: Any,
) -> tuple[int, float, bool]:
    """In a lone game, play a legal `action` or -1 for none, then greedy's until `seat` is to move.

    It stops sooner at a round's end or a full log. `room` is the result, rewards, observation, mask
    and log. Returns how many moves it logged, what they paid `seat`, and whether a round ended.
    """
    game, (result, rewards, observation, mask, log) = state[0], room
    moves, paid = 0, 0.0
    result[0].ended = False
    while moves < len(log) and not result[0].ended:
        if moves or action < 0:
            if game.to_play == seat:
                break
            observe(game, game.to_play + 0, observation)
            write_mask(legal, mask, -1)
            action = greedy_move(observation, mask)
        log[moves], rewards[seat] = action, 0
        advance(game, action, decks, result[0], rewards, mode, dense)
        find_legal(game, legal)
        moves, paid = moves + 1, paid + rewards[seat]
    return moves, paid, result[0].ended
