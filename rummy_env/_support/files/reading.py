"""Reading text, TOML and JSON as people save them. Past the limits a file is refused at once."""

import functools
import json
import math
import os
import re
import reprlib
import tomllib
from collections.abc import Callable, Container, Iterable
from typing import Any

from rummy_env._support.files.names import expand_path

MAX_FILE_BYTES = 64 * 2**20
"""The largest record that is read."""
MAX_CONFIG_BYTES = 256 * 2**10
"""The largest rules or config file that is read."""
MAX_NESTING = 16
"""How deeply a file's lists and tables may nest."""

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Without its byte-order mark UTF-16 fits almost any bytes, so it is allowed only as our formats
# begin: with an ASCII character, one of whose two bytes is NUL.
_WIDE_ENCODINGS = ["utf_16_le", "utf_16_be", "utf_32"]
_BOOLEAN_LINE = re.compile(r"^([ \t]*+[\w.-]++[ \t]*+=[ \t]*+)(true|false)\b", re.I | re.M)
# A key starts a line, a [header] or an entry of an {inline, table}; its parts may be quoted.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_NESTING}}}", re.M)
# Editors and word processors put these in place of the plain characters that were typed.
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\u200b\ufeff\x1a")


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text with ``\\n`` line ends, whatever its encoding or byte-order mark."""
    path = expand_path(path)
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
    from charset_normalizer import from_bytes

    encodings = _WIDE_ENCODINGS if b"\0" in data[:2] else _ENCODINGS
    # No threshold: settings and records look nothing like prose.
    match = from_bytes(bytes(data), cp_isolation=encodings, threshold=math.inf).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{what} is not a text file; save it as UTF-8")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: str | os.PathLike[str], verbatim: Container[str] = ()) -> dict[str, Any]:
    """Return a TOML file's settings, with keys in lower case except inside the `verbatim` ones."""
    text = read_text(path, MAX_CONFIG_BYTES)
    text = _BOOLEAN_LINE.sub(lambda line: line[1] + line[2].lower(), text)
    settings: dict[str, Any] = _parse(_load_toml, text, str(path), "TOML", verbatim)
    return settings


def _load_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):  # tomllib takes quadratic time and memory over a long dotted key
        raise RecursionError
    return tomllib.loads(text)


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
        raise ValueError(f"{what} is not valid {language}: {error}{_line(text, error)}") from None


def _line(text: str, error: ValueError) -> str:
    """The line that a parser's message points to, such as a code fence left in the file."""
    found = re.search(r"line (\d+),? column", str(error))
    lines = text.split("\n")[int(found[1]) - 1 :] if found else []
    return f": {reprlib.repr(lines[0].strip())}" if lines else ""


def _no_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {reprlib.repr(key)} is given twice")
        fields[key] = value
    return fields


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
