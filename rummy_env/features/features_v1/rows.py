"""What the policy sees: a row for the table, for each card in hand or pile, and for each move.

No number names a suit, and ranks show only as points and neighbours, so the same weights serve
every card. Suit order only breaks ties, as in which card stands for a set.
"""

from rummy_env._compiler.compiled import helper, inline, kernel
from rummy_env._compiler.intrinsics import as_float, count, gather, lowest
from rummy_env._compiler.lanes import LANES, Lanes, lane, lane_numbers, spread, union, where, write
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_BOARD, ACTIONS, KIND
from rummy_env.engine.bitboards import NATURALS, SPOTS, same_rank, spots
from rummy_env.engine.fits import bridged, completing, fitting, pairing
from rummy_env.engine.house import House, run_spots
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import estimates, names, outcomes, risk
from rummy_env.features.features_v1.estimates import Hand, Table, left_over, plus, points_of
from rummy_env.features.features_v1.outcomes import Outcomes
from rummy_env.features.features_v1.outlook import outlook
from rummy_env.features.features_v1.table_rows import fill_table
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import STRIDE, allowed, plane, seat_at

_RISK, _ADDED, _PICKUPS = map(
    names.listed(names.MOVE).index, ("risk.chance", "added_risk.chance", "hand.keys")
)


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
    outs = estimates.partners(card, left.cards, table.house)
    return (
        card & fitting(table.ends) != 0,
        card & bridged(table.ends, SPOTS, table.house) != 0,
        card & left.cards != 0,
        card & pairing(left.cards, table.house) != 0,
        card & completing(left.cards | table.pile, table.house) != 0,
        count(outs & table.unseen) / 2,
        count(outs & table.pile),
        count(outs & rival.cards),
        count(estimates.partners(card, table.pile, table.house) & table.unseen) / 2,
        count(estimates.partners(card, table.unseen, table.house) & table.unseen) / 4,
    )


@helper
def _fill_cards(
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
            given = 1 << face, reached, notes[estimates.WAYS, face]
            cards, depth, ways = where(here, given, (cards, depth, ways))

        card, odds = cards & NATURALS, risk.danger(cards, theirs, table, notes)[0]
        at = write(columns, 0, (points_of(cards, table.house) / 10, cards >> JOKER))
        for others in (hand.cards, table.pile, rival.cards, table.unseen, discarded, passed):
            at = write(columns, at, _neighbours_in(card, others, table.house))
        at = write(columns, at, _prospects(card, left, rival, table))
        plays = estimates.is_playable(cards, mine, table)
        values = card & passed != 0, plays, odds, ways / 4, copies, shown
        in_pile = (
            1,
            1 / depth,
            min(depth, 20) / 8,
            min(mine.points - hand.points, 160) / 60,
            count(estimates.partners(card, mine.cards, table.house) & table.unseen) / 2,
            odds * min(depth, 20) / 8,
            card & discarded != 0,
        )
        write(columns, write(columns, at, values), where(depth, in_pile, 0))
        estimates.copy_lanes(columns, 0, size - 1, rows, row)
        for k in range(size):
            notes[estimates.DANGER, lowest(lane(cards, k))] = lane(odds, k)


@inline
def _safety(cards: Lanes, notes: Array) -> tuple[Lanes, ...]:
    """Four numbers on how safely these cards could be discarded later."""
    values, rest = spread((1.0, 1.0, 0.0, 0.0)), union(cards)
    while rest:
        card, rest = lowest(rest), rest & rest - 1
        odds, (safest, second, total, worst) = notes[estimates.DANGER, card], values
        lowest_two = min(safest, odds), min(second, max(safest, odds))
        values = where(cards & 1 << card, (*lowest_two, total + odds, max(worst, odds)), values)
    return values[0] * 2, values[1] * 2, min(values[2], 5.0) / 2, values[3]


@helper
def _fill_moves(
    columns: Array,
    moves: Outcomes,
    hand: Hand,
    before: Hand,
    rival: Hand,
    table: Table,
    notes: Array,
) -> None:
    """Write all of MOVE but the added risks. `before` is the hand's deadwood."""
    after, later, pile = moves.hand, moves.table, moves.pile
    left = left_over(after, later)
    for kind in range(len(actions.KINDS)):
        write(columns, kind, (moves.kind == kind,))
    at = write(columns, len(actions.KINDS), estimates.summary(after, left, later))
    at = write(columns, at, outcomes.change(moves, left, hand, before))
    new, old = later.ends, table.ends
    opened = fitting((new[0] & ~old[0], new[1] & ~old[1], new[2] & ~old[2]))
    values = (
        count(opened & table.unseen) / 2,
        count(opened & rival.cards),
        count(opened & after.cards),
        estimates.chance(notes, opened) * 3,
        estimates.chance(notes, fitting(later.ends)),
    )
    at = write(columns, write(columns, at, values), _safety(left.cards, notes))
    at = outlook(columns, at, after, left, later, pile, notes)
    at = write(columns, at, risk.pickup_risk(rival, later, pile, notes)) + 3
    at = estimates.best_pickup(columns, at, after, later, pile)
    estimates.best_pickup(columns, at, spread(rival), estimates.for_others(later), pile)


@helper
def _finish_move(row: Array, action: int, position: Array) -> None:
    for k in range(_PICKUPS - _ADDED):
        row[_ADDED + k] = (row[_RISK + k] - position[k]) * 2
    if KIND[action] == actions.DRAW:  # the card to come decides what could be picked up
        for k in range(_PICKUPS, len(row)):
            row[k] = 0


@kernel
def count_rows(observations: Array, masks: Array, chosen: Array) -> tuple[int, int]:
    """How many cards and moves `fill_rows` will write."""
    cards = moves = 0
    for i in chosen:
        seen = observations[i]
        cards += count(gather(seen, layout.HAND, 1) & (2 << JOKER) - 1) + seen[layout.PILE_SIZE]
        for start in range(0, ACTIONS, STRIDE):
            moves += count(allowed(masks[i], start, STRIDE))
    return cards, moves


@kernel
def fill_rows(
    observations: Array,
    masks: Array,
    chosen: Array,
    tables: Array,
    cards: Array,
    groups: Array,
    moves: Array,
    links: Array,
    starts: Array,
    readings: Array,
    house_bits: int,
) -> None:
    """Fill the rows. A move's `links` are its position, its card's row and its action.

    Unless `readings` is empty, each position's replaces the guesses about the rival's hand.
    """
    pile, notes, listed = estimates.new_pile(), estimates.new_notes(), outcomes.new_list()
    card_columns, columns = estimates.new_columns(), estimates.new_columns()
    c = m = 0
    for position in range(len(chosen)):
        seen, row = observations[chosen[position]], tables[position]
        table = estimates.read_table(seen, pile, house_bits)
        hand = estimates.read_hand(seen, layout.HAND, table.house)
        rival = estimates.read_hand(seen, seat_at(1) + layout.KNOWN, table.house)
        if len(readings):
            risk.copy_reading(notes, readings[position], estimates.HELD, table.unseen)
            table = Table(*table[:8], as_float(readings[position, estimates.HELD, JOKER]))
        else:
            risk.guess(notes, seen, rival, table)
        risk.note_pairs(notes, hand.cards | table.pile, table.house)
        risk.note_ways(notes, hand.cards | table.pile, table)
        if len(readings):
            for note in (estimates.HELD, estimates.PAIRS):
                risk.copy_reading(notes, readings[position], note, NATURALS)
        left = left_over(hand, table)

        held = hand.cards | (hand.jokers > 0) << JOKER
        hand_at, pile_at = c, c + count(held) - 1  # the pile's depths count from 1
        c = pile_at + table.pile_size + 1
        for k in range(hand_at, c):
            groups[k] = 2 * position + (k > pile_at)
        _fill_cards(cards, hand_at, card_columns, seen, hand, left, rival, table, pile, notes)

        starts[position], size = m, outcomes.list_moves(masks[chosen[position]], listed)
        for first in range(0, size, LANES):
            some = listed[first : min(first + LANES, size)]
            later = outcomes.outcomes_of(some, seen, hand, table, pile)
            _fill_moves(columns, later, hand, left, rival, table, notes)
            if first == 0:
                fill_table(row, columns, seen, rival, table, notes)
            top = m + max(first - 1, 0)  # the first lane of all makes no move, and gets no row
            estimates.copy_lanes(columns, int(first == 0), len(some) - 1, moves, top)
        for action in listed[1:size]:
            _finish_move(moves[m], action, row)
            if KIND[action] == actions.TAKE:
                link = pile_at + seen[layout.PILE + action - actions.TAKE_AT]
            elif KIND[action] == actions.DRAW:
                link = pile_at + min(table.pile_size, 1)
            else:
                card = lowest(ACTION_BOARD[action] | 1 << JOKER)
                link = hand_at + count(held & (1 << card) - 1)
            links[0, m], links[1, m], links[2, m] = position, link, action
            m += 1
    starts[len(chosen)] = m
    if c < len(groups):
        groups[c] = -1  # ends the cards, in arrays with room to spare
