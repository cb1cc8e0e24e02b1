"""What the terminal can show."""

import sys
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console

from rummy_env.render.text import TextStyle

Colour = Annotated[bool | None, Parameter(alias="--color", negative=("--no-colour", "--no-color"))]


def terminal_style(colour: bool | None, unicode: bool | None) -> TextStyle:
    """Fill in what the user left open. A pipe or a file gets plain ASCII."""
    console = Console()
    if colour is None:
        colour = bool(console.color_system) and not (console.no_color or console.legacy_windows)
    can_encode = console.encoding.startswith("utf")
    if unicode and not can_encode:
        raise ValueError(f"--unicode needs UTF-8, but the output's encoding is {console.encoding}")
    if unicode is None:
        unicode = can_encode and sys.stdout.isatty()
    return TextStyle(colour, unicode)
