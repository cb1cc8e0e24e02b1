"""Score cards: every deal's result, who played, and the figures and reports that follow."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rummy_env._support import files
from rummy_env.text.exchanges import USAGE
from rummy_training.measure.luck import LEAST_FOR_LUCK
from rummy_training.measure.methods import Seed, check_independent
from rummy_training.measure.notes import Note, Remark, in_words, usage_note
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import cards_figure
from rummy_training.measure.statistics.intervals import Sample, estimate, lowest_interval
from rummy_training.measure.tasks.catalogue import CHAMPION, POSITIONS, find_task
from rummy_training.measure.tasks.positions import KINDS, frozen
from rummy_training.measure.wording import PERCENT, POINTS, Interval, span, version_of
from rummy_training.terminal import printable

FORMAT, VERSION = "rummy-score", 2
FILES = ("scores.json",)
REFERENCE = Path(__file__).parents[1] / "cards"
STANDARD_BUDGETS = 1_000_000, 10_000_000
# A run may pass its budget by this share, so that its last rollout is whole.
LEEWAY = 0.05
# What a file repeats at its top for other readers, though it follows from the rest.
_SUMMARY = "score", "worst", "worst_opponent", "champion", "inputs", "budget", "deals"
_FIGURES = "Score", "Worst", f"Against {CHAMPION}"
_MORE = "score_ci", "worst_ci", "champion_ci", "opponents", "by_round"


@dataclass(eq=False)
class Card:
    """An agent's score on a task, or the mean of several seeds' scores. Intervals are 95%.

    Attributes:
        margins: For each contest, a row for each seed with its margin on each deal.
        wins: In matches, the same for the share of each deal's games that it won. Else empty.
        flags: What makes it unfit to compare with others, such as training on a test opponent.
        usage: A language model's calls, tokens and refused answers.
        seed: That of the deals, unless they are the task's own.
        rounds: In series, how far each round's margin lay above its series' mean, as in `margins`.
        is_played: Whether it was played here or ships with the package, and is not a file's word.
        deals: In each contest.
        by_deal: A row for each seed, with the mean of the contests' results on each deal.
        score: The mean over the test pool: points a round, or in matches the share won.
        opponents: The result against each opponent, table or rule set, or in each kind of position.
        worst: The lowest of `opponents`. Its interval allows for having picked the lowest.
        champion: The same measure against `champion-v2`; in positions, the score minus its own.
        by_round: In series, the mean margin in each round. Else empty.
        adaptation: In series, the margin in the second half's rounds minus that in the first round.
        inputs: What the agent reads, if that is known and the same for every seed.
        budget: The most decisions that a seed trained on, if every seed's are known.
    """

    name: str
    task: str
    seeds: tuple[Seed, ...]
    flags: tuple[str, ...]
    versions: dict[str, str]
    margins: dict[str, np.ndarray] = field(repr=False)
    wins: dict[str, np.ndarray] = field(repr=False)
    usage: dict[str, int] = field(default_factory=dict)
    seed: int | None = None
    rounds: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    is_played: bool = True

    def __post_init__(self) -> None:
        task = self._task = find_task(self.task)
        self.task, self.deals = task.name, self._checked_deals()
        self.usage = {key: self.usage.get(key, 0) for key in USAGE if self.usage}
        check_independent(self.name, self.seeds, np.hstack(list(self.margins.values())))
        pool = self._pool = self._sample(*(each.name for each in task.contests))
        parts = {each.name: self._sample(each.name) for each in task.contests}
        champion = self._sample(CHAMPION) if task.champion else pool
        if task is POSITIONS:
            losses = [[each.losses[each.champions]] for each in frozen()[: self.deals]]
            parts, champion = _by_kind(pool), Sample(pool.games + losses)

        self.by_deal = pool.by_deal
        self.score, self.score_ci = estimate(pool)
        self.champion, self.champion_ci = estimate(champion)
        self.opponents = {name: float(sample.games.mean()) for name, sample in parts.items()}
        self.opponents_ci = {name: estimate(sample).interval for name, sample in parts.items()}
        self.worst_opponent, self.worst = min(self.opponents.items(), key=lambda each: each[1])
        self.worst_ci = lowest_interval(list(parts.values()))
        rounds = [self.rounds[str(k + 1)][..., None] + pool.games for k in range(len(self.rounds))]
        self.by_round = [float(each.mean()) for each in rounds]
        self.by_round_ci = [estimate(Sample(each)).interval for each in rounds]
        if rounds:
            later = np.mean(rounds[len(rounds) // 2 :], axis=0)
            self.adaptation, self.adaptation_ci = estimate(Sample(later - rounds[0]))
        inputs, budgets = {seed.inputs for seed in self.seeds}, [s.budget for s in self.seeds]
        self.inputs = inputs.pop() if len(inputs) == 1 else None
        self.budget = None if None in budgets else max(each or 0 for each in budgets)

    @property
    def played(self) -> tuple[str, int, int | None]:
        """The task, the deals and their seed. Cards that share these have played the same deals."""
        return self.task, self.deals, self.seed

    def stated(self, fact: str, text: str) -> str:
        """The text of `inputs` or `budget`, with a mark unless it was read from every seed."""
        return text + " (declared)" * any(fact not in seed.recorded for seed in self.seeds)

    def minus(self, other: Card) -> tuple[float, Interval]:
        """This score minus another's on the same deals, with an interval over both cards' seeds."""
        if self.played != other.played:
            raise ValueError(
                "both cards must have played the same task, with as many deals, of one seed"
            )
        return estimate(self._pool, other._pool)[:]

    def shown(self, value: float, interval: Interval) -> str:
        """One of its figures as text."""
        how = PERCENT if self.wins else "+.2f" if self._task == POSITIONS else POINTS
        return f"{value:{how}} ({span(interval, how)})"

    def summary(self) -> list[str]:
        """The score, the worst result and that against the champion, as text."""
        names = "score", "worst", "champion"
        return [self.shown(getattr(self, name), getattr(self, f"{name}_ci")) for name in names]

    def sentence(self) -> str:
        """The result in words that can be quoted."""
        task, seeds = self._task, len(self.seeds)
        inputs, budget = (each or "not stated" for each in _facts(self, " decisions"))
        facts = f"inputs: {inputs}; budget: {budget}"
        facts += "; moves sampled" * any(seed.sampled for seed in self.seeds)
        score, worst, champion = self.summary()
        found = [f"{score} {task.description}", f"{worst} at worst ({self.worst_opponent})"]
        found += [f"{champion} against {CHAMPION}"] * bool(task.champion)
        over = f"{self.deals * len(task.contests):,} {task.unit}"
        over = f"{seeds} training seeds and {over}" if seeds > 1 else f"{over} alone"
        over += f" of seed {self.seed}" * (self.seed is not None)
        verb = "won" if self.wins else "scored"
        return printable(
            f"On rummy-env's task {self.task}, {self.name} ({facts}) {verb} "
            f"{', '.join(found[:-1])}, and {found[-1]}, with 95% intervals over {over}."
        )

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        yield from (f"* {printable(flag)}" for flag in self.flags)
        yield from in_words(self._remarks())

    def __str__(self) -> str:
        return "\n".join([self.sentence(), *self.notes()])

    def to_json(self) -> str:
        """What `rummy score --json` prints."""
        names = "name", "task", "seed", *_SUMMARY, *_MORE, "seeds", "flags", "versions", "usage"
        fields = {"format": FORMAT, "version": VERSION}
        fields |= {name: getattr(self, name) for name in (*names, "margins", "wins", "rounds")}
        fields = msgspec.to_builtins(fields, enc_hook=np.ndarray.tolist)
        lines = (f' "{key}": {json.dumps(fields[key], separators=(",", ":"))}' for key in fields)
        return "{\n" + ",\n".join(lines) + "\n}"

    @classmethod
    def from_json(cls, text: str) -> Card:
        """The card in one result. A faulty one raises ValueError."""
        cards = read_cards(text, "the result")
        if len(cards) != 1:
            raise ValueError(f"the result holds {len(cards)} cards, not one")
        return cards[0]

    def report(self) -> Report:
        """What its command prints."""
        rows = [(k, self.shown(value, self.opponents_ci[k])) for k, value in self.opponents.items()]
        heads = ["Score", "Worst", *[CHAMPION] * bool(self._task.champion)]
        rows += zip(heads, self.summary(), strict=False)
        grid = Grid(_title(self.task), ["", "Result (95% interval)"], rows)
        return Report([grid, *_round_grids([self])], str(self).splitlines())

    def _checked_deals(self) -> int:
        task = self._task
        tables = [*self.margins.values(), *self.wins.values(), *self.rounds.values()]
        names = {each.name for each in task.all_contests}
        deals = tables[0].shape[-1] if tables else 0
        in_wins = names if task.measure == "win_rate" else set()
        is_whole = {each.shape for each in tables} == {(len(self.seeds), deals)} and deals > 1
        is_whole &= (set(self.margins), set(self.wins)) == (names, in_wins)
        is_whole &= set(self.rounds) == {str(k + 1) for k in range(task.own_rules.rounds or 0)}
        if not is_whole or not np.isfinite(tables).all():
            raise ValueError(f"it lacks a result for each seed on each deal of {task.name}")
        if task is POSITIONS and deals > task.deals:
            raise ValueError(f"it has more results than {task.name} has positions")
        return int(deals)

    def _sample(self, *contests: str) -> Sample:
        """Contests have deals of their own, so their first deals make one sample, and so on."""
        results = np.mean([(self.wins or self.margins)[name] for name in contests], axis=0)
        return Sample(results[..., None], is_rate=bool(self.wins))

    def _remarks(self) -> Iterator[Note]:
        task, agent = self._task, self.name
        if self.usage:
            yield usage_note(agent, self.usage)
        yield from [Remark.UNPLAYED(agent=agent)] * (not self.is_played)
        yield from [Remark.OTHER_SEED(agent=agent, seed=self.seed)] * (self.seed is not None)
        if self.deals != task.deals:
            unit = task.unit + " each" * (len(task.contests) > 1)
            yield Remark.OTHER_DEALS(agent=agent, deals=self.deals, unit=unit, usual=task.deals)
        if self.deals < LEAST_FOR_LUCK:
            yield Remark.UNSOUND(least=LEAST_FOR_LUCK, unit=task.unit)
            yield from [Remark.NOT_ADJUSTED(least=LEAST_FOR_LUCK)] * task.adjusts_luck
        budgets = [seed.budget for seed in self.seeds if seed.budget]
        if budgets and max(budgets) > (1 + LEEWAY) * min(budgets):
            yield Remark.OTHER_BUDGETS(agent=agent, least=min(budgets), most=max(budgets))
        elif self.budget and _rounded(self.budget) not in STANDARD_BUDGETS:
            yield Remark.ODD_BUDGET(agent=agent)
        if len({seed.inputs for seed in self.seeds}) > 1:
            yield Remark.OTHER_INPUTS(agent=agent)


def _by_kind(positions: Sample) -> dict[str, Sample]:
    """A kind of position that came up only once has no interval, and is left out."""
    kinds = np.array([each.kind for each in frozen()[: positions.games.shape[1]]])
    parts = {k: Sample(positions.games[:, kinds == k]) for k in KINDS if sum(kinds == k) > 1}
    return parts or {"all": positions}


def _rounded(budget: int) -> int:
    """The standard budget that this one passes only a little, or else itself."""
    return next((each for each in STANDARD_BUDGETS if 0 <= budget / each - 1 <= LEEWAY), budget)


def as_seeds(cards: Sequence[Card], name: str) -> Card:
    """One card for agents that were scored apart, and are seeds of one method."""
    if len({card.played for card in cards}) > 1:
        raise ValueError("seeds of one method must have played the same task, on the same deals")
    first, usage = cards[0], sum((Counter(card.usage) for card in cards), Counter[str]())

    def stacked(part: str) -> dict[str, np.ndarray]:
        return {
            key: np.vstack([vars(card)[part][key] for card in cards]) for key in vars(first)[part]
        }

    return replace(
        first,
        name=name,
        seeds=tuple(seed for card in cards for seed in card.seeds),
        flags=tuple(dict.fromkeys(flag for card in cards for flag in card.flags)),
        margins=stacked("margins"),
        wins=stacked("wins"),
        rounds=stacked("rounds"),
        usage=usage,
        is_played=all(card.is_played for card in cards),
    )


def distinct(cards: Iterable[Card]) -> list[Card]:
    """Each result once, whichever versions of the packages gave it."""
    found: dict[str, Card] = {}
    for card in cards:
        found.setdefault(replace(card, versions={}).to_json(), card)
    return list(found.values())


def cards_json(cards: Sequence[Card]) -> str:
    """One card's result, or a list of several."""
    results = ",\n".join(card.to_json() for card in cards)
    return results if len(cards) == 1 else f"[\n{results}\n]"


def ranking(cards: Sequence[Card], sentences: bool = True, reference: bool = False) -> Report:
    """Each task's cards, the best first, and each one's difference from the next.

    With `reference`, the package's own cards stand among them.
    """
    ours = [
        each
        for task in {card.task for card in cards if reference}
        for each in reference_cards(task).values()
    ]
    ranked = sorted(distinct([*cards, *ours]), key=lambda card: -card.score)
    tasks = {card.task: [each for each in ranked if each.task == card.task] for card in cards}
    heads = ["Agent", "Inputs", "Decisions", "Seeds", *_FIGURES]
    grids = [Grid(_title(task), heads, list(map(_row, own))) for task, own in tasks.items()]
    for task, own in tasks.items():
        title = f"{task}: each score minus the next, on the same {find_task(task).unit}"
        pairs = [(card, other) for card, other in pairwise(own) if card.played == other.played]
        if rows := [[_label(a), _label(b), a.shown(*a.minus(b))] for a, b in pairs]:
            grids.append(Grid(title, ["Agent", "Minus", "Difference"], rows))
        grids += _round_grids(own)

    panels = {_title(task): [(_label(c), c) for c in own] for task, own in tasks.items()}
    lines = [
        [card.sentence()] * (sentences and card in cards) + list(card.notes()) for card in ranked
    ]
    return Report(
        grids,
        list(dict.fromkeys(line for own in lines for line in own)),
        title="Scores",
        introduction="Intervals are 95%, and cover the training seeds where there are several. "
        "A star marks a result that is unfit to compare, for the reason below.",
        figure=partial(cards_figure, panels, _FIGURES),
        caption="Lines are the scores' intervals.",
        data={FILES[0]: cards_json(cards) + "\n"},
    )


def _title(task: str) -> str:
    found = find_task(task)
    return f"{task}: {'the share ' * (found.measure == 'win_rate')}{found.description}"


def _label(card: Card) -> str:
    """A table or a figure may be copied without the notes."""
    task = find_task(card.task)
    short = f" ({card.deals:,} {task.unit})" * (card.deals != task.deals)
    short += f" (seed {card.seed})" * (card.seed is not None)
    return card.name + short + " *" * bool(card.flags)


def _row(card: Card) -> list[str]:
    return [_label(card), *_facts(card), str(len(card.seeds)), *card.summary()]


def _facts(card: Card, unit: str = "") -> tuple[str, str]:
    """Its inputs and its budget as text, or empty."""
    budget = (
        "" if card.budget is None else card.stated("budget", f"{_rounded(card.budget):,}{unit}")
    )
    return card.stated("inputs", card.inputs) if card.inputs else "", budget


def _round_grids(cards: Sequence[Card]) -> list[Grid]:
    """For cards of one task, if it is played in series."""
    if not (rounds := len(cards[0].by_round)):
        return []
    heads = ["Agent", *map(str, range(1, rounds + 1)), f"{rounds // 2 + 1} to {rounds}, minus 1"]
    rows = [
        [_label(c), *(f"{m:+.0f}" for m in c.by_round), c.shown(c.adaptation, c.adaptation_ci)]
        for c in cards
    ]
    return [Grid("The margin in each round", heads, rows)]


def reference_cards(task: str = "round") -> dict[str, Card]:
    """The cards that ship with the package, by name: our learners' and the built-in agents'."""
    paths = sorted((REFERENCE / find_task(task).name).glob("*.json"))
    cards = (_card(msgspec.json.decode(path.read_bytes()), is_played=True) for path in paths)
    return {card.name: card for card in cards}


def read_cards(text: str, what: str) -> list[Card]:
    """The cards in a result, or in a list of results. `what` names it in errors."""
    found = files.parse_json(text, what)
    try:
        return [_card(each) for each in (found if found and isinstance(found, list) else [found])]
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None


def _card(fields: Any, is_played: bool = False) -> Card:
    version_of(fields, "it", "a result of rummy score", FORMAT, VERSION)
    card = msgspec.convert(fields | {"is_played": is_played}, Card, dec_hook=_array)
    for name in _SUMMARY:
        said, found = fields.get(name), getattr(card, name)
        is_figure = isinstance(found, float) and isinstance(said, int | float)
        if not (abs(said - found) < 0.05 if is_figure else said in (None, found)):
            raise ValueError(
                f"its {name} of {said!r} contradicts its `seeds` and results, which give {found!r}"
            )
    return card


def _array(_: type, stored: Any) -> np.ndarray:
    """Rows of unequal lengths hold no results."""
    rows = msgspec.convert(stored, list[list[float]])
    return np.array(rows if len(set(map(len, rows))) == 1 else [[]])
