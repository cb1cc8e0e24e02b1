"""Counting the cards that the observer has not seen."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int, count
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.state import Array
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import unseen_cards, unseen_jokers


class Unseen(NamedTuple):
    once: int  # a board of the cards with an unseen copy
    twice: int
    jokers: int


@helper
def read_unseen(seen: Array) -> Unseen:
    players = as_int(seen[layout.PLAYERS])
    return Unseen(*unseen_cards(seen, players), unseen_jokers(seen, players))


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
