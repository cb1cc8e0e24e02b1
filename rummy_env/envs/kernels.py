"""The compiled parts of the vector environments."""

from rummy_env.encoding.planes_v0.write import observe
from rummy_env.engine.compiled import kernel
from rummy_env.engine.legal import write_mask
from rummy_env.engine.rng import draw_seating
from rummy_env.engine.state import NONE, Array


@kernel
def read_endings(
    states: Array, seats: Array, games: Array, observations: Array, scores: Array, forfeited: Array
) -> None:
    for k, i in enumerate(games):
        observe(states[i], seats[i], observations[k])
        for seat in range(scores.shape[1]):
            scores[k, seat] = states[i].totals[seat]
        forfeited[k] = states[i].forfeited != NONE


@kernel
def write_masks(legal: Array, masks: Array) -> None:
    """Faster than copying the batch's masks, since the bits are an eighth of the size."""
    for i in range(len(legal)):
        write_mask(legal[i], masks[i], -1)


@kernel
def take_seats(
    games: Array,
    states: Array,
    fixed_seat: int,
    offered: Array,
    seats: Array,
    agent_at: Array,
    is_over: Array,
    unpaid: Array,
) -> None:
    players = unpaid.shape[1]
    for i in games:
        seats[i], choice = draw_seating(states[i].seed, fixed_seat, players, len(offered))
        agent_at[i] = offered[choice]
        is_over[i] = False
        for seat in range(players):
            unpaid[i, seat] = 0
