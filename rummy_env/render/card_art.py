"""Small pictures of cards, in a font that Matplotlib ships, so that every machine draws alike."""

from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from rummy_env.render.text import SUITS

WIDTH, HEIGHT = 48, 66
# The strip that must stay uncovered for a card to be read.
INDEX_WIDTH = 22

_FINE = 4  # Pillow does not smooth shapes, so they are drawn this much larger and shrunk
_RED, _BLACK, _PURPLE = "#c8202f", "#1b1d24", "#6b35b5"


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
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
