"""One method on a frozen task, which gives its card."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rummy_env._support.checks import whole
from rummy_training.loading import is_script, parts_of_name
from rummy_training.measure.deals import LEAST_DEALS, checked_deals, derived_seed
from rummy_training.measure.entrants import AgentOrName, Entrant
from rummy_training.measure.methods import Origin, Seed, enter_methods, seeds_in
from rummy_training.measure.notes import Flag, Note, in_words, notes_on
from rummy_training.measure.play.job import Job
from rummy_training.measure.table import Row, Table
from rummy_training.measure.tasks import catalogue
from rummy_training.measure.tasks.catalogue import CHAMPION, POSITIONS
from rummy_training.measure.tasks.positions import Answers
from rummy_training.measure.views.card import LEEWAY, Card
from rummy_training.measure.views.common import versions


def score(
    agent: AgentOrName | Sequence[AgentOrName],
    task: str = "round",
    deals: int | None = None,
    *,
    seed: int | None = None,
    name: str | None = None,
    inputs: str | None = None,
    budget: int | None = None,
    checkpoint: str = "best",
    sample: bool = False,
    **options: Any,
) -> Card:
    """Play a frozen task's deals against the test pool and the champion.

    Args:
        agent: As for `evaluate`. A list, or a folder of runs, holds the seeds of one method.
        task: "round", "match", "table", "transfer", "positions" or "adapt".
        deals: Play so many against each opponent, or so many positions, in place of them all.
        seed: Play the task on this seed's deals, in place of its own.
        name: What to call it.
        inputs: What it reads: "planes", "menu", "full_menu", or words for inputs of your own.
        budget: The decisions that it trained on. A checkpoint gives this and `inputs` itself.
        options: These and the rest are as for `compare`, but `resume` names a folder.
    """
    chosen = catalogue.find_task(task)
    deals = checked_deals(chosen.deals if deals is None else deals)
    seed = None if seed is None else whole("seed", seed, 0, 2**53 - 1)
    if chosen is POSITIONS:
        whole("deals, which counts positions here,", deals, LEAST_DEALS, chosen.deals)
        if seed is not None:
            raise ValueError("the positions are priced in advance, so no seed gives others")
    budget = None if budget is None else whole("budget", budget, 0, 10**15)
    if not isinstance(inputs, str | None) or not isinstance(name, str | None):
        raise TypeError("name and inputs are texts")
    job = Job(**options)
    entry = Entry(agent, chosen, name, checkpoint, sample)
    seeds = tuple(declared(*each, inputs, budget) for each in entry.seeds)
    return entry.card(entry.play(job, range(deals), seed), seeds, seed)


class Entry:
    """A method's agents and a task's opponents, loaded. `seeds` has the facts of each agent."""

    def __init__(
        self, agent: Any, task: catalogue.Task, name: str | None, checkpoint: str, sample: bool
    ) -> None:
        name = name or (os.fspath(agent) if isinstance(agent, str | os.PathLike) else None)
        names = list(dict.fromkeys(each for own in task.all_contests for each in own.opponents))
        agents = {name or "the agent": seeds_in(agent)}
        (method,), entered = enter_methods(agents, checkpoint, task.own_rules, sample, names)
        self.task, self.method, self.name = task, method, name or method.entrants[0].given_name
        self.seeds = list(zip(method.facts, method.entrants, method.origins, strict=True))
        self.flags = [flag for _, each, origin in self.seeds for flag in _flags(each, origin, task)]
        self._opponents = dict(zip(names, entered, strict=True))

    def play(self, job: Job, deals: range, seed: int | None) -> Table:
        """These of each contest's deals."""
        task, table = self.task, Table()
        job.kind = Answers if task is POSITIONS else job.kind
        for contest in task.all_contests:
            parts = [contest.name] * bool(contest.opponents) + [seed] * (seed is not None)
            own = derived_seed("score", task.name, *parts)
            conditions = job.conditions(contest.rules, own, task.adjusts_luck)
            others = [self._opponents[each] for each in contest.opponents]
            table += (
                Row(self.name, (each, *others), conditions, len(deals), contest.name, deals.start)
                for each in self.method.entrants
            )
        with job.opened(table, task=task.name):
            job.play(table, self.name)
        return table

    def card(self, table: Table, seeds: tuple[Seed, ...], seed: int | None) -> Card:
        task, contests = self.task, {rows[0].opponent: rows for rows in table.by("opponent")}
        margins = {key: _margins(rows).round(1) for key, rows in contests.items()}
        wins = {
            k: rows.wins().by_deal for k, rows in contests.items() if task.measure == "win_rate"
        }
        notes = [*self.method.notes_after(np.hstack(list(margins.values()))), *notes_on(table)]
        flags = in_words(note for note in self.flags + notes if isinstance(note.kind, Flag))
        rounds = _by_round([contests[each.name] for each in task.contests])
        results = margins, wins, table.usage, seed, rounds
        return Card(self.name, task.name, seeds, flags, versions(task.own_rules), *results)


def _by_round(contests: list[Table]) -> dict[str, np.ndarray]:
    """For each round of a series, (seeds, deals): its margin minus the series' mean."""
    games = np.array([[row.outcome.rounds for row in rows] for rows in contests])
    rounds = np.moveaxis(games.mean(axis=(0, 3)), -1, 0)
    return {str(k): (each - rounds.mean(axis=0)).round(1) for k, each in enumerate(rounds, 1)}


def _margins(rows: Table) -> np.ndarray:
    """(seeds, deals). A series gives its mean round, and a position the price of the move."""
    if rows[0].opponents:
        return rows.margins().by_deal / (rows[0].conditions.rules.rounds or 1)
    return np.array([row.outcome.prices.sum(axis=(1, 2)) for row in rows])


def declared(
    seed: Seed, entrant: Entrant, origin: Origin | None, inputs: str | None, budget: int | None
) -> Seed:
    """What the user declares may add a teacher's or an earlier run's training, and deny nothing."""
    if entrant.is_built_in:  # what is declared is for the agents beside it
        return replace(seed, budget=0, recorded=("budget",)) if is_script(entrant.version) else seed
    if origin is None:
        # A model on a menu reads that. One on the planes may make anything of them.
        if (menu := entrant.encoding.partition("-")[0]) in ("menu", "full_menu", "text"):
            if inputs in (None, menu):
                return replace(seed, inputs=menu, budget=budget, recorded=("inputs",))
            if inputs in ("planes", "menu", "full_menu"):
                raise ValueError(f"{seed.agent} reads {menu}, not {inputs}")
        return replace(seed, inputs=inputs, budget=budget)
    if inputs not in (None, origin.inputs):
        raise ValueError(f"{seed.agent} reads {origin.inputs}, not {inputs}")
    most = math.inf if origin.built_on != () else origin.decisions
    if budget is not None and not origin.decisions / (1 + LEEWAY) <= budget <= most:
        raise ValueError(f"{seed.agent} trained on {origin.decisions:,} decisions, not {budget:,}")
    if (budget or 0) > origin.decisions:
        return replace(seed, budget=budget, recorded=("inputs",))
    return replace(seed, recorded=("inputs", "budget"))


def _flags(entrant: Entrant, origin: Origin | None, task: catalogue.Task) -> Iterator[Note]:
    agent = entrant.name
    if task is POSITIONS:
        yield from [Flag.SET_THE_PRICES(agent=agent)] * (CHAMPION in entrant.parts)
    elif entrant.version in task.held_out:
        yield Flag.IN_TEST_POOL(agent=agent)
    elif held := [name for name in task.held_out if name in entrant.parts]:
        yield Flag.HOLDS_TEST_POOL(agent=agent, parts=", ".join(held))
    if origin is None:
        return
    for how, names in (("trained", origin.trained_against), ("selected", origin.selected_against)):
        parts = {part for name in names or () for part in parts_of_name(name)}
        if met := [name for name in (*task.held_out, CHAMPION) if name in parts]:
            yield Flag.MET_TEST_POOL(agent=agent, how=how, met=", ".join(met))
    if origin.built_on:
        yield Flag.BUILT_ON(agent=agent, others=" and ".join(origin.built_on))
    if origin.trained_against is None:
        yield Flag.NO_RUN_FOLDER(agent=agent)
    if task is catalogue.TRANSFER and not origin.round_alone:
        yield Flag.NO_TRANSFER(agent=agent)
