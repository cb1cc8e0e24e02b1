"""The runs that stand for a method, and how each was trained, as far as its files show."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rummy_env import Rules
from rummy_env._support.files import expand_path
from rummy_env.agents import is_built_in, shares
from rummy_training import checkpoint, run_files
from rummy_training.loading import files_of, parts_of_name, split_search
from rummy_training.measure.entrants import AgentOrName, name_of


@dataclass(frozen=True)
class Origin:
    """The lists of agents are None for a checkpoint that has left its run folder.

    Attributes:
        inputs: An encoding, or the version of the features that a self-play network reads.
        decisions: The budget spent on it. A run's best checkpoint cost the whole run.
        trained_against: Its opponents and partners in training, beside itself.
        selected_against: The opponent that chose it as the run's best checkpoint, if one did.
        built_on: Its teacher and the weights that it started from, whose training is not counted.
        round_alone: Whether it trained only on single rounds for two, under the default rules.
        seed: The seed of its training.
    """

    inputs: str
    decisions: int
    trained_against: tuple[str, ...] | None = None
    selected_against: tuple[str, ...] | None = None
    built_on: tuple[str, ...] | None = None
    round_alone: bool | None = None
    seed: int | str | None = None

    def was_trained_against(self, opponent: str) -> bool | None:
        """None if that cannot be known."""
        found = _is_among(opponent, self.trained_against)
        return None if self.built_on and not found else found

    def was_selected_against(self, opponent: str) -> bool | None:
        """None if that cannot be known."""
        return _is_among(opponent, self.selected_against)


def is_run(agent: AgentOrName) -> bool:
    return isinstance(agent, Path) and run_files.is_run(agent)


def seeds_in(method: Any) -> list[AgentOrName]:
    """The agents in a list, with the Paths of a folder's runs in its place."""
    if isinstance(method, list | tuple):
        return [seed for each in method for seed in _runs_in(each)]
    return _runs_in(method)


def playing_file(seed: AgentOrName, which: str) -> AgentOrName:
    if which not in ("best", "latest"):
        raise ValueError(f"checkpoint must be 'best' or 'latest', not {which!r}")
    return seed / "latest.safetensors" if which == "latest" and is_run(seed) else seed


def origin_of(agent: AgentOrName) -> Origin | None:
    """For the name of a run folder or a checkpoint, alone or under a search. Otherwise None."""
    prefix, paths = files_of(name_of(agent)) if isinstance(agent, str | os.PathLike) else ("", [])
    if not paths or prefix.endswith("sb3:"):
        return None
    file = Path(name_of(paths[0]))
    header = checkpoint.read_header(file)
    is_sb3, network = header["kind"] == "sb3", header.get("network", {})
    version = network.get("features") if is_sb3 else header["features"]
    is_plain = version in (None, "grid-v1")
    inputs = network.get("encoding", "planes") if is_plain else f"features_v{version}"
    played = [header["rules"], *header.get("mixed_rules", ()), *header.get("rules_by_players", ())]
    is_round = {*map(Rules.from_dict, played)} == {Rules()} and (is_sb3 or header["players"] == [2])

    run = file.parent.parent if file.parent.name == "checkpoints" else file.parent
    is_runs_own = re.fullmatch(r"(best|latest|step-\d+)\.safetensors", file.name)
    if not (is_runs_own and is_run(run) and (run / "config.toml").is_file()):
        return Origin(inputs, header["steps"], round_alone=is_round, seed=header.get("seed"))

    facts, settings = run_files.read_facts(run), run_files.read_settings(run)
    opponents = settings.get("opponent") if is_sb3 else settings["opponents"]
    opponents = opponents if is_sb3 or settings["opponent_share"] else None
    built_on = _names(settings.get("start_from"), settings.get("teacher"))
    sat_with = [name for name in facts.get("sat_with", ()) if name not in built_on]
    baselines = settings["baselines"]
    chooser = baselines if isinstance(baselines, str) else baselines[-1:]
    chooser_parts = (facts.get("best_selected_by") or {}).get("parts")
    is_best, latest = file.stem == "best", run / "latest.safetensors"
    return Origin(
        inputs,
        (checkpoint.read_header(latest) if is_best and latest.is_file() else header)["steps"],
        _names(opponents, settings.get("partner"), sat_with),
        _names(chooser, chooser_parts) if is_best else (),
        built_on,
        is_round,
        facts.get("seed"),
    )


def _runs_in(agent: AgentOrName) -> list[AgentOrName]:
    if not isinstance(agent, str | os.PathLike) or not os.path.isdir(folder := expand_path(agent)):
        return [agent]
    runs = [folder] if is_run(folder) else list(filter(is_run, folder.iterdir()))
    if not runs:
        raise ValueError(f"{folder} is not a run and holds none; `rummy train --seeds` makes them")
    return sorted(runs, key=lambda run: (len(run.name), run.name))  # seed-9 before seed-10


def _names(*settings: Any) -> tuple[str, ...]:
    """The agents in some settings, each once, with a pool's members in its place."""
    weighted = (each for setting in filter(None, settings) for each in shares(setting))
    return tuple(dict.fromkeys(str(name) for name, share in weighted if share))


def _is_among(opponent: str, names: tuple[str, ...] | None) -> bool | None:
    if names is None:
        return None
    opponents = _names(opponent.split(" + "))
    if _keys(opponents) & _keys(names):
        return True
    # Two names of users' own agents may still mean the same one.
    is_sure = [all(is_built_in(split_search(n)[1]) for n in each) for each in (opponents, names)]
    return False if any(is_sure) else None


def _keys(names: tuple[str, ...]) -> set[str]:
    """One spelling for each agent and part. Nothing is loaded, since a name could run code."""
    keys = {part for name in names for part in parts_of_name(name)}
    for name in names:
        try:
            prefix, paths = files_of(name)
        except OSError:
            prefix, paths = name, []
        keys.add("+".join(map(os.path.realpath, paths)) or prefix)
    return keys
