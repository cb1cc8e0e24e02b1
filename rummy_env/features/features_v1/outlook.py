"""What the next card could do for a hand: sums over the unseen cards, were each the one to come."""

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import count, lowest
from rummy_env._compiler.lanes import Lanes, anywhere, spread, union, where, write
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import completing
from rummy_env.engine.points import card_points
from rummy_env.engine.state import Array
from rummy_env.features.features_v1 import estimates
from rummy_env.features.features_v1.estimates import Hand, Pile, Table, left_over, plus, points_of


@helper
def _draws(
    columns: Array, at: int, hand: Hand, left: Hand, outs: Lanes, table: Table, notes: Array
) -> int:
    """Nine numbers on the cards that could be played at once."""
    useful = gained = shed = out = nearly = spread(0.0)
    rest = union(outs)
    while rest:
        card, rest = lowest(rest), rest & rest - 1
        then = left_over(plus(hand, 1 << card, table.house), table)
        free = where(outs & 1 << card, 1 - notes[estimates.HELD, card], 0.0)
        useful += free
        gained += free * (left.points + card_points(card, table.house) - then.points)
        shed += free * (left.size + 1 - then.size)
        out += where(then.size <= 1, free, 0.0)
        nearly += where(then.size == 2, free, 0.0)
    with_joker = left_over(plus(hand, 1 << JOKER, table.house), table)
    values = (
        min(useful, 16) / 4,
        min(gained, 400) / 80,
        min(shed, 40) / 10,
        min(out, 12) / 3,
        min(nearly, 12) / 3,
        min(count(outs) - useful, 3.0),
        (left.size - with_joker.size) / 2,
        with_joker.size <= 1,
        (left.points - with_joker.points) / 20,
    )
    return write(columns, at, values)


@helper
def _two_draws(columns: Array, at: int, left: Hand, table: Table, notes: Array) -> int:
    """Three numbers on the melds that are two cards off."""
    ways = points = spread(0.0)
    rest, lonely = union(left.cards), left.cards
    while rest:
        card, rest = lowest(rest), rest & rest - 1
        own = where(left.cards & 1 << card, notes[estimates.WAYS, card], 0.0)
        ways, points = ways + own, points + own * card_points(card, table.house)
        outs = estimates.partners(1 << card, left.cards, table.house) & table.unseen
        lonely &= where(outs, ~(1 << card), NATURALS)
    values = (
        min(ways, 60) / 15,
        min(points, 480) / 120,
        min(points_of(lonely, table.house), 100) / 25,
    )
    return write(columns, at, values)


@helper
def outlook(
    columns: Array, at: int, hand: Hand, left: Hand, table: Table, pile: Pile, notes: Array
) -> int:
    """Write OUTLOOK."""
    outs = table.unseen & estimates.could_play(hand, table)
    at = _draws(columns, at, hand, left, outs, table, notes)
    at = _two_draws(columns, at, left, table, notes)

    # The keys to pickups deeper than any that is open now, each for the deepest that it opens.
    grown = hand
    keys = is_open = spread(0)
    gained = kept = out = hidden = spread(0.0)
    for depth in range(pile.top, table.pile_size + 1):
        grown = plus(grown, estimates.card_at(pile, depth, table.house), table.house)
    for depth in range(table.pile_size, pile.top - 1, -1):
        card = estimates.card_at(pile, depth, table.house)
        is_open |= card >> JOKER | estimates.is_playable(card, grown, table)
        if not anywhere(is_open == 0):
            break
        opening = where(is_open, 0, estimates.keys_to(card, grown, table) & ~keys)
        keys, rest = keys | opening, union(opening)
        while rest:
            key, rest = lowest(rest), rest & rest - 1
            drawn = plus(grown, 1 << key, table.house)
            then = left_over(drawn, table)
            free = where(opening & 1 << key, 1 - notes[estimates.HELD, key], 0.0)
            gained += free * (drawn.points - then.points - hand.points + left.points)
            kept += free * min(then.size - left.size, 12)
            out += where(then.size <= 1, free, 0.0)
            hidden += where(opening & 1 << key, 1 - free, 0.0)
        points = grown.points - points_of(card, table.house)
        grown = Hand(grown.cards & ~card, grown.jokers, grown.size - (card != 0), points)
    public = completing(table.pile | pile.discard & NATURALS, table.house)
    values = (
        min(count(keys), 16) / 4,
        min(count(keys & ~outs), 16) / 4,
        min(count(keys & ~public), 16) / 4,
        min(gained, 600) / 120,
        min(kept, 60) / 12,
        min(out, 6) / 2,
        min(hidden, 3.0),
    )
    return write(columns, at, values)
