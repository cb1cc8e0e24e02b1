"""How an agent was trained, as far as its checkpoint and its run folder show."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rummy_env import Rules
from rummy_env._support import files
from rummy_env.agents import is_built_in, shares
from rummy_training import checkpoint
from rummy_training.loading import files_of, split_search
from rummy_training.runs.folder import is_run

# What a run means by a setting that its config.toml leaves out.
DEFAULTS: dict[str, dict[str, Any]] = {
    "selfplay": {
        "opponents": ("expert",),
        "opponent_share": 0.25,
        "baselines": ("greedy", "expert"),
    },
    "sb3": {"baselines": ("greedy",)},
}


@dataclass(frozen=True)
class Origin:
    """The lists of agents are None for a checkpoint that has left its run folder.

    Attributes:
        inputs: An encoding, or the version of the features that a self-play network reads.
        decisions: The budget spent on it. A run's best checkpoint cost the whole run.
        trained_against: Its opponents in training, beside itself.
        selected_against: The opponent that chose it as the run's best checkpoint, if one did.
        built_on: Its teacher and the weights that it started from, whose training is not counted.
        round_alone: Whether it trained only on single rounds for two, under the default rules.
    """

    inputs: str
    decisions: int
    trained_against: tuple[str, ...] | None = None
    selected_against: tuple[str, ...] | None = None
    built_on: tuple[str, ...] | None = None
    round_alone: bool | None = None

    def was_trained_against(self, opponent: str) -> bool | None:
        """None if that cannot be known."""
        found = _is_among(opponent, self.trained_against)
        return None if self.built_on and not found else found

    def was_selected_against(self, opponent: str) -> bool | None:
        """None if that cannot be known."""
        return _is_among(opponent, self.selected_against)


def origin_of(agent: Any) -> Origin | None:
    """For the name of a run folder or a checkpoint, alone or under a search. Otherwise None."""
    if not isinstance(agent, str | os.PathLike):
        return None
    prefix, paths = files_of(agent if isinstance(agent, str) else _absolute(agent))
    if not paths or prefix.endswith("sb3:"):
        return None
    file = Path(_absolute(paths[0]))
    header = checkpoint.read_header(file)
    if header["kind"] == "sb3":
        version = header["network"].get("features")
    else:
        version = header["features"]
    inputs = f"features_v{version}"
    if version in (None, "grid-v1"):
        inputs = header.get("network", {}).get("encoding", "planes")
    others = [*header.get("mixed_rules", ()), *header.get("rules_by_players", ())]
    played = {*map(Rules.from_dict, [header["rules"], *others])}
    is_round_alone = played == {Rules()} and (header["kind"] == "sb3" or header["players"] == [2])
    run = file.parent.parent if file.parent.name == "checkpoints" else file.parent
    is_runs_own = re.fullmatch(r"(best|latest|step-\d+)\.safetensors", file.name)
    if not (is_runs_own and is_run(run) and (run / "config.toml").is_file()):
        return Origin(inputs, header["steps"], round_alone=is_round_alone)

    settings = DEFAULTS[header["kind"]] | files.read_toml(run / "config.toml", checkpoint.WEIGHTED)
    if header["kind"] == "sb3":
        opponents = _names(settings.get("opponent"))
    else:
        opponents = _names(settings["opponents"]) if settings["opponent_share"] else ()
    is_best, latest = file.stem == "best", run / "latest.safetensors"
    return Origin(
        inputs,
        (checkpoint.read_header(latest) if is_best and latest.is_file() else header)["steps"],
        trained_against=opponents,
        selected_against=_names(_listed(settings["baselines"])[-1:]) if is_best else (),
        built_on=_names(settings.get("start_from")) + _names(settings.get("teacher")),
        round_alone=is_round_alone,
    )


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(files.expand_path(path))


def _names(setting: Any) -> tuple[str, ...]:
    """The agents in a setting, with a pool's members in its place."""
    return tuple(str(name) for name, share in shares(setting) if share) if setting else ()


def _listed(setting: Any) -> list[Any]:
    return [setting] if isinstance(setting, str) else list(setting)


def _is_among(opponent: str, names: tuple[str, ...] | None) -> bool | None:
    """Names are compared, never loaded: one in a config.toml could run code."""
    if names is None:
        return None
    if {*map(_spelt_out, _names(opponent.split(" + ")))} & {*map(_spelt_out, names)}:
        return True
    # Two names of users' own agents may still mean the same one.
    return False if _is_ours(opponent) or all(map(_is_ours, names)) else None


def _is_ours(name: str) -> bool:
    return is_built_in(split_search(name)[1])


def _spelt_out(name: str) -> str:
    """One spelling for each agent. A search counts as the same whatever its budget."""
    search, guide = split_search(name)
    if search:
        return f"{_spelt_out(search)}:{_spelt_out(guide)}"
    if is_built_in(name):
        kind = name.partition("@")[0]
        return kind if re.search(r"-v\d+$", kind) else f"{kind}-v1"
    try:
        prefix, paths = files_of(name)
    except OSError:
        return name
    return prefix + "+".join(map(os.path.realpath, paths))
