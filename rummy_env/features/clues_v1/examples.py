"""Clues with the right answers, which come from the hidden hands and so serve training alone."""

from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env._compiler.intrinsics import as_int
from rummy_env._compiler.lanes import write
from rummy_env._support.checks import MAX_SEED, whole
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.fits import completing, playable
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import Array
from rummy_env.features.clues_v1.names import CARD, OF_CARD, OF_HAND, SEAT
from rummy_env.features.clues_v1.rows import fill_clues
from rummy_env.features.clues_v1.trail import follow
from rummy_env.features.clues_v1.unseen import copies, read_unseen, without
from rummy_env.features.features_v1 import estimates
from rummy_env.features.features_v1.describing import checked_house, checked_planes
from rummy_env.features.features_v1.estimates import Hand, left_over, plus
from rummy_env.features.features_v1.hidden import true_hand
from rummy_env.observation import history_v0
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at
from rummy_env.rules import Rules

EVENTS = 128
"""How many of the latest events are read. Few rounds have more."""


class Examples(NamedTuple):
    """Clues to one other seat's hand in each of N positions, and the truth."""

    boards: Array  # (N, CARD) of int64, whose bit c says whether the clue holds for card c
    seats: Array  # (N, SEAT)
    live: Array  # (N, 53): 1 for the cards that get a prediction
    copies: Array  # (N, 53): the unseen copies of each card
    of_cards: Array  # (N, 53, OF_CARD), in which `held` counts copies
    of_hands: Array  # (N, OF_HAND)


def describe_examples(
    states: Any, history: Any, chosen: Any, seed: int, *, rules: Rules | None = None
) -> Examples:
    """An example from each of `Batch.states` at `chosen`. `seed` picks the seats and guesses."""
    states, chosen = checked_planes(states, chosen, state=True)
    history, size = history_v0.checked_history(history, len(states), EVENTS), len(chosen)
    shapes = (len(SEAT),), (FACES,), (FACES,), (FACES, len(OF_CARD)), (len(OF_HAND),)
    rows = (np.empty((size, *shape), np.float32) for shape in shapes)
    out = Examples(np.empty((size, len(CARD)), np.int64), *rows)
    _fill_examples(
        states, history, chosen, whole("seed", seed, 0, MAX_SEED), checked_house(rules), out
    )
    return out


@kernel
def _fill_examples(
    states: Array, history: Array, chosen: Array, seed: int, house_bits: int, out: Examples
) -> None:
    """Half are about the next seat and the rest about any. In half, some cards are guessed."""
    pile, of_cards = estimates.new_pile(), out.of_cards
    for k in range(len(chosen)):
        state, stream = states[chosen[k]], mix(seed, k)
        players = max(as_int(state[layout.PLAYERS]), 2)
        place = 1 + below(mix(stream, -1), players - 1) * (mix(stream, -2) & 1)
        trail = follow(history[chosen[k]], place, pile)
        table = estimates.for_others(estimates.read_table(state, pile, house_bits))
        unseen = read_unseen(state)
        true_at, known_at = seat_at(players) + place * FACES, seat_at(place) + layout.KNOWN

        # Each set of so many hidden cards is as likely to be the guessed one.
        remaining, guessed, hidden = estimates.hidden_count(state, place), Hand(0, 0, 0, 0), 0
        wanted = below(mix(stream, -3), remaining) * (mix(stream, -4) & 1)
        for card in range(FACES):
            held = 0
            for _ in range(state[true_at + card] - state[known_at + card]):
                hidden |= (card != JOKER) << card
                if below(mix(stream, remaining), remaining) < wanted - guessed.size:
                    guessed, unseen = plus(guessed, 1 << card, table.house), without(unseen, card)
                else:
                    held += 1
                remaining -= 1
            of_cards[k, card, 0] = held

        cards = fill_clues(out.boards[k], out.seats[k], state, place, table, trail, unseen, guessed)
        hand = true_hand(state, place, table.house)
        plays = estimates.could_play(hand, table)
        with_pile = playable(hand.cards | table.pile, hand.jokers, 2, table.ends, table.house)
        for card in range(FACES):
            out.live[k, card], out.copies[k, card] = cards >> card & 1, copies(unseen, card)
            of_cards[k, card, 1] = completing(hidden, table.house) >> card & 1
            of_cards[k, card, 2], of_cards[k, card, 3] = plays >> card & 1, with_pile >> card & 1
        left = left_over(hand, table)
        points = left.points / 40, (hand.points - left.points) / 40
        write(out.of_hands[k], 0, (*points, left.size <= 1, left.size <= 2))
