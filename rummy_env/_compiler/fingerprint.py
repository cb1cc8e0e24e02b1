"""A hash of all the source that a kernel may be built from, which names it in the cache."""

import functools
import hashlib
import re
from pathlib import Path

_ROOT, _INIT = Path(__file__).parents[2], "__init__.py"
_IMPORT = re.compile(r"^from (rummy_env[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_PIPELINES = Path(__file__).with_name("lean_numba.py")  # imported only where it may be used

if not _PIPELINES.is_file():
    raise ImportError(
        "rummy-env compiles its source files, so it cannot run from a zip: install it"
    )


@functools.cache
def _imports(path: Path) -> set[Path]:
    """The package's files that a file imports at its top level, where kernels find their names."""
    found = set()
    for module, names in _IMPORT.findall(path.read_text("utf-8")):
        base = _ROOT.joinpath(*module.split("."))
        for name in re.findall(r"\w+", names) if base.is_dir() else [""]:
            homes = (base / name).with_suffix(".py"), base / name / _INIT, base / _INIT
            found.add(next((home for home in homes if home.is_file()), None))
    return {home for home in found if home}


def sources(path: Path) -> list[Path]:
    """The files that a kernel in this file may be built from."""
    found: set[Path] = set()
    waiting = {path}
    while waiting:
        found |= waiting
        waiting = {imported for each in waiting for imported in _imports(each)} - found
    return sorted(found)


@functools.cache
def fingerprint(path: Path, settings: str) -> str:
    text = b"".join(source.read_bytes() for source in [_PIPELINES, *sources(path)])
    return hashlib.sha256(settings.encode() + text).hexdigest()[:12]
