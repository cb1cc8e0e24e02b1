"""Small pictures of cards. Suits are drawn as shapes, so no system font is needed."""

import math
from functools import cache

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 48, 66
# The strip that must stay uncovered for a card to be read.
INDEX_WIDTH = 22

_FINE = 4  # Pillow does not smooth shapes, so they are drawn this much larger and shrunk
_RED, _BLACK, _PURPLE = "#c8202f", "#1b1d24", "#6b35b5"

_Point = tuple[float, float]


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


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
    elif card.startswith("X"):
        _joker(pen, card[2:])
    else:
        _index(pen, card, 46, 1.0)
        _suit(pen, card[1], (134, 190), 44)
    return picture.resize((round(WIDTH * scale), round(HEIGHT * scale)), Image.Resampling.LANCZOS)


def _joker(pen: ImageDraw.ImageDraw, stands_for: str) -> None:
    pen.polygon(_star((46, 48), 36), _PURPLE)
    pen.polygon(_star((136, 190), 46), _PURPLE)
    if stands_for:
        _index(pen, stands_for, 122, 0.85)
    else:
        for row, letter in enumerate("JKR"):
            pen.text((46, 114 + 46 * row), letter, _PURPLE, font(50), "mm", stroke_width=1)


def _index(pen: ImageDraw.ImageDraw, card: str, y: int, size: float) -> None:
    rank, suit = card[0].replace("T", "10"), card[1:]
    points = round(size * (66 if rank == "10" else 78))
    pen.text((46, y), rank, _ink(suit), font(points), "mm", stroke_width=2)
    if suit:
        _suit(pen, suit, (46, y + 74 * size), 30 * size)


def _ink(suit: str) -> str:
    return _RED if suit in ("D", "H") else _BLACK


def _suit(pen: ImageDraw.ImageDraw, suit: str, centre: _Point, radius: float) -> None:
    for outline in _outlines(suit):
        pen.polygon(
            [(centre[0] + x * radius, centre[1] + y * radius) for x, y in outline], _ink(suit)
        )


@cache
def _outlines(suit: str) -> list[list[_Point]]:
    """A suit's shapes within a square from -1 to 1, y downwards."""
    turn = [step * math.tau / 48 for step in range(48)]
    stem = [(0.0, 0.0), (0.12, 0.65), (0.4, 1.0), (-0.4, 1.0), (-0.12, 0.65)]
    if suit == "D":
        return [[(0, -1.05), (0.8, 0), (0, 1.05), (-0.8, 0)]]
    if suit == "C":
        leaves = [(0, -0.54), (-0.52, 0.2), (0.52, 0.2), (0, -0.05)]
        return [
            *([(x + 0.44 * math.cos(t), y + 0.44 * math.sin(t)) for t in turn] for x, y in leaves),
            stem,
        ]
    heart = [
        (
            0.95 * math.sin(t) ** 3,
            -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) + 2.5)
            / 14.5,
        )
        for t in turn
    ]
    return [heart] if suit == "H" else [[(0.95 * x, -0.85 * y - 0.22) for x, y in heart], stem]


def _star(centre: _Point, radius: float) -> list[_Point]:
    reach = [(radius if tip % 2 == 0 else radius * 0.42, tip * math.tau / 10) for tip in range(10)]
    return [(centre[0] + r * math.sin(t), centre[1] - r * math.cos(t)) for r, t in reach]
