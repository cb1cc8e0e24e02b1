"""Which unseen cards the rival holds, and so which pickups it may make."""

from rummy_env.cards import JOKER
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import SPOTS, cards_at, spots
from rummy_env.engine.compiled import helper, inline
from rummy_env.engine.fits import can_play, completing, pairing
from rummy_env.engine.intrinsics import as_float, count, lowest
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    HELD,
    PAIRS,
    WAYS,
    Hand,
    Table,
    chance,
    keys_to,
    lay_offs,
    plus,
    write,
)
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    plane,
    seat_at,
)

# Players keep pairs, so two cards that go together are likelier than each alone suggests.
_TOGETHER = 1.6


@helper
def _lean(notes: Array, cards: int, factor: float) -> None:
    while cards:
        notes[HELD, lowest(cards)] *= factor
        cards &= cards - 1


@helper
def guess(notes: Array, seen: Array, rival: Hand, table: Table) -> None:
    """Fill in HELD from what the rival took, dropped and left.

    The factors are rounded from a log-linear fit to the hands of `expert` and a trained network.
    """
    dropped = plane(seen, seat_at(1) + layout.DISCARDED)
    passed = plane(seen, seat_at(1) + layout.PASSED)
    unseen = table.unseen
    for card in range(JOKER):
        notes[HELD, card] = unseen >> card & 1
    for step, factor in ((4, 0.5), (8, 0.63)):
        near = cards_at((spots(dropped) << step | spots(dropped) >> step) & SPOTS)
        _lean(notes, unseen & near, factor)
    rest = dropped
    while rest:
        rank = 15 << (lowest(rest) & ~3)
        _lean(notes, unseen & rank, 0.46)
        rest &= ~rank
    _lean(notes, unseen & pairing(passed), 0.77)
    _lean(notes, unseen & completing(passed | dropped), 0.88)
    _lean(notes, unseen & pairing(rival.cards), 2.6)
    _lean(notes, unseen & completing(rival.cards), 0.6)
    _lean(notes, unseen & lay_offs(table), 0.73)
    _lean(notes, unseen & completing(table.pile), 0.7)
    _lean(notes, unseen >> 36 << 36 | unseen & 15, 1.17)  # tens and up, and aces
    scale = table.rival_odds * count(unseen) / max(chance(notes, unseen), 1e-9)
    for card in range(JOKER):
        notes[HELD, card] = min(notes[HELD, card] * scale, 0.9)


@helper
def adopt(notes: Array, reading: Array, note: int, table: Table) -> Table:
    """Take one row of notes from a belief network. The table gets its odds of a joker."""
    for card in range(JOKER):
        notes[note, card] = reading[note, card]
    return Table(*table[:9], as_float(reading[HELD, JOKER]))


@helper
def note_pairs(notes: Array, cards: int, table: Table) -> None:
    """Fill in PAIRS and WAYS for these cards."""
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        pairs = ways = 0.0
        near = pairing(1 << card) & table.unseen
        while near:
            first = lowest(near)
            near &= near - 1
            seconds = near & completing(1 << first | 1 << card)
            held = chance(notes, seconds)
            pairs += notes[HELD, first] * held
            ways += (1 - notes[HELD, first]) * (count(seconds) - held)
        notes[PAIRS, card], notes[WAYS, card] = _TOGETHER * pairs, ways


@inline
def danger(card: int, sure: Hand, table: Table, notes: Array) -> tuple[float, float, float, int]:
    """Roughly the chance that the rival could play a card, holding `sure` and some unseen ones.

    Then how much of that comes from pairs and from jokers, and the single cards that would do.
    """
    if card == JOKER or can_play(
        card, sure.cards, sure.jokers, 2, table.low, table.high, table.sets
    ):
        return 1.0, 0.0, 0.0, 0
    keys = keys_to(card, sure, table)
    pairs = 0.0 if sure.jokers else notes[PAIRS, card]
    wild = table.joker_odds * (
        1.0 if keys else min(1.0, chance(notes, pairing(1 << card) & table.unseen))
    )
    ways = chance(notes, keys) + pairs + wild
    return 1 - 1 / (1 + ways + ways * ways / 2), pairs, wild, keys


@helper
def pickup_risk(
    row: Array, at: int, rival: Hand, table: Table, pile: Array, top: int, notes: Array
) -> int:
    """Write RISK on the pickup that the rival may make from `pile[top]` down."""
    grown, keys = rival, 0
    taking = depth = points = deepest = by_pairs = by_jokers = later = 0.0
    for k in range(top, table.pile_size + 1):
        card, taken = pile[k], min(k - top + 1, 15)
        grown = plus(grown, card, table.pips)
        risk, pairs, wild, opening = danger(card, grown, table, notes)
        by_pairs += pairs * taken
        by_jokers += wild * taken
        later += count(opening & ~keys) * taken
        keys |= opening
        # A deeper pickup is taken in place of a shallower one.
        taking += risk * (1 - taking)
        depth += risk * (taken - depth)
        points += risk * (min(grown.points - rival.points, 160) - points)
        deepest += risk * (WORTH[table.pips, card] - deepest)
    means = (min(by_pairs, 12.0) / 2, min(by_jokers, 12.0) / 3, min(later, 99.0) / 15)
    return write(row, at, (taking, depth / 3, points / 25, deepest / 8, *means))
