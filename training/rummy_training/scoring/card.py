"""A score card: every deal's result, who played, and the figures that follow from those."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
from scipy.special import stdtrit

from rummy_env._support import files
from rummy_env.text.exchanges import USAGE
from rummy_training.arena.intervals import TAIL
from rummy_training.experiments.intervals import (
    difference_interval,
    method_interval,
    method_rate_interval,
    rate_difference_interval,
)
from rummy_training.reports.results import LEAST_FOR_LUCK
from rummy_training.reports.wording import (
    PERCENT,
    POINTS,
    Interval,
    printable,
    span,
    usage_in_words,
)
from rummy_training.scoring.positions import KINDS, frozen
from rummy_training.scoring.tasks import CHAMPION, POSITIONS, STANDARD_BUDGETS, Task, find_task

FORMAT, VERSION = "rummy-score", 1
# A run may pass its budget by this share, so that its last rollout is whole.
LEEWAY = 0.05
_TIGHT = ",", ":"


@dataclass(frozen=True)
class Seed:
    """One of the agents that a card covers. None is unknown."""

    agent: str
    identity: str | None
    sampled: bool
    inputs: str | None
    budget: int | None


@dataclass(frozen=True, eq=False)
class Card:
    """An agent's score on a task, or the mean of several seeds' scores. Intervals are 95%.

    Attributes:
        margins: For each contest, a row for each seed with its margin on each deal.
        wins: In matches, the same for the share of each deal's games that it won. Else empty.
        flags: What makes it unfit to compare with others, such as training on a test opponent.
        usage: A language model's calls, tokens and refused answers.
    """

    name: str
    task: str
    seeds: tuple[Seed, ...]
    flags: tuple[str, ...]
    versions: dict[str, str]
    margins: dict[str, np.ndarray] = field(repr=False)
    wins: dict[str, np.ndarray] = field(repr=False)
    usage: dict[str, int] = field(default_factory=dict)

    @property
    def deals(self) -> int:
        """In each contest."""
        return int(next(iter(self.margins.values())).shape[1])

    @property
    def score(self) -> float:
        """The mean over the test pool: points a round, or in matches the share won."""
        return float(self._over_the_pool().mean())

    @property
    def score_ci(self) -> Interval:
        """The 95% interval of `score`."""
        return self._interval(self._over_the_pool())

    @property
    def opponents(self) -> dict[str, float]:
        """The result against each opponent, table or rule set, or in each kind of position."""
        return {name: float(results.mean()) for name, results in self._parts.items()}

    @property
    def opponents_ci(self) -> dict[str, Interval]:
        """The 95% interval of each of `opponents`."""
        return {name: self._interval(results) for name, results in self._parts.items()}

    @property
    def worst_opponent(self) -> str:
        """The name of the lowest of `opponents`."""
        return min(self.opponents.items(), key=lambda each: each[1])[0]

    @property
    def worst(self) -> float:
        """The lowest of `opponents`."""
        return self.opponents[self.worst_opponent]

    @property
    def worst_ci(self) -> Interval:
        """For the truly worst. The lowest of several results is partly bad luck, so the upper
        ends are widened to hold together (Bonferroni).
        """
        means, intervals = self.opponents, self.opponents_ci
        freedom = (len(self.seeds) if len(self.seeds) > 1 else self.deals) - 1
        wider = stdtrit(freedom, 1 - TAIL / len(means)) / stdtrit(freedom, 1 - TAIL)
        high = min(means[k] + wider * (intervals[k][1] - means[k]) for k in means)
        most = 1.0 if self._task.measure == "win_rate" else np.inf
        return min(low for low, _ in intervals.values()), float(min(high, most))

    @property
    def champion(self) -> float:
        """The same measure against `champion-v2`; in positions, less what that loses there."""
        return float(self._against_the_champion().mean())

    @property
    def champion_ci(self) -> Interval:
        """The 95% interval of `champion`."""
        return self._interval(self._against_the_champion())

    @property
    def inputs(self) -> str | None:
        """What the agent reads, if that is known and the same for every seed."""
        kinds = {seed.inputs for seed in self.seeds}
        return kinds.pop() if len(kinds) == 1 else None

    @property
    def budget(self) -> int | None:
        """The most decisions that a seed trained on, if every seed's are known."""
        known = [seed.budget for seed in self.seeds if seed.budget is not None]
        return max(known) if len(known) == len(self.seeds) else None

    def minus(self, other: Card) -> tuple[float, Interval]:
        """This score less another's on the same deals, which is surer than either alone."""
        if (self.task, self.deals) != (other.task, other.deals):
            raise ValueError("both cards must have played the same task, with as many deals")
        is_rate = self._task.measure == "win_rate"
        interval = rate_difference_interval if is_rate else difference_interval
        own, others = map(Card._over_the_pool, (self, other))
        return self.score - other.score, interval(own, others)

    def shown(self, value: float, interval: Interval) -> str:
        """One of its figures as text."""
        how = PERCENT if self._task.measure == "win_rate" else POINTS
        how = "+.2f" if self._task is POSITIONS else how
        return f"{value:{how}} ({span(interval, how)})"

    def sentence(self) -> str:
        """The result in words that can be quoted."""
        seeds, verb = len(self.seeds), "won" if self._task.measure == "win_rate" else "scored"
        facts = [
            f"inputs: {self.inputs or 'not stated'}",
            f"budget: {budget_in_words(self.budget)}",
        ]
        facts += ["moves sampled"] * any(seed.sampled for seed in self.seeds)
        found = [
            f"{verb} {self.shown(self.score, self.score_ci)} {self._task.description}",
            f"{self.shown(self.worst, self.worst_ci)} at worst ({self.worst_opponent})",
        ]
        if self._task.champion:
            found.append(f"{self.shown(self.champion, self.champion_ci)} against {CHAMPION}")
        over = f"{seeds} training seeds and " * (seeds > 1)
        return printable(
            f"On rummy-env's task {self.task}, {self.name} ({'; '.join(facts)}) "
            f"{', '.join(found[:-1])}, and {found[-1]}, with 95% intervals over {over}"
            f"{self.deals * len(self._task.contests):,} {self._task.unit}{' alone' * (seeds == 1)}."
        )

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        yield from (f"* {printable(flag)}" for flag in self.flags)
        name = printable(self.name)
        if self.usage:
            yield f"{name} {usage_in_words(self.usage)}."
        if self.deals != self._task.deals:
            played = "positions" if self._task is POSITIONS else "deals each"
            yield f"{name} played {self.deals:,} {played}, not {self._task.deals:,}."
        if self.deals < LEAST_FOR_LUCK:
            luck = "luck is not taken out and " * (self._task is not POSITIONS)
            yield f"Under {LEAST_FOR_LUCK} {self._task.unit}, {luck}intervals are not sound."
        budgets = [seed.budget for seed in self.seeds if seed.budget]
        if budgets and max(budgets) > (1 + LEEWAY) * min(budgets):
            yield f"The seeds of {name} trained on {min(budgets):,} to {max(budgets):,} decisions."
        elif self.budget and not standard_budget(self.budget):
            yield f"{name} did not train on a standard budget: one or ten million decisions."
        if len({seed.inputs for seed in self.seeds}) > 1:
            yield f"The seeds of {name} read different inputs."

    def __str__(self) -> str:
        return "\n".join([self.sentence(), *self.notes()])

    def to_json(self) -> str:
        """What `rummy score --json` prints. Its figures are for other readers than ours."""
        figures = "score score_ci worst worst_ci worst_opponent champion champion_ci opponents"
        head = {"format": FORMAT, "version": VERSION, "name": self.name, "task": self.task}
        head |= {name: getattr(self, name) for name in f"{figures} inputs budget deals".split()}
        head |= {"seeds": self.seeds, "flags": self.flags, "versions": self.versions}
        fields = msgspec.to_builtins(head | ({"usage": self.usage} if self.usage else {}))
        for name in ("margins", "wins"):
            fields[name] = {key: rows.tolist() for key, rows in getattr(self, name).items()}
        lines = (f' "{key}": {json.dumps(fields[key], separators=_TIGHT)}' for key in fields)
        return "{\n" + ",\n".join(lines) + "\n}"

    @classmethod
    def from_json(cls, text: str) -> Card:
        """The card in one result. A faulty one raises ValueError."""
        cards = read_cards(text, "the result")
        if len(cards) != 1:
            raise ValueError(f"the result holds {len(cards)} cards, not one")
        return cards[0]

    @property
    def _task(self) -> Task:
        return find_task(self.task)

    @property
    def _results(self) -> dict[str, np.ndarray]:
        return self.wins if self._task.measure == "win_rate" else self.margins

    @property
    def _parts(self) -> dict[str, np.ndarray]:
        """A kind of position that came up only once has no interval, and is left out."""
        if self._task is not POSITIONS:
            return {each.name: self._results[each.name] for each in self._task.contests}
        kinds, results = np.array([p.kind for p in frozen()[: self.deals]]), self._over_the_pool()
        parts = {kind: results[:, kinds == kind] for kind in KINDS if sum(kinds == kind) > 1}
        return parts or {"all": results}

    def _over_the_pool(self) -> np.ndarray:
        """Contests have deals of their own, so their first deals make one sample, and so on."""
        return np.mean([self._results[each.name] for each in self._task.contests], axis=0)

    def _against_the_champion(self) -> np.ndarray:
        if self._task is POSITIONS:
            return self._over_the_pool() + [p.losses[p.champions] for p in frozen()[: self.deals]]
        return self._results[CHAMPION] if self._task.champion else self._over_the_pool()

    def _interval(self, results: np.ndarray) -> Interval:
        is_rate = self._task.measure == "win_rate"
        return method_rate_interval(results) if is_rate else method_interval(results)


def standard_budget(budget: int) -> int | None:
    return next((each for each in STANDARD_BUDGETS if 0 <= budget / each - 1 <= LEEWAY), None)


def budget_in_words(budget: int | None) -> str:
    if budget is None:
        return "not stated"
    return f"{standard_budget(budget) or budget:,} decisions"


def as_seeds(cards: Sequence[Card], name: str) -> Card:
    """One card for agents that were scored apart, and are seeds of one method."""
    if len({(card.task, card.deals) for card in cards}) > 1:
        raise ValueError("seeds of one method must have played the same task, with as many deals")
    seeds = tuple(seed for card in cards for seed in card.seeds)
    margins, wins = (
        {
            key: np.vstack([getattr(card, part)[key] for card in cards])
            for key in getattr(cards[0], part)
        }
        for part in ("margins", "wins")
    )
    known = [seed.identity for seed in seeds if seed.identity]
    played = np.hstack(list(margins.values()))
    if len(set(known)) < len(known) or len(np.unique(played, axis=0)) < len(seeds):
        raise ValueError(f"some of these are the same agent, not two seeds of {name}")
    flags = tuple(dict.fromkeys(flag for card in cards for flag in card.flags))
    joined = replace(cards[0], name=name, seeds=seeds, flags=flags, margins=margins, wins=wins)
    return replace(joined, usage=added_up(card.usage for card in cards))


def added_up(usages: Iterable[dict[str, int]]) -> dict[str, int]:
    used = [usage for usage in usages if usage]
    return {name: sum(usage.get(name, 0) for usage in used) for name in USAGE if used}


class _Stored(msgspec.Struct):
    name: str
    task: str
    seeds: tuple[Seed, ...]
    flags: tuple[str, ...]
    versions: dict[str, str]
    margins: dict[str, list[list[float]]]
    wins: dict[str, list[list[float]]]
    usage: dict[str, int] = {}


def read_cards(text: str, what: str) -> list[Card]:
    """The cards in a result, or in a list of results. `what` names it in errors."""
    found = files.parse_json(text, what)
    try:
        return [_card(each) for each in (found if found and isinstance(found, list) else [found])]
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None


def _card(fields: Any) -> Card:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f'this is not a result of rummy score, which has "format": "{FORMAT}"')
    if fields.get("version") != VERSION:
        raise ValueError(
            f"it has version {fields.get('version')!r}, and this release reads version {VERSION}"
        )
    stored = msgspec.structs.asdict(msgspec.convert(fields, _Stored))
    task = find_task(stored["task"])
    names = [contest.name for contest in task.all_contests]
    parts = ("margins", "wins") if task.measure == "win_rate" else ("margins",)
    tables = [stored[part].get(name, []) for part in parts for name in names]
    deals = {len(row) for table in tables for row in table}
    is_whole = {len(table) for table in tables} == {len(stored["seeds"])} and len(deals) == 1
    if not is_whole or min(deals) < 2 or not np.isfinite(tables).all():
        raise ValueError(f"it lacks a result for each seed on each deal of {task.name}")
    if task is POSITIONS and min(deals) > task.deals:
        raise ValueError(f"it has more results than {task.name} has positions")
    for part in ("margins", "wins"):
        stored[part] = {name: np.array(stored[part][name]) for name in names if part in parts}
    return replace(Card(**stored), task=task.name, usage=added_up([stored["usage"]]))
