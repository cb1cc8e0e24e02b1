"""What an evaluation found, in figures and in sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rummy_env import Game, Rules
from rummy_training.reports.summary import summary_json
from rummy_training.reports.wording import (
    PERCENT,
    POINTS,
    Interval,
    printable,
    shared_notes,
    span,
    usage_in_words,
)

# With fewer deals, the noise in the adjustment's coefficients can cost more than it saves.
LEAST_FOR_LUCK = 30


@dataclass(frozen=True)
class PlayStyle:
    """Means over the rounds that were not forfeited; None where there was nothing to count.

    Attributes:
        rounds: Rounds a game.
        goes_out: The share of rounds in which the agent went out.
        pickup_rate: The share of its turns that began at the pile.
        pickup_depth: Cards taken in a pickup.
        melded: Points that it put on the table in a round.
        caught: Points left in its hand.
        turn_cap: The share of rounds that ended at `max_turns`.
    """

    rounds: float
    goes_out: float | None
    pickup_rate: float | None
    pickup_depth: float | None
    melded: float | None
    caught: float | None
    turn_cap: float | None


@dataclass(frozen=True, order=True)
class SavedGame:
    """One of the agent's games: its margin, the deal's number and its seat."""

    margin: float
    deal: int
    seat: int
    record: str = field(repr=False)

    def game(self) -> Game:
        return Game.from_json(self.record)


@dataclass(frozen=True, eq=False)
class Result:
    """An agent against one opponent, who holds every other seat, or against a mixed table.

    A margin is the agent's final total minus the others' mean, or the other team's total, in
    points a game. `margins` and `wins` hold each deal's mean over the seats. The raw margins are
    the games' own results. `usage` counts a language model's calls, tokens and refused answers.
    """

    agent: str
    opponent: str
    deals: int
    games: int
    margin: float
    margin_ci: Interval
    win_rate: float
    win_rate_ci: Interval
    style: PlayStyle
    forfeits: int
    opponent_forfeits: int
    margins: np.ndarray = field(repr=False)
    wins: np.ndarray = field(repr=False)
    worst_games: tuple[SavedGame, ...] = field(repr=False)
    raw_margin: float = math.nan
    raw_margin_ci: Interval = (math.nan, math.nan)
    raw_margins: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False)
    retried: int = 0
    random_moves: int = 0
    opponent_random_moves: int = 0
    precision_reached: bool | None = None
    sampled: bool = False
    usage: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        return _strength(self, self.agent + " (sampled)" * self.sampled, PERCENT)


@dataclass(frozen=True)
class Difference:
    """`agent` minus `other`, against one opponent on the same deals."""

    agent: str
    other: str
    opponent: str
    deals: int
    margin: float
    margin_ci: Interval
    win_rate: float
    win_rate_ci: Interval
    raw_margin: float = math.nan
    raw_margin_ci: Interval = (math.nan, math.nan)

    def __str__(self) -> str:
        return _strength(self, f"{self.agent} minus {self.other}", f"+{PERCENT}")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A `Result` for each opponent, by position or by name, and all that is needed to repeat it.

    `mismatches` has the rules that an agent trained on, where they are not those played.
    `identities` covers all that decides each agent's play, or is None where that cannot be known.
    `sampled` names those that drew their moves from their probabilities.
    """

    agent: str
    rules: Rules
    seed: int
    on_illegal: str
    precision: float | None
    versions: dict[str, str]
    agent_versions: dict[str, str]
    results: tuple[Result, ...]
    compared: tuple[Result, ...]
    differences: tuple[Difference, ...]
    retries: int = 0
    adjust_luck: bool = False
    mixed: bool = False
    mismatches: dict[str, dict[str, Any]] = field(default_factory=dict)
    partial: bool = False
    identities: dict[str, str | None] = field(default_factory=dict)
    sampled: tuple[str, ...] = ()
    price_moves: bool = False
    partner: str | None = None

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, opponent: int | str) -> Result:
        if isinstance(opponent, str):
            # One that was numbered, to tell it from another, is found without its number too.
            plain = {each.opponent.rsplit(" #", 1)[0]: each for each in self.results}
            return (plain | {each.opponent: each for each in self.results})[opponent]
        return self.results[opponent]

    def __str__(self) -> str:
        figures = map(str, (*self.results, *self.compared, *self.differences))
        return "\n".join([*figures, *self.notes()])

    def to_json(self) -> str:
        """What `rummy eval --json` prints."""
        return summary_json(self)

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        yield from shared_notes(self.partial, self.mismatches, self.sampled)
        if self.rules.teams:
            partner = printable(self.partner or "a copy of itself")
            yield f"The margins and wins are those of the agent's team. Its partner was {partner}."
        if self.price_moves:
            yield "The margins come from the prices of the moves; the wins are those of the games."
        for each in (*self.results, *self.compared):
            agent, opponent = printable(each.agent), printable(each.opponent)
            if each.forfeits or each.opponent_forfeits:
                yield (
                    f"Of {each.games:,} games, {agent} forfeited {each.forfeits:,} "
                    f"and {opponent} {each.opponent_forfeits:,}."
                )
            if self.adjust_luck and each.deals < LEAST_FOR_LUCK and each.margins.any():
                yield f"{agent} played too few deals against {opponent} to adjust for luck."
            if each.usage:
                yield f"Against {opponent}, {agent} {usage_in_words(each.usage)}."
            if each.retried:
                yield f"{agent} was asked again {each.retried:,} times against {opponent}."
            if each.random_moves or each.opponent_random_moves:
                yield (
                    f"After faults, {each.random_moves:,} random moves were played for {agent} "
                    f"and {each.opponent_random_moves:,} for {opponent}."
                )
        yield from self.precision_notes()

    def precision_notes(self) -> Iterator[str]:
        """A sentence for each opponent against whom `precision` was not reached."""
        aims: Sequence[Result | Difference] = self.differences or self.results
        for result, aim in zip(self, aims, strict=True):
            if result.precision_reached is False:
                reach = max(aim.margin_ci[1] - aim.margin, aim.margin - aim.margin_ci[0])
                yield (
                    f"The precision of {self.precision:g} was not reached against "
                    f"{printable(result.opponent)}: {result.deals:,} deals gave {reach:.3g} points "
                    "either way."
                )


def _strength(result: Result | Difference, subject: str, percent: str) -> str:
    margin = f"{result.margin:{POINTS}} points a game"
    interval = f"95% interval {span(result.margin_ci, POINTS)}"
    if result.raw_margin != result.margin:
        interval += f"; {result.raw_margin:{POINTS}} with the luck left in"
    return printable(
        f"{subject} against {result.opponent}: "
        f"{margin} ({interval}), wins {result.win_rate:{percent}}, {result.deals:,} deals"
    )
