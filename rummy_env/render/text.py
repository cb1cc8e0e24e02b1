"""A position as text, within 80 columns."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from rummy_env.cards import Meld, count_of
from rummy_env.render.scene import Scene, Table, scene_of

__all__ = ["table_text"]

COLUMNS = 79
_INDENT = " " * 7

SUITS = dict(zip("CDHS", "♣♦♥♠", strict=True))
_CARD = re.compile(r"(?<![\w/.=-])(?:(?:X=)?[2-9TJQKA][CDHS]|X=[2-9TJQKA]|X)(?![\w/=-])")
_SHOWN_CARD = re.compile(r"(?<![\w/.=-])(?:(?:X=)?(?:10|[2-9TJQKA])[CDHS♣♦♥♠]|X=\w+|X)(?![\w/=-])")


@dataclass(frozen=True)
class TextStyle:
    """How text is dressed. Lay it out after `spell`, which changes widths, and before `paint`."""

    colour: bool = False
    unicode: bool = False

    def spell(self, text: str) -> str:
        """Write cards as they are printed on a pack, or else keep to ASCII."""
        if not self.unicode:
            return text.encode("ascii", "replace").decode()
        faces = str.maketrans({"T": "10", **SUITS})
        return _CARD.sub(lambda card: card[0].translate(faces), text)

    def paint(self, text: str) -> str:
        """Put the cards on white, so that they read the same on a dark terminal and a light one."""
        if not self.colour:
            return text
        return _SHOWN_CARD.sub(lambda card: f"\x1b[{_ink(card[0])};107m{card[0]}\x1b[0m", text)

    def bold(self, text: str) -> str:
        """Return the text in bold, if this style has colour."""
        if not self.colour:
            return text
        return "\x1b[1m" + text.replace("\x1b[0m", "\x1b[0;1m") + "\x1b[0m"

    def paragraph(self, text: str, label: str = "", indent: str = "") -> str:
        """Spell, wrap and paint. The label starts the first line, and the indent the others."""
        lines = textwrap.fill(
            self.spell(text),
            COLUMNS,
            initial_indent=label,
            subsequent_indent=indent,
            break_on_hyphens=False,
        )
        return self.paint(lines)


def _ink(card: str) -> int:
    return 35 if card[0] == "X" else 31 if card[-1] in "DH♦♥" else 30


def table_text(table: Table, colour: bool = False, unicode: bool = False) -> str:
    """What a view's seat sees, or a game with every hand open.

    By default it is plain ASCII, with cards as moves write them. `colour` adds ANSI colours and
    `unicode` suit symbols.
    """
    return scene_text(scene_of(table), TextStyle(colour, unicode))


def scene_text(scene: Scene, style: TextStyle) -> str:
    """Return a scene as lines of text."""
    lines = [scene.heading(), "", *_seats(scene, style), "", *_melds(scene, style)]
    lines += [f"Stock  {count_of(scene.stock, 'card')}", *_pile(scene, style)]
    if scene.viewer is not None:
        hand = " ".join(scene.seats[scene.viewer].cards)
        lines.append(style.paragraph(hand or "empty", "Hand   ", _INDENT))
    return "\n".join([*lines, "", style.bold(style.paragraph(scene.status()))])


def _seats(scene: Scene, style: TextStyle) -> Iterator[str]:
    names = [style.spell(seat.name) for seat in scene.seats]
    width = max(len("Player"), *map(len, names))
    last = "Hand" if scene.viewer is None else "Known to hold"
    yield f"  {'Player':{width}}  Cards  {'Melded  ' * scene.counts_melds}Total  {last}"
    for number, (name, seat) in enumerate(zip(names, scene.seats, strict=True)):
        marker = ">" if number == scene.to_play else " "
        melded = f"{seat.melded:6}  " * scene.counts_melds
        label = f"{marker} {name:{width}}  {seat.size:5}  {melded}{seat.total:5}  "
        cards = " ".join(seat.known if number == scene.viewer else seat.cards)
        yield style.paragraph(cards, label, " " * len(label)) or label.rstrip()


def _melds(scene: Scene, style: TextStyle) -> Iterator[str]:
    if not scene.melds:
        yield "Melds  none"
        return
    # One very long run should not push every other meld's scorers aside.
    width = min(24, max(len(style.spell(str(meld))) for meld in scene.melds))
    for number, meld in enumerate(scene.melds):
        padding = " " * (width - len(style.spell(str(meld))))
        line = f"{meld}{padding}  {_scorers(scene, meld)}"
        yield style.paragraph(line, _INDENT if number else "Melds  ", _INDENT + " " * (width + 2))


def _scorers(scene: Scene, meld: Meld) -> str:
    """Who scored most of a meld, then who scored which of its other cards."""
    shares: dict[int, list[str]] = {}
    for card, seat in zip(meld.cards, meld.scorers, strict=True):
        if seat is not None:
            shares.setdefault(seat, []).append(card)
    seats = sorted(shares, key=lambda seat: -len(shares[seat]))
    parts = [f"{' '.join(shares[seat])} by {scene.seats[seat].name}" for seat in seats]
    if None not in meld.scorers:
        parts[0] = f"by {scene.seats[seats[0]].name}"
    return "; ".join(parts)


def _pile(scene: Scene, style: TextStyle) -> Iterator[str]:
    """The pile from bottom to top, and under each card how many must be taken to reach it."""
    if not scene.pile:
        yield "Pile   empty"
        return
    cards = [style.spell(card) for card in scene.pile]
    cell = max(2, len(str(len(cards))), *map(len, cards))
    across = (COLUMNS - len(_INDENT) - len("(top)")) // (cell + 1)
    for start in range(0, len(cards), across):
        row = cards[start : start + across]
        top = " (top)" if start + across >= len(cards) else ""
        label = _INDENT if start else "Pile   "
        yield label + style.paint(" ".join(card.rjust(cell) for card in row)) + top
        if scene.to_play is not None and not scene.drawn:
            yield "depth  " + " ".join(f"{len(cards) - start - k:{cell}}" for k in range(len(row)))
