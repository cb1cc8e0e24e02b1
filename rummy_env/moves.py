"""Moves and their notation: what the product writes, and all the ways people type it.

Nothing here knows the position. Text may have several readings, and the view picks the legal one.
"""

import dataclasses
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from typing import Literal

from rummy_env.errors import IllegalMoveError
from rummy_env.files import nearest

__all__ = ["Move"]

MAX_MOVE_LENGTH = 500
LADDER = "A23456789TJQKA"  # the places in a run: the ace is at both ends

Kind = Literal["draw", "take", "meld", "layoff", "discard"]
_KINDS = ("draw", "take", "meld", "layoff", "discard")
_PLACES = ("low", "high", "set")
# U+FE0E and U+FE0F ask for a suit symbol to be drawn as text or as an emoji.
_SYMBOLS = str.maketrans("♣♦♥♠♧♢♡♤,", "CDHSCDHS ", "\ufe0e\ufe0f\u200b\ufeff")
_CARD = re.compile(r"X|(X=)?[A2-9TJQK][CDHS]|X=[A2-9TJQK]")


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
        words = (self.kind, self.depth, *self.cards, self.place)
        return " ".join(str(word) for word in words if word)

    def __repr__(self) -> str:
        return f"Move.parse({str(self)!r})"

    @staticmethod
    def parse(text: str) -> "Move":
        """Read a move that needs no position to be understood; `View.parse` reads the rest."""
        return single(only(readings(text)))


Line = tuple[Move, ...]
"""What one line of text asks for: a move, or a long meld as a meld and its lay-offs."""


def face(card: str) -> str:
    """Return the card as it is in a hand: a joker without its declaration."""
    return "X" if card[0] == "X" else card


def words_of(text: str) -> list[str]:
    """Split typed text into upper-case words, with cards spelt as the product spells them."""
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {reprlib.repr(text)}")
    text = unicodedata.normalize("NFKC", text).upper().translate(_SYMBOLS)
    text = " ".join(text.split()).strip("\"'`*. ").replace("JOKER", "X")
    text = re.sub(" ?= ?", "=", text)
    return re.sub(r"(?<!\d)10(?=[CDHS])|(?<==)10\b", "T", text).split()


def checked_cards(words: Sequence[str]) -> list[str]:
    """Return the words if all are cards, of which jokers may be declared."""
    for word in words:
        if not _CARD.fullmatch(word):
            raise IllegalMoveError(
                f"{reprlib.repr(word)} is not a card: write a rank from A23456789TJQK and a suit "
                "from CDHS, as in 7H, or X for a joker"
            )
    return list(words)


def readings(text: str) -> list[Line]:
    """Return everything that this text could mean: at least one thing, or IllegalMoveError."""
    if isinstance(text, str) and len(text) > MAX_MOVE_LENGTH:
        raise IllegalMoveError(f"a move is at most {MAX_MOVE_LENGTH} characters long")
    line = re.sub(r"^LAY[ _-]OFF\b", "LAYOFF", " ".join(words_of(text)))
    verb, *words = re.sub(r"^TAKE(?=\d)", "TAKE ", line).split() or [""]
    match verb:
        case "DRAW" if not words:
            return [(Move("draw"),)]
        case "DRAW":
            raise IllegalMoveError("'draw' stands alone; for cards from the pile, write 'take 1'")
        case "TAKE":
            count = " ".join(words) or "1"
            if not re.fullmatch("0*[1-9][0-9]{0,2}", count):
                raise IllegalMoveError("'take' needs a number of cards from 1 up, as in 'take 2'")
            return [(Move("take", depth=int(count)),)]
        case "MELD":
            return [_in_steps(meld) for meld in melds_of(checked_cards(words))]
        case "LAYOFF":
            return [(move,) for move in _layoffs(words)]
        case "DISCARD":
            if len(checked_cards(words)) != 1 or "=" in words[0]:
                raise IllegalMoveError("'discard' needs one card, as in 'discard 9C'")
            return [(Move("discard", (words[0],)),)]
    raise IllegalMoveError(f"{reprlib.repr(text.strip())} is not a move; {nearest(verb, _KINDS)}")


def only(lines: Sequence[Line]) -> Line:
    """Return the one reading, or ask which was meant."""
    if len(lines) > 1:
        shown = [repr(", ".join(map(str, line))) for line in lines[:4]]
        more = " or another" if len(lines) > 4 else ""
        raise IllegalMoveError(f"say which you mean: {' or '.join(shown)}{more}")
    return lines[0]


def single(line: Line) -> Move:
    """Return the one move of a reading, refusing a long meld."""
    if len(line) > 1:
        steps = ", then ".join(repr(str(move)) for move in line)
        raise IllegalMoveError(f"a meld is made with exactly three cards: play {steps}")
    return line[0]


def is_set(meld: Sequence[str]) -> bool:
    """Whether a meld, written as the product writes it, is a set rather than a run."""
    return meld[1] == "X" or meld[0][-2] == meld[1][-2]


def melds_of(cards: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each meld that these cards could be, written in order, or say why there is none."""
    naturals = sorted(card for card in cards if card[0] != "X")
    declared = [card[2:] for card in cards if card.startswith("X=")]
    if len(cards) < 3:
        raise IllegalMoveError("a meld needs three cards, as in 'meld 5H 6H 7H'")
    if not naturals:
        raise IllegalMoveError("a new meld needs at least one natural card")
    ranks = {card[0] for card in naturals + declared}
    if len(ranks) == 1 and len(cards) <= 4 and len(set(naturals)) == len(naturals):
        return [(*naturals, *["X"] * (len(cards) - len(naturals)))]
    suit = naturals[0][1]
    one_suit = all(card[1:] in ("", suit) for card in naturals + declared)
    runs = [
        run
        for low in range(len(LADDER) - len(cards) + 1)
        if one_suit and (run := _run(LADDER[low : low + len(cards)], suit, naturals, declared))
    ]
    if runs:
        return runs
    if len(ranks) == 1:
        reason = "has at most four cards" if len(cards) > 4 else "has no two cards of one suit"
        raise IllegalMoveError(f"{' '.join(cards)} is not a set: a set {reason}")
    if one_suit:
        reason = "runs do not wrap" if {"K", "2"} <= ranks else "its cards must be in sequence"
        raise IllegalMoveError(f"{' '.join(cards)} is not a run: {reason}")
    raise IllegalMoveError(
        f"{' '.join(cards)} is not a meld: a run is all one suit, and a set all one rank"
    )


def _run(ranks: str, suit: str, naturals: list[str], declared: list[str]) -> tuple[str, ...]:
    """Return the run over these ranks that holds all these cards, or nothing."""
    left = list(naturals)
    run = []
    for card in (rank + suit for rank in ranks):
        run.append(card if card in left else "X=" + card)
        if card in left:
            left.remove(card)
    jokers = [card[2] for card in run if card[0] == "X"]
    wanted = [card[0] for card in declared]
    if left or any(wanted.count(rank) > jokers.count(rank) for rank in wanted):
        return ()
    return tuple(run)


def _in_steps(meld: tuple[str, ...]) -> Line:
    """Split a meld into three cards, one of them natural, and lay-offs."""
    if is_set(meld):
        fourth = [f"X={meld[0][0]}" if card == "X" else card for card in meld[3:]]
        return (Move("meld", meld[:3]), *(Move("layoff", (c,), place="set") for c in fourth))
    start = max(0, next(i for i, card in enumerate(meld) if card[0] != "X") - 2)
    return (
        Move("meld", meld[start : start + 3]),
        *(Move("layoff", (card,), place="high") for card in meld[start + 3 :]),
        *(Move("layoff", (card,), place="low") for card in reversed(meld[:start])),
    )


def _layoffs(words: list[str]) -> list[Move]:
    places = [word.lower() for word in words if word.lower() in _PLACES]
    cards = checked_cards([word for word in words if word.lower() not in _PLACES])
    if len(cards) != 1 or len(places) > 1:
        raise IllegalMoveError(
            "'layoff' needs one card and, if several fit, its place: low, high or set, "
            "as in 'layoff 8H high'"
        )
    prefix, meant = ("X=", cards[0][2:]) if cards[0][0] == "X" else ("", cards[0])
    moves = []
    for rank in meant[:1] or LADDER[:-1]:
        for place in places or _PLACES:
            if place != "set":
                written = [prefix + rank + suit for suit in meant[1:] or "CDHS"]
            elif not prefix:
                written = [meant]
            else:  # a joker declared with a suit is meant for a run, unless "set" is said
                written = [prefix + rank] if places or len(meant) < 2 else []
            moves += [Move("layoff", (card,), place=place) for card in written]
    return moves
