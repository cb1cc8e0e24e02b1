"""The name and meaning of every clue, in the order in which the kernels write them.

Clues are about one other seat. Guessed cards are those already dealt to it while its hand is
being sampled; they count as neither unseen nor hidden.
"""

from rummy_env.features.features_v1.names import listing

_SOURCES = (
    ("hand", "the observer's hand"),
    ("table", "the melds"),
    ("pile", "the pile"),
    ("known", "the seat's known cards"),
    ("guessed", "its guessed cards"),
    ("unseen", "the unseen cards"),
    ("discards", "its discards"),
    ("last_discard", "its last discard"),
    ("second_discard", "the discard before"),
    ("earlier_discards", "the two before that"),
    ("passes", "the top cards that it left"),
    ("last_left", "the pile that it left at its last turn"),
    ("ever_left", "all piles that it left"),
    ("taken_alone", "the known cards that it took alone"),
    ("melded", "the cards that it put down"),
)
_RELATIONS = (
    ("is", "The card is among"),
    ("next", "It is one rank, in its suit, from one of"),
    ("gap", "It is two ranks from one of"),
    ("rank", "It shares its rank with another of"),
    ("melds", "It melds with two of"),
)
_OTHERS = (
    ("between_unseen", "Both of its neighbours are unseen"),
    ("two_of_rank", "Two others of its rank are unseen"),
    ("three_of_rank", "All three are"),
    ("twice", "Both of its copies are unseen"),
    ("key", "With a known or guessed card, or one of the pile, it opens a pickup"),
    ("last_key", "It would have at the seat's last turn"),
    ("second_key", "It would have at the turn before"),
    ("earlier_key", "It would have before that"),
    ("fits", "It can be laid off"),
    ("fitted", "It could at the seat's last turn, by all appearances"),
    ("fitted_before", "It could at the turn before too"),
    ("nearly_fits", "It can after one other lay-off"),
    ("playable", "The known and guessed cards would let the seat play it"),
    ("playable_with_pile", "Those and the pile would"),
    ("pairs_deadwood", "It is one card from a meld with one of those that fits nowhere"),
    ("melds_with_unseen", "It melds with one of those and an unseen card"),
    ("ace", "It is an ace"),
    ("two_or_king", "It is beside the ace"),
    ("low", "It is from two to five"),
    ("high", "It is from ten to king"),
    ("joker", "It is a joker"),
)
CARD = listing(
    *((f"{s}.{r}", 0, 1, f"{how} {what}") for s, what in _SOURCES for r, how in _RELATIONS),
    *((name, 0, 1, meaning) for name, meaning in _OTHERS),
)
"""The yes-or-no clues about one card and one seat."""

SEAT = listing(
    ("hidden", 0, 16, "Its hidden cards, over 7"),
    ("one_hidden", 0, 1, "1 over their number, or 1 if there is none"),
    ("known", 0, 16, "Its known cards, over 7"),
    ("guessed", 0, 16, "Its guessed cards, over 7"),
    ("has_one", 0, 1, "It has one card"),
    ("has_two", 0, 1, "It has two"),
    ("share", 0, 1, "Its share of the unseen cards"),
    ("deadwood_cards", 0, 22, "Its known and guessed cards that fit nowhere, over 5"),
    ("meldable", 0, 22, "The points of those that it could put down, over 40"),
    ("jokers", 0, 4, "Its known and guessed jokers"),
    ("unseen_jokers", 0, 2, "Unseen jokers, over 2"),
    ("turns", 0, 2, "Its turns this round, up to 16, over 8"),
    ("first_turn", 0, 1, "1 over one more than those"),
    ("draws", 0, 2, "Its draws from the stock, up to 16, over 8"),
    ("draws_since_meld", 0, 2, "Those since it last put cards down, up to 8, over 4"),
    ("took_lately", 0, 1, "1 over the turns since it took from the pile, or 0"),
    ("last_depth", 0, 2, "The cards that it then took, up to 10, over 5"),
    ("melded_lately", 0, 1, "1 over the turns since it put cards down, or 0"),
    ("points", 0, 2, "Its points on the table, up to 200, over 100"),
    ("last_worth", 0, 2, "The points of its last discard, over 10"),
    ("second_worth", 0, 2, "The same for the one before"),
    ("dropped_known", 0, 1, "Its last discard was a card that it had taken"),
    ("played_joker", 0, 1, "It has put down a joker"),
    ("dropped_joker", 0, 1, "It has discarded or left one"),
    ("layoffs", 0, 1, "Some card can be laid off"),
    ("is_moving", 0, 1, "It is in the middle of its turn"),
    ("nearness", 0, 1, "1 over its place after the observer"),
    ("players", 0, 1, "1 less 2 over the number of players"),
    ("pile_size", 0, 11, "Cards in the pile, over 10"),
    ("stock_size", 0, 4, "Cards in the stock, over 30"),
    ("end_near", 0, 1, "1 over the cards in the observer's hand"),
    ("deal_size", 0, 2, "Cards dealt to each player, over 7"),
    ("two_packs", 0, 1, "There are two packs"),
    ("pips", 0, 1, "Scoring is by pips"),
    ("no_final_discard", 0, 1, "A meld may empty the hand"),
    ("must_play", 0, 1, "A card taken alone is owed"),
    ("rediscard", 0, 1, "A card taken alone may be discarded"),
    ("no_layoffs", 0, 1, "Only this turn's melds take lay-offs"),
)
"""The columns of the row that describes a seat and the rules."""

OF_CARD = ("held", "pair", "plays", "plays_with_pile")
"""What is predicted for each card: the chance that the seat hides a given unseen copy, that it
hides two cards which meld with it, that it could play it, and that it could with the pile's cards.
"""
OF_HAND = ("deadwood", "meldable", "can_go_out", "nearly_out")
"""What is predicted for a whole hand: deadwood and meldable points, over 40, and the chances that
at most one and at most two cards are deadwood.
"""
