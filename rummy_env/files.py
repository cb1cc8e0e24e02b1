"""The one reader and writer of users' files: rules, configs and game records.

Files are read as people save them, with any common encoding and line ending. Past the limits
below they are refused at once.
"""

import codecs
import difflib
import functools
import json
import os
import re
import reprlib
import tomllib
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Any

__all__ = [
    "MAX_CONFIG_BYTES",
    "MAX_FILE_BYTES",
    "MAX_NESTING",
    "check_keys",
    "decode",
    "find_config",
    "nearest",
    "parse_json",
    "preset_names",
    "preset_path",
    "read_text",
    "read_toml",
    "write_atomic",
]

MAX_FILE_BYTES = 64 * 2**20
MAX_CONFIG_BYTES = 256 * 2**10
MAX_NESTING = 16

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BOOLEAN_LINE = re.compile(r"^([ \t]*+[\w.-]++[ \t]*+=[ \t]*+)(true|false)\b", re.I | re.M)
_DEEP_KEY = re.compile(rf"^[ \t\[]*+(?:[\w\"' \t-]++\.){{{MAX_NESTING}}}", re.M)
# Editors and word processors put these in place of the plain characters that were typed.
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\u200b\ufeff\x1a")


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text with ``\\n`` line ends, whatever its encoding or byte-order mark."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    return decode(data, str(path))


def decode(data: bytes | bytearray, what: str) -> str:
    """Return the text in a file's bytes. `what` names it in errors."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{what} is not a text file; save it as UTF-8")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes | bytearray) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if b"\0" in data[:2]:  # UTF-16 without its mark: our formats all start with an ASCII character
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return a TOML file's settings, with every key in lower case."""
    text = read_text(path, MAX_CONFIG_BYTES)
    if _DEEP_KEY.search(text):  # tomllib takes quadratic time over a long dotted key
        raise ValueError(f"{path} is nested deeper than the limit of {MAX_NESTING} levels")
    text = _BOOLEAN_LINE.sub(lambda line: line[1] + line[2].lower(), text)
    settings: dict[str, Any] = _parse(tomllib.loads, text, str(path), "TOML")
    return settings


def parse_json(text: str, what: str, verbatim: Container[str] = ()) -> Any:
    """Return the value in JSON text, with keys in lower case except inside the `verbatim` ones."""
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"{what} is larger than the limit of {MAX_FILE_BYTES:,} characters")
    loads = functools.partial(json.loads, object_pairs_hook=_no_repeats)
    return _parse(loads, text, what, "JSON", verbatim)


def _parse(
    loads: Callable[[str], Any], text: str, what: str, language: str, verbatim: Container[str] = ()
) -> Any:
    if not text.strip():  # what a failed save leaves: it must not pass for the defaults
        raise ValueError(f"{what} is empty")
    try:
        try:
            value = loads(text)
        except ValueError:
            value = loads(text.translate(_TYPOGRAPHY))
        return _tidy(value, 0, verbatim)
    except RecursionError:
        raise ValueError(
            f"{what} is nested deeper than the limit of {MAX_NESTING} levels"
        ) from None
    except ValueError as error:
        raise ValueError(f"{what} is not valid {language}: {error}") from None


def _no_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {reprlib.repr(key)} is given twice")
        table[key] = value
    return table


def _tidy(value: Any, depth: int, verbatim: Container[str] | None) -> Any:
    """Check the nesting and lower the keys' case. None for `verbatim` leaves every key alone."""
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, list):
        return [v if isinstance(v, str) else _tidy(v, depth + 1, verbatim) for v in value]
    if not isinstance(value, dict):
        return value
    if verbatim is None:
        return {key: _tidy(v, depth + 1, None) for key, v in value.items()}
    pairs = ((key.strip().lower(), v) for key, v in value.items())
    return _no_repeats(
        (key, _tidy(v, depth + 1, None if key in verbatim else verbatim)) for key, v in pairs
    )


def nearest(name: object, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest right one, else all."""
    names = list(known)
    close = difflib.get_close_matches(str(name)[:80].lower(), names, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def check_keys(settings: Mapping[str, Any], known: Iterable[str], what: str = "key") -> None:
    """Refuse the first unknown key, naming the nearest known one."""
    names = list(known)
    for key in settings:
        if key not in names:
            raise ValueError(f"unknown {what} {reprlib.repr(key)}; {nearest(key, names)}")


def _preset_folder(kind: str) -> Path:
    package = Path(__file__).parent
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
    return Path(source)


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file whole or not at all: a crash or a full disk leaves the old one in place."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    partial = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.partial"
    try:
        if target.exists() and not target.is_file():  # never replace a device or a pipe
            target.write_bytes(data)
            return
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        failure = type(error)(f"cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from None
