"""Every way to put some cards on the table, found by playing the legal moves in every order.

The order matters: a card that fits two melds goes on the older, so a long run may stay whole only
if it is started from its other end.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rummy_env import Game, IllegalMoveError, Meld, Move, View

_MOST_TRIED = 300  # part-made ways at one time; jokers multiply them


class Way(NamedTuple):
    moves: tuple[Move, ...]
    melds: dict[int, Meld]  # those that it makes or extends, by their places on the table
    game: Game  # after the moves


def ways_to_play(view: View, kind: str, cards: Sequence[str]) -> list[Way]:
    """The ways to "meld" or "layoff" these cards. They stay in one meld wherever they can."""
    ways = _search(view, kind, cards, together=True) or _search(view, kind, cards, together=False)
    if not ways:
        view.readings(f"{kind} {' '.join(cards)}")  # raises the reason
        raise IllegalMoveError("those cards cannot be played together")
    if all(way.game.hand_sizes[view.seat] <= view.rules.final_discard for way in ways):
        # Going out, nobody will build on a joker, so only its points matter.
        ways.sort(key=lambda way: way.game.points[view.seat])
        return list({tuple(way.melds): way for way in ways}.values())
    return ways


def _search(view: View, kind: str, cards: Sequence[str], together: bool) -> list[Way]:
    growing = [Way((), {}, view.sample_game(0))]  # within a turn, unseen cards make no difference
    found = []
    while growing:
        longer: dict[object, Way] = {}
        for way in growing:
            if not (left := Counter(cards) - _from_hand(way.moves)):
                found.append(way)
            for each in _continued(view, way, {kind, "layoff" if way.moves else kind}, left):
                if len(each.melds) == 1 or not together:
                    longer.setdefault(_outcome(view, each), each)
            if len(longer) > _MOST_TRIED:
                raise IllegalMoveError("those cards fit in too many ways: play fewer at a time")
        growing = list(longer.values())
    return found


def _continued(view: View, way: Way, kinds: set[str], left: Counter[str]) -> Iterator[Way]:
    before = view.melds
    for move in way.game.legal_moves():
        if move.kind in kinds and _from_hand([move]) <= left:
            (game := way.game.copy()).play(move)
            game = game.round_end(view.round_number) if game.round_scores else game
            melds = {k: meld for k, meld in enumerate(game.melds) if before[k : k + 1] != (meld,)}
            yield Way((*way.moves, move), melds, game)


def _from_hand(moves: Sequence[Move]) -> Counter[str]:
    return Counter(card.partition("=")[0] for move in moves for card in move.cards)


def _outcome(view: View, way: Way) -> tuple[tuple[int, tuple[str, ...]], ...]:
    """The same for ways that differ only in the order of a set's cards, or of the new melds."""
    new = len(view.melds)
    cards = {k: sorted(m.cards) if m.kind == "set" else m.cards for k, m in way.melds.items()}
    return tuple(sorted((min(k, new), tuple(each)) for k, each in cards.items()))
