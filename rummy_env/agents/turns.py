"""`greedy` playing whole turns in a batch, with no return to Python between its moves."""

from typing import Any

from rummy_env.agents.greedy import greedy_move
from rummy_env.batch.kernels import STEP, step_games
from rummy_env.engine.compiled import kernel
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
