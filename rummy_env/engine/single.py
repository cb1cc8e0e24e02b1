"""Kernels for one game, held in an array of one record. `legal` is a row of WORDS int64."""

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.deal import can_reshuffle, deal, reshuffle, start
from rummy_env.engine.legal import WORDS, find_legal, list_legal, write_mask
from rummy_env.engine.play import advance, ending_after_turn
from rummy_env.engine.score import has_won_match, leaders
from rummy_env.engine.state import FORFEIT, NO_STOCK, NONE, OVER, Array


@kernel
def start_game(state: Array, seed: int, decks: Array, legal: Array) -> None:
    start(state[0], seed, decks)
    refresh_legal(state, legal)


@kernel
def deal_again(state: Array, decks: Array, legal: Array) -> None:
    """Replace the deal of a round in which nobody has moved."""
    deal(state[0], decks)
    refresh_legal(state, legal)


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


def legal_in(state: Array) -> Array:
    legal = np.zeros(WORDS, np.int64)
    refresh_legal(state, legal)
    return legal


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


@kernel
def is_match_won(state: Array) -> bool:
    return has_won_match(state[0])


@kernel
def round_ending(state: Array) -> int:
    """How the round ended or, at the start of a turn, how it should have; else NONE."""
    game, shortest = state[0], 0
    if game.forfeited != NONE:
        return FORFEIT
    for seat in range(game.players):
        shortest = seat if game.hand_size[seat] < game.hand_size[shortest] else shortest
    ending = ending_after_turn(game, shortest)
    # The one ending that no discard brings is a draw from the empty stock.
    return NO_STOCK if ending == NONE and game.phase == OVER else ending
