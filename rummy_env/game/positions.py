"""Stacked decks and positions, from card texts to the engine's arrays and back.

All of it comes from users, so all of it is checked here.
"""

import functools
import hashlib
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from rummy_env._support.checks import MAX_SEED, listed, whole
from rummy_env.cards import CARD_TEXTS, FACES, JOKER, RANKS, face, texts
from rummy_env.engine import house
from rummy_env.engine import position as engine
from rummy_env.engine.ending import ending_of, is_decided
from rummy_env.engine.legal import WORDS
from rummy_env.engine.position import NOBODY, LaidMeld
from rummy_env.engine.single import refresh_legal
from rummy_env.engine.state import CARDS, MELDS, NO_DECKS, NONE, OVER, Array, new_states
from rummy_env.game import moves
from rummy_env.game.card_text import card_readings, not_a_card, read_cards
from rummy_env.game.public_state import PHASES, meld_in_words
from rummy_env.rules import Rules

Cards = str | Sequence[str]
Position = SimpleNamespace  # the keywords of `Game.from_position`, as yet unchecked
Item = TypeVar("Item")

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


def _house(rules: Rules) -> int:
    return house.with_pips(house.house_of(rules), rules.scoring == "pips")


@functools.lru_cache(maxsize=64)
def card_points(rules: Rules) -> tuple[int, ...]:
    """What each card counts in a hand."""
    return tuple(int(house.card_points(card, _house(rules))) for card in range(FACES))


@functools.lru_cache(maxsize=64)
def deck_points(rules: Rules) -> int:
    """The most that a round can be worth."""
    return int(house.most_points(rules.packs, rules.jokers, _house(rules)))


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


def _by_seat(
    rules: Rules, name: str, values: Any, read: Callable[[str, Any], Item], default: Any
) -> list[Item]:
    entries = [default] * rules.players if values is None else listed(name, values, CARDS)
    if len(entries) != rules.players:
        raise ValueError(
            f"{name} needs an entry for each of the {rules.players} seats, not {len(entries)}"
        )
    return [read(f"{name}[{seat}]", entry) for seat, entry in enumerate(entries)]


def _meld(rules: Rules, name: str, text: Any, scorers: Any) -> LaidMeld:
    with _about(name):
        options = card_readings(_text(text))
        readings = moves.melds_among(options)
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
        NOBODY if seat is None else whole(f"the scorer of {name}", seat, 0, rules.players - 1)
        for seat in listed(f"the scorers of {name}", scorers, CARDS)
    ]
    if len(seats) != len(cards):
        raise ValueError(f"{name} has {len(cards)} cards but {len(seats)} scorers")
    if given != cards and len(set(seats)) > 1:
        raise ValueError(f"{name} has several scorers, so write it in order: {' '.join(meld)}")
    low = RANKS.index(meld[0][0]) * 4 if is_set else face(meld[0][-2:])
    return LaidMeld(is_set, low, cards, seats)


def _melds(rules: Rules, position: Position) -> list[LaidMeld]:
    melds = listed("melds", position.melds, MELDS)
    scorers = [None] * len(melds) if position.scorers is None else position.scorers
    scorers = listed("scorers", scorers, MELDS)
    if len(scorers) != len(melds):
        raise ValueError(f"scorers needs an entry for each of the {len(melds)} melds")
    return [_meld(rules, f"melds[{k}]", meld, scorers[k]) for k, meld in enumerate(melds)]


def _hand(name: str, hand: Any) -> list[int] | int:
    return _cards(name, hand) if isinstance(hand, Iterable) else whole(name, hand, 0, CARDS)


def _write_turn(rules: Rules, position: Position, state: Array) -> None:
    """Whose move it is, and how far the round and the turn have come."""
    game, last_seat = state[0], rules.players - 1
    phase = position.phase.strip().lower() if isinstance(position.phase, str) else None
    if phase not in PHASES:
        raise ValueError(
            f"phase must be 'draw', 'play' or 'over', not {reprlib.repr(position.phase)}"
        )
    game["phase"] = PHASES.index(phase)
    game["to_play"] = whole("to_play", position.to_play, 0, last_seat)
    last_round = rules.max_rounds if rules.target else 1
    game["round"] = whole("round_number", position.round_number, 1, last_round) - 1
    most_turns = rules.max_turns - (phase != "over")
    game["turns"] = whole("turns_played", position.turns_played, 0, most_turns)
    for name, card in (("owed", position.owed), ("taken", position.taken)):
        if card is not None:
            if phase != "play":
                raise ValueError(f"a card is {name} only once the mover has drawn: phase='play'")
            (game[name],) = _cards(name, [card])
    if position.forfeited is not None:
        if phase != "over":
            raise ValueError("a forfeited game has phase='over'")
        game["forfeited"] = whole("forfeited", position.forfeited, 0, last_seat)
    if NONE not in (game["owed"], game["taken"]) and game["owed"] != game["taken"]:
        raise ValueError("owed and taken differ, but a turn has only one pickup")


def _write_scores(rules: Rules, position: Position, melds: list[LaidMeld], state: Array) -> None:
    game, deck = state[0], deck_points(rules)
    points = [0] * (NOBODY + 1)
    for meld in melds:
        for seat, worth in zip(meld.scorers, engine.meld_points(meld, _house(rules)), strict=True):
            points[seat] += worth
    if position.points is not None:
        # A position's points need not be on its table, so play from it can add a deck's worth.
        points = _by_seat(rules, "points", position.points, _within(0, 2 * deck), 0)
    most = _HEAD_START + deck * int(game["round"])
    if game["phase"] == OVER:
        most += _HEAD_START // 2
    totals = _by_seat(rules, "totals", position.totals, _within(-most, most), 0)
    if rules.counting == "hands" and any(points):
        raise ValueError("points must be 0: with counting='hands' the table counts nothing")
    if rules.teams and totals != totals[:2] * (rules.players // 2):
        raise ValueError("with teams, each seat's total is its side's, so partners' must be equal")
    game["points"][: rules.players] = points[: rules.players]
    game["totals"][: rules.players] = totals
    if game["phase"] != OVER:
        if rules.target is None and any(totals):
            raise ValueError("totals belong to a match, but these rules have no target")
        if rules.target and is_decided(state):
            raise ValueError(f"a total of {max(totals)} has already won a match to {rules.target}")


def _write_yet_to_meld(
    rules: Rules, position: Position, melds: list[LaidMeld], state: Array
) -> None:
    game, seats = state[0], position.yet_to_meld
    if rules.layoffs != "after_meld":
        if seats is not None:
            raise ValueError("yet_to_meld belongs to layoffs='after_meld'")
        return
    if seats is None:
        scorers = {seat for meld in melds for seat in meld.scorers}
        if NOBODY in scorers and not game["points"].any():
            raise ValueError(
                "with layoffs='after_meld', say who has melded: give scorers, points or yet_to_meld"
            )
        seats = [s for s in range(rules.players) if s not in scorers and not game["points"][s]]
    seats = listed("yet_to_meld", seats, rules.players)
    game["yet_to_meld"] = engine.board_of(
        whole("a seat in yet_to_meld", seat, 0, rules.players - 1) for seat in seats
    )


def _write_reshuffles(rules: Rules, position: Position, state: Array) -> Counter[int]:
    """Also gives the cards that the stock may hold, if any are named."""
    left = rules.reshuffles if position.reshuffles_left is None else position.reshuffles_left
    state["reshuffles_left"] = left = whole("reshuffles_left", left, 0, rules.reshuffles)
    cards = _cards("reshuffled", position.reshuffled)
    if cards and left == rules.reshuffles:
        raise ValueError("cards were reshuffled, so reshuffles_left must be under `reshuffles`")
    _rest_of_deck(rules, "reshuffled", cards)
    engine.write_reshuffled(state[0], cards)
    return Counter(cards)


def _within(low: int, high: int) -> Callable[[str, Any], int]:
    return lambda name, value: whole(name, value, low, high)


def _write_cards(rules: Rules, position: Position, melds: list[LaidMeld], state: Array) -> None:
    game, mover = state[0], int(state[0]["to_play"])
    given = _by_seat(rules, "hands", position.hands, _hand, ())
    known = _by_seat(rules, "known", position.known, _cards, ())
    for card in {int(game["owed"]), int(game["taken"])} - {NONE, *known[mover]}:
        known[mover].append(card)
    hands = [list(known[s] if isinstance(hand, int) else hand) for s, hand in enumerate(given)]
    pile, stock = _cards("pile", position.pile), _cards("stock_top", position.stock_top)
    named = [c for cards in (*hands, pile, stock, *(m.cards for m in melds)) for c in cards]
    rest = _shuffled(_rest_of_deck(rules, "the position", named), int(game["seed"]))
    if reshuffled := _write_reshuffles(rules, position, state):  # hands are dealt from the end
        stocked = list(((reshuffled - Counter(stock)) & Counter(rest)).elements())
        rest = _shuffled(stocked, int(game["seed"])) + [
            *(Counter(rest) - Counter(stocked)).elements()
        ]
    for seat, (wanted, hand) in enumerate(zip(given, hands, strict=True)):
        if isinstance(wanted, int):
            if not len(hand) <= wanted <= len(hand) + len(rest):
                raise ValueError(
                    f"seat {seat} cannot hold {wanted} cards: {len(hand)} are known to be in its "
                    f"hand and {len(rest)} are left in the deck"
                )
            hand += [rest.pop() for _ in range(wanted - len(hand))]
        for card in Counter(known[seat]) - Counter(hand):
            raise ValueError(f"seat {seat} took {CARD_TEXTS[card]}, but its hand lacks it")
        if not hand and game["phase"] != OVER:
            raise ValueError(f"seat {seat} has no cards, so the round would be over")
        engine.write_hand(game, seat, hand, known[seat])
    for name in ("discarded", "passed"):
        for seat, cards in enumerate(_by_seat(rules, name, getattr(position, name), _cards, ())):
            _rest_of_deck(rules, f"{name}[{seat}]", set(cards))
            game[name][seat] = engine.board_of(cards)
    new_melds = whole("new_melds", position.new_melds, 0, len(melds))
    if new_melds and PHASES[game["phase"]] == "draw":
        raise ValueError("new_melds were made this turn, so the mover has drawn: phase='play'")
    game["first_open"] = len(melds) - new_melds if rules.layoffs == "none" else 0
    for card in Counter(stock + rest) - reshuffled if reshuffled else ():
        raise ValueError(f"{CARD_TEXTS[card]} would be in the stock, but was not reshuffled")
    engine.write_table(state, melds, pile, stock + rest)


def _shuffled(cards: list[int], seed: int) -> list[int]:
    """A shuffle that, unlike a library's, can never change between releases."""
    keys = hashlib.shake_128(seed.to_bytes(8)).digest(8 * len(cards))
    return [cards[k] for k in sorted(range(len(cards)), key=lambda k: keys[8 * k : 8 * k + 8])]


def build_state(rules: Rules, position: Position) -> Array:
    """Return the engine's state for a position, or say why there can be no such position."""
    state = new_states(rules)
    game = state[0]
    game["seed"] = whole("seed", position.seed, 0, MAX_SEED)
    _write_turn(rules, position, state)
    melds = _melds(rules, position)
    _write_cards(rules, position, melds, state)
    _write_scores(rules, position, melds, state)
    _write_yet_to_meld(rules, position, melds, state)
    if PHASES[game["phase"]] == "draw" and ending_of(state) is not None:
        raise ValueError("the stock is empty, so under empty_stock='stop' the round would be over")
    legal = np.zeros(WORDS, np.int64)
    refresh_legal(state, legal)
    if game["phase"] != OVER and not legal.any():
        raise ValueError(f"{CARD_TEXTS[game['owed']]} is owed, but the mover cannot play it")
    return state


def describe_state(rules: Rules, state: Array) -> dict[str, Any]:
    """Return the keywords from which `build_state` makes this position."""
    game, seats = state[0], range(rules.players)
    melds = [meld_in_words(meld) for meld in engine.read_melds(game)]

    def line(cards: Iterable[int]) -> str:
        return " ".join(texts(card for card in cards if card != NONE))

    def lines(rows: Iterable[Iterable[int]]) -> list[str] | None:
        found = [line(cards) for cards in rows]
        return found if any(found) else None

    closes_melds = rules.layoffs == "none"
    position = Position(
        hands=[line(engine.read_hand(game, seat)) for seat in seats],
        pile=line(game["cards"][game["table_size"] :][: game["pile_size"]]),
        melds=[str(meld) for meld in melds],
        to_play=int(game["to_play"]),
        phase=PHASES[game["phase"]],
        owed=line([game["owed"]]) or None,
        taken=line([game["taken"]]) or None,
        points=game["points"][: rules.players].tolist(),
        totals=game["totals"][: rules.players].tolist(),
        scorers=[list(meld.scorers) for meld in melds] or None,
        stock_top=line(engine.read_stock(game)),
        known=lines(engine.read_known(game, seat) for seat in seats),
        discarded=lines(engine.cards_of(int(game["discarded"][seat])) for seat in seats),
        passed=lines(engine.cards_of(int(game["passed"][seat])) for seat in seats),
        round_number=int(game["round"]) + 1,
        turns_played=int(game["turns"]),
        new_melds=len(melds) - int(game["first_open"]) if closes_melds else 0,
        forfeited=None if game["forfeited"] == NONE else int(game["forfeited"]),
    )
    if rules.layoffs == "after_meld":
        position.yet_to_meld = [seat for seat in seats if game["yet_to_meld"] >> seat & 1]
    if rules.reshuffles:
        position.reshuffles_left = int(game["reshuffles_left"])
        position.reshuffled = line(engine.read_reshuffled(game))
    return vars(position)
