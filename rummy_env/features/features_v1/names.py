"""The name, range and meaning of every feature, in the order in which the kernels write them.

The rival is the next player. Deadwood is roughly what stays in a hand once all that fits is put
down. An out is a card that makes a meld with two held ones, and a key one that opens a pickup.
Most features are divided by a usual size; a range is the most that any rules could give in
which no card counts more than 15.
"""

from collections import namedtuple
from typing import Any

from rummy_env.engine.actions import KINDS
from rummy_env.observation.entry import Entry

Features = tuple[Entry, ...]


def listing(*rows: tuple[str, float, float, str]) -> Features:
    return tuple(Entry(name, 1, low, high, meaning) for name, low, high, meaning in rows)


def listed(features: Features) -> tuple[str, ...]:
    return tuple(entry.name for entry in features)


def tuple_of(name: str, features: Features, module: str) -> Any:
    """A named tuple of these features, for a kernel that picks some of them."""
    return namedtuple(name, listed(features), module=module)


def _of(prefix: str, *groups: Features) -> Features:
    return tuple(e._replace(name=f"{prefix}.{e.name}") for group in groups for e in group)


SUMMARY = listing(
    ("size", 0, 16, "Cards in the hand, over 7"),
    ("jokers", 0, 4, "Jokers in it"),
    ("meldable", 0, 22, "Points that it can put down, over 40"),
    ("deadwood", 0, 22, "Points of deadwood, over 40"),
    ("deadwood_cards", 0, 22, "Cards of deadwood, over 5"),
    ("can_go_out", 0, 1, "At most one card is deadwood"),
    ("nearly_out", 0, 1, "At most two are"),
    ("paired", 0, 13, "Deadwood that is one card from a meld, over 4"),
    ("outs", 0, 13, "Unseen outs, over 4"),
    ("pile_outs", 0, 26, "Outs in the pile, over 2"),
    ("live", 0, 11, "Deadwood that could meld with held, unseen or piled cards, over 5"),
)
PICKUP = listing(
    ("keys", 0, 13, "Unseen keys to a pickup deeper than the deepest now open, over 4"),
    ("key_depth", 0, 5, "The same, each weighted by the cards that it would add, over 20"),
    ("pickups", 0, 3, "Pile cards that the hand could take and play, over 3"),
    ("pickup_points", 0, 22, "Points that it could put down after the deepest pickup, over 40"),
    ("pickup_depth", 0, 22, "Cards in that pickup, over 5"),
    ("pickup_deadwood", 0, 22, "Cards of deadwood after it, over 5"),
    ("pickup_goes_out", 0, 1, "At most one card is deadwood after it"),
)
RISK = listing(
    ("chance", 0, 1, "The chance that the rival can take and play a pile card"),
    ("depth", 0, 5, "The cards that it can be expected to take, over 3"),
    ("points", 0, 7, "Their points, over 25"),
    ("deepest", 0, 2, "The points of the deepest, over 8"),
    ("from_pairs", 0, 6, "Its chances of a hidden pair for a pile card, times depth, over 2"),
    ("from_jokers", 0, 4, "The same for a hidden joker, over 3"),
    ("from_keys", 0, 7, "Unseen keys that would serve it, times depth, over 15"),
)
OUTLOOK = listing(
    ("draws", 0, 4, "Unseen cards that could be played at once, less the rival's share, over 4"),
    ("draw_points", -20, 5, "The points that those would put down, over 80"),
    ("draw_cards", -20, 4, "The cards that they would put down, over 10"),
    ("draws_out", 0, 4, "Those that would let the hand go out, over 3"),
    ("draws_nearly_out", 0, 4, "Those that would leave two cards of deadwood, over 3"),
    ("draws_held", 0, 3, "The rival's share of such cards"),
    ("joker_cards", -1, 54, "Deadwood that a joker would put down, over 2"),
    ("joker_goes_out", 0, 1, "A joker would let the hand go out"),
    ("joker_points", -1, 43, "Points of deadwood that a joker would put down, over 20"),
    ("two_off", 0, 4, "Ways to meld deadwood with two unseen cards, over 15"),
    ("two_off_points", 0, 4, "The same, weighted by points, over 120"),
    ("lonely", 0, 4, "Points of deadwood with no unseen out, over 25"),
    ("deep_keys", 0, 4, "Unseen keys to pickups deeper than any now open, over 4"),
    ("only_keys", 0, 4, "Those that could not be played at once, over 4"),
    ("own_keys", 0, 4, "Those that the pile alone would not make a meld with, over 4"),
    ("key_points", -20, 5, "The points that their pickups would put down, over 120"),
    ("key_deadwood", -20, 5, "The deadwood that their pickups would add, over 12"),
    ("keys_out", 0, 3, "Those whose pickup would let the hand go out, over 2"),
    ("keys_held", 0, 3, "The rival's share of the keys"),
)
STANDING = listing(
    ("phase", 0, 2, "0 to draw or take, 1 to meld or discard, 2 over"),
    ("owes", 0, 1, "A card is owed"),
    ("pile_size", 0, 11, "Cards in the pile, over 10"),
    ("pile_points", 0, 5, "Points of the different natural cards in it, over 80"),
    ("stock_size", 0, 4, "Cards in the stock, over 30"),
    ("stock_ending", 0, 1, "1 over one more than the cards in the stock"),
    ("turns", 0, 2, "Turns played, up to 60, over 30"),
    ("rival_cards", 0, 16, "Cards in the rival's hand, over 7"),
    ("rival_has_one", 0, 1, "It has one card"),
    ("rival_has_two", 0, 1, "It has two"),
    ("rival_hidden", 0, 16, "Its cards that have not been seen, over 7"),
    ("fewest_cards", 0, 15, "Cards in the smallest other hand, over 7"),
    ("end_near", 0, 1, "1 over the cards in the smallest other hand"),
    ("previous_cards", 0, 16, "Cards in the previous player's hand, over 7"),
    ("lead", -26, 26, "Own points on the table less the best other seat's, over 100"),
    ("others_points", 0, 26, "The other seats' mean points on the table, over 100"),
    ("layoffs", 0, 13, "Unseen cards that could be laid off, over 4"),
    ("layoff_share", 0, 1, "Their share of the unseen cards"),
    ("unseen_worth", 0, 2, "The mean points of an unseen card, over 10"),
    ("rival_odds", 0, 2, "The chance that the rival holds a given unseen card, times 2"),
    ("joker_odds", 0, 8, "The hidden jokers that it is expected to hold, times 2"),
    ("shown", 0, 22, "Own cards that the others saw taken, over 5"),
    ("table_jokers", 0, 2, "Jokers in the melds, over 2"),
    ("rival_layoffs", 0, 47, "Lay-offs that the rival is expected to hide"),
    ("rival_partners", 0, 24, "Cards that it is expected to hide beside its known ones, over 2"),
)
OPTIONS = listing(
    ("players", 0, 1, "1 less 2 over the number of players"),
    ("cap_near", 0, 1, "How far into the last 20 turns the round is"),
    ("two_packs", 0, 1, "There are two packs"),
    ("fewer_jokers", 0, 1, "1 less half the jokers in a pack"),
    ("pips", 0, 1, "Scoring is by pips"),
    ("no_final_discard", 0, 1, "A meld may empty the hand"),
    ("must_play", 0, 1, "A card taken alone is owed"),
    ("rediscard", 0, 1, "A card taken alone may be discarded"),
    ("no_layoffs", 0, 1, "Only this turn's melds take lay-offs, or a meld must come first"),
    ("stop_at_empty", 0, 1, "The round ends with the stock"),
    ("match_lead", -3, 3, "Own total less the best other, over 200; 0 in a series under way"),
    ("target_near", 0, 2, "200 over 100 more than the points needed for the target"),
    ("target_near_other", 0, 2, "The same for the other seats' best total and best points"),
)
"""The columns that describe the rules and the match. They are all zero in a single round for two
under the default rules, until the turn cap nears.
"""
_NEAR = listing(
    ("next", 0, 2, "Cards there that are one rank away in its suit"),
    ("gap", 0, 2, "Cards there that are two ranks away"),
    ("rank", 0, 2, "Other cards there of its rank, over 2"),
    ("melds", 0, 1, "It melds with two cards there"),
)
_WORTH = listing(("points", 0, 2, "Its points, over 10"), ("joker", 0, 1, "It is a joker"))
_CARD = listing(
    ("fits", 0, 1, "It can be laid off"),
    ("nearly_fits", 0, 1, "It can be after one other lay-off"),
    ("deadwood", 0, 1, "It is deadwood"),
    ("paired", 0, 1, "With a card of deadwood it is one card from a meld"),
    ("melds_with_pile", 0, 1, "It melds with deadwood and pile cards"),
    ("outs", 0, 4, "Unseen cards that meld with it and deadwood, over 2"),
    ("pile_outs", 0, 7, "Such cards in the pile"),
    ("rival_outs", 0, 7, "Such cards known to be the rival's"),
    ("pile_partners", 0, 4, "Unseen cards that meld with it and a pile card, over 2"),
    ("unseen_partners", 0, 2, "Unseen cards that meld with it and another, over 4"),
    ("was_passed", 0, 1, "The rival left it on the pile, to draw"),
    ("playable", 0, 1, "It could be played this turn; in the pile, once taken"),
    ("risk", 0, 1, "The chance that the rival could play it"),
    ("two_off", 0, 2, "Pairs in the stock that would meld with it, over 4"),
    ("copies", 0, 4, "Copies in the hand"),
    ("shown", 0, 4, "Those that the others saw taken"),
    ("in_pile", 0, 1, "It is in the pile. The rest are zero for a card in hand"),
    ("near_top", 0, 1, "1 over its depth"),
    ("depth", 0, 3, "Its depth, up to 20, over 8"),
    ("pickup_points", 0, 3, "Points of the cards down to it, over 60"),
    ("keys", 0, 4, "Unseen cards that meld with it and a card held or above it, over 2"),
    ("risk_depth", 0, 3, "Its risk times its depth"),
    ("was_discarded", 0, 1, "The rival has discarded it"),
)
CHANGE = listing(
    ("points", 0, 3, "Points that the move puts on the table, over 20"),
    ("jokers", -2, 4, "Jokers that it adds to the hand"),
    ("cards", -1, 27, "Cards that it adds, over 4"),
    ("empties", 0, 1, "It empties the hand"),
    ("leaves_one", 0, 1, "It leaves one card"),
    ("meldable", -43, 43, "The gain in points put down or ready to be, over 20"),
    ("deadwood", -43, 43, "The gain in points of deadwood, over 20"),
    ("deadwood_cards", -54, 54, "The gain in cards of deadwood, over 2"),
    ("outs", -26, 26, "The gain in unseen outs, over 2"),
    ("opens_unseen", 0, 2, "Unseen cards that it opens a lay-off to, over 2"),
    ("opens_rival", 0, 3, "The same for the rival's known cards"),
    ("opens_own", 0, 3, "The same for own cards"),
    ("opens_hidden", 0, 9, "Those that the rival is expected to hide, times 3"),
    ("rival_layoffs", 0, 47, "All lay-offs that the rival is then expected to hide"),
    ("safest", 0, 2, "The least risk of a card of deadwood that is left, times 2"),
    ("next_safest", 0, 2, "The next least"),
    ("total_risk", 0, 3, "The sum of their risks, over 2"),
    ("worst_risk", 0, 1, "The greatest"),
)
_ADDED = listing(
    ("chance", -2, 2, "The move's change to `risk.chance`, times 2"),
    ("depth", -10, 10, "The same for `risk.depth`"),
    ("points", -14, 14, "The same for `risk.points`"),
)
_STOCK = listing(
    ("stock_size", 0, 4, "Cards in the stock, over 30"),
    ("pile_size", 0, 11, "Cards in the pile, over 10"),
    ("stock_jokers", 0, 2, "Jokers in the stock, over 2"),
    ("joker_density", 0, 10, "Ten times those, over one more than the cards in the stock"),
)
_DRAWN = listing(
    ("meldable", -43, 43, "The gain in points ready to be put down, over 20"),
    ("deadwood_cards", -54, 54, "The gain in cards of deadwood, over 2"),
    ("outs", -26, 26, "The gain in outs in the stock, over 2"),
    ("rival_plays", 0, 1, "The rival could play it"),
    ("rival_key", 0, 1, "It melds with the rival's cards and the pile's"),
    ("rival_pairs", 0, 1, "With a card of the rival's deadwood it is one card from a meld"),
    ("pairs", 0, 1, "The same with own deadwood"),
    ("pile_pairs", 0, 1, "The same with the pile"),
)

TABLE = (
    _of("risk", RISK) + _of("hand", OUTLOOK, SUMMARY) + _of("rival", SUMMARY)
    + _of("hand", PICKUP) + _of("rival", PICKUP) + STANDING + OPTIONS
)  # fmt: skip
"""The columns of a position's row."""
_PLACES = ("hand", "pile", "rival", "unseen", "rival_discards", "rival_passes")
CARD = _WORTH + sum((_of(place, _NEAR) for place in _PLACES), ()) + _CARD
"""The columns of a card's row."""
MOVE = (
    listing(*((kind, 0, 1, f"The move's kind is `{kind}`") for kind in KINDS))
    + _of("hand", SUMMARY) + _of("change", CHANGE) + _of("hand", OUTLOOK) + _of("risk", RISK)
    + _of("added_risk", _ADDED) + _of("hand", PICKUP) + _of("rival", PICKUP)
)  # fmt: skip
"""The columns of a move's row."""
HIDDEN = sum(
    (_of(f"seat{k}", SUMMARY, PICKUP, OUTLOOK if k < 2 else ()) for k in range(4)), _STOCK[2:]
)
"""The columns of a position's row with every hand in sight, for critics alone."""
DRAWER = _of("hand", SUMMARY, PICKUP) + _of("rival", SUMMARY, PICKUP) + _STOCK[:3] + OPTIONS[:1]
"""The columns of the row of a player who draws. It holds hidden cards: for control variates alone.
"""
DRAWN = _of("hand", SUMMARY, PICKUP) + _WORTH + _DRAWN
"""The columns of a stock card's row, for control variates."""
