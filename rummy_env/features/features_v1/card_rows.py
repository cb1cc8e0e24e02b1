"""The row of each card in the hand or the pile."""

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import count, lowest
from rummy_env._compiler.lanes import LANES, Lanes, lane, lane_numbers, spread, where, write
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS, SPOTS, same_rank, spots
from rummy_env.engine.fits import bridged, completing, fitting, pairing
from rummy_env.engine.house import House, run_spots
from rummy_env.engine.state import Array
from rummy_env.features.features_v1.estimates import (
    DANGER,
    WAYS,
    Hand,
    Table,
    copy_lanes,
    fits,
    partners,
    plus,
    points_of,
)
from rummy_env.features.features_v1.risk import danger
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import plane, seat_at


@inline
def _neighbours_in(card: Lanes, cards: int, house: House) -> tuple[Lanes, ...]:
    """Four numbers: which of `cards` are run neighbours, near and far, or of the same rank."""
    spot, held = spots(card) & run_spots(house), spots(cards) & run_spots(house)
    return (
        count(held & (spot << 4 | spot >> 4)),
        count(held & (spot << 8 | spot >> 8)),
        count(cards & same_rank(card)) / 2,
        completing(cards, house) & card != 0,
    )


@inline
def _prospects(card: Lanes, left: Hand, rival: Hand, table: Table) -> tuple[Lanes, ...]:
    outs = partners(card, left.cards, table.house)
    return (
        card & fitting(table.ends) != 0,
        card & bridged(table.ends, SPOTS, table.house) != 0,
        card & left.cards != 0,
        card & pairing(left.cards, table.house) != 0,
        card & completing(left.cards | table.pile, table.house) != 0,
        count(outs & table.unseen) / 2,
        count(outs & table.pile),
        count(outs & rival.cards),
        count(partners(card, table.pile, table.house) & table.unseen) / 2,
        count(partners(card, table.unseen, table.house) & table.unseen) / 4,
    )


@helper
def fill_cards(
    rows: Array,
    first: int,
    columns: Array,
    seen: Array,
    hand: Hand,
    left: Hand,
    rival: Hand,
    table: Table,
    pile: Array,
    notes: Array,
) -> None:
    """From row `first`, write the hand in order and then the pile from the top. Note DANGER."""
    discarded = plane(seen, seat_at(1) + layout.DISCARDED)
    passed = plane(seen, seat_at(1) + layout.PASSED)
    rest, reached = hand.cards | (hand.jokers > 0) << JOKER, 0
    own, other, end = hand, rival, first + count(rest) + table.pile_size
    for row in range(first, end, LANES):
        # Each lane's card, and the two hands once they have taken the pile down to it.
        cards, depth, ways, copies, shown = spread((0, 0, 0.0, 0, 0))
        mine, theirs, size = spread(hand), spread(rival), min(end - row, LANES)
        for k in range(size):
            here = lane_numbers() == k
            if rest:
                face, rest = lowest(rest), rest & rest - 1
                copies = where(here, seen[layout.HAND + face], copies)
                shown = where(here, seen[seat_at(0) + layout.KNOWN + face], shown)
            else:
                reached += 1
                face = pile[reached]
                own, other = plus(own, 1 << face, table.house), plus(other, 1 << face, table.house)
                mine, theirs = where(here, own, mine), where(here, other, theirs)
            given = 1 << face, reached, notes[WAYS, face]
            cards, depth, ways = where(here, given, (cards, depth, ways))

        card, risk = cards & NATURALS, danger(cards, theirs, table, notes)[0]
        at = write(columns, 0, (points_of(cards, table.house) / 10, cards >> JOKER))
        for others in (hand.cards, table.pile, rival.cards, table.unseen, discarded, passed):
            at = write(columns, at, _neighbours_in(card, others, table.house))
        at = write(columns, at, _prospects(card, left, rival, table))
        values = card & passed != 0, fits(cards, mine, table), risk, ways / 4, copies, shown
        in_pile = (
            1,
            1 / depth,
            min(depth, 20) / 8,
            min(mine.points - hand.points, 160) / 60,
            count(partners(card, mine.cards, table.house) & table.unseen) / 2,
            risk * min(depth, 20) / 8,
            card & discarded != 0,
        )
        write(columns, write(columns, at, values), where(depth, in_pile, 0))
        copy_lanes(columns, 0, size - 1, rows, row)
        for k in range(size):
            notes[DANGER, lowest(lane(cards, k))] = lane(risk, k)
