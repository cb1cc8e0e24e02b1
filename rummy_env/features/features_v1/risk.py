"""Which unseen cards the rival holds, and so which pickups it may make."""

import numpy as np

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import count, lowest
from rummy_env._compiler.lanes import LANES, Lanes, lane, lane_numbers, spread, where
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS, same_rank
from rummy_env.engine.fits import completing, fitting, pairing, ranks_away
from rummy_env.engine.house import House
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import estimates
from rummy_env.features.features_v1.estimates import FREE, HELD, NO_CARD, PAIRS, Hand, Pile, Table
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import plane, seat_at

# Players keep pairs, so two cards that go together are likelier than each alone suggests.
_TOGETHER = 1.6


def _neighbours(card: int, spots: int) -> list[int]:
    """Two ranks down and one, one up and two, and the other suits. An ace may be at both ends."""
    run = card + np.array([-8, -4, 4, 8]) + np.array([52, 52, 0, 0]) * (card < 4) * (spots > 52)
    return [*np.where((run >= 0) & (run < spots), run % 52, NO_CARD), card ^ 1, card ^ 2, card ^ 3]


# With low aces only, and with high ones too.
_NEIGHBOURS = np.array([[_neighbours(c, n) for c in range(JOKER)] for n in (52, 56)], np.uint8)


@helper
def guess(notes: Array, seen: Array, rival: Hand, table: Table) -> None:
    """Fill in HELD from what the rival took, dropped and left.

    The factors are rounded from a log-linear fit to the hands of `expert` and a trained network.
    """
    dropped = plane(seen, seat_at(1) + layout.DISCARDED)
    passed = plane(seen, seat_at(1) + layout.PASSED)
    factors = (
        (ranks_away(dropped, 1, table.house), 0.5),
        (ranks_away(dropped, 2, table.house), 0.63),
        (dropped | same_rank(dropped), 0.46),
        (pairing(passed, table.house), 0.77),
        (completing(passed | dropped, table.house), 0.88),
        (pairing(rival.cards, table.house), 2.6),
        (completing(rival.cards, table.house), 0.6),
        (fitting(table.ends), 0.73),
        (completing(table.pile, table.house), 0.7),
        (NATURALS >> 36 << 36 | 15, 1.17),  # tens and up, and aces
    )
    for first in range(0, JOKER, LANES):
        cards = 1 << first + lane_numbers()
        odds = where(cards & table.unseen, 1.0, 0.0)
        for board, factor in factors:
            odds = where(cards & board, odds * factor, odds)
        for k in range(LANES):
            notes[HELD, first + k] = lane(odds, k)
    total = 0.0
    for first in range(8):  # in one order, so that it rounds alike however many lanes there are
        part = 0.0
        for card in range(first, JOKER, 8):
            part += notes[HELD, card]
        total += part
    scale = table.rival_odds * count(table.unseen) / max(total, 1e-9)
    for card in range(NO_CARD + 1):
        notes[HELD, card] = min(notes[HELD, card] * scale, 0.9)


@helper
def copy_reading(notes: Array, reading: Array, note: int, cards: int) -> None:
    """Take one row of notes from a belief network, for these cards. The others' are zero."""
    for card in range(JOKER):
        notes[note, card] = reading[note, card] if cards >> card & 1 else 0.0


@inline
def _pairs(card: int, odds: tuple[float, ...]) -> float:
    """The sum over the pairs that meld with a card, from a number for each of its neighbours."""
    far_below, below, above, far_above, a, b, c = odds
    between = below * above if card >= 4 else 0.0  # no run goes round the ace
    return far_below * below + between + above * far_above + a * (b + c) + b * c


@inline
def _at(row: Array, near: Array) -> tuple[float, ...]:
    in_runs = row[near[0]], row[near[1]], row[near[2]], row[near[3]]
    return *in_runs, row[near[4]], row[near[5]], row[near[6]]


@helper
def note_pairs(notes: Array, cards: int, house: House) -> None:
    """Fill in PAIRS and NEARBY for these cards."""
    while cards:
        card, cards = lowest(cards), cards & cards - 1
        held = _at(notes[HELD], _NEIGHBOURS[house.high_ace, card])
        notes[PAIRS, card] = _TOGETHER * _pairs(card, held)
        in_runs = held[0] + held[1] + (held[2] + held[3])
        notes[estimates.NEARBY, card] = in_runs + held[4] + held[5] + held[6]


@helper
def note_ways(notes: Array, cards: int, table: Table) -> None:
    """Fill in WAYS for these cards."""
    for card in range(NO_CARD + 1):
        notes[FREE, card] = 1 - notes[HELD, card] if table.unseen >> card & 1 else 0.0
    while cards:
        card, cards = lowest(cards), cards & cards - 1
        free = _at(notes[FREE], _NEIGHBOURS[table.house.high_ace, card])
        notes[estimates.WAYS, card] = _pairs(card, free)


@inline
def danger(card: Lanes, sure: Hand, table: Table, notes: Array) -> tuple[Lanes, ...]:
    """Roughly the chance that the rival could play a card, holding `sure` and some unseen ones.

    Then how much of that comes from pairs and from jokers, and the single cards that would do.
    """
    plays = card & (estimates.could_play(sure, table) | 1 << JOKER)
    keys = where(plays, 0, estimates.keys_to(card, sure, table))
    pairs = where(plays | sure.jokers, 0.0, estimates.noted(notes, PAIRS, card))
    partner = where(keys, 1.0, min(1.0, estimates.noted(notes, estimates.NEARBY, card)))
    jokers = where(plays, 0.0, table.joker_odds * partner)
    ways = estimates.chance(notes, keys) + pairs + jokers
    return where(plays, 1.0, 1 - 1 / (1 + ways + ways * ways / 2)), pairs, jokers, keys


@inline
def pickup_risk(rival: Hand, table: Table, pile: Pile, notes: Array) -> tuple[Lanes, ...]:
    """RISK, of the pickup that the rival may make."""
    grown, keys = spread(rival), spread(0)
    taking = depth = points = deepest = by_pairs = by_jokers = later = spread(0.0)
    for k in range(pile.top, table.pile_size + 1):
        card = estimates.card_at(pile, k, table.house)
        grown = estimates.plus(grown, card, table.house)
        taken = min(grown.size - rival.size, 15)
        risk, pairs, jokers, opening = danger(card, grown, table, notes)
        by_pairs += pairs * taken
        by_jokers += jokers * taken
        later += count(opening & ~keys) * taken
        keys |= opening
        # A deeper pickup is taken in place of a shallower one.
        taking += risk * (1 - taking)
        depth += risk * (taken - depth)
        points += risk * (min(grown.points - rival.points, 160) - points)
        deepest += risk * (estimates.points_of(card, table.house) - deepest)
    means = min(by_pairs, 12.0) / 2, min(by_jokers, 12.0) / 3, min(later, 99.0) / 15
    return taking, depth / 3, points / 25, deepest / 8, *means
