"""A method, with an agent for each seed: what `compare` and `score` both measure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rummy_env import Rules
from rummy_training.measure.entrants import AgentOrName, Entrant, enter
from rummy_training.measure.notes import Flag, Note, notes_on_runs
from rummy_training.measure.origins import Origin, origin_of, playing_file
from rummy_training.measure.statistics.independence import Seed, check_independent


@dataclass(frozen=True)
class Seeds:
    """A method's agents, loaded, and how each was trained."""

    name: str
    entrants: list[Entrant]
    origins: list[Origin | None]
    notes: list[Note]

    @property
    def facts(self) -> list[Seed]:
        return [
            Seed(each.name, each.identity, each.sampled, *_training(origin))
            for each, origin in zip(self.entrants, self.origins, strict=True)
        ]

    def notes_after(self, results: np.ndarray) -> list[Note]:
        """`results`, a row for each seed, may show copies that nothing else did."""
        check_independent(self.name, self.facts, results)
        is_alike = len(np.unique(results, axis=0)) < len(results)
        return self.notes + [Flag.ALIKE(agent=self.name)] * is_alike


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
    files = {name: [playing_file(seed, which) for seed in own] for name, own in methods.items()}
    waiting = iter(
        enter([file for own in files.values() for file in own], rules, sample, opponents)
    )
    found = []
    for name, own in files.items():
        if not own:
            raise ValueError(f"{name} has no runs")
        notes = list(notes_on_runs(name, methods[name], which))
        found.append(Seeds(name, list(islice(waiting, len(own))), list(map(origin_of, own)), notes))
        check_independent(name, found[-1].facts)
    return found, list(waiting)


def _training(origin: Origin | None) -> tuple[str | None, int | None, int | str | None]:
    return (origin.inputs, origin.decisions, origin.seed) if origin else (None, None, None)
