"""Looking up what users name: keys, paths and presets. An unknown name gets the nearest one."""

import difflib
import os
import re
import reprlib
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def nearest(name: object, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest right one, else all."""
    names = list(known)
    text = str(name)[:80].lower()
    reordered = [each for each in names if sorted(each.split("_")) == sorted(text.split("_"))]
    close = reordered or difflib.get_close_matches(text, names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def check_keys(settings: Mapping[str, Any], known: Iterable[str], what: str = "key") -> None:
    """Refuse the first unknown key, naming the nearest known one."""
    names = list(known)
    for key in settings:
        if key not in names:
            raise ValueError(f"unknown {what} {reprlib.repr(key)}; {nearest(key, names)}")


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Return a path with ``~`` expanded. As in a shell, ``~nobody`` is just a name."""
    return Path(os.path.expanduser(path))


def shell_quote(word: str | os.PathLike[str]) -> str:
    """Return a path or other word as it must stand in a command printed for this system's shell."""
    text = os.fspath(word)
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:\\/-]+", text) else '"' + text.replace('"', '""') + '"'


def _preset_folder(kind: str) -> Path:
    package = Path(__file__).parents[2]
    shipped = package / "configs" / kind
    return shipped if shipped.is_dir() else package.parent / "configs" / kind


def preset_names(kind: str) -> list[str]:
    """Return the names of the presets of a kind, such as "rules" or "train"."""
    return sorted(path.stem for path in _preset_folder(kind).glob("*.toml"))


def preset_path(kind: str, name: str) -> Path:
    """Return the file of a preset: from the installed package, else from the checkout."""
    names = preset_names(kind)
    if name.strip().lower() not in names:
        raise ValueError(f"unknown {kind} preset {reprlib.repr(name)}; {nearest(name, names)}")
    return _preset_folder(kind) / f"{name.strip().lower()}.toml"


def find_config(kind: str, source: str | os.PathLike[str]) -> Path:
    """Return the file meant by a preset's name or a path. A preset wins over a file so named."""
    if isinstance(source, str):
        is_name = not re.search(r"[./\\]", source) and not os.path.isfile(source)
        if is_name or source.strip().lower() in preset_names(kind):
            return preset_path(kind, source)
    return expand_path(source)
