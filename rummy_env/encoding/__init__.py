"""What a user may choose for a learner to see, each under a version, behind one interface."""

import reprlib
from importlib import import_module

from rummy_env._support.files import nearest
from rummy_env.encoding.base import NO_MOVE, Encoder

__all__ = ["Encoder", "NO_MOVE", "find_encoding"]

ENCODINGS = {
    "planes-v0": ("base", "Encoder"),
    "menu-v0": ("menu_v0", "Menu"),
    "full_menu-v0": ("menu_v0", "FullMenu"),
}
"""Each encoding's module and class, by name. They are imported on first use, for a quick start."""


def find_encoding(name: str) -> type[Encoder]:
    """The encoder of this name. A name without a version means version 0, for good."""
    found = isinstance(name, str) and (ENCODINGS.get(name) or ENCODINGS.get(f"{name}-v0"))
    if not found:
        names = [each.removesuffix("-v0") for each in ENCODINGS]
        raise ValueError(f"unknown encoding {reprlib.repr(name)}; {nearest(name, names)}")
    return getattr(import_module(f"{__name__}.{found[0]}"), found[1])
