"""The features of version 2, and then the house rules, the partners and the ways out of a round.

Trained weights depend on every number here, so a change needs a new version beside this one.
"""

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int
from rummy_env._compiler.lanes import write
from rummy_env.cards import FACES, JOKER
from rummy_env.engine import actions
from rummy_env.engine.fits import fitting
from rummy_env.engine.house import House, are_partners, read_house
from rummy_env.engine.points import card_points, table_points
from rummy_env.engine.state import NONE, Array
from rummy_env.features import features_v2 as v2
from rummy_env.features.clues_v1.unseen import copies, read_unseen, without
from rummy_env.features.features_v1.estimates import hidden_count, read_hand
from rummy_env.features.features_v1.names import listed, listing
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import number, open_ends, seat_at, total_of

VERSION, EVENTS, CARD = 3, v2.EVENTS, v2.CARD
TABLE = v2.TABLE + listing(
    ("ace_points", -2, 1, "What an ace counts, less 15, over 10"),
    ("low_ace_points", -3, 3, "What a low ace counts, less its usual points, over 10"),
    ("joker_points", -1, 2, "What a joker counts, less 15, over 20"),
    ("joker_as_card", 0, 1, "A joker on the table counts as its card"),
    ("no_high_ace", 0, 1, "Nothing goes above a king"),
    ("top_only", 0, 2, "2 if only the top card may be taken"),
    ("after_meld", 0, 1, "Lay-offs wait for a meld"),
    ("reshuffles", 0, 1, "The pile may be reshuffled"),
    ("going_out_bonus", 0, 3, "The bonus, over 40"),
    ("counts_hands", 0, 2, "2 if only the hands count"),
    ("teams", 0, 1, "There are two teams"),
    ("last_turns", 0, 2, "2 over the observer's turns before the cap, less a tenth, or 0"),
    ("last_turn", 0, 1, "The cap or the stock will end the round before its next turn"),
    ("others_cards", 0, 15, "The mean hand of the opponents after the rival, over 7"),
    ("partners_cards", 0, 15, "The mean hand of the partners, over 7"),
    ("partner_end_near", 0, 1, "1 over the cards in the smallest of those hands"),
    ("opponent_end_near", 0, 1, "With teams, the same for the opponents"),
)
"""The columns of a position's row. The new ones are zero in a default round for two."""
MOVE = v2.MOVE + listing(
    ("goes_out", 0, 1, "The hand must go out in this turn"),
    ("loses_match", 0, 1, "That would lose the match, whatever the hidden cards are"),
)
"""The columns of a move's row."""
VETO = 100.0
"""Taken from the logit of a move that `loses_match`, so that any other move is preferred."""

_TABLE_AT, _MOVE_AT = len(v2.TABLE), len(v2.MOVE)
_SIZE, _MELDABLE, _LAID = map(listed(MOVE).index, ("hand.size", "hand.meldable", "change.points"))


@helper
def _rules(row: Array, house: House) -> int:
    values = (
        (house.ace_points - 15) / 10,
        (table_points(as_int(0), as_int(0), True, house) - (1 if house.pips else 15)) / 10,
        (house.joker_points - 15) / 20,
        house.joker_as_card,
        1 - house.high_ace,
        2 * house.top_only,
        house.after_meld,
        house.reshuffles > 0,
        house.going_out_bonus / 40,
        2 * house.counts_hands,
        house.teams,
    )
    return write(row, _TABLE_AT, values)


@helper
def _seats(row: Array, at: int, seen: Array, house: House) -> None:
    players, turns = max(as_int(seen[layout.PLAYERS]), 2), number(seen, layout.TURNS_LEFT)
    partners = partners_cards = others_cards = 0
    partner_near = opponent_near = 0.0
    for place in range(1, players):
        size = max(seen[seat_at(place) + layout.HAND_SIZE], 1)
        if are_partners(0, place, house):
            partners, partners_cards = partners + 1, partners_cards + size
            partner_near = max(partner_near, 1 / size)
        else:
            others_cards += size * (place > 1)
            opponent_near = max(opponent_near, house.teams / size)
    draws = seen[layout.STOCK_SIZE] + (seen[layout.PHASE] != 0)
    values = (
        max(2 / (1 + max(turns - 1, 0) // players) - 0.1, 0.0),
        turns <= players or (draws <= players and not house.reshuffles),
        others_cards / max(players - 2 - partners, 1) / 7,
        partners_cards / max(partners, 1) / 7,
        partner_near,
        opponent_near,
    )
    write(row, at, values)


@helper
def _hand_limit(seen: Array, place: int, house: House, sign: int) -> int:
    """The most points that a seat may hold or, with a `sign` of -1, the fewest."""
    unseen, points = read_unseen(seen), read_hand(seen, seat_at(place) + layout.KNOWN, house).points
    for _ in range(hidden_count(seen, place)):
        pick, extreme = 0, -1000
        for card in range(FACES):
            if copies(unseen, card) and sign * card_points(card, house) > extreme:
                pick, extreme = card, sign * card_points(card, house)
        unseen, points = without(unseen, pick), points + card_points(pick, house)
    return points


@helper
def _points_needed(seen: Array, house: House) -> int:
    """Going out surely loses the match unless it puts down so many more points."""
    players, target = as_int(seen[layout.PLAYERS]), number(seen, layout.TARGET)
    if not target:
        return NONE
    own, best = 0, -(1 << 30)
    for side in range(2 if house.teams else players):
        total = total_of(seen, seat_at(side))
        for place in range(players):
            if house.counts_hands:
                total += _hand_limit(seen, place, house, as_int(1)) * (side == 0 and place > 0)
            elif are_partners(side, place, house):
                held = _hand_limit(seen, place, house, 1 if side else -1) * (place > 0)
                total += number(seen, seat_at(place) + layout.POINTS) - held
        own, best = (own, max(best, total)) if side else (total + house.going_out_bonus, best)
    ends = best >= target or number(seen, layout.ROUNDS_LEFT) == 0
    return best - own if ends else NONE


@helper
def _way_out(row: Array, action: int, seen: Array, house: House) -> None:
    size, more = round(row[_SIZE] * 7), 40.0 * row[_MELDABLE] * (1 - house.counts_hands)
    if actions.is_pickup(action):
        is_owed = seen[layout.PILE + action - actions.TAKE_AT] > 1 or seen[layout.MUST_PLAY] != 0
        card, fits = actions.SPOT[action], fitting(open_ends(seen)) * (not seen[layout.NO_LAYOFFS])
        fits = fits != 0 if card == JOKER else fits >> card & 1 != 0
        goes_out = is_owed and size - (1 if fits else 3) <= 1
    else:
        goes_out = size <= actions.lays_cards(action)
        more = 20.0 * row[_LAID] + more * (not seen[layout.FINAL_DISCARD])
    write(row, _MOVE_AT, (goes_out, goes_out and round(more) < _points_needed(seen, house)))


@kernel
def fill_more(
    observations: Array, history: Array, chosen: Array, rows: tuple[Array, ...], house_bits: int
) -> None:
    """The rows already have version 2's columns."""
    tables, _, _, moves, links, starts = rows
    for position in range(len(chosen)):
        seen = observations[chosen[position]]
        house = read_house(house_bits, seen[layout.PIPS])
        _seats(tables[position], _rules(tables[position], house), seen, house)
        for move in range(starts[position], starts[position + 1]):
            _way_out(moves[move], links[2, move], seen, house)
