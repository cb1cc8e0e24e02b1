"""A position as a picture, drawn without a display."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from rummy_env.cards import count_of
from rummy_env.render.scene import Scene, Table, scene_of
from rummy_env.render.text import SUITS

__all__ = ["table_picture"]

SEAT_COLOURS = (
    "#6ec6ff", "#ff9d6b", "#d9a7ff", "#b5e36b", "#ff8fb8", "#5fe0cf", "#e8d9a8", "#ffffff",
)  # fmt: skip
"""Each seat's colour, in pictures and on pages."""

_FELT, _PANEL, _TEXT, _FAINT, _GOLD = "#17573f", "#11432f", "#f4f7f2", "#b4d2c2", "#ffd257"
# These keep both sides multiples of 16, which video encoders want.
_PICTURE_WIDTH, _BAR, _SEAT_ROW, _PILE_ROW, _MELD_ROWS = 768, 32, 112, 112, 192
_MARGIN = 12
_SCALES = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)


WIDTH, HEIGHT = 48, 66
# The strip that must stay uncovered for a card to be read.
INDEX_WIDTH = 22

_FINE = 4  # Pillow does not smooth shapes, so they are drawn this much larger and shrunk
_RED, _BLACK, _PURPLE = "#c8202f", "#1b1d24", "#6b35b5"


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib ships this one, so every machine draws alike."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


@cache
def card_picture(card: str | None, scale: float) -> Image.Image:
    """A card such as `5H`, `X` or `X=5H`; None is a card's back. Shared: do not draw on it."""
    width, height = WIDTH * _FINE, HEIGHT * _FINE
    picture = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 20, "#fdfcf7", "#55605c", 4)
    if card is None:
        pen.rounded_rectangle((14, 14, width - 15, height - 15), 12, "#27488f")
        pen.rounded_rectangle((28, 28, width - 29, height - 29), 6, None, "#7f9bd6", 4)
    else:
        ink = _RED if card[-1] in "DH" else _BLACK
        # From the top: a joker's star, and then the rank and suit that it stands for, if any.
        index = [SUITS.get(mark, mark).replace("T", "10") for mark in card.replace("=", "")]
        for row, mark in enumerate(index):
            mark, colour = ("★", _PURPLE) if mark == "X" else (mark, ink)
            size = 60 if mark == "10" else 76
            pen.text((46, 46 + 78 * row), mark, colour, font(size), "mm", stroke_width=2)
        pip, colour = ("★", _PURPLE) if card[0] == "X" else (index[1], ink)
        pen.text((134, 190), pip, colour, font(112), "mm")
    return picture.resize((round(WIDTH * scale), round(HEIGHT * scale)), Image.Resampling.LANCZOS)


class _Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class _Card(NamedTuple):
    text: str | None  # None: face down
    underline: str | None = None  # a colour


def table_picture(table: Table) -> NDArray[np.uint8]:
    """An RGB array of what a view's seat sees, or of a game with all hands open.

    Its shape depends on the number of players alone, so frames make a video.
    """
    return np.array(draw_scene(scene_of(table)))


def draw_scene(scene: Scene, caption: str | None = None) -> Image.Image:
    """The scene's picture, with the caption (by default, whose turn it is) below it."""
    seat_rows = (len(scene.seats) + 1) // 2
    pile_top = _BAR + seat_rows * _SEAT_ROW
    melds_top = pile_top + _PILE_ROW
    bottom = melds_top + _MELD_ROWS
    picture = Image.new("RGB", (_PICTURE_WIDTH, bottom + _BAR), _FELT)
    inside = _PICTURE_WIDTH - 2 * _MARGIN

    _write(picture, (_MARGIN, 8), scene.heading(), 15, _FAINT, inside)
    for seat in range(len(scene.seats)):
        # Clockwise: down the right side and up the left.
        row, column = (seat - 1, 1) if 0 < seat <= seat_rows else (-seat % len(scene.seats), 0)
        width = (inside - 8) // 2
        box = _Box(_MARGIN + column * (width + 8), _BAR + row * _SEAT_ROW, width, _SEAT_ROW - 8)
        _draw_seat(picture, scene, seat, box)
    _draw_pile(picture, scene, _Box(_MARGIN, pile_top + 4, inside, _PILE_ROW - 8))
    _draw_melds(picture, scene, _Box(_MARGIN, melds_top, inside, _MELD_ROWS - 4))
    picture.paste(_PANEL, (0, bottom, _PICTURE_WIDTH, bottom + _BAR))
    _write(picture, (_MARGIN, bottom + 6), caption or scene.status(), 15, _TEXT, inside)
    return picture


def _draw_seat(picture: Image.Image, scene: Scene, number: int, box: _Box) -> None:
    seat, to_play = scene.seats[number], number == scene.to_play
    corners = (box.x, box.y, box.x + box.width, box.y + box.height)
    ImageDraw.Draw(picture).rounded_rectangle(corners, 8, _PANEL, _GOLD if to_play else None, 2)
    points = f"melded {seat.melded}    " * scene.counts_melds + f"total {seat.total}"
    room = box.width - 10 - round(font(14).getlength(points))
    _write(picture, (box.x + room, box.y + 8), points, 14, _FAINT, box.width)
    _write(picture, (box.x + 10, box.y + 6), seat.name, 16, SEAT_COLOURS[number], room - 20)
    cards = [_Card(card) for card in seat.cards]
    if to_play and scene.owed and scene.owed in seat.cards:
        cards[seat.cards.index(scene.owed)] = _Card(scene.owed, _GOLD)
    backs = [_Card(None)] * (seat.size - len(cards))
    _draw_cards(picture, [backs + cards], _Box(box.x + 10, box.y + 29, box.width - 20, HEIGHT + 8))


def _draw_pile(picture: Image.Image, scene: Scene, box: _Box) -> None:
    _write(picture, (box.x, box.y), f"Stock: {scene.stock}", 14, _FAINT, 90)
    if scene.stock:
        _draw_cards(picture, [[_Card(None)]], _Box(box.x, box.y + 22, 90, box.height - 22))
    label = f"Pile: {count_of(len(scene.pile), 'card')}, top last" if scene.pile else "Pile: empty"
    _write(picture, (box.x + 96, box.y), label, 14, _FAINT, box.width)
    pile = [_Card(card) for card in scene.pile]
    _draw_cards(picture, [pile], _Box(box.x + 96, box.y + 22, box.width - 96, box.height - 22))


def _draw_melds(picture: Image.Image, scene: Scene, box: _Box) -> None:
    who = "scored" if scene.counts_melds else "played"
    label = f"Melds, underlined in the colour of who {who} each card"
    _write(picture, (box.x, box.y), label if scene.melds else "Melds: none", 14, _FAINT, box.width)
    colours: dict[int | None, str] = dict(enumerate(SEAT_COLOURS))
    melds = [list(map(_Card, meld.cards, map(colours.get, meld.scorers))) for meld in scene.melds]
    _draw_cards(picture, melds, _Box(box.x, box.y + 22, box.width, box.height - 22))


def _draw_cards(picture: Image.Image, groups: Sequence[Sequence[_Card]], box: _Box) -> None:
    """Fan out each group of cards, as large as lets them all fit in the box."""
    for scale in _SCALES:
        places = _arrange(groups, box.width, scale)
        if not places or places[-1][2] + HEIGHT * scale + 6 <= box.height:
            break
    for card, x, y in places:
        face = card_picture(card.text, scale)
        left, top = box.x + x, box.y + y
        picture.paste(face, (left, top), face)
        if card.underline:
            below = top + face.height + 2
            picture.paste(card.underline, (left, below, left + face.width, below + 4))


def _arrange(
    groups: Sequence[Sequence[_Card]], width: int, scale: float
) -> list[tuple[_Card, int, int]]:
    """Each card's place, set like words in lines; a group longer than a line is broken."""
    card_width, step = round(WIDTH * scale), round(INDEX_WIDTH * scale)
    line_height = round(HEIGHT * scale) + round(6 + 8 * scale)
    places = []
    x = y = 0
    for group in groups:
        if x and x + step * (len(group) - 1) + card_width > width:
            x, y = 0, y + line_height
        for card in group:
            if x + card_width > width:
                x, y = 0, y + line_height
            places.append((card, x, y))
            x += step
        x += card_width - step + round(14 * scale)
    return places


def _write(
    picture: Image.Image, at: tuple[int, int], text: str, size: int, colour: str, room: int
) -> None:
    if font(size).getlength(text) > room:
        while text and font(size).getlength(text + "...") > room:
            text = text[:-1]
        text += "..."
    ImageDraw.Draw(picture).text(at, text, colour, font(size))
