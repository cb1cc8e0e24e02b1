"""Determinization that keeps the history: decks under which the moves that a seat saw are played.

Round by round, each card that another seat showed is put in one of the places from which it could
have come, and the other unseen cards are shuffled. The engine then replays the round, and the deal
is drawn again if it refuses a move.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rummy_env.cards import face
from rummy_env.engine import hidden_cards
from rummy_env.engine.deal import dealt_to
from rummy_env.engine.position import read_held, write_hand
from rummy_env.engine.state import CARDS, STATE
from rummy_env.game.log import in_order
from rummy_env.game.moves import Move
from rummy_env.game.positions import card_points, full_deck

if TYPE_CHECKING:
    from rummy_env.game.game import Game
    from rummy_env.game.view import View

_UNSEEN = _STOCK = -1
_SWAPS = 5_000  # tried on one deal, to match a finished round's scores


class _Step(NamedTuple):
    seat: int
    move: Move
    gained: Sequence[int]  # the cards that went into the hand, _UNSEEN among them


class _Round(NamedTuple):
    """What a seat saw of a round. A place is an index into the cards, in the order given out."""

    holders: list[int]  # the seat that is dealt each of the first places
    first: list[int]  # the cards in those places, and then the card turned up
    cards: list[int]  # all that the places hold, in any order
    known: list[list[int]]  # by seat, cards held that are in no place
    steps: list[_Step]


def sample_with_history(view: View, seed: int) -> Game:
    """Return a game in which the seat has exactly this view."""
    if view._start == b"":
        raise ValueError("an earlier release pickled this view without its first position")
    if view.rules.reshuffles:
        raise ValueError("a history cannot be sampled with reshuffles; leave out history=True")
    if view.rules.counting == "hands" and view.round_scores:
        raise ValueError(
            "finished rounds cannot be sampled with counting='hands'; leave out history=True"
        )
    rng = random.Random(seed)
    later_deals = rng.getrandbits(53)
    if view._start is None:
        game = view._game_class(view.rules, later_deals)
    else:
        start = hidden_cards.sampled(view._start, view.seat, later_deals)
        game = view._game_class._from_bytes(view.rules, start)
    for seen in _rounds(view, game):
        game = _sample_round(view, game, seen, rng)
    game._earlier = view._earlier
    return game


def _rounds(view: View, start: Game) -> Iterator[_Round]:
    rules, received = view.rules, iter(in_order(view._received))
    number = start.round_number
    seen = None if view._start is None else _round_from(start, view.seat)
    for seat, move, shown in in_order(view._log):
        if move is None:
            if seen:
                yield seen
                number += 1
            holders, hand = dealt_to(rules.players, rules.hand_size, number), iter(next(received))
            first = [next(hand) if holder == view.seat else _UNSEEN for holder in holders]
            seen = _Round(holders, [*first, *shown], full_deck(rules), [[]] * rules.players, [])
        elif seen:
            if shown is None:
                shown = next(received) if seat == view.seat else [_UNSEEN]
            seen.steps.append(_Step(seat, move, shown))
    if seen:
        yield seen


def _round_from(start: Game, viewer: int) -> _Round:
    """A round from a position: its places are the others' unseen cards, and then the stock."""
    record, seats = start._bytes, range(start.rules.players)
    hands = [read_held(record, "hand", seat) for seat in seats]
    known = [hands[s] if s == viewer else read_held(record, "known", s) for s in seats]
    unseen = [(s, c) for s in seats for c in (Counter(hands[s]) - Counter(known[s])).elements()]
    cards = [card for _, card in unseen] + list(start._stock())
    return _Round([seat for seat, _ in unseen], [_UNSEEN] * len(unseen), cards, known, [])


def _sample_round(view: View, start: Game, seen: _Round, rng: random.Random) -> Game:
    finished = len(start.round_scores)
    twins: set[int] = set()  # the steps whose discard was legal only with a twin in hand
    while True:
        cards, unseen = _arrange(seen, view.seat, twins, rng)
        if view.rules.teams:  # only a side's hands together must match its score
            unseen = {place: _STOCK if s == _STOCK else s % 2 for place, s in unseen.items()}
        while game := _replay(start, seen, cards, twins):
            if len(view.round_scores) == finished:
                return game
            if len(game.round_scores) == finished:
                game.forfeit()
            # A round's scores show what each hand counted at its end.
            scores = zip(game.round_scores[finished], view.round_scores[finished], strict=True)
            if not any(lacking := [sampled - real for sampled, real in scores]):
                return game
            lacking = lacking[:2] if view.rules.teams else lacking
            if not _match_points(cards, unseen, lacking, card_points(view.rules), rng):
                break


def _arrange(
    seen: _Round, viewer: int, twins: set[int], rng: random.Random
) -> tuple[list[int], dict[int, int]]:
    """The card in each place, and who now holds each place that the viewer has never seen."""
    cards, held = list(seen.first), [list(known) for known in seen.known]
    places = [[k for k, h in enumerate(seen.holders) if h == s != viewer] for s in range(len(held))]
    for number, (seat, move, gained) in enumerate(seen.steps):
        if move.kind == "draw":
            places[seat] += [len(cards)] * (gained == [_UNSEEN])
            cards += gained
        elif seat != viewer:
            held[seat] += gained
            played = [face(card) for card in move.cards]
            kept = played if number in twins else []
            for card in played + kept:
                if card in held[seat]:
                    held[seat].remove(card)
                else:
                    cards[places[seat].pop(rng.randrange(len(places[seat])))] = card
            held[seat] += kept
    rest = list((Counter(seen.cards) - Counter(cards)).elements())
    rng.shuffle(rest)
    unseen = dict.fromkeys(range(len(cards), len(seen.cards)), _STOCK)
    unseen |= {place: seat for seat, own in enumerate(places) for place in own}
    return [rest.pop() if card == _UNSEEN else card for card in cards] + rest, unseen


def _replay(start: Game, seen: _Round, cards: list[int], twins: set[int]) -> Game | None:
    """The game after the round's moves, or None if these cards do not allow them."""
    if len(seen.first) > len(seen.holders):  # a card is turned up, so this is a deal
        game = start.copy()
        game._deal_again(cards)
    else:
        game = _rearranged(start, seen, cards)
    for number, (_, move, _) in enumerate(seen.steps):
        action = game._id(move)
        if not game._allows(action):
            if move.kind == "discard":
                twins.add(number)
            return None
        game._play(action)
    return game if game.is_over or game._legal.any() else None


def _rearranged(start: Game, seen: _Round, cards: list[int]) -> Game:
    state = np.frombuffer(bytearray(start._bytes), STATE)
    state["twins"] = 0
    for seat, held in enumerate(seen.known):
        dealt = [card for card, holder in zip(cards, seen.holders, strict=False) if holder == seat]
        write_hand(state[0], seat, held + dealt, read_held(start._bytes, "known", seat))
    stock = cards[len(seen.holders) :]
    state["cards"][0, CARDS - len(stock) :] = stock
    return start._from_bytes(start.rules, state.tobytes())


def _match_points(
    cards: list[int],
    unseen: dict[int, int],
    lacking: list[int],
    points: Sequence[int],
    rng: random.Random,
) -> bool:
    """Swap unseen cards until each hand has gained the points that it is `lacking`."""
    places = list(unseen)
    for _ in range(_SWAPS):
        one = rng.choice([p for p in places if unseen[p] != _STOCK and lacking[unseen[p]]])
        other = rng.choice(places)
        gain = points[cards[other]] - points[cards[one]]
        after = list(lacking)
        after[unseen[one]] -= gain
        if unseen[other] != _STOCK:
            after[unseen[other]] += gain
        if sum(map(abs, after)) <= sum(map(abs, lacking)):
            cards[one], cards[other], lacking = cards[other], cards[one], after
            if not any(lacking):
                return True
    return False
