"""Moves and cards as a player says them, for the pages. The terminal keeps to the notation."""

import re
from collections.abc import Sequence
from itertools import groupby

from rummy_env import Move
from rummy_env.render.scene import Scene
from rummy_env.render.text import TextStyle
from rummy_training.play.frames import Frame
from rummy_training.play.review import ReviewedMove

_spell = TextStyle(unicode=True).spell


def spoken(text: str) -> str:
    """A text with its cards as they are printed on a pack. It must hold no player's name."""
    return re.sub(r"\bX\b", "a joker", re.sub(r"\bX=(\w+[♣♦♥♠]?)", r"X (as \1)", _spell(text)))


def refusal(error: Exception) -> str:
    """Why the game refused a move, without the notation that it repeats."""
    reason = re.sub(r"^'.*?' is illegal: |, as in '.*", "", str(error))
    return spoken(re.sub(r"^.* is not a (?=set|run|meld)", "that is not a ", reason))


def to_do(move: Move, scene: Scene) -> str:
    """A move that could be made in this scene, as in "take 3 cards, down to 7♥"."""
    cards = spoken(_cards(move.cards))
    match move.kind:
        case "draw" if scene.stock:
            return "draw from the stock"
        case "draw":
            return "shuffle the pile and draw" if scene.renews else "end the round"
        case "take":
            deepest = spoken(scene.pile[-move.depth])
            return f"take {f'{move.depth} cards, down to ' * (move.depth > 1)}{deepest}"
        case "layoff":
            return f"lay off {cards} on a {'set' if move.place == 'set' else 'run'}"
    return f"{move.kind} {cards}"


def what_happened(turn: Sequence[Frame]) -> str:
    """One player's moves in a row, as in "drew from the stock and discarded K♠"."""
    if turn[0].mover is None:
        return "The cards are dealt."
    kinds = groupby(turn, lambda frame: "layoff" if _is_layoff(frame) else frame.moves)
    return f"{_listed([spoken(_deed(list(frames))) for _, frames in kinds])}."


def verdict(move: ReviewedMove, scene: Scene) -> str:
    """What a review made of the move that was played in this scene."""
    played = to_do(move.played, scene)
    played = f"“{played[0].upper()}{played[1:]}”"
    if move.better is None:
        return f"{played} is no mistake."
    reason = move.reason
    for each in (move.played, move.better):
        if each.kind != "draw":
            reason = re.sub(rf"\b{each}(?![\w=]| cards)", f"“{to_do(each, scene)}”", reason)
    low, high = move.loss_ci
    lost = f"{move.loss:.1f} points ({low:.1f} to {high:.1f})"
    return f"{played} loses {lost} to “{to_do(move.better, scene)}”. {spoken(reason)}"


def _is_layoff(frame: Frame) -> bool:
    return frame.move is not None and frame.move.kind == "layoff"


def _deed(frames: list[Frame]) -> str:
    first = frames[0]
    if first.move is None:
        return "gave up"
    cards = _cards([card for frame in frames if frame.move for card in frame.move.cards])
    match first.move.kind:
        case "draw" if first.scene.to_play is None:
            return "ended the round at the empty stock"
        case "draw":
            drawn = _cards(first.gained) or "from the stock"
            return f"{'shuffled the pile, drew' if first.reshuffled else 'drew'} {drawn}"
        case "take":
            return f"took {_cards(first.gained)} from the pile"
        case "layoff":
            return f"laid off {cards}"
    return f"{first.move.kind}ed {cards}"


def _cards(cards: Sequence[str]) -> str:
    return _listed(cards) if any(card[0] == "X" for card in cards) else " ".join(cards)


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
