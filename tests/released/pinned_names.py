"""What a release lets programs name: functions, classes, their parameters, and flags."""

import contextlib
import enum
import functools
import importlib
import inspect
import io
import os
import pkgutil
import re
from pathlib import Path
from unittest import mock

import gymnasium

import rummy_env
import rummy_training
from rummy_training import cli

COMMANDS = [
    "train", "train sb3", "eval", "compare", "tournament", "exploit", "dataset", "play", "replay",
    "hint", "bench",
]  # fmt: skip
# Objects that the manual uses and whose classes it does not name. Their pins start with "made:".
MADE = {
    "aec": lambda: rummy_env.env().unwrapped,
    "parallel": rummy_env.parallel_env,
    "one_seat": lambda: gymnasium.make("rummy_env/RummyMenu-v0").unwrapped,
    "vector": lambda: gymnasium.make_vec("rummy_env/RummyMenu-v0", 2).unwrapped,
    "sb3": lambda: rummy_env.sb3_vec_env(2),
    "search": lambda: rummy_training.load_agent("search-v2"),
    "self_play": lambda: find("rummy_training.sb3:SelfPlay")(),
}
ATTRIBUTES = ["made:one_seat.rules", "made:search.beliefs", "made:self_play.pool"]


def parameters(function):
    def default(value):
        plain = isinstance(value, int | float | str | tuple | None)
        return repr(value) if plain else "required" if value is inspect.Parameter.empty else "given"

    listed = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each.default)] for each in listed]


@functools.cache
def _made(name):
    return MADE[name]()


def find(name):
    module, _, path = name.partition(":")
    first, *rest = path.split(".")
    if module == "made":
        found = _made(first)
    else:
        found = getattr(__import__(module, fromlist=[first]), first)
    for part in rest:
        on_class = getattr(type(found), part, None)
        found = on_class if isinstance(on_class, property) else getattr(found, part)
    return found


def _exported():
    for package in (rummy_env, rummy_training):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in [package.__name__, *(m.name for m in found if "__main__" not in m.name)]:
            listed = getattr(importlib.import_module(module), "__all__", ())
            yield from (f"{module}:{name}" for name in listed)


def _documented():
    root = Path(rummy_env.__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("examples/*.py")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in sorted(pages))
    for module, names in re.findall(r"from (rummy_[\w.]+) import (\w+(?:, \w+)*)", text):
        yield from (f"{module}:{name}" for name in names.split(", "))
    for module, name in re.findall(r"\b(rummy_(?:env|training)(?:\.\w+)*)\.(\w+)", text):
        yield f"{module}:{name}"


def _signature(value):
    # Python's own classes give errors and enumerations their parameters.
    is_builtin = isinstance(value, type) and issubclass(value, Exception | enum.Enum)
    return parameters(value) if callable(value) and not is_builtin else None


def public_names():
    """Every exported or documented name and each class's members, with any parameters."""
    pinned = {}
    for name in [*_exported(), *_documented(), *(f"made:{each}" for each in MADE), *ATTRIBUTES]:
        value = find(name)
        pinned[name] = _signature(value)
        kind = type(value) if name.removeprefix("made:") in MADE else value
        for base in kind.__mro__ if isinstance(kind, type) else ():
            for member in vars(base) if base.__module__.startswith("rummy_") else ():
                if not member.startswith("_"):
                    pinned[f"{name}.{member}"] = _signature(find(f"{name}.{member}"))
    return pinned


def flags(command):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        mock.patch.dict(os.environ, COLUMNS="200"),
    ):
        cli.main([*command.split(), "--help"])
    return sorted(set(re.findall(r"--[a-z][a-z-]+", out.getvalue())))
