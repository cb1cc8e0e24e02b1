"""Nothing is imported that an install would lack. `lint-imports` checks the layers."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

# The packages' front doors, which gather public names from every layer.
FRONT_DOORS = {"rummy_env", "rummy_training"}
# Only here may the extras be imported.
EXTRAS = {
    "train": ("rummy_env.envs.sb3", "rummy_training"),
    "openspiel": ("rummy_env.openspiel",),
    "jax": ("rummy_env.jax",),
    "onnx": ("rummy_env.agents.models.onnx", "rummy_training.exporting"),
    "llm": ("rummy_env.text.chat",),
    "web": ("rummy_training.play.web.server",),
    "dask": ("rummy_training.cli",),
    "peers": ("rummy_training.bench.workloads",),
}
# Packages that a declared one is built on and cannot be installed without, and import names
# that differ from their distribution's.
BROUGHT_BY = {
    "distributed": "dask",
    "llvmlite": "numba",
    "markupsafe": "jinja2",
    "werkzeug": "flask",
    "pyspiel": "open-spiel",
}


def modules():
    for source_root, package in (ROOT, "rummy_env"), (ROOT / "training", "rummy_training"):
        for path in (source_root / package).rglob("*.py"):
            parts = path.relative_to(source_root).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), path


MODULES = dict(modules())


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


IMPORTS = sorted({(module, name) for module, path in MODULES.items() for name in imported_by(path)})


def within(module, package):
    return f"{module}.".startswith(f"{package}.")


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_the_game_never_imports_the_workbench_or_torch():
    banned = ("rummy_training", "torch")
    game = [(module, name) for module, name in IMPORTS if within(module, "rummy_env")]
    assert [pair for pair in game if pair[1].split(".")[0] in banned] == []


def test_every_import_is_declared():
    distributions, undeclared = packages_distributions(), []
    for module, name in IMPORTS:
        top = name.split(".")[0]
        if top in sys.stdlib_module_names or top in FRONT_DOORS:
            continue
        allowed = list(PROJECT["dependencies"])
        for extra, places in EXTRAS.items():
            if any(within(module, place) for place in places):
                allowed += PROJECT["optional-dependencies"][extra]
        providers = [BROUGHT_BY.get(top, top), *distributions.get(top, ())]
        if not {*map(canonical, providers)} & {*map(canonical, allowed)}:
            undeclared.append((module, top))
    assert undeclared == []


WITHOUT_EXTRAS = """
import sys
class Absent:
    def find_spec(name, *_):
        if name in ("torch", "stable_baselines3", "sb3_contrib", "tensorboard"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Absent)
import rummy_env
assert not {"matplotlib", "PIL", "rich", "rummy_training"} & set(sys.modules)
from rummy_training.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("eval greedy --against random --deals 4", 0, "random"),
        ("eval champion --against search@8:champion --deals 2", 0, "champion"),
        (f"eval {(ROOT / 'tests/samples/run-selfplay-v1').as_posix()} --deals 2", 0, "expert"),
        ("hint --hand 9S,TS,4D --pile JS --agent champion", 0, "champion would play"),
        ("train", 1, "[train]"),
        ("train sb3", 1, "[train]"),
    ],
)
def test_commands_without_the_extras(command, status, expected, tmp_path):
    arguments = [sys.executable, "-c", WITHOUT_EXTRAS, *command.split()]
    run = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == status, run.stderr
    assert expected in run.stdout + run.stderr
    assert "Traceback" not in run.stderr
    assert list(tmp_path.iterdir()) == []
