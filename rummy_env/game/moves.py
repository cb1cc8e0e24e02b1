"""Moves and their notation: what the product writes, and all the ways people type it.

Nothing here knows the position. Text may have several readings, and the view picks the legal one.
"""

import dataclasses
import re
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, get_args

from rummy_env._support.files import nearest
from rummy_env.cards import RANKS, SUITS, face
from rummy_env.engine.melds import NEW_MELDS, melds_of
from rummy_env.errors import IllegalMoveError
from rummy_env.game import card_text
from rummy_env.game.card_text import card_readings, tidy

MAX_MOVE_LENGTH = 500

Kind = Literal["draw", "take", "meld", "layoff", "discard"]
_PLACES = ("low", "high", "set")
_AS_PLACE = re.compile(rf"(?i)(?<=\S) (?-i:as) (?:an? |the )?(?=(?:{'|'.join(_PLACES)})$)")


@dataclasses.dataclass(frozen=True, slots=True, order=True, repr=False)
class Move:
    """One decision. Hashable; ``str(move)`` is its notation, which `Move.parse` reads back.

    Attributes:
        kind: "draw", "take", "meld", "layoff" or "discard".
        cards: The cards played or discarded, as written: ``("QS", "X=KS", "AS")``.
        depth: How many cards a take lifts from the pile; otherwise 0.
        place: Where a lay-off goes: "low", "high" or "set"; otherwise empty.
    """

    kind: Kind
    cards: tuple[str, ...] = ()
    depth: int = 0
    place: str = ""

    def __str__(self) -> str:
        verb = f"{self.kind} {self.depth}" if self.depth else self.kind
        return " ".join((verb, *self.cards, self.place)).rstrip()

    def __repr__(self) -> str:
        return f"Move.parse({str(self)!r})"

    @staticmethod
    def parse(text: str) -> "Move":
        """Read a move that needs no position to be understood; `View.parse` reads the rest."""
        move = single(only(single_readings(text)))
        if move.kind == "take" and move.cards:
            raise IllegalMoveError(f"'{move}' depends on the pile: read it with view.parse")
        return move


Line = tuple[Move, ...]
"""What one line of text asks for: a move, a long meld as a meld and its lay-offs, or lay-offs.

Two are left for the position to settle: a take that names its deepest card, and several lay-offs,
whose order and places are open.
"""


def readings(text: str) -> list[Line]:
    """Return everything that this text could mean: at least one thing, or IllegalMoveError."""
    if isinstance(text, str) and len(text) > MAX_MOVE_LENGTH:
        raise IllegalMoveError(f"a move is at most {MAX_MOVE_LENGTH} characters long")
    try:
        return _readings(text)
    except ValueError as error:
        raise IllegalMoveError(str(error)) from None


def single_readings(text: str) -> list[Line]:
    """As `readings`, where one move is wanted. An "as" that would be a card too many is a word."""
    lines = readings(text)
    short: list[Line] = [line for line in lines if len(line) == 1]
    return short if short and "as" in text.lower().split() else lines


def _readings(text: str) -> list[Line]:
    verb, rest = _verb_and_rest(text)
    match verb:
        case "DRAW" if not rest.strip("* "):
            return [(Move("draw"),)]
        case "DRAW":
            raise ValueError("'draw' stands alone; for cards from the pile, write 'take 1'")
        case "TAKE":
            return [(_take(rest),)]
        case "MELD":
            return [_in_steps(meld) for meld in card_text.from_any(melds_of, card_readings(rest))]
        case "LAYOFF":
            texts = card_text.with_meaning(rest, _AS_PLACE, " ")
            return [line for text in texts for line in _layoff_lines(text)]
        case "DISCARD":
            cards = card_readings(rest)[0]
            if len(cards) != 1 or "=" in cards[0]:
                raise ValueError("'discard' needs one card, as in 'discard 9C'")
            return [(Move("discard", cards),)]
    raise ValueError(f"{reprlib.repr(text.strip())} is not a move; {nearest(verb, get_args(Kind))}")


def _verb_and_rest(text: str) -> tuple[str, str]:
    """Split a line, dropping Markdown's bullet and emphasis but no star that could be a joker."""
    line = tidy(text)
    body = line.lstrip("*\"'`. ")
    opened = line[: len(line) - len(body)].rpartition(" ")[2].count("*")
    found = re.match(r"(?ai)(lay[ _-]off\b|[a-z]*)(.*)", body)
    assert found
    verb, rest = re.sub("[ _-]", "", found[1]).upper(), found[2]
    if opened:  # emphasis closes with as many stars, straight after the verb or the last word
        rest, closed = re.subn(rf"^\*{{{opened}}}(?!\S)|(?<! )\*{{{opened}}}$", "", rest, count=1)
    if verb != "DRAW" and (rest.startswith("*") or (opened and not closed and "*" in rest)):
        raise ValueError("a star here could be emphasis or a joker: write X for a joker")
    return verb, tidy(rest)


def _take(rest: str) -> Move:
    count = re.sub(r"(?<=\d)\*+$", "", rest) or "1"
    if re.fullmatch("0*[1-9][0-9]{0,2}", count):
        return Move("take", depth=int(count))
    with suppress(ValueError):
        cards = card_readings(rest)[0]
        if len(cards) == 1 and "=" not in cards[0]:
            return Move("take", cards)
    raise ValueError(
        "'take' needs a number of cards from 1 up, as in 'take 2', "
        "or the deepest card to take, as in 'take 8H'"
    )


def only(lines: Sequence[Line]) -> Line:
    """Return the one reading, or ask which was meant."""
    if len(lines) > 1:
        shown = [repr(", ".join(map(str, line))) for line in lines[:4]]
        more = " or another" if len(lines) > 4 else ""
        how = "; give its moves one at a time" * (len(lines[0]) > 1)
        raise IllegalMoveError(f"say which you mean: {' or '.join(shown)}{more}{how}")
    return lines[0]


def single(line: Line) -> Move:
    """Return the one move of a reading, refusing a long meld or several lay-offs."""
    if len(line) > 1:
        steps = ", then ".join(repr(str(move)) for move in line)
        if line[0].kind == "layoff":
            raise IllegalMoveError(f"a lay-off is one card: play {steps}, in an order that fits")
        raise IllegalMoveError(f"a meld is made with exactly three cards: play {steps}")
    return line[0]


def is_set(meld: Sequence[str]) -> bool:
    """Whether a meld, written as the product writes it, is a set rather than a run."""
    return meld[1] == "X" or meld[0][-2] == meld[1][-2]


def _in_steps(meld: tuple[str, ...]) -> Line:
    """Split a meld into three cards, one of them natural, and lay-offs."""
    if is_set(meld):
        fourth = [f"X={meld[0][0]}" if card == "X" else card for card in meld[3:]]
        return (Move("meld", meld[:3]), *(Move("layoff", (c,), place="set") for c in fourth))
    start = next(k for k in range(len(meld)) if tuple(map(face, meld[k : k + 3])) in NEW_MELDS)
    return (
        Move("meld", meld[start : start + 3]),
        *(Move("layoff", (card,), place="high") for card in meld[start + 3 :]),
        *(Move("layoff", (card,), place="low") for card in reversed(meld[:start])),
    )


def _layoff_lines(rest: str) -> list[Line]:
    places = [word.lower() for word in rest.split() if word.lower() in _PLACES]
    others = [word for word in rest.split() if word.lower() not in _PLACES]
    options = card_text.loose_card_readings(" ".join(others))
    if not options[0] or len(places) > 1:
        raise ValueError(
            "'layoff' needs one card or more and, if several places fit, one of low, high or set, "
            "as in 'layoff 8H high'"
        )
    lines: list[Line] = []
    for cards in options:
        if len(cards) == 1:
            lines += [(move,) for move in _layoffs(cards[0], places)]
        else:
            lines.append(tuple(Move("layoff", (card,), place="".join(places)) for card in cards))
    return lines


def _layoffs(card: str, places: list[str]) -> list[Move]:
    prefix, meant = ("X=", card[2:]) if card[0] == "X" else ("", card)
    moves = []
    for rank in meant[:1] or RANKS:
        for place in places or _PLACES:
            if place != "set":
                written = [prefix + rank + suit for suit in meant[1:] or SUITS]
            elif not prefix:
                written = [meant]
            else:  # a joker declared with a suit is meant for a run, unless "set" is said
                written = [prefix + rank] if places or len(meant) < 2 else []
            moves += [Move("layoff", (text,), place=place) for text in written]
    return moves
