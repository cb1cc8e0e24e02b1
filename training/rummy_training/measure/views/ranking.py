"""Score cards side by side, as a report."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.report.figures import cards_figure
from rummy_training.measure.report.files import PAGE_FILES
from rummy_training.measure.tasks.catalogue import CHAMPION, find_task
from rummy_training.measure.views.card import Card, rounded

FILES = "scores.json", *PAGE_FILES
_FIGURES = "Score", "Worst", f"Against {CHAMPION}"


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


def card_report(card: Card) -> Report:
    """One card in full."""
    intervals, task = card.opponents_ci, find_task(card.task)
    rows = [(name, card.shown(value, intervals[name])) for name, value in card.opponents.items()]
    rows += zip(["Score", "Worst", *[CHAMPION] * bool(task.champion)], card.summary(), strict=False)
    grid = Grid(_title(card.task), ["", "Result (95% interval)"], rows)
    return Report([grid], str(card).splitlines())


def ranking(cards: Sequence[Card], sentences: bool = True) -> Report:
    """Each task's cards, the best first, and each one's difference from the next."""
    ranked = sorted(cards, key=lambda card: -card.score)
    tasks = {card.task: [each for each in ranked if each.task == card.task] for card in cards}
    heads = ["Agent", "Inputs", "Decisions", "Seeds", *_FIGURES]
    grids = [Grid(_title(task), heads, list(map(_row, own))) for task, own in tasks.items()]
    for task, own in tasks.items():
        title = f"{task}: each score minus the next, on the same {find_task(task).unit}"
        pairs = [(card, other) for card, other in pairwise(own) if card.deals == other.deals]
        if rows := [[_label(a), _label(b), a.shown(*a.minus(b))] for a, b in pairs]:
            grids.append(Grid(title, ["Agent", "Minus", "Difference"], rows))

    panels = {_title(task): [(_label(c), c) for c in own] for task, own in tasks.items()}
    lines = [[card.sentence()] * sentences + list(card.notes()) for card in ranked]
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
    return card.name + short + " *" * bool(card.flags)


def _row(card: Card) -> list[str]:
    budget = "" if card.budget is None else f"{rounded(card.budget):,}"
    return [_label(card), card.inputs or "", budget, str(len(card.seeds)), *card.summary()]
