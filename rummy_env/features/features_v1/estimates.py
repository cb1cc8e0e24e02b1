"""An observation as bitboards, and the estimates that a card player makes from them.

These are hints for a network. They may be rough, and never decide what is legal.
"""

from typing import NamedTuple

from rummy_env.cards import FACES, JOKER
from rummy_env.engine.actions import TAKES, WORTH
from rummy_env.engine.bitboards import NATURALS, SPOTS, cards_at, other_suits, spots
from rummy_env.engine.compiled import helper, inline
from rummy_env.engine.fits import can_play, completing, pairing
from rummy_env.engine.intrinsics import as_float, as_int, count, gather, lowest
from rummy_env.engine.score import worth
from rummy_env.engine.state import Array
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    open_ends,
    plane,
    seat_at,
    unseen_cards,
)

# The rows of `notes`, which hold a number for each card while one position is described:
# the chance that the rival hides it, the rival's hidden pairs that would meld with it, the pairs
# in the stock that would, and the chance that the rival could play it.
NOTES = HELD, PAIRS, WAYS, DANGER = range(4)


class Hand(NamedTuple):
    cards: int
    jokers: int
    size: int
    points: int


class Table(NamedTuple):
    """What is on the table and what is unseen. The rival is the next player."""

    low: int
    high: int
    sets: int
    pips: int
    keep: int  # cards needed for the last discard
    pile: int
    pile_size: int
    unseen: int
    rival_odds: float  # that the rival holds a given unseen card
    joker_odds: float


@inline
def write(row: Array, at: int, values: tuple[float, ...]) -> int:
    for k in range(len(values)):
        row[at + k] = values[k]
    return at + len(values)


@helper
def read_hand(seen: Array, at: int) -> Hand:
    cards, twins, jokers = plane(seen, at), plane(seen, at, 2), as_int(seen[at + JOKER])
    pips = as_int(seen[layout.PIPS])
    points = worth(cards, pips) + worth(twins, pips) + jokers * WORTH[0, JOKER]
    return Hand(cards, jokers, count(cards) + count(twins) + jokers, points)


@helper
def read_table(seen: Array, pile: Array) -> Table:
    """Also lists the pile's cards in `pile`, by depth."""
    for at in (0, FACES):
        found = gather(seen, layout.PILE + at, 1) & (1 << (TAKES - FACES if at else FACES)) - 1
        while found:
            index = lowest(found)
            found &= found - 1
            pile[seen[layout.PILE + at + index]] = min(index, JOKER)
    jokers = seen[layout.JOKERS] * seen[layout.PACKS]
    jokers -= seen[layout.TABLE + JOKER] + seen[layout.HAND + JOKER]
    for depth in range(1, seen[layout.PILE_SIZE] + 1):
        jokers -= pile[depth] == JOKER
    hidden, rival_hidden = as_int(seen[layout.STOCK_SIZE]), 0
    for place in range(1, seen[layout.PLAYERS]):
        known = read_hand(seen, seat_at(place) + layout.KNOWN)
        unknown = seen[seat_at(place) + layout.HAND_SIZE] - known.size
        jokers, hidden = jokers - known.jokers, hidden + unknown
        rival_hidden = unknown if place == 1 else rival_hidden
    low, high, sets = open_ends(seen)
    odds = rival_hidden / max(hidden, 1)
    return Table(
        low,
        high,
        sets,
        as_int(seen[layout.PIPS]),
        as_int(seen[layout.FINAL_DISCARD]),
        plane(seen, layout.PILE),
        as_int(seen[layout.PILE_SIZE]),
        unseen_cards(seen, as_int(seen[layout.PLAYERS])),
        odds,
        odds * jokers,
    )


@inline
def plus(hand: Hand, card: int, pips: int) -> Hand:
    return Hand(
        hand.cards | 1 << card & NATURALS,
        hand.jokers + (card == JOKER),
        hand.size + 1,
        hand.points + WORTH[pips, card],
    )


@inline
def fits(card: int, hand: Hand, table: Table) -> bool:
    """Whether a card of the hand could be played."""
    spare = hand.size - 1 - table.keep
    return can_play(card, hand.cards, hand.jokers, spare, table.low, table.high, table.sets)


@inline
def _runs(cards: int) -> int:
    held = spots(cards)
    starts = held & held >> 4 & held >> 8
    return cards_at(starts | starts << 4 | starts << 8)


@inline
def _sets(cards: int) -> int:
    a, b, c = other_suits(cards)
    return cards & (a & (b | c) | b & c)


@helper
def left_over(hand: Hand, table: Table) -> Hand:
    """Roughly what stays in hand after putting down all that fits."""
    cards, jokers, low, high = hand.cards, hand.jokers, table.low, table.high
    runs, sets = _runs(cards), _sets(cards)
    down = runs | sets
    if runs & sets:
        runs, sets = runs | _sets(cards & ~runs), sets | _runs(cards & ~sets)
        down = runs if count(runs) >= count(sets) else sets
    left = cards & ~down & ~table.sets
    while spots(left) & (low | high):
        laid = spots(left) & (low | high)
        left &= ~cards_at(laid)
        low, high = low & ~laid | (low & laid) >> 4, (high & ~laid | (high & laid) << 4) & SPOTS
    while jokers > 0:
        paired = left & pairing(left)
        if paired:
            first = 1 << lowest(paired)
            left ^= first | 1 << lowest(left & pairing(first))
        elif left == cards and not low | high | table.sets:
            break
        jokers -= 1
    played = hand.jokers - jokers
    points = worth(cards ^ left, table.pips) + played * WORTH[0, JOKER]
    return Hand(left, jokers, hand.size - count(cards ^ left) - played, hand.points - points)


@helper
def summarise(row: Array, at: int, hand: Hand, left: Hand, table: Table) -> int:
    """Write SUMMARY: what a hand can put down, what is left, and its prospects."""
    outs = completing(left.cards)
    values = (
        hand.size / 7,
        as_float(hand.jokers),
        (hand.points - left.points) / 40,
        left.points / 40,
        left.size / 5,
        as_float(left.size <= 1),
        as_float(left.size <= 2),
        count(left.cards & pairing(left.cards)) / 4,
        count(outs & table.unseen) / 4,
        count(outs & table.pile) / 2,
        count(left.cards & completing(left.cards | table.unseen | table.pile)) / 5,
    )
    return write(row, at, values)


@inline
def partners(card: int, cards: int) -> int:
    """The cards that would make a meld with `card` and one of `cards`."""
    near = pairing(1 << card)
    return completing(cards & near | 1 << card) & near


@helper
def best_pickup(row: Array, at: int, hand: Hand, table: Table, pile: Array, top: int) -> int:
    """Write PICKUP: the deepest pickup, and the draws that would open a deeper one.

    The pile starts at `pile[top]`: 0 after a discard, 1 as it lies, and more after a pickup.
    """
    grown = best = hand
    keys = promise = pickups = 0
    for depth in range(top, table.pile_size + 1):
        card = pile[depth]
        grown = plus(grown, card, table.pips)
        if fits(card, grown, table):
            best, keys, promise = grown, 0, 0
            pickups += 1
        elif card != JOKER:
            opening = partners(card, grown.cards) & table.unseen
            keys |= opening
            promise += count(opening) * min(grown.size - best.size, 10)
    at = write(row, at, (count(keys) / 4, min(promise, 100) / 20, min(pickups, 8) / 3))
    if best.size > hand.size:
        left = left_over(best, table)
        gain = (best.points - left.points) / 40, (best.size - hand.size) / 5
        write(row, at, (*gain, left.size / 5, as_float(left.size <= 1)))
    return at + 4


@helper
def lay_offs(table: Table) -> int:
    return cards_at(table.low | table.high) | table.sets


@inline
def keys_to(card: int, hand: Hand, table: Table) -> int:
    """The unseen cards, any one of which would let this hand play `card`."""
    bridges = spots(1 << card) << 4 & table.low | spots(1 << card) >> 4 & table.high
    melds = pairing(1 << card) if hand.jokers else partners(card, hand.cards)
    return table.unseen & (melds | cards_at(bridges))


@inline
def chance(notes: Array, cards: int) -> float:
    """How many of these cards the rival is expected to hide."""
    total = 0.0
    while cards:
        total += notes[HELD, lowest(cards)]
        cards &= cards - 1
    return total
