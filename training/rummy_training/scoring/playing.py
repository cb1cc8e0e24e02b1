"""Playing a task: a comparison of one method for each of its contests."""

from __future__ import annotations

import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rummy_env import Rules, as_agent
from rummy_env._support.checks import whole
from rummy_env.agents import is_built_in, is_scripted
from rummy_env.text import TextAgent
from rummy_training.arena.entrants import AgentOrName, derived_seed
from rummy_training.arena.schedule import Progress
from rummy_training.arena.workers import Processes
from rummy_training.experiments.comparison import compare
from rummy_training.experiments.findings import Run
from rummy_training.experiments.groups import find_groups
from rummy_training.loading import is_language_model, load_agent, split_search
from rummy_training.outputs import claim
from rummy_training.scoring.asking import ask
from rummy_training.scoring.card import LEEWAY, Card, Seed, added_up
from rummy_training.scoring.tasks import (
    CHAMPION,
    POSITIONS,
    TEST_POOL,
    TRANSFER,
    Contest,
    Played,
    Task,
    find_task,
)

# Notes of a comparison that the card gives in its own words, or that a task calls for.
_NO_FLAG = re.compile(
    "trained on other rules|too few deals|^Moves were sampled|answers refused: [\\d,]+\\.$"
)


def score(
    agent: AgentOrName | Sequence[AgentOrName],
    task: str = "round",
    deals: int | None = None,
    *,
    name: str | None = None,
    inputs: str | None = None,
    budget: int | None = None,
    checkpoint: str = "best",
    sample: bool = False,
    workers: int | None = 1,
    executor: Executor | None = None,
    on_illegal: str = "raise",
    retries: int = 0,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Card:
    """Play a frozen task's deals against the test pool and the champion.

    Args:
        agent: As for `evaluate`. A list, or a folder of runs, holds the seeds of one method.
        task: "round", "match", "table", "transfer" or "positions".
        deals: Play so many against each opponent, or so many positions, in place of them all.
        name: What to call it.
        inputs: What it reads: "planes", "menu", "full_menu", or words for inputs of your own.
        budget: The decisions that it trained on. A checkpoint gives this and `inputs` itself.
        resume: A folder in which to keep finished deals. The rest are as for `compare`.
    """
    chosen = find_task(task)
    deals = chosen.deals if deals is None else deals
    budget = None if budget is None else whole("budget", budget, 0, 10**15)
    if not isinstance(inputs, str | None) or not isinstance(name, str | None):
        raise TypeError("name and inputs are texts")
    agents = list(agent) if isinstance(agent, list | tuple) else [agent]
    label = name or (os.fspath(agent) if isinstance(agent, str | os.PathLike) else "the agent")
    options: dict[str, Any] = {"checkpoint": checkpoint, "sample": sample, "retries": retries}
    options |= {"on_illegal": on_illegal, "adjust_luck": chosen.measure == "margin"}
    contests = chosen.all_contests
    done: list[Played] = []
    said: dict[str, Warning | str] = {}

    def report(_: str, played: int, total: int) -> None:
        if progress is not None:
            progress(label, len(done) * total + played, len(contests) * total)

    with ExitStack() as stack:
        folder = resume and stack.enter_context(claim(resume, folder=True))
        options |= {"workers": stack.enter_context(Processes(workers)), "progress": report}
        options["executor"] = executor
        inputs = _checked_inputs(agents, inputs, contests[0].rules)

        def play(contest: Contest, deals: int, journal: Path | None = None) -> Played:
            if chosen is POSITIONS:
                return ask(label, agents, deals, journal, options)
            mixed = len(contest.opponents) > 1
            found = compare(
                {label: agents},
                against=contest.opponents if mixed else contest.opponents[0],
                rules=contest.rules,
                deals=deals,
                seed=derived_seed("score", chosen.name, contest.name),
                mixed=mixed,
                resume=journal,
                **options,
            )
            (own,) = found.methods
            return Played(own.runs, own.margins, own.wins, list(found.notes), found.versions)

        for number, contest in enumerate(contests):
            journal = Path(folder, f"{chosen.name}-{number}.jsonl") if folder else None
            with warnings.catch_warnings(record=True, action="always") as caught:
                if chosen.name == TRANSFER:  # which is the point of this task
                    warnings.filterwarnings("ignore", ".* trained on other rules")
                done.append(play(contest, deals, journal))
            for each in caught:  # every contest loads the agent, and would warn again
                if said.setdefault(str(each.message), each.message) is each.message:
                    warnings.warn(each.message, stacklevel=2)
            seeds = tuple(_seed(run, inputs, budget) for run in done[0].runs)
            if [run.version for run in done[-1].runs] != [r.version for r in done[0].runs]:
                raise ValueError(f"{label} changed while it was scored; score a copy of its files")

    runs = done[0].runs
    methods = {contest.name: each for contest, each in zip(contests, done, strict=True)}
    margins = {key: method.margins.round(1) for key, method in methods.items()}
    wins = {key: method.wins for key, method in methods.items() if chosen.measure == "win_rate"}
    if not name and not isinstance(agent, str | os.PathLike):
        label = runs[0].agent.partition(" #")[0]
    notes = [note for each in done for note in each.notes if not _NO_FLAG.search(note)]
    notes += [text for text in said if "VecNormalize" in text]  # not played as it was trained
    flags = [*(flag for run in runs for flag in _flags(run, chosen)), *notes]
    versions = done[-1].versions
    usage = added_up(run.usage for each in done for run in each.runs)
    return Card(
        label, chosen.name, seeds, tuple(dict.fromkeys(flags)), versions, margins, wins, usage
    )


def check_agent(agent: str, task: str) -> None:
    """Refuse now a name that could not be loaded, before other agents take minutes."""
    with warnings.catch_warnings(action="ignore"):
        for each in find_groups([agent])[agent]:
            load_agent(each, find_task(task).contests[0].rules)


def _checked_inputs(agents: Sequence[AgentOrName], inputs: str | None, rules: Rules) -> str | None:
    """A model on a menu reads that. One on the planes may make anything of them."""

    def encoding(agent: AgentOrName) -> str:
        if isinstance(agent, str) and (agent.startswith("sb3:") or is_language_model(agent)):
            agent = load_agent(agent, rules)
        if isinstance(agent, TextAgent):
            return "text"
        if isinstance(agent, str | os.PathLike | Mapping):
            return ""
        return str(getattr(as_agent(agent), "encoding", "")).partition("-")[0]

    with warnings.catch_warnings(action="ignore"):
        found = set(map(encoding, agents))
    if len(found) != 1 or (menu := found.pop()) not in ("menu", "full_menu", "text"):
        return inputs
    if inputs != menu and inputs in ("planes", "menu", "full_menu"):
        raise ValueError(f"this model reads {menu}, not {inputs}")
    return inputs or menu


def _seed(run: Run, inputs: str | None, budget: int | None) -> Seed:
    """What is declared may add a teacher's or an earlier run's training, and deny nothing."""
    if origin := run.origin:
        if inputs not in (None, origin.inputs):
            raise ValueError(f"{run.agent} reads {origin.inputs}, not {inputs}")
        most = math.inf if origin.built_on != () else origin.decisions
        if budget is not None and not origin.decisions / (1 + LEEWAY) <= budget <= most:
            raise ValueError(
                f"{run.agent} trained on {origin.decisions:,} decisions, not {budget:,}"
            )
        inputs, budget = origin.inputs, max(budget or 0, origin.decisions)
    elif is_built_in(run.agent):  # what is declared is for the agents beside it
        inputs, budget = None, 0 if is_scripted(run.agent) else None
    return Seed(run.agent, run.identity, run.sampled, inputs, budget)


def _flags(run: Run, task: Task) -> Iterator[str]:
    if task is POSITIONS and CHAMPION in run.version:
        yield f"{run.agent} plays as the guide that set the prices, which favours it."
    if task is not POSITIONS and run.version in TEST_POOL:
        yield f"{run.agent} is itself in the test pool."
    if not (origin := run.origin):
        return
    for how, names in (("trained", origin.trained_against), ("selected", origin.selected_against)):
        players = {split_search(name)[1] for name in names or ()}  # a search plays as its guide
        if met := [name for name in (*TEST_POOL, CHAMPION) if name in players]:
            yield f"{run.agent} was {how} against {', '.join(met)}, so this is no fair test of it."
    if origin.built_on:
        yield f"{run.agent} builds on {' and '.join(origin.built_on)}, which is not checked."
    if origin.trained_against is None:
        yield f"{run.agent} has left its run folder, so its opponents in training are unknown."
    if task.name == TRANSFER and not origin.round_alone:
        yield f"{run.agent} trained on more than the default round for two, so this is no transfer."
