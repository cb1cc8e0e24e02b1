"""The runs that stand for one method, and checks that they are seeds of the same settings."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rummy_env._support import files
from rummy_training import checkpoint
from rummy_training.arena.entrants import Entrant
from rummy_training.runs import read_facts

Group = str | os.PathLike[str] | Sequence[Any]

# Settings that may differ between seeds without making another method.
_INCIDENTAL = {"seed", "device", "threads"}


def find_groups(given: Sequence[Group | Mapping[str, Group]]) -> dict[str, list[Any]]:
    """Each method's agents, by its name. A run is given as the Path of its folder."""
    named: list[tuple[str, Group]] = []
    for group in given:
        if isinstance(group, Mapping):
            named += [(str(name), each) for name, each in group.items()]
        else:
            is_path = isinstance(group, str | os.PathLike)
            named.append((str(group) if is_path else f"method {len(named) + 1}", group))
    if not named:
        raise ValueError("name at least one folder of runs")
    groups: dict[str, list[Any]] = {}
    owners: dict[object, str] = {}
    for name, group in named:
        if name in groups:
            raise ValueError(f"{name} is named twice")
        parts = group if isinstance(group, list | tuple) else [group]
        groups[name] = [agent for part in parts for agent in _agents(part)]
        if not groups[name]:
            raise ValueError(f"{name} has no runs")
        for agent in groups[name]:
            key = _as_given(agent)
            if key in owners:
                raise ValueError(f"{agent} would count twice: in {owners[key]} and in {name}")
            owners[key] = name
        _check_seeds(list(filter(is_run, groups[name])))
    return groups


def is_run(agent: Any) -> bool:
    return isinstance(agent, Path) and (agent / "run.json").is_file()


def _as_given(agent: Any) -> object:
    if isinstance(agent, Path):
        return agent.resolve()
    return agent if isinstance(agent, str) else id(agent)


def _agents(part: Any) -> list[Any]:
    """The runs in a folder; anything else is one agent."""
    if not isinstance(part, str | os.PathLike) or not os.path.isdir(files.expand_path(part)):
        return [part]
    folder = files.expand_path(part)
    if is_run(folder):
        return [folder]
    runs = [path for path in folder.iterdir() if is_run(path)]
    if not runs:
        raise ValueError(f"{folder} is not a run and holds none; `rummy train --seeds` makes them")
    return sorted(runs, key=lambda run: (len(run.name), run.name))  # seed-9 before seed-10


def _check_seeds(runs: list[Path]) -> None:
    seeds: dict[str, Path] = {}
    for run in runs:
        twin = seeds.setdefault(str(read_facts(run).get("seed", run)), run)
        if twin != run:
            raise ValueError(f"{twin} and {run} have the same seed, so they are not independent")


def check_distinct(name: str, entrants: Sequence[Entrant]) -> None:
    """Copies of one agent are not seeds, and would make its interval look certain."""
    seen: dict[str, Entrant] = {}
    for each in entrants:
        if each.identity and (twin := seen.setdefault(each.identity, each)) is not each:
            raise ValueError(
                f"{twin.name} and {each.name} are the same agent, not two seeds of {name}"
            )


def doubts(name: str, agents: list[Any], which: str) -> Iterator[str]:
    """Reasons why these runs may not be equal trials of one method."""
    runs = list(filter(is_run, agents))
    settings = [files.read_toml(run / "config.toml", checkpoint.WEIGHTED) for run in runs]
    keys = {key for own in settings for key in own} - _INCIDENTAL
    if mixed := [k for k in sorted(keys) if any(s.get(k) != settings[0].get(k) for s in settings)]:
        yield f"The runs of {name} differ in {', '.join(mixed)}."
    for run in runs:
        if which == "best" and not (run / "best.safetensors").is_file():
            yield f"{run} has no best checkpoint, so its latest played."
        latest = run / "latest.safetensors"
        if latest.is_file() and (done := checkpoint.read_header(latest).get("progress", 1)) < 1:
            yield f"{run} has used only {int(100 * done)}% of its budget."
