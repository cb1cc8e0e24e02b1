"""An observation as bitboards, and the estimates that a card player makes from them.

These are hints for a network. They may be rough, and never decide what is legal. Most take lanes:
several hands at once, such as the hand after each legal move. One card is then a board too, with
bit 52 for a joker, or 0 for none.
"""

from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count, gather, lowest, on_stack, short_loop
from rummy_env._compiler.lanes import LANES, Lanes, anywhere, spread, transpose, union, where, write
from rummy_env.cards import FACES, JOKER
from rummy_env.engine import fits
from rummy_env.engine.actions import TAKES
from rummy_env.engine.bitboards import NATURALS, cards_at, completing_sets, spots
from rummy_env.engine.fits import Ends, completing, pairing
from rummy_env.engine.house import House, read_house, run_spots
from rummy_env.engine.points import worth
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import names
from rummy_env.observation.planes_v0 import layout, read
from rummy_env.observation.planes_v0.read import plane, seat_at

# The rows of `notes`, which hold a number for each card while one position is described:
# the chance that the rival hides it, and its hidden pairs that would meld with it; the same two
# for the stock; the rival's hidden cards that would meld with it and a joker; and the chance that
# the rival could play it.
NOTES = HELD, PAIRS, FREE, WAYS, NEARBY, DANGER = range(6)
NO_CARD = 63  # a place in the notes that stays zero

new_notes = on_stack((len(NOTES), NO_CARD + 1), np.float64)
new_pile = on_stack((128,), np.int64)
new_columns = on_stack((len(names.MOVE) + LANES, LANES), np.float32)

Summary = names.tuple_of("Summary", names.SUMMARY, __name__)


class Hand(NamedTuple):
    cards: int
    jokers: int
    size: int
    points: int


class Table(NamedTuple):
    """What is on the table and what is unseen. The rival is the next player."""

    ends: Ends
    must_meld: int  # 1 if those ends take no card until a meld has been made
    house: House
    keep: int  # cards needed for the last discard
    pile: int
    pile_size: int
    unseen: int
    rival_odds: float  # that the rival holds a given unseen card
    joker_odds: float


class Pile(NamedTuple):
    """The pile in each lane: `discard` on top of what is left once `taken` cards have gone."""

    cards: Array  # by depth, from 1
    top: int  # the depth to start from, which is 0 if any lane has a discard
    taken: Lanes
    discard: Lanes


@inline
def with_ends(table: Table, ends: Ends, must_meld: Lanes) -> Table:
    return Table(ends, must_meld, *table[2:])


@inline
def for_others(table: Table) -> Table:
    """The planes do not say who else must meld first, so the others are taken to be free."""
    return with_ends(table, table.ends, table.must_meld & 0)


@inline
def _usable_ends(hand: Hand, table: Table) -> Ends:
    """Those on which this hand may lay off, at once or after a meld that it holds."""
    barred = table.must_meld
    if table.house.after_meld:
        barred = table.must_meld > fits.holds_meld(hand.cards, hand.jokers, table.house)
    return table.ends[0] & barred - 1, table.ends[1] & barred - 1, table.ends[2] & barred - 1


@inline
def could_play(hand: Hand, table: Table) -> Lanes:
    """The natural cards that this hand could play, if it were given one."""
    return fits.playable(hand.cards, hand.jokers, 2, table.ends, table.house)


@inline
def card_at(pile: Pile, depth: int, house: House) -> Lanes:
    """The card there, if a pickup may reach it."""
    if depth and house.top_only:
        return where((depth == pile.taken + 1) & (pile.discard == 0), 1 << pile.cards[depth], 0)
    return where(depth > pile.taken, 1 << pile.cards[depth], 0) if depth else pile.discard


@helper
def copy_lanes(columns: Array, first: int, last: int, rows: Array, row: int) -> None:
    """Make lanes `first` to `last` into rows, from `row` on."""
    for at in range(0, rows.shape[1], LANES):
        short_loop()
        transpose(columns, min(at, rows.shape[1] - LANES), rows, row, first, last)


@helper
def read_hand(seen: Array, at: int, house: House) -> Hand:
    cards, twins, jokers = plane(seen, at), plane(seen, at, 2), as_int(seen[at + JOKER])
    points = worth(cards, house) + worth(twins, house) + jokers * house.joker_points
    return Hand(cards, jokers, count(cards) + count(twins) + jokers, points)


@inline
def hidden_count(seen: Array, place: int) -> int:
    """How many of a seat's cards the observer has not seen."""
    at = seat_at(place) + layout.KNOWN
    known = count(plane(seen, at)) + count(plane(seen, at, 2)) + seen[at + JOKER]
    return max(seen[seat_at(place) + layout.HAND_SIZE] - known, 0)


@helper
def read_table(seen: Array, pile: Array, house_bits: int) -> Table:
    """Also lists the pile's cards in `pile`, by depth."""
    house, players = read_house(house_bits, seen[layout.PIPS]), as_int(seen[layout.PLAYERS])
    for at in (0, FACES):
        found = gather(seen, layout.PILE + at, 1) & (1 << (TAKES - FACES if at else FACES)) - 1
        while found:
            index = lowest(found)
            found &= found - 1
            pile[seen[layout.PILE + at + index]] = min(index, JOKER)
    hidden = as_int(seen[layout.STOCK_SIZE])
    for place in range(1, players):
        short_loop()
        hidden += hidden_count(seen, place)
    odds = hidden_count(seen, 1) / max(hidden, 1)
    return Table(
        read.open_ends(seen),
        house.after_meld & (seen[layout.NO_LAYOFFS] != 0),
        house,
        as_int(seen[layout.FINAL_DISCARD]),
        plane(seen, layout.PILE),
        as_int(seen[layout.PILE_SIZE]),
        read.unseen_cards(seen, players)[0],
        odds,
        odds * read.unseen_jokers(seen, players),
    )


@inline
def points_of(card: Lanes, house: House) -> Lanes:
    return worth(card, house) + where(card >> JOKER, house.joker_points, 0)


@inline
def plus(hand: Hand, card: Lanes, house: House) -> Hand:
    return Hand(
        hand.cards | card & NATURALS,
        hand.jokers + (card >> JOKER),
        hand.size + (card != 0),
        hand.points + points_of(card, house),
    )


@inline
def is_playable(card: Lanes, hand: Hand, table: Table) -> Lanes:
    """Whether a card of the hand could be played."""
    ends = _usable_ends(hand, table)
    given = hand.cards, hand.jokers, hand.size - 1 - table.keep, ends, table.house
    cards = fits.playable(*given)
    if anywhere(card >> JOKER):
        cards |= fits.can_play_joker(*given) << JOKER
    return cards & card != 0


@inline
def _runs(cards: int, house: House) -> int:
    starts = fits.run_starts(cards, house)
    return cards_at(starts | starts << 4 | starts << 8)


@inline
def _sets(cards: int) -> int:
    return cards & completing_sets(cards)


@inline
def _first(cards: int) -> int:
    return cards & -cards


@helper
def left_over(hand: Hand, table: Table) -> Hand:
    """Roughly what stays in hand after putting down all that fits."""
    cards, jokers, (low, high, fourths) = hand.cards, hand.jokers, _usable_ends(hand, table)
    runs, sets = _runs(cards, table.house), _sets(cards)
    if anywhere(runs & sets):
        runs, sets = runs | _sets(cards & ~runs), sets | _runs(cards & ~sets, table.house)
        runs = sets = where(count(runs) >= count(sets), runs, sets)
    left = cards & ~(runs | sets | fourths)
    while anywhere(spots(left) & (low | high)):
        laid = spots(left) & (low | high)
        left &= ~cards_at(laid)
        low = low & ~laid | (low & laid) >> 4
        high = (high & ~laid | (high & laid) << 4) & run_spots(table.house)
    while anywhere(jokers > 0):
        first = _first(left & pairing(left, table.house))
        plays = (jokers > 0) & (first | left ^ cards | low | high | fourths != 0)
        if not anywhere(plays):
            break
        left ^= where(plays, first | _first(left & pairing(first, table.house)), 0)
        jokers -= plays
    played = hand.jokers - jokers
    points = worth(cards ^ left, table.house) + played * table.house.joker_points
    return Hand(left, jokers, hand.size - count(cards ^ left) - played, hand.points - points)


@inline
def summary(hand: Hand, left: Hand, table: Table) -> Any:
    """What a hand can put down, what is left, and its prospects."""
    outs = completing(left.cards, table.house)
    return Summary(
        hand.size / 7,
        hand.jokers,
        (hand.points - left.points) / 40,
        left.points / 40,
        left.size / 5,
        left.size <= 1,
        left.size <= 2,
        count(left.cards & pairing(left.cards, table.house)) / 4,
        count(outs & table.unseen) / 4,
        count(outs & table.pile) / 2,
        count(left.cards & completing(left.cards | table.unseen | table.pile, table.house)) / 5,
    )


@inline
def partners(card: Lanes, cards: Lanes, house: House) -> Lanes:
    """The cards that would make a meld with the natural `card` and one of `cards`."""
    near = pairing(card, house)
    return completing(cards & near | card, house) & near


@helper
def best_pickup(columns: Array, at: int, hand: Hand, table: Table, pile: Pile) -> int:
    """Write PICKUP: the deepest pickup, and the draws that would open a deeper one."""
    grown = best = left = hand
    keys = promise = pickups = spread(0)
    for depth in range(pile.top, table.pile_size + 1):
        card = card_at(pile, depth, table.house)
        grown = plus(grown, card, table.house)
        plays = is_playable(card, grown, table)
        opening = partners(card & NATURALS, grown.cards, table.house) & table.unseen
        promise += count(opening) * min(grown.size - best.size, 10)
        keys, promise = where(plays, 0, keys | opening), where(plays, 0, promise)
        best, pickups = where(plays, grown, best), pickups + plays
    at = write(columns, at, (count(keys) / 4, min(promise, 100) / 20, min(pickups, 8) / 3))
    if anywhere(pickups):
        left = left_over(best, table)
    gain = (best.points - left.points) / 40, (best.size - hand.size) / 5
    return write(columns, at, where(pickups, (*gain, left.size / 5, left.size <= 1), 0))


@inline
def keys_to(card: Lanes, hand: Hand, table: Table) -> Lanes:
    """The unseen cards, any one of which would let this hand play the natural `card`."""
    places = spots(card) & run_spots(table.house)
    bridges = places << 4 & table.ends[0] | places >> 4 & table.ends[1]
    melds = where(hand.jokers, pairing(card, table.house), partners(card, hand.cards, table.house))
    return table.unseen & (melds | cards_at(bridges))


@inline
def noted(notes: Array, note: int, cards: Lanes) -> Lanes:
    """The sum of one note over these cards."""
    total, rest = where(cards, 0.0, 0.0), union(cards)
    while rest:
        total = where(cards & _first(rest), total + notes[note, lowest(rest)], total)
        rest &= rest - 1
    return total


@inline
def chance(notes: Array, cards: Lanes) -> Lanes:
    """How many of these cards the rival is expected to hide."""
    return noted(notes, HELD, cards)
