"""Checking a card: its deals are played again, and then fresh ones that no agent can know."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rummy_env._support.checks import whole
from rummy_env._support.files import read_text
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.entrants import AgentOrName
from rummy_training.measure.luck import corrections
from rummy_training.measure.notes import Flag
from rummy_training.measure.play.games import Games
from rummy_training.measure.play.job import Job
from rummy_training.measure.table import Table
from rummy_training.measure.tasks.catalogue import POSITIONS, find_task
from rummy_training.measure.views.card import Card
from rummy_training.measure.views.score import Entry, declared
from rummy_training.terminal import printable

SAMPLE = 32  # deals of each contest: the fewest on which the card's luck adjustment can be undone
_FALSE_ALARMS = 0.004  # the chance that an honest card fails the replay, and again the fresh deals
_MOST_DIFFERING = 0.15  # of the deals. Rounding changes far fewer, and another agent most


@dataclass(frozen=True)
class Check:
    """`reasons` say what does not hold, and `findings` what was played and what it gave."""

    reasons: tuple[str, ...]
    findings: tuple[str, ...]

    @property
    def holds(self) -> bool:
        """Whether the agent bears the card out."""
        return not self.reasons

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        verdict = "The card holds." if self.holds else "The card does not hold:"
        return "\n".join(
            map(printable, [*self.findings, verdict, *(f"- {r}" for r in self.reasons)])
        )


class _Unpaired(Games):
    """Each seat has a deal of its own, so no game shows a hand that is hidden in another."""

    def seeds(self) -> np.ndarray:
        shared = super().seeds().reshape(len(self.block.deals), -1).tolist()
        return np.array([derived_seed(s, seat) for own in shared for seat, s in enumerate(own)])


def verify(
    card: Card | str | os.PathLike[str],
    agent: AgentOrName | list[AgentOrName],
    deals: int | None = None,
    *,
    seed: int | None = None,
    checkpoint: str = "best",
    **options: Any,
) -> Check:
    """Check a card against its agent. The result has `holds`, and `reasons` if it does not.

    An honest card fails less than once in a hundred times.

    Args:
        card: A card, or its file.
        agent: As for `score`: one for each of the card's seeds, in their order.
        deals: Play a random stretch of so many of each contest's deals, and as many fresh ones. By
            default all, or 32 for an agent that does not play in batches.
        seed: Fixes that stretch and the fresh deals. By default nobody can foresee them.
        options: `workers`, `executor`, `on_illegal`, `retries` and `progress`, as for `evaluate`.
    """
    card = card if isinstance(card, Card) else Card.from_json(read_text(card))
    seed = secrets.randbits(48) if seed is None else whole("seed", seed, 0, 2**53 - 1)
    task, sampled = find_task(card.task), any(each.sampled for each in card.seeds)
    entry = Entry(agent, task, card.name, checkpoint, sampled)
    if len(entry.seeds) != len(card.seeds):
        raise ValueError(
            f"the card has {len(card.seeds)} seeds, so give as many agents, not {len(entry.seeds)}"
        )
    if deals is None:
        deals = card.deals if all(each.batched for each in entry.method.entrants) else SAMPLE
    deals = min(whole("deals", deals, min(SAMPLE, card.deals), 10**7), card.deals)
    first = derived_seed("verify", seed) % (card.deals - deals + 1)

    def play(deals: range, seed: int | None, kind: type[Games] = Games) -> tuple[Table, Card]:
        job = Job(**options)
        job.kind = kind
        table = entry.play(job, deals, seed)
        return table, entry.card(table, tuple(each for each, *_ in entry.seeds), seed)

    stretch = range(first, first + deals)
    table, again = play(stretch, card.seed)
    gaps = _gaps(card, again, table, stretch)
    reasons = [*_false_facts(card, entry), *_shifted(gaps)]
    differing = np.mean([np.abs(gap) > _tolerance(said) for gap, said in gaps.values()])
    names = ", ".join(f"{each.name} ({each.version})" for each in entry.method.entrants)
    findings = [
        f"The card of {card.name} says {card.summary()[0]} on {card.task}. Checked with {names}.",
        f"Played again: {deals:,} of each contest's {card.deals:,} {task.unit}, of which "
        f"{differing:.1%} ended otherwise.",
    ]
    if differing > _MOST_DIFFERING:
        some = [play(stretch[:SAMPLE], card.seed)[1].to_json() for _ in range(2)]
        if some[0] == some[1]:
            reasons.insert(
                0, f"{differing:.0%} of the {task.unit} end otherwise: it is another agent's card"
            )
        else:
            findings.append(
                "The agent does not repeat its own play, so only the means are compared."
            )
    if task is POSITIONS:
        findings.append(
            "There are no fresh positions, so an agent that knows the answers would pass."
        )
    else:
        fresh = play(range(deals), derived_seed("fresh", seed) >> 10, _Unpaired)[1]
        findings.append(
            f"On as many fresh {task.unit}, from seed {seed}, it scored {fresh.summary()[0]}."
        )
        reasons += _worse_on_fresh(card, fresh)
    if facts := [
        f for f in ("inputs", "budget") if getattr(card, f) is not None and card.stated(f, "")
    ]:
        findings.append(f"Declared by its author, and not checked: {' and '.join(facts)}.")
    return Check(tuple(reasons), tuple(findings))


def _false_facts(card: Card, entry: Entry) -> Iterator[str]:
    for said, found in zip(card.seeds, entry.seeds, strict=True):
        try:
            true = declared(*found, said.inputs, said.budget)
        except ValueError as error:
            yield str(error)
            continue
        for fact in said.recorded:
            if fact not in true.recorded or vars(true).get(fact) != vars(said).get(fact):
                yield f"it gives its {fact} as recorded, but {true.agent} does not record that"
    if not card.flags:
        flags = (flag for flag in entry.flags if flag.kind is not Flag.NO_RUN_FOLDER)
        yield from (f"it lacks a flag: {flag}" for flag in flags)


def _gaps(card: Card, again: Card, table: Table, stretch: range) -> dict[str, tuple[Any, Any]]:
    """For each part of the card: its results minus those played again, and its results."""
    gaps = {}
    for part, label in (
        ("margins", "the margins in"),
        ("wins", "the wins in"),
        ("rounds", "round"),
    ):
        for key, said in vars(card)[part].items():
            said = said[:, stretch.start : stretch.stop]
            gaps[f"{label} {key}"] = said - vars(again)[part][key], said
    # The card's luck adjustment is a sum of the luck's terms, with coefficients from all its deals.
    for rows in (
        table.by("opponent") if len(stretch) < card.deals and table[0].outcome.luck.size else ()
    ):
        gap, said = gaps[f"the margins in {rows[0].opponent}"]
        for place, row in enumerate(rows):
            luck, players = row.outcome.luck, row.conditions.rules.players
            rounds, shares = row.conditions.rules.rounds or 1, np.eye(players)[0] * players - 1
            raw = said[place] * rounds - row.margins()[0].mean(axis=1)
            gap[place] = (raw - corrections(raw, luck, shares / (players - 1))) / rounds
    return gaps


def _tolerance(said: np.ndarray) -> float:
    """How far a deal's result may move when its luck is adjusted on other deals' games."""
    return float(said.std() * min((20 / said.shape[1]) ** 0.5, 0.8))


def _shifted(gaps: dict[str, tuple[Any, Any]]) -> Iterator[str]:
    """Parts whose mean is not that of the replay, by t tests that hold together."""
    shifts = {}
    for name, (gap, said) in gaps.items():
        # A few huge edits must not widen their own allowance.
        usual, deals = (said - gap).std(), gap.shape[1]
        error = gap.clip(-3 * usual, 3 * usual).mean(axis=0).std(ddof=1) / deals**0.5
        limit = stdtrit(deals - 1, 1 - _FALSE_ALARMS / 2 / len(gaps)) * error
        if abs(gap.mean()) > limit + 4 * usual / deals + 1e-9:  # one deal's worth is rounding
            shifts[name] = gap.mean()
    if shifts:
        name = max(shifts, key=lambda each: abs(shifts[each]))
        yield (
            f"{len(shifts)} of its {len(gaps)} results are not those of the replay: "
            f"{name} by {shifts[name]:+.2f}"
        )


def _worse_on_fresh(card: Card, fresh: Card) -> Iterator[str]:
    means = [each.by_deal.mean(axis=0) for each in (card, fresh)]
    error = sum(each.var(ddof=1) / len(each) for each in means) ** 0.5
    if card.score - fresh.score > stdtrit(fresh.deals - 1, 1 - _FALSE_ALARMS) * error:
        yield "it scores less on fresh deals: the card is too high, or the agent knows the deals"
