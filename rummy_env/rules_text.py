"""A `Rules` in plain words. Prompts quote these sentences, so they are frozen with them."""

from collections.abc import Iterator
from typing import Any

from rummy_env.cards import count_of

_LAYOFFS = {
    "any": "You may lay off cards on anyone's meld{}.",
    "none": "You may lay off cards only on a meld that you made this turn.",
    "after_meld": "Once you have made a meld in a round, you may lay off cards on anyone's meld{}.",
}


def in_words(rules: Any) -> Iterator[str]:
    packs = "one pack" if rules.packs == 1 else "two packs"
    jokers = count_of(rules.packs * rules.jokers, "joker") if rules.jokers else "no jokers"
    yield (
        f"Rummy for {rules.players} players, with {packs} and {jokers}. "
        f"Each is dealt {rules.hand_size} cards."
    )
    if rules.teams:
        yield (
            "The even seats play as a team against the odd seats. Partners add their scores "
            "together and win together, but do not see each other's cards."
        )
    yield from _turn(rules)
    yield from _ending(rules)
    yield from _scoring(rules)


def _turn(rules: Any) -> Iterator[str]:
    if rules.pickup == "top":
        yield "Start a turn by drawing from the stock or taking the top card of the pile, no more."
        if rules.top_discard == "must_play":
            yield "The card you take is owed: you must play it this turn."
    else:
        yield "Start a turn by drawing from the stock or taking cards from the top of the pile."
        yield (
            "If you take several, the deepest is owed: you must play it this turn."
            if rules.top_discard == "free"
            else "The deepest card you take, even a single one, is owed: "
            "you must play it this turn."
        )
    yield (
        "Then meld if you like: a run of three or more in one suit, or a set of three or four of "
        "one rank in different suits. "
    ) + (
        "Aces are low or high, but runs do not wrap."
        if rules.high_ace
        else "Aces are low: nothing goes above a king."
    )
    if rules.jokers:
        yield "A joker stands for any card, but a new meld needs a natural card."
    yield _LAYOFFS[rules.layoffs].format(", and they score for you" * (rules.counting == "melds"))
    yield (
        "End every turn with a discard, the last one too."
        if rules.final_discard
        else "End your turn with a discard, unless you have played your last card."
    )
    if not rules.rediscard and rules.top_discard == "free":
        yield (
            "A card taken alone from the pile may not be discarded that turn, "
            "unless it is your last or you already held one like it."
        )


def _ending(rules: Any) -> Iterator[str]:
    stock = (
        "a player draws from the empty stock"
        if rules.empty_stock == "play_on"
        else "the turn that drew the last stock card is over"
    )
    if rules.reshuffles:
        times = "Once" if rules.reshuffles == 1 else f"Up to {rules.reshuffles} times"
        yield (
            f"{times} a round, a draw from the empty stock shuffles the pile, all but its top "
            "card, into a new stock. With a pile of one card, that draw ends the round."
        )
        stock += " with no reshuffle left"
    yield (
        f"The round ends when a hand is empty, when {stock}, "
        f"or after {count_of(rules.max_turns, 'turn')}."
    )


def _scoring(rules: Any) -> Iterator[str]:
    yield (
        "You score the cards you put on the table, less those left in your hand."
        if rules.counting == "melds"
        else "Cards on the table count nothing. The player who went out, or else the one with the "
        "fewest points in hand, scores what each other hand holds beyond their own. If the fewest "
        "is shared, nobody scores."
    )
    yield _points(rules)
    if rules.going_out_bonus:
        yield f"Going out earns a bonus of {count_of(rules.going_out_bonus, 'point')}."
    who = "team" if rules.teams else "player"
    rounds = count_of(rules.most_rounds, "round")
    if rules.target:
        alone = f"leads alone with {rules.target} or more"
        yield f"The highest total wins once a {who} {alone}, or after {rounds}."
    elif rules.rounds:
        yield f"The highest total after {rounds} wins."
    else:
        yield "The highest score in one round wins."


def _points(rules: Any) -> str:
    ace, joker, is_pips = rules.ace_points, rules.joker_points, rules.scoring == "pips"
    low = rules.low_ace_points or (1 if is_pips else ace)
    if rules.counting == "hands":
        low, joker = ace, 15 if joker == "card" else joker
    others = "2-10 count their face value; J, Q and K count 10"
    if not is_pips:
        others = "2-9 count 5; 10, J, Q and K count 10"
        if ace == low == joker:
            return f"{others}; aces and jokers count {ace}."
    if joker == "card":
        joker = "15 in hand, and on the table what the card that they stand for would"
    jokers = f"jokers {joker}; " * bool(rules.jokers or not rules.house_rules)
    return f"{others}; {jokers}aces {ace}{f', but {low} at the low end of a run' * (low != ace)}."
