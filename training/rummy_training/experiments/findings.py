"""What a comparison of methods found."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rummy_env import Rules
from rummy_training.experiments.curves import Curve
from rummy_training.experiments.origins import Origin
from rummy_training.reports.summary import summary_json
from rummy_training.reports.wording import Interval


@dataclass(frozen=True)
class Run:
    """One seed's agent. Its `version` is a checkpoint's hash, and `origin` how it was trained."""

    agent: str
    version: str
    margin: float
    win_rate: float
    identity: str | None = None
    sampled: bool = False
    origin: Origin | None = None
    usage: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Method:
    """The mean of its runs. `margins` and `wins` have a row for each run, a column for each deal.

    With a single run `covers_seeds` is false, and the intervals speak of that run alone.
    """

    name: str
    covers_seeds: bool
    margin: float
    margin_ci: Interval
    raw_margin: float
    win_rate: float
    win_rate_ci: Interval
    runs: tuple[Run, ...]
    curves: tuple[Curve, ...]
    margins: np.ndarray = field(repr=False)
    wins: np.ndarray = field(repr=False)


@dataclass(frozen=True)
class Contrast:
    """`method` minus `other`. `differs` is None if either has a single run."""

    method: str
    other: str
    differs: bool | None
    margin: float
    margin_ci: Interval
    raw_margin: float
    win_rate: float
    win_rate_ci: Interval


@dataclass(frozen=True, eq=False)
class Findings:
    """All that a `Comparison` holds, and so all that a report shows.

    `notes` are what a reader must know besides: unfinished runs, mixed settings, forfeits.
    """

    opponent: str
    opponent_version: str
    rules: Rules
    deals: int
    seed: int
    checkpoint: str
    adjust_luck: bool
    on_illegal: str
    retries: int
    versions: dict[str, str]
    methods: tuple[Method, ...]
    differences: tuple[Contrast, ...]
    notes: tuple[str, ...]
    opponent_identity: str | None = None

    def __getitem__(self, method: int | str) -> Method:
        if isinstance(method, str):
            return {each.name: each for each in self.methods}[method]
        return self.methods[method]

    def to_json(self) -> str:
        """What `rummy compare --json` prints."""
        return summary_json(self)
