"""The task `positions`: each agent is asked once in each, as if it were a deal of one move."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Rules
from rummy_env._support.checks import whole
from rummy_env.cards import count_of
from rummy_training.arena.blocks import Block, Games
from rummy_training.arena.entrants import derived_seed, enter, told_apart
from rummy_training.arena.journal import open_journal
from rummy_training.arena.outcome import Outcome
from rummy_training.arena.schedule import LEAST_DEALS, Schedule
from rummy_training.arena.workers import Workers
from rummy_training.experiments.comparison import playing_file
from rummy_training.experiments.findings import Run
from rummy_training.experiments.groups import check_distinct, doubts, find_groups
from rummy_training.experiments.origins import origin_of
from rummy_training.scoring.positions import frozen
from rummy_training.scoring.tasks import POSITIONS, Played


class _Questions(Block):
    def begin(self) -> Games:
        return _Answers(self)


class _Answers(Games):
    """Of each position's two games, only that with the agent in the mover's seat is played."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self.batch.set_games([frozen()[deal].game for deal in self.deals])
        self.playing &= self.batch.to_play == self.seats[:, 0]
        self.losses, self.forfeited = np.zeros(len(self.deals)), np.full(len(self.deals), -1)

    def step(self) -> None:
        actions, forfeits, _ = self.choose()
        self.forfeited[forfeits] = 0
        for row in np.flatnonzero(self.playing):
            position = frozen()[self.deals[row]]
            if row in forfeits:  # which must never pay better than a legal move
                self.losses[row] = max(position.losses.values())
            else:
                self.losses[row] = position.losses[position.game.move(actions[row])]
        self.playing[:] = False

    def outcome(self) -> Outcome:
        def by_deal(games: np.ndarray) -> np.ndarray:
            return games[self.rows].reshape(len(self.block.part), 2, *games.shape[1:])

        nothing = np.zeros(self.seats.shape, np.int64)
        return Outcome(
            totals=by_deal(nothing),
            forfeited=by_deal(self.forfeited),
            wins=by_deal(nothing[:, 0]),
            random_moves=by_deal(self.random_moves).sum(axis=1),
            luck=by_deal(nothing[:, :0]),
            prices=by_deal(0 - self.losses[:, None]),
            tally=self.style.tally,
            exchanges=tuple(each for game in self.exchanges for each in game),
            worst_games=(),
        )


def ask(
    label: str, agents: list[Any], count: int, journal: Path | None, options: dict[str, Any]
) -> Played:
    """`options` are those of `compare`."""
    rules, which = Rules(), options["checkpoint"]
    count = whole("deals, which counts positions here,", count, LEAST_DEALS, len(frozen()))
    group = find_groups([{label: agents}])[label]
    given = [playing_file(each, which) for each in group]
    entrants = told_apart(enter(given, rules, options["sample"]))
    check_distinct(label, entrants)
    seed = derived_seed("score", POSITIONS.name)
    schedule = Schedule.checked(rules, count, seed, options["on_illegal"], options["retries"])
    outcomes: list[Outcome] = []
    with Workers(options["workers"], options["executor"]) as pool:
        pool.resume(open_journal(journal, schedule.conditions, entrants))
        for entrant in entrants:
            parts = []
            blocks = (_Questions(**vars(block)) for block in schedule.blocks((entrant,)))
            with closing(pool.play(blocks)) as answered:
                for part in answered:
                    parts.append(part)
                    done = len(outcomes) * count + sum(map(len, parts))
                    options["progress"](label, done, len(entrants) * count)
            outcomes.append(Outcome.joined(parts))
    losses = np.array([outcome.prices.sum(axis=(1, 2)) for outcome in outcomes])
    runs, notes = [], [*doubts(label, group, which)]
    for each, agent, outcome, own in zip(entrants, given, outcomes, losses, strict=True):
        facts = each.identity, each.sampled, origin_of(agent), outcome.usage
        runs.append(Run(each.name, each.version, own.mean(), 0, *facts))
        notes += _faults(each.name, outcome)
    return Played(tuple(runs), losses, losses[:0], notes, schedule.facts(entrants)["versions"])


def _faults(name: str, outcome: Outcome) -> Iterator[str]:
    if retries := outcome.tally["retries"]:
        yield f"{name} was asked again {retries:,} times."
    for faults, what in ((outcome.forfeited >= 0, "the worst"), (outcome.random_moves, "a random")):
        if faults.any():
            where = count_of(faults.sum(), "position")
            yield f"{name} gave no legal move in {where}, and got {what} one."
