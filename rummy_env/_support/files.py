"""Users' files: finding them by name, reading them as people save them, and saving them whole."""

import contextlib
import difflib
import functools
import json
import math
import os
import re
import reprlib
import shlex
import shutil
import sys
import tempfile
import time
import tomllib
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import charset_normalizer

MAX_FILE_BYTES = 64 * 2**20  # of a record
MAX_CONFIG_BYTES = 256 * 2**10  # of a rules or config file
MAX_NESTING = 16  # of lists and tables

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BOOLEAN_LINE = re.compile(r"^([ \t]*+[\w.-]++[ \t]*+=[ \t]*+)(true|false)\b", re.I | re.M)
# A key starts a line, a [header] or an entry of an {inline, table}; its parts may be quoted.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_NESTING}}}", re.M)
# Editors and word processors put these in place of the plain characters that were typed.
_TYPOGRAPHY = re.compile("[\u201c\u201d\u201e\u2018\u2019\u00a0\u200b\ufeff]")
# Windows refuses to replace a file that any program has open: access denied, sharing violation.
_HELD = (5, 32)
_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)  # seconds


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
    package = Path(__file__).parents[1]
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


@contextlib.contextmanager
def _trying_to(verb: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the user's path in any OSError."""
    try:
        yield
    except OSError as error:
        failure = type(error)(f"cannot {verb} {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from None


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    """Return a file's text, as `decode` gives it. Past the limit it is refused at once."""
    path = expand_path(path)
    with _trying_to("read", path), path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} bytes")
    return decode(data, str(path))


def decode(data: bytes | bytearray, what: str) -> str:
    """Return the text in a file's bytes, with ``\\n`` line ends. `what` names it in errors."""
    # With no sample to judge as prose, a byte-order mark decides, and then valid UTF-8 wins.
    match = charset_normalizer.from_bytes(
        bytes(data),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{what} is not a text file in a known encoding; save it as UTF-8")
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
        return _tidy(loads(text), 0, verbatim)
    except RecursionError:
        raise ValueError(
            f"{what} is nested deeper than the limit of {MAX_NESTING} levels"
        ) from None
    except ValueError as error:
        raise ValueError(
            f"{what} is not valid {language}: {error}{_faulty_line(text, error)}"
        ) from None


def _faulty_line(text: str, error: ValueError) -> str:
    """The line that a parser's message points to, and any character in it that only looks right."""
    found = re.search(r"line (\d+),? column|end of document", str(error))
    line = text.split("\n")[int(found[1] or 0) - 1] if found else ""
    shown = f": {reprlib.repr(line.strip())}" if line else ""
    if mark := _TYPOGRAPHY.search(line):
        name = unicodedata.name(mark[0]).lower()
        return f"{shown}. It has a {name}: use plain spaces and straight quotes, not curly ones"
    return shown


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


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file whole or not at all: a crash or a full disk leaves the old one in place.

    The file keeps its mode, owner, attributes and links. One that has hard links, or that belongs
    to another user, can keep them only if it is overwritten, which is done once a copy has fitted.
    """
    target = Path(os.path.realpath(expand_path(path)))
    partial = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.partial"
    with _trying_to("write", path):
        _check_not_read_only(target)
        exists = target.exists()
        if exists and not target.is_file():  # never replace a device or a pipe
            target.write_bytes(data)
            return
        try:
            partial.touch(0o600 if exists else 0o666, exist_ok=False)
            with partial.open("wb") as file:
                can_replace = not exists or _copy_metadata(target, partial)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if can_replace:
                _replace(partial, target)
                return
        finally:
            partial.unlink(missing_ok=True)
        target.write_bytes(data)


def _copy_metadata(target: Path, partial: Path) -> bool:
    """Give `partial` all that is set on `target`, and say whether it can then take its place."""
    old, new = target.stat(), partial.stat()
    try:
        if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(partial, old.st_uid, old.st_gid)
    except OSError:
        return False
    with contextlib.suppress(OSError):  # some file systems have no modes
        shutil.copystat(target, partial)
        os.utime(partial)
    return old.st_nlink <= 1


def _replace(partial: Path, target: Path) -> None:
    """Wait a few seconds for a reader, such as an evaluation or a virus scanner, to let go."""
    for wait in (*_WAITS, None):
        try:
            return os.replace(partial, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD:
                raise
            if wait is None:
                reason = "it is open in another program, such as Excel"
                raise PermissionError(error.errno, reason) from None
            time.sleep(wait)


def _check_not_read_only(target: Path) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Return the path, with ``~`` expanded, or raise now what `write_atomic` would raise later."""
    target = expand_path(path)
    folder = Path(os.path.realpath(target)).parent
    with _trying_to("write", path):
        if target.is_dir():
            raise IsADirectoryError("it is a folder")
        if not folder.is_dir():
            raise FileNotFoundError(f"there is no folder {folder}")
        _check_not_read_only(target)
        if target.is_file() or not target.exists():
            tempfile.TemporaryFile(dir=folder).close()
    return target
