"""The row of each card in the hand or the pile."""

from rummy_env.cards import JOKER
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import SPOTS, cards_at, spots
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import completing, pairing
from rummy_env.engine.intrinsics import as_float, count, lowest
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    DANGER,
    WAYS,
    Hand,
    Table,
    fits,
    lay_offs,
    partners,
    plus,
    write,
)
from rummy_env.features.features_v1.risk import danger
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import (
    plane,
    seat_at,
)


@helper
def _around(row: Array, at: int, card: int, cards: int) -> int:
    """Four numbers: which of `cards` are run neighbours, near and far, or of the same rank."""
    spot, held = spots(1 << card), spots(cards)
    near = held & (spot << 4 | spot >> 4)
    values = (
        as_float(count(near)),
        as_float(count(held & (spot << 8 | spot >> 8))),
        count(cards & ~(1 << card) & 15 << (card & ~3)) / 2,
        as_float(completing(cards) >> card & 1),
    )
    return write(row, at, values)


@helper
def _card(
    row: Array, card: int, hand: Hand, left: Hand, rival: Hand, table: Table, told: tuple[int, int]
) -> int:
    """What cards in the hand and in the pile have in common."""
    at = write(row, 0, (WORTH[table.pips, card] / 10, as_float(card == JOKER)))
    if card == JOKER:
        return at + 35
    for cards in (hand.cards, table.pile, rival.cards, table.unseen, told[0], told[1]):
        at = _around(row, at, card, cards)
    bit = 1 << card
    outs = partners(card, left.cards)
    beyond = cards_at((table.high << 4 | table.low >> 4) & SPOTS)
    values = (
        as_float(bit & lay_offs(table) != 0),
        as_float(bit & beyond != 0),
        as_float(bit & left.cards != 0),
        as_float(bit & pairing(left.cards) != 0),
        as_float(bit & completing(left.cards | table.pile) != 0),
        count(outs & table.unseen) / 2,
        as_float(count(outs & table.pile)),
        as_float(count(outs & rival.cards)),
        count(partners(card, table.pile) & table.unseen) / 2,
        count(partners(card, table.unseen) & table.unseen) / 4,
        as_float(bit & told[1] != 0),
    )
    return write(row, at, values)


@helper
def fill_cards(
    rows: Array,
    first: int,
    seen: Array,
    hand: Hand,
    left: Hand,
    rival: Hand,
    table: Table,
    pile: Array,
    notes: Array,
) -> None:
    """From row `first`, write the hand in order and then the pile from the top. Note DANGER."""
    c = first
    told = (
        plane(seen, seat_at(1) + layout.DISCARDED),
        plane(seen, seat_at(1) + layout.PASSED),
    )
    rest = hand.cards | (hand.jokers > 0) << JOKER
    while rest:
        card = lowest(rest)
        rest &= rest - 1
        notes[DANGER, card] = risk = danger(card, rival, table, notes)[0]
        at = _card(rows[c], card, hand, left, rival, table, told)
        values = (
            as_float(fits(card, hand, table)),
            risk,
            notes[WAYS, card] / 4,
            as_float(seen[layout.HAND + card]),
            as_float(seen[seat_at(0) + layout.KNOWN + card]),
        )
        write(rows[c], at, values)
        c += 1

    mine, theirs = hand, rival
    for depth in range(1, table.pile_size + 1):
        card = pile[depth]
        mine, theirs = plus(mine, card, table.pips), plus(theirs, card, table.pips)
        notes[DANGER, card] = risk = danger(card, theirs, table, notes)[0]
        at = _card(rows[c], card, hand, left, rival, table, told)
        outs = 0 if card == JOKER else count(partners(card, mine.cards) & table.unseen)
        write(rows[c], at, (as_float(fits(card, mine, table)), risk, notes[WAYS, card] / 4))
        lying = (
            1.0,
            1 / depth,
            min(depth, 20) / 8,
            min(mine.points - hand.points, 160) / 60,
            outs / 2,
            risk * min(depth, 20) / 8,
            as_float(told[0] >> card & 1),
        )
        write(rows[c], at + 5, lying)
        c += 1
