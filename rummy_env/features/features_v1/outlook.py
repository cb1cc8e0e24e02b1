"""What the next card could do for a hand: sums over the unseen cards, were each the one to come."""

from rummy_env.cards import JOKER
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import completing, playable
from rummy_env.engine.intrinsics import as_float, count, lowest
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.estimates import (
    HELD,
    WAYS,
    Hand,
    Table,
    fits,
    keys_to,
    left_over,
    partners,
    plus,
    write,
)

OUTLOOK = len(names.OUTLOOK)


@helper
def _draws(
    row: Array, at: int, hand: Hand, left: Hand, outs: int, table: Table, notes: Array
) -> int:
    """Nine numbers on the cards that could be played at once."""
    useful = gained = shed = out = nearly = 0.0
    rest = outs
    while rest:
        card = lowest(rest)
        rest &= rest - 1
        then, free = left_over(plus(hand, card, table.pips), table), 1 - notes[HELD, card]
        useful += free
        gained += free * (left.points + WORTH[table.pips, card] - then.points)
        shed += free * (left.size + 1 - then.size)
        out += free * (then.size <= 1)
        nearly += free * (then.size == 2)
    wild = left_over(plus(hand, JOKER, table.pips), table)
    values = (
        min(useful, 16) / 4,
        min(gained, 400) / 80,
        min(shed, 40) / 10,
        min(out, 12) / 3,
        min(nearly, 12) / 3,
        min(count(outs) - useful, 3.0),
        (left.size - wild.size) / 2,
        as_float(wild.size <= 1),
        (left.points - wild.points) / 20,
    )
    return write(row, at, values)


@helper
def _two_draws(row: Array, at: int, left: Hand, table: Table, notes: Array) -> int:
    """Three numbers on the melds that are two cards off."""
    ways = points = lonely = 0.0
    rest = left.cards
    while rest:
        card = lowest(rest)
        rest &= rest - 1
        ways += notes[WAYS, card]
        points += notes[WAYS, card] * WORTH[table.pips, card]
        lonely += WORTH[table.pips, card] * (partners(card, left.cards) & table.unseen == 0)
    return write(row, at, (min(ways, 60) / 15, min(points, 480) / 120, min(lonely, 100) / 25))


@helper
def outlook(
    row: Array, at: int, hand: Hand, left: Hand, table: Table, pile: Array, top: int, notes: Array
) -> int:
    """Write OUTLOOK, with the pile from `pile[top]` down."""
    outs = table.unseen & playable(hand.cards, hand.jokers, 2, table.low, table.high, table.sets)
    at = _draws(row, at, hand, left, outs, table, notes)
    at = _two_draws(row, at, left, table, notes)

    # The keys to pickups deeper than any that is open now, each for the deepest that it opens.
    keys, grown = 0, hand
    gained = kept = out = hidden = 0.0
    for k in range(top, table.pile_size + 1):
        grown = plus(grown, pile[k], table.pips)
    for k in range(table.pile_size, top - 1, -1):
        card = pile[k]
        if card == JOKER or fits(card, grown, table):
            break
        opening = keys_to(card, grown, table) & ~keys
        keys |= opening
        while opening:
            key = lowest(opening)
            opening &= opening - 1
            drawn = plus(grown, key, table.pips)
            then, free = left_over(drawn, table), 1 - notes[HELD, key]
            gained += free * (drawn.points - then.points - hand.points + left.points)
            kept += free * min(then.size - left.size, 12)
            out += free * (then.size <= 1)
            hidden += 1 - free
        points = grown.points - WORTH[table.pips, card]
        grown = Hand(grown.cards & ~(1 << card), grown.jokers, grown.size - 1, points)
    public = completing(table.pile | (1 << pile[0] & NATURALS if top == 0 else 0))
    values = (
        min(count(keys), 16) / 4,
        min(count(keys & ~outs), 16) / 4,
        min(count(keys & ~public), 16) / 4,
        min(gained, 600) / 120,
        min(kept, 60) / 12,
        min(out, 6) / 2,
        min(hidden, 3.0),
    )
    return write(row, at, values)
