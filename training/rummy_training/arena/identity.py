"""Who an agent is: one text for all that decides its play, or None where that cannot be known.

Results give it, finished deals are kept under it, and a comparison refuses two seeds that share it.
"""

from __future__ import annotations

import ast
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rummy_env import Rules
from rummy_env.agents import is_built_in
from rummy_training.loading import files_of, is_language_model, load_agent, split_search

HOW_TO_STATE = (
    "set its attribute `identity` to a text that you change whenever its play changes, "
    "or name it by a file or by a module:factory that is unchanged since it was imported"
)
_OURS = ("rummy_env", "rummy_training")
_INSTALLED = ("site-packages", "dist-packages")


def identity_of(agent: Any) -> str | None:
    """Our agents and those from `as_agent` know theirs. Of any other, only its maker can say."""
    identity = getattr(agent, "identity", None)
    return identity if isinstance(identity, str) and identity else None


def is_sampled(agent: Any) -> bool:
    return getattr(agent, "sample", False) is True


def identity_of_name(name: str, loaded: Any, rules: Rules) -> str | None:
    """`loaded` is the agent of this name. Its seed is left out, since the arena gives it others."""
    search, guide = split_search(name)
    if search:
        inner = identity_of_name(guide, load_agent(guide, rules), rules)
        return inner and f"{loaded.name.partition(':')[0]}:{inner}"
    if is_built_in(name):
        return f"{loaded.name}{', sampled' * is_sampled(loaded)}"
    own = identity_of(loaded)
    if files_of(name)[1] or is_language_model(name):
        return own
    sources = _sources(name.partition(":")[0])
    if sources is None:
        return None
    # A factory's code says nothing of a model's weights.
    if own is None and (not sources or hasattr(loaded, "encoding")):
        return None
    return sha256(repr((name, sources, own)).encode())


def sha256(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()[:16]}"


def _sources(module: str) -> list[tuple[str, str]] | None:
    """The hash of a module's file, and of each of the user's own files that it imports in turn.

    None if one was edited after it was loaded, as in a notebook: the old code still plays.
    """
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if not file.is_file():
        return []
    root = file.absolute().parents[module.count(".") + (file.stem == "__init__")]
    # Beside an installed package lie libraries, which are not the user's code.
    only = module.partition(".")[0] if root.name in _INSTALLED else None
    found: dict[str, str] = {}
    waiting = [file.absolute()]
    while waiting:
        file = waiting.pop()
        if (place := file.relative_to(root)).as_posix() in found:
            continue
        content = file.read_bytes().replace(b"\r\n", b"\n")
        found[place.as_posix()] = now = sha256(content)
        loaded = sys.modules.get(".".join(place.with_suffix("").parts).removesuffix(".__init__"))
        spec = getattr(loaded, "__spec__", None)  # which a reload replaces
        if spec is not None and vars(spec).setdefault("_rummy_source", now) != now:
            return None
        for parts in (place.parent.parts, *_imports(content, place.parent.parts)):
            if parts and parts[0] not in _OURS and only in (None, parts[0]):
                waiting += _files(root, parts)
    return sorted(found.items())


def _imports(source: bytes, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Every dotted name that may be a module. Those imported inside a function count too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # compiled, or broken where it is never imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(each.name.split(".")) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            base += tuple(node.module.split(".")) if node.module else ()
            yield from ((*base, each.name) for each in node.names)


def _files(root: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    for end in range(1, len(parts) + 1):
        path = root.joinpath(*parts[:end])
        yield from filter(Path.is_file, (path / "__init__.py", path.with_name(f"{path.name}.py")))
