"""Counting the cards that the observer has not seen."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int, count
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import read_hand
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import plane, seat_at, unseen_cards


class Unseen(NamedTuple):
    once: int  # a board of the cards with an unseen copy
    twice: int
    jokers: int


@helper
def read_unseen(seen: Array) -> Unseen:
    players = as_int(seen[layout.PLAYERS])
    met = plane(seen, layout.PILE) | plane(seen, layout.TABLE) | plane(seen, layout.HAND)
    jokers = seen[layout.JOKERS] * seen[layout.PACKS]
    jokers -= seen[layout.TABLE + JOKER] + seen[layout.HAND + JOKER]
    for at in (JOKER, FACES + JOKER, 2 * FACES, 2 * FACES + 1):
        jokers -= seen[layout.PILE + at] > 0
    for place in range(1, players):
        met |= plane(seen, seat_at(place) + layout.KNOWN)
        jokers -= seen[seat_at(place) + layout.KNOWN + JOKER]
    twice = NATURALS & ~met if seen[layout.PACKS] > 1 else 0
    return Unseen(unseen_cards(seen, players), twice, max(jokers, 0))


@helper
def copies(unseen: Unseen, card: int) -> int:
    if card == JOKER:
        return unseen.jokers
    return (unseen.once >> card & 1) + (unseen.twice >> card & 1)


@helper
def total(unseen: Unseen) -> int:
    return count(unseen.once) + count(unseen.twice) + unseen.jokers


@helper
def without(unseen: Unseen, card: int) -> Unseen:
    bit = 1 << card & NATURALS
    once = unseen.once & (~bit | unseen.twice)
    return Unseen(once, unseen.twice & ~bit, unseen.jokers - (card == JOKER))


@helper
def hidden_count(seen: Array, place: int) -> int:
    """How many of a seat's cards the observer has not seen."""
    at = seat_at(place)
    return max(seen[at + layout.HAND_SIZE] - read_hand(seen, at + layout.KNOWN, 0).size, 0)
