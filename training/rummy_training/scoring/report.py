"""Score cards in the terminal, and as a folder with a page, a figure and the results."""

from __future__ import annotations

import base64
import textwrap
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from rummy_env._support.files import read_text, write_atomic
from rummy_training.experiments.claims import Table
from rummy_training.reports.page import render_page
from rummy_training.reports.tables import print_line, print_table
from rummy_training.reports.wording import printable
from rummy_training.scoring.card import Card, budget_in_words, read_cards
from rummy_training.scoring.tasks import CHAMPION, find_task

FILES = "scores.json", "figure.pdf", "figure.png", "index.html"


def by_task(cards: Sequence[Card]) -> dict[str, list[Card]]:
    """Each task's cards, the best first."""
    ranked = sorted(cards, key=lambda card: -card.score)
    return {card.task: [each for each in ranked if each.task == card.task] for card in cards}


def tables(cards: Sequence[Card]) -> list[Table]:
    heads = ["Agent", "Inputs", "Decisions", "Seeds", "Score", "Worst", f"Against {CHAMPION}"]
    return [(_title(task), heads, list(map(_row, own))) for task, own in by_task(cards).items()]


def differences(cards: Sequence[Card]) -> list[Table]:
    """Each card less the next below it, where they played the same deals."""
    heads = ["Agent", "Less", "Difference"]
    found = {
        f"{task}: each score less the next, on the same {find_task(task).unit}": [
            [_label(card), _label(other), card.shown(*card.minus(other))]
            for card, other in pairwise(own)
            if card.deals == other.deals
        ]
        for task, own in by_task(cards).items()
    }
    return [(title, heads, rows) for title, rows in found.items() if rows]


def results_json(cards: Sequence[Card]) -> str:
    """One card's result, or a list of several."""
    results = ",\n".join(card.to_json() for card in cards)
    return results if len(cards) == 1 else f"[\n{results}\n]"


def print_cards(cards: Sequence[Card]) -> None:
    if len(cards) > 1:
        for table in tables(cards) + differences(cards):
            print_table(*table)
    else:
        (card,) = cards
        intervals = card.opponents_ci
        rows = [
            [name, card.shown(value, intervals[name])] for name, value in card.opponents.items()
        ]
        rows.append(["Score", card.shown(card.score, card.score_ci)])
        rows.append(["Worst", card.shown(card.worst, card.worst_ci)])
        if find_task(card.task).champion:
            rows.append([CHAMPION, card.shown(card.champion, card.champion_ci)])
        print_table(_title(card.task), ["", "Result (95% interval)"], rows)
        print_line(card.sentence())
    for card in cards:
        for note in card.notes():
            print_line(note)


def check_nothing_is_lost(folder: Path, names: Collection[str]) -> None:
    """An earlier report may hold the only copy of a result."""
    if (file := folder / FILES[0]).exists():
        earlier = read_cards(read_text(file), str(file))
        if lost := [card.name for card in earlier if card.name not in names]:
            raise FileExistsError(
                f"{file} holds a result for {printable(lost[0])}, which would be lost; give that "
                "file too, or delete it, or name a new folder"
            )


def write_report(cards: Sequence[Card], folder: Path) -> None:
    from rummy_training.experiments.figure import pictures

    figure = pictures(lambda: _figure(cards))
    page = render_page(
        __package__,
        "scores.html",
        cards=[card for own in by_task(cards).values() for card in own],
        tables=tables(cards) + differences(cards),
        figure=base64.b64encode(figure["png"]).decode(),
    )
    contents = f"{results_json(cards)}\n".encode(), figure["pdf"], figure["png"], page.encode()
    for name, content in zip(FILES, contents, strict=True):
        write_atomic(folder / name, content)


def _title(task: str) -> str:
    found = find_task(task)
    return f"{task}: {'the share ' * (found.measure == 'win_rate')}{found.description}"


def _label(card: Card) -> str:
    """A table or a figure may be copied without the notes."""
    task = find_task(card.task)
    short = f" ({card.deals:,} {task.unit})" * (card.deals != task.deals)
    return card.name + short + " *" * bool(card.flags)


def _row(card: Card) -> list[str]:
    return [
        _label(card),
        card.inputs or "",
        "" if card.budget is None else budget_in_words(card.budget).removesuffix(" decisions"),
        str(len(card.seeds)),
        card.shown(card.score, card.score_ci),
        card.shown(card.worst, card.worst_ci),
        card.shown(card.champion, card.champion_ci),
    ]


def _figure(cards: Sequence[Card]) -> Any:
    from matplotlib.figure import Figure

    tasks = by_task(cards)
    labels = {card: textwrap.fill(printable(_label(card)), 40) for card in cards}
    heights = [
        0.7 + sum(0.1 + 0.16 * len(labels[c].split("\n")) for c in own) for own in tasks.values()
    ]
    figure = Figure(figsize=(7, 0.4 + sum(heights)), layout="constrained")
    panels = figure.subplots(len(tasks), height_ratios=heights, squeeze=False)[:, 0]
    for axes, (task, own) in zip(panels, tasks.items(), strict=True):
        places = range(len(own))
        axes.hlines(places, *zip(*(card.score_ci for card in own), strict=True), color="C0")
        marks = [
            *axes.plot([card.score for card in own], places, "D", ms=4, color="C0"),
            *axes.plot([card.worst for card in own], places, "<", ms=4, color="C1"),
            *axes.plot([card.champion for card in own], places, "x", ms=4, color="C2"),
        ]
        axes.set_yticks(places, [labels[card] for card in own])
        axes.set(ylim=(len(own) - 0.5, -0.5), xlabel=textwrap.fill(_title(task), 60))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    names = ["Score, with its 95% interval", "Worst", f"Against {CHAMPION}"]
    figure.legend(marks, names, loc="outside upper center", ncols=3, frameon=False)
    return figure
