"""Stacked decks and positions, from card texts to the engine's arrays and back.

All of it comes from users, so all of it is checked here.
"""

import functools
import hashlib
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from rummy_env._support.checks import MAX_SEED, listed, whole
from rummy_env.cards import CARD_TEXTS, FACES, JOKER, Meld, face, texts
from rummy_env.engine import points, single
from rummy_env.engine import position as engine
from rummy_env.engine.melds import melds_of
from rummy_env.engine.score import most_points
from rummy_env.engine.state import CARDS, MELDS, NO_DECKS, NONE, Array, State, new_states
from rummy_env.game import moves
from rummy_env.game.card_text import card_readings, from_any, not_a_card, read_cards
from rummy_env.game.public_state import PHASES
from rummy_env.rules import Rules

Cards = str | Sequence[str]

MAX_DECKS = 1_000
# Far above any real total, and low enough that a match cannot outgrow the observation's digits.
_HEAD_START = 100_000


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None


def _text(cards: Any) -> str:
    """Cards as one text, whether they came so or as a list with a card in each entry."""
    if isinstance(cards, str):
        if len(cards) > 20 * CARDS:
            raise ValueError("this is too long to be a list of cards")
        return cards
    words: list[str] = []
    for entry in listed("the cards", cards, CARDS):
        if len(found := read_cards(_text(entry) if isinstance(entry, str) else entry)) != 1:
            raise not_a_card(entry)
        words += found
    return " ".join(words)


def _cards(name: str, cards: Any) -> list[int]:
    with _about(name):
        words = read_cards(_text(cards))
        for word in words:
            if "=" in word:  # only a joker in a meld stands for a card
                raise not_a_card(word)
    return [face(word) for word in listed(name, words, CARDS)]


def full_deck(rules: Rules) -> list[int]:
    return [*range(52), *[JOKER] * rules.jokers] * rules.packs


@functools.lru_cache(maxsize=64)
def card_points(rules: Rules) -> tuple[int, ...]:
    """What each card counts in a hand."""
    house = points.house_in_python(rules)
    return tuple(int(points.card_points(card, house)) for card in range(FACES))


@functools.lru_cache(maxsize=64)
def deck_points(rules: Rules) -> int:
    """The most that a round can be worth."""
    return int(most_points(rules.packs, rules.jokers, points.house_in_python(rules)))


def _rest_of_deck(rules: Rules, name: str, cards: Iterable[int]) -> list[int]:
    deck, used = Counter(full_deck(rules)), Counter(cards)
    for card in used - deck:
        raise ValueError(
            f"{name} has {used[card]} of {CARD_TEXTS[card]}, but these rules have {deck[card]}"
        )
    return sorted((deck - used).elements())


def stacked_decks(rules: Rules, decks: Any) -> Array:
    """Return whole decks of card texts as the rows that the engine deals from."""
    decks = [] if decks is None else listed("decks", decks, MAX_DECKS)
    rows = np.zeros((len(decks), CARDS), np.int8) if decks else NO_DECKS
    for index, deck in enumerate(decks):
        name = f"decks[{index}]"
        cards = _cards(name, deck)
        if len(cards) == 1:
            raise ValueError("decks is a list with a deck for each round: write decks=[deck]")
        if missing := texts(_rest_of_deck(rules, name, cards)):
            raise ValueError(
                f"{name} has {len(cards)} cards, not {rules.deck_size}: "
                f"it lacks {' '.join(missing[:8])}{' and more' * (len(missing) > 8)}"
            )
        rows[index, : len(cards)] = cards
    return rows


def deck_texts(rules: Rules, decks: Array) -> list[str]:
    return [" ".join(texts(row[: rules.deck_size])) for row in decks.tolist()]


def _meld(rules: Rules, name: str, text: Any, scorers: Any) -> Meld:
    with _about(name):
        options = card_readings(_text(text))
        readings = from_any(melds_of, options)
    if len(options) == 1 and options[0] in readings:
        readings = options
    if not rules.high_ace:
        readings = [each for each in readings if moves.is_set(each) or each[-1][-2] != "A"]
        if not readings:
            raise ValueError(f"{name}: with high_ace=False, nothing goes above a king")
    if len(readings) > 1:
        shown = " or ".join(repr(" ".join(reading)) for reading in readings[:2])
        raise ValueError(f"{name}: say which you mean, such as {shown}")
    meld, is_set = readings[0], moves.is_set(readings[0])
    # Scorers follow the cards as given, and a set keeps the order in which it was laid.
    given = [face(word) for word in next(o for o in options if len(o) == len(meld))]
    cards = given if is_set else [face(card) for card in meld]
    if not isinstance(scorers, Iterable):
        scorers = [scorers] * len(cards)
    seats = [
        None if seat is None else whole(f"the scorer of {name}", seat, 0, rules.players - 1)
        for seat in listed(f"the scorers of {name}", scorers, CARDS)
    ]
    if len(seats) != len(cards):
        raise ValueError(f"{name} has {len(cards)} cards but {len(seats)} scorers")
    if given != cards and len(set(seats)) > 1:
        raise ValueError(f"{name} has several scorers, so write it in order: {' '.join(meld)}")
    return Meld("set", texts(cards), tuple(seats)) if is_set else Meld("run", meld, tuple(seats))


def _hand(name: str, hand: Any) -> list[int] | int:
    return _cards(name, hand) if isinstance(hand, Iterable) else whole(name, hand, 0, CARDS)


def _shuffled(cards: Iterable[int], seed: int) -> list[int]:
    """A shuffle that, unlike a library's, can never change between releases."""
    cards = list(cards)
    keys = hashlib.shake_128(seed.to_bytes(8)).digest(8 * len(cards))
    return [cards[k] for k in sorted(range(len(cards)), key=lambda k: keys[8 * k : 8 * k + 8])]


def build_state(rules: Rules, keywords: Mapping[str, Any]) -> Array:
    """Return the engine's state for the keywords of `Game.from_position`, or say what is wrong."""
    state, given = new_states(rules), SimpleNamespace(**keywords)
    game = state[0]
    game["seed"] = whole("seed", given.seed, 0, MAX_SEED)
    _write_turn(rules, given, game)
    melds = listed("melds", given.melds, MELDS)
    scorers = listed("scorers", _or(given.scorers, [None] * len(melds)), MELDS)
    if len(scorers) != len(melds):
        raise ValueError(f"scorers needs an entry for each of the {len(melds)} melds")
    melds = [_meld(rules, f"melds[{k}]", meld, scorers[k]) for k, meld in enumerate(melds)]
    _write_cards(rules, given, melds, state)
    _write_scores(rules, given, state)
    if rules.layoffs == "after_meld":
        game["yet_to_meld"] = engine.board_of(_yet_to_meld(rules, given, melds, game))
    elif given.yet_to_meld is not None:
        raise ValueError("yet_to_meld belongs to layoffs='after_meld'")
    if given.phase == "draw" and single.round_ending(state) != NONE:
        raise ValueError("the stock is empty, so under empty_stock='stop' the round would be over")
    if given.phase != "over" and not single.legal_in(state).any():
        raise ValueError(f"{CARD_TEXTS[game['owed']]} is owed, but the mover cannot play it")
    return state


def _or(value: Any, default: Any) -> Any:
    return default if value is None else value


def _by_seat(rules: Rules, name: str, values: Any, read: Callable[..., Any], *limits: int) -> Any:
    entries = listed(name, values, CARDS)
    if len(entries) != rules.players:
        raise ValueError(
            f"{name} needs an entry for each of the {rules.players} seats, not {len(entries)}"
        )
    return [read(f"{name}[{seat}]", entry, *limits) for seat, entry in enumerate(entries)]


def _write_turn(rules: Rules, given: Any, game: State) -> None:
    """Whose move it is, and how far the round and the turn have come."""
    phase = given.phase.strip().lower() if isinstance(given.phase, str) else None
    if phase not in PHASES:
        raise ValueError(f"phase must be 'draw', 'play' or 'over', not {reprlib.repr(given.phase)}")
    given.phase, game["phase"] = phase, PHASES.index(phase)
    game["to_play"] = whole("to_play", given.to_play, 0, rules.players - 1)
    game["round"] = whole("round_number", given.round_number, 1, rules.most_rounds) - 1
    most_turns = rules.max_turns - (phase != "over")
    game["turns"] = whole("turns_played", given.turns_played, 0, most_turns)
    left = _or(given.reshuffles_left, rules.reshuffles)
    game["reshuffles_left"] = whole("reshuffles_left", left, 0, rules.reshuffles)
    for name, card in (("owed", given.owed), ("taken", given.taken)):
        if card is not None:
            if phase != "play":
                raise ValueError(f"a card is {name} only once the mover has drawn: phase='play'")
            (game[name],) = _cards(name, [card])
    if given.forfeited is not None:
        if phase != "over":
            raise ValueError("a forfeited game has phase='over'")
        game["forfeited"] = whole("forfeited", given.forfeited, 0, rules.players - 1)
    if NONE not in (game["owed"], game["taken"]) and game["owed"] != game["taken"]:
        raise ValueError("owed and taken differ, but a turn has only one pickup")


def _write_cards(rules: Rules, given: Any, melds: list[Meld], state: Array) -> None:
    game, mover, nothing = state[0], int(state[0]["to_play"]), [()] * rules.players
    wanted = _by_seat(rules, "hands", _or(given.hands, nothing), _hand)
    known = _by_seat(rules, "known", _or(given.known, nothing), _cards)
    known[mover] += {int(game["owed"]), int(game["taken"])} - {NONE, *known[mover]}
    hands = [list(known[s] if isinstance(hand, int) else hand) for s, hand in enumerate(wanted)]
    pile, stock = _cards("pile", given.pile), _cards("stock_top", given.stock_top)
    table = [face(card) for meld in melds for card in meld.cards]
    named = [c for cards in (*hands, pile, stock, table) for c in cards]
    rest = _shuffled(_rest_of_deck(rules, "the position", named), int(game["seed"]))
    if reshuffled := Counter(_cards("reshuffled", given.reshuffled)):
        if game["reshuffles_left"] == rules.reshuffles:
            raise ValueError("cards were reshuffled, so reshuffles_left must be under `reshuffles`")
        _rest_of_deck(rules, "reshuffled", reshuffled.elements())
        stocked = (reshuffled - Counter(stock)) & Counter(rest)  # hands are dealt from the end
        others = (Counter(rest) - stocked).elements()
        rest = [*_shuffled(stocked.elements(), int(game["seed"])), *others]
    for seat, (size, hand) in enumerate(zip(wanted, hands, strict=True)):
        if isinstance(size, int):
            if not len(hand) <= size <= len(hand) + len(rest):
                raise ValueError(
                    f"seat {seat} cannot hold {size} cards: {len(hand)} are known to be in its "
                    f"hand and {len(rest)} are left in the deck"
                )
            hand += [rest.pop() for _ in range(size - len(hand))]
        for card in Counter(known[seat]) - Counter(hand):
            raise ValueError(f"seat {seat} took {CARD_TEXTS[card]}, but its hand lacks it")
        if not hand and given.phase != "over":
            raise ValueError(f"seat {seat} has no cards, so the round would be over")
        engine.write_hand(game, seat, hand, known[seat])
    for name, lists in (("discarded", given.discarded), ("passed", given.passed)):
        for seat, cards in enumerate(_by_seat(rules, name, _or(lists, nothing), _cards)):
            _rest_of_deck(rules, f"{name}[{seat}]", set(cards))
            game[name][seat] = engine.board_of(cards)
    new_melds = whole("new_melds", given.new_melds, 0, len(melds))
    if new_melds and given.phase == "draw":
        raise ValueError("new_melds were made this turn, so the mover has drawn: phase='play'")
    game["first_open"] = len(melds) - new_melds if rules.layoffs == "none" else 0
    for card in Counter(stock + rest) - reshuffled if reshuffled else ():
        raise ValueError(f"{CARD_TEXTS[card]} would be in the stock, but was not reshuffled")
    engine.write_melds(state, melds, points.house_in_python(rules))
    engine.write_piles(game, pile, stock + rest, list(reshuffled.elements()))


def _write_scores(rules: Rules, given: Any, state: Array) -> None:
    game, deck, seats = state[0], deck_points(rules), slice(rules.players)
    if given.points is not None:
        # A position's points need not be on its table, so play from it can add a deck's worth.
        game["points"][seats] = _by_seat(rules, "points", given.points, whole, 0, 2 * deck)
    most = _HEAD_START + deck * int(game["round"]) + _HEAD_START // 2 * (given.phase == "over")
    totals = _by_seat(rules, "totals", _or(given.totals, [0] * rules.players), whole, -most, most)
    if rules.counting == "hands" and game["points"].any():
        raise ValueError("points must be 0: with counting='hands' the table counts nothing")
    if rules.teams and totals != totals[:2] * (rules.players // 2):
        raise ValueError("with teams, each seat's total is its side's, so partners' must be equal")
    game["totals"][seats] = totals
    if given.phase != "over":
        if not rules.is_match and any(totals):
            raise ValueError(
                "totals belong to a match, but these rules have no target and no rounds"
            )
        if single.is_match_won(state):
            raise ValueError(f"a total of {max(totals)} has already won a match to {rules.target}")


def _yet_to_meld(rules: Rules, given: Any, melds: list[Meld], game: State) -> list[int]:
    if given.yet_to_meld is not None:
        seats = listed("yet_to_meld", given.yet_to_meld, rules.players)
        return [whole("a seat in yet_to_meld", seat, 0, rules.players - 1) for seat in seats]
    scorers = {seat for meld in melds for seat in meld.scorers}
    if None in scorers and not game["points"].any():
        raise ValueError(
            "with layoffs='after_meld', say who has melded: give scorers, points or yet_to_meld"
        )
    return [s for s in range(rules.players) if s not in scorers and not game["points"][s]]
