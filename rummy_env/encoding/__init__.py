"""What a learner sees: each encoding in a versioned package, behind one interface."""

import reprlib

from rummy_env.encoding.base import NO_MOVE, Encoder
from rummy_env.encoding.menu_v0 import FullMenu, Menu
from rummy_env.files import nearest

__all__ = ["ENCODINGS", "NO_MOVE", "Encoder", "find_encoding"]

ENCODINGS: dict[str, type[Encoder]] = {
    f"{e.name}-{e.version}": e for e in (Encoder, Menu, FullMenu)
}


def find_encoding(name: str) -> type[Encoder]:
    """The encoder of this name. A name without a version means version 0, for good."""
    found = isinstance(name, str) and (ENCODINGS.get(name) or ENCODINGS.get(f"{name}-v0"))
    if not found:
        names = [each.removesuffix("-v0") for each in ENCODINGS]
        raise ValueError(f"unknown encoding {reprlib.repr(name)}; {nearest(name, names)}")
    return found
