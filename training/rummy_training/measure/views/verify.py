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
from rummy_training.measure.notes import Flag, Kind, Note, in_words
from rummy_training.measure.play.games import Games
from rummy_training.measure.play.job import Job
from rummy_training.measure.table import Table
from rummy_training.measure.tasks.catalogue import POSITIONS, find_task
from rummy_training.measure.views.card import Card
from rummy_training.measure.views.score import Entry, declared

SAMPLE = 32  # deals of each contest: the fewest on which the card's luck adjustment can be undone
_FALSE_ALARMS = 0.004  # the chance that an honest card fails the replay, and again the fresh deals
# The share of the deals that may end otherwise. A sample's are compared less exactly.
_MOST_DIFFERING, _MOST_IN_A_SAMPLE = 0.05, 0.15

Gaps = dict[str, tuple[np.ndarray, np.ndarray]]  # (seeds, deals): card minus replay, and the replay


class Finding(Kind):
    CLAIM = "The card of {name} says {score} on {task}. It was checked with {agents}."
    REPLAYED = "Of each contest's {all:,} {unit}, {some:,} were replayed: {share:.1%} differed."
    UNREPEATABLE = "The agent does not repeat its own play, so only the means are compared."
    FRESH = "On as many fresh {unit}, from seed {seed}, it scored {score}."
    NO_FRESH = "There are no fresh positions, so an agent that knows the answers would pass."
    OTHER_IDENTITY = (
        "The card names {said}, and this agent is {found}. Only their play is compared."
    )
    FLAGGED = "The card is flagged: {flag}"
    DECLARED = "Declared by its author, and not checked: {fact}."


class Reason(Kind):
    OTHER_AGENT = "{share:.0%} of the {unit} end otherwise: it is another agent's card"
    SHIFTED = "{some} of its {all} results are not those of the replay: {name} by {shift:+.2f}"
    WORSE = "it scores less on fresh deals: the card is too high, or the agent knows the deals"
    CONTRADICTED = "{how}"
    UNRECORDED = "it gives its {fact} as recorded, but {agent} does not record that"
    UNFLAGGED = "it lacks a flag: {flag}"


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
        return "\n".join([*self.findings, verdict, *(f"- {each}" for each in self.reasons)])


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
        raise ValueError(f"the card has {len(card.seeds)} seeds, so give as many agents")
    if deals is None:
        deals = card.deals if all(each.batched for each in entry.method.entrants) else SAMPLE
    deals = min(whole("deals", deals, min(SAMPLE, card.deals), 10**7), card.deals)
    first = derived_seed("verify", seed) % (card.deals - deals + 1)

    def play(deals: range, seed: int | None, kind: type[Games] = Games) -> tuple[Table, Card]:
        job = Job(**options)
        job.kind = kind
        table = entry.play(job, deals, seed)
        return table, entry.card(table, tuple(each for each, *_ in entry.seeds), seed)

    stretch, unit = range(first, first + deals), task.unit
    table, again = play(stretch, card.seed)
    gaps = _gaps(card, again, table, stretch)
    # A result also moves a little when its luck is adjusted along with other games.
    tolerance = min((20 / deals) ** 0.5, 0.8)
    share = np.mean([abs(gap) > tolerance * found.std() for gap, found in gaps.values()])
    agents = ", ".join(f"{e.name} ({e.identity or 'no identity'})" for e in entry.method.entrants)
    notes = [
        Finding.CLAIM(name=card.name, score=card.summary()[0], task=task.name, agents=agents),
        Finding.REPLAYED(all=card.deals, some=deals, unit=unit, share=share),
    ]
    if share > (_MOST_DIFFERING if deals == card.deals else _MOST_IN_A_SAMPLE):
        repeats = len({play(stretch[:SAMPLE], card.seed)[1].to_json() for _ in range(2)}) == 1
        notes += [Reason.OTHER_AGENT(share=share, unit=unit) if repeats else Finding.UNREPEATABLE()]
    notes += [*_facts(card, entry), *_shifted(gaps, card)]
    if task is POSITIONS:
        notes.append(Finding.NO_FRESH())
    else:
        fresh = play(range(deals), derived_seed("fresh", seed) >> 10, _Unpaired)[1]
        notes.append(Finding.FRESH(unit=unit, seed=seed, score=fresh.summary()[0]))
        means = [each.by_deal.mean(axis=0) for each in (card, fresh)]
        error = sum(each.var(ddof=1) / len(each) for each in means) ** 0.5
        if card.score - fresh.score > stdtrit(deals - 1, 1 - _FALSE_ALARMS) * error:
            notes.append(Reason.WORSE())
    by_kind = (in_words(n for n in notes if isinstance(n.kind, kind)) for kind in (Reason, Finding))
    return Check(*by_kind)


def _facts(card: Card, entry: Entry) -> Iterator[Note]:
    for said, found in zip(card.seeds, entry.seeds, strict=True):
        if said.identity != found[0].identity:
            yield Finding.OTHER_IDENTITY(said=said.identity, found=found[0].identity)
        try:
            true = declared(*found, said.inputs, said.budget)
        except ValueError as error:
            yield Reason.CONTRADICTED(how=error)
            continue
        for fact in (each for each in ("inputs", "budget") if vars(said)[each] is not None):
            if fact not in true.recorded or vars(true)[fact] != vars(said)[fact]:
                kind = Reason.UNRECORDED if fact in said.recorded else Finding.DECLARED
                yield kind(fact=fact, agent=true.agent)
    yield from (Finding.FLAGGED(flag=flag) for flag in card.flags)
    for flag in () if card.flags else entry.flags:
        yield from [Reason.UNFLAGGED(flag=flag)] * (flag.kind is not Flag.NO_RUN_FOLDER)


def _gaps(card: Card, again: Card, table: Table, stretch: range) -> Gaps:
    """For each contest's margins and any wins, and for each round of a series."""
    gaps: Gaps = {}
    for part in ("margins", "wins", "rounds"):
        for key, found in vars(again)[part].items():
            gaps[f"{part}/{key}"] = vars(card)[part][key][:, stretch] - found, found
    if len(stretch) == card.deals or not table[0].outcome.luck.size:
        return gaps
    # The card's luck adjustment is a sum of the luck's terms, with coefficients from all its deals.
    for rows in table.by("opponent"):
        name, rules = rows[0].opponent, rows[0].conditions.rules
        shares = (np.eye(rules.players)[0] * rules.players - 1) / (rules.players - 1)
        for gap, said, row in zip(
            gaps[f"margins/{name}"][0], card.margins[name], rows, strict=True
        ):
            raw = said[stretch] * rules.most_rounds - row.margins()[0].mean(axis=1)
            gap[:] = (raw - corrections(raw, row.outcome.luck, shares)) / rules.most_rounds
    return gaps


def _shifted(gaps: Gaps, card: Card) -> Iterator[Note]:
    """Results whose mean is not that of the replay, by t tests that hold together."""
    part = "wins" if card.wins else "margins"
    pool = np.array([gaps[f"{part}/{each.name}"] for each in find_task(card.task).contests])
    tested = gaps | {"the score": (np.hstack([*pool[:, 0]]), pool[:, 1])}
    shifts = {}
    for name, (gap, found) in tested.items():
        # A few huge edits must not widen their own allowance.
        usual, deals = found.std(), gap.shape[1]
        error = gap.clip(-3 * usual, 3 * usual).mean(axis=0).std(ddof=1) / deals**0.5
        limit = stdtrit(deals - 1, 1 - _FALSE_ALARMS / 2 / len(tested)) * error
        if abs(gap.mean()) > limit + 4 * usual / deals + 1e-9:  # one deal's worth is rounding
            shifts[name] = gap.mean()
    if shifts:
        name = max(shifts, key=lambda each: abs(shifts[each]))
        yield Reason.SHIFTED(some=len(shifts), all=len(tested), name=name, shift=shifts[name])
