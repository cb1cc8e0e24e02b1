"""From the cards that a player picked to the moves that play them."""

from typing import NamedTuple

from rummy_env import IllegalMoveError, Meld, Move, View
from rummy_env.cards import face


class Way(NamedTuple):
    moves: tuple[Move, ...]
    melds: dict[int, Meld]  # those that it makes or extends, by their places on the table
    points: int
    is_out: bool  # nothing is left but at most the last discard


def ways_to_play(view: View, text: str, onto: int | None) -> list[Way]:
    """The legal readings among which the player must choose. `onto` names a meld for lay-offs."""
    lines = view.readings(text)
    (first, *rest) = lines[0]
    if first.kind == "meld" and not rest and "=" not in text:
        # Typed, a card and two jokers are a set. Picked from the hand, they may be meant as a run.
        melds = (move for move in view.legal_moves() if move.kind == "meld")
        lines = [(move,) for move in melds if _faces(move) == _faces(first)]
    if first.kind not in ("meld", "layoff"):
        return [Way(lines[0], {}, 0, False)]
    ways = [_way(view, line) for line in lines]
    if onto is not None:
        if not (ways := [way for way in ways if [*way.melds] == [onto]]):
            raise IllegalMoveError("that goes on another meld; 'Lay off' puts it there")
    if all(way.is_out for way in ways):  # then nobody will build on the joker
        return [max(ways, key=lambda way: way.points)]
    return ways


def _faces(move: Move) -> list[int]:
    return sorted(map(face, move.cards))


def _way(view: View, line: tuple[Move, ...]) -> Way:
    game = view.sample_game(0)  # within a turn, unseen cards make no difference
    for move in line:
        game.play(move)
    game = game.round_end(view.round_number) if game.round_scores else game
    melds = {k: meld for k, meld in enumerate(game.melds) if view.melds[k : k + 1] != (meld,)}
    is_out = game.hand_sizes[view.seat] <= view.rules.final_discard
    return Way(line, melds, game.points[view.seat], is_out)
