"""Kernels for one game, held in an array of one record. `legal` is a row of WORDS int64."""

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.deal import can_reshuffle, reshuffle, start
from rummy_env.engine.legal import find_legal, list_legal, write_mask
from rummy_env.engine.play import advance
from rummy_env.engine.score import leaders
from rummy_env.engine.state import Array


@kernel
def start_game(state: Array, seed: int, decks: Array, legal: Array) -> None:
    start(state[0], seed, decks)
    find_legal(state[0], legal)


@kernel
def step_game(
    state: Array,
    action: int,
    decks: Array,
    legal: Array,
    result: Array,
    rewards: Array,
    mode: int,
    dense: bool,
) -> bool:
    """Play a legal move or GIVE_UP, set the float32 `rewards`, and say if a round ended."""
    result[0].ended = False
    for seat in range(len(rewards)):
        rewards[seat] = 0
    advance(state[0], action, decks, result[0], rewards, mode, dense)
    find_legal(state[0], legal)
    return result[0].ended


@kernel
def refresh_legal(state: Array, legal: Array) -> None:
    find_legal(state[0], legal)


@kernel
def reshuffle_if_due(state: Array) -> bool:
    """The first half of a draw from the empty stock. Says whether there is a new stock."""
    is_due = can_reshuffle(state[0])
    if is_due:
        reshuffle(state[0])
    return is_due


@kernel
def legal_list(legal: Array, out: Array) -> int:
    return list_legal(legal, out)


@kernel
def legal_mask(legal: Array, mask: Array) -> None:
    write_mask(legal, mask, -1)


@kernel
def leading_seats(state: Array) -> int:
    """The seats with the highest total, as bits: the winners, once the game is over."""
    return leaders(state[0])[0]
