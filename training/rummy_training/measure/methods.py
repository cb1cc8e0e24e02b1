"""What `compare` and `score` measure: a method's seeds, and how each was trained."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env import Rules
from rummy_env._support.files import expand_path
from rummy_env.agents.models.onnx import is_onnx
from rummy_env.agents.pools import shares
from rummy_env.agents.registry import is_built_in
from rummy_training import checkpoint, run_files
from rummy_training.loading import files_of, parts_of_name, split_search
from rummy_training.measure.entrants import AgentOrName, Entrant, enter, name_of
from rummy_training.measure.notes import Flag, Note

# Settings that may differ between seeds without making another method.
_INCIDENTAL = {"seed", "device", "threads"}


@dataclass(frozen=True)
class Seed:
    """One of the agents that stand for a method. None is unknown.

    `recorded` names those of `inputs` and `budget` that were read from the agent, not declared.
    """

    agent: str
    identity: str | None
    sampled: bool
    inputs: str | None = None
    budget: int | None = None
    training_seed: int | str | None = None
    recorded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Origin:
    """The lists of agents are None for an older checkpoint that has left its run folder.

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


class Seeds:
    """A method's agents, loaded, and how each was trained."""

    def __init__(self, name: str, seeds: list[Any], entrants: list[Entrant], which: str) -> None:
        if not seeds:
            raise ValueError(f"{name} has no runs")
        self.name, self.entrants, self.given = name, entrants, seeds
        self.origins = [origin_of(playing_file(seed, which)) for seed in seeds]
        self.facts = [
            Seed(e.name, e.identity, e.sampled, *((o.inputs, o.decisions, o.seed) if o else ()))
            for e, o in zip(entrants, self.origins, strict=True)
        ]
        check_independent(name, self.facts)
        self._notes = list(_notes_on_runs(name, list(filter(is_run, seeds)), which))

    def notes_after(self, results: np.ndarray) -> list[Note]:
        """`results`, a row for each seed, may show copies that nothing else did."""
        check_independent(self.name, self.facts, results)
        is_alike = len(np.unique(results, axis=0)) < len(results)
        return self._notes + [Flag.ALIKE(agent=self.name)] * is_alike


def enter_methods(
    methods: dict[str, list[AgentOrName]],
    which: str,
    rules: Rules,
    sample: bool,
    opponents: Sequence[AgentOrName],
) -> tuple[list[Seeds], list[Entrant]]:
    """Load the seeds, with each run's "best" or "latest" checkpoint, and then the opponents."""
    owners: dict[object, str] = {}
    for name, seed in ((name, seed) for name, own in methods.items() for seed in own):
        key = seed.resolve() if isinstance(seed, Path) else seed if type(seed) is str else id(seed)
        if key in owners:
            raise ValueError(f"{seed} would count twice: in {owners[key]} and in {name}")
        owners[key] = name
    files = [playing_file(seed, which) for own in methods.values() for seed in own]
    rest = iter(enter(files, rules, sample, opponents))
    found = [Seeds(name, own, [*islice(rest, len(own))], which) for name, own in methods.items()]
    return found, list(rest)


def check_independent(name: str, seeds: Sequence[Seed], results: np.ndarray | None = None) -> None:
    """Refuse copies of one agent, and runs or checkpoints that share a seed.

    `results` has a row for each seed. They show copies that have no identity.
    """
    for (i, one), (j, other) in combinations(enumerate(seeds), 2):
        if one.identity and other.identity:
            is_copy = one.identity == other.identity
        else:
            is_copy = results is not None and np.array_equal(results[i], results[j])
        both = f"{one.agent} and {other.agent}"
        if is_copy:
            raise ValueError(f"{both} are the same agent, not two seeds of {name}")
        if one.training_seed is not None and one.training_seed == other.training_seed:
            raise ValueError(f"{both} trained from the same seed, so they are not independent")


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
    if not paths or prefix.endswith("sb3:") or is_onnx(paths[0]):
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
    is_best, latest = file.stem == "best", run / "latest.safetensors"
    facts = {"inputs": inputs, "decisions": header["steps"], "round_alone": is_round}
    facts |= {"seed": header.get("seed")} | header.get("origin", {})
    if is_runs_own and run_files.is_run(run) and (run / "config.toml").is_file():
        facts |= origin_in(run, is_best)
        if is_best and latest.is_file():
            facts["decisions"] = checkpoint.read_header(latest)["steps"]
    try:
        return msgspec.convert(facts, Origin)
    except ValueError as error:
        raise ValueError(f"{file} has a damaged origin: {error}") from None


def origin_in(run: Path, is_best: bool) -> dict[str, Any]:
    """What a run's folder says of its checkpoints' `Origin`. They carry a copy of it."""
    facts, settings = run_files.read_facts(run), run_files.read_settings(run)
    opponents = settings.get("opponent")
    if facts["kind"] != "sb3" and settings["opponent_share"]:
        opponents = settings["opponents"]
    built_on = _names(settings.get("start_from"), settings.get("teacher"))
    sat_with = [name for name in facts.get("sat_with", ()) if name not in built_on]
    baselines = settings["baselines"]
    chooser = baselines if isinstance(baselines, str) else baselines[-1:]
    chooser_parts = (facts.get("best_selected_by") or {}).get("parts")
    return {
        "trained_against": _names(opponents, settings.get("partner"), sat_with),
        "selected_against": _names(chooser, chooser_parts) if is_best else (),
        "built_on": built_on,
        "seed": facts.get("seed"),
    }


def is_run(agent: AgentOrName) -> bool:
    return isinstance(agent, Path) and run_files.is_run(agent)


def _runs_in(agent: AgentOrName) -> list[AgentOrName]:
    if not isinstance(agent, str | os.PathLike) or not os.path.isdir(folder := expand_path(agent)):
        return [agent]
    runs = [folder] if is_run(folder) else list(filter(is_run, folder.iterdir()))
    if not runs:
        raise ValueError(f"{folder} is not a run and holds none; `rummy train --seeds` makes them")
    return sorted(runs, key=lambda run: (len(run.name), run.name))  # seed-9 before seed-10


def _notes_on_runs(name: str, runs: list[Path], which: str) -> Iterator[Note]:
    """Reasons why these may not be equal trials of one method."""
    settings = list(map(run_files.read_settings, runs))
    keys = {key for own in settings for key in own} - _INCIDENTAL
    if mixed := [k for k in sorted(keys) if any(s.get(k) != settings[0].get(k) for s in settings)]:
        yield Flag.OTHER_SETTINGS(agent=name, settings=", ".join(mixed))
    for run in runs:
        if which == "best" and not (run / "best.safetensors").is_file():
            yield Flag.NO_BEST(run=run)
        latest = run / "latest.safetensors"
        if latest.is_file() and (done := checkpoint.read_header(latest).get("progress", 1)) < 1:
            yield Flag.UNFINISHED(run=run, percent=int(100 * done))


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
