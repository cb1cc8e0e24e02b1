"""`rummy score`."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rummy_training.cli.arena_options import Flag, Playing


def score(
    *agents: str,
    task: str | None = None,
    deals: int | None = None,
    name: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    inputs: str | None = None,
    budget: int | None = None,
    as_seeds: Flag = False,
    checkpoint: Literal["best", "latest"] = "best",
    options: Playing | None = None,
    report: Path | None = None,
    json: Flag = False,
) -> None:
    """Score agents on fixed deals against the test pool, so that any two results can be compared.

    For example:

        rummy score runs/mine --json

        rummy score mine.json expert --report report

    Parameters
    ----------
    agents
        Each is an agent as for eval, a folder of seeds, or a .json file of earlier results.
    task
        round, which is the default, match, table, transfer or positions.
    deals
        Deals against each opponent, or positions, in place of the task's own number.
    name
        What to call an agent. Give one for each, in their order.
    inputs
        What the agents read: planes, menu, full_menu, or words of your own.
    budget
        The decisions that each trained on. Checkpoints and built-in agents have their own.
    as_seeds
        The agents are seeds of one method, and get one card.
    checkpoint
        Which of each run's checkpoints plays.
    report
        A folder for a page with the table, the figure as PDF and PNG, and the results.
    json
        Print only JSON, which is the result to keep.
    """
    from rummy_env._support import files
    from rummy_training.reports.files import claim_report
    from rummy_training.scoring import card, playing
    from rummy_training.scoring.report import (
        FILES,
        check_nothing_is_lost,
        print_cards,
        results_json,
        write_report,
    )

    if not agents:
        raise ValueError("name an agent to score, or a file of results")
    if name and len(name) != (1 if as_seeds else len(agents)):
        raise ValueError("give --name once for each card, or not at all")
    options = options or Playing()
    kept = {
        each: card.read_cards(files.read_text(each), each)
        for each in agents
        if each.lower().endswith(".json")
    }
    if name and not as_seeds and any(len(each) > 1 for each in kept.values()):
        raise ValueError("--name cannot name a file that holds several results")
    fresh = [each for each in agents if each not in kept]
    is_usual = (task, deals, inputs, budget, checkpoint) == (None, None, None, None, "best")
    if not fresh and (options.sample or not is_usual):
        raise ValueError("saved results are not played again, so they take no options for play")
    task = task or "round"
    for each in fresh:
        playing.check_agent(each, task)

    with (
        nullcontext() if report is None else claim_report(report, FILES) as report,
        options.transcribing(),
    ):
        if report is not None:
            saved = (each.name for cards in kept.values() for each in cards)
            check_nothing_is_lost(report, {*name, *fresh, *saved})
        cards: list[card.Card] = []
        for place, agent in enumerate(agents):
            label = name[place] if name and not as_seeds else None
            if agent in kept:
                cards += [replace(each, name=label or each.name) for each in kept[agent]]
                continue
            declared = {"name": label, "inputs": inputs, "budget": budget, "checkpoint": checkpoint}
            cards.append(options.run(playing.score, agent, task, deals, **declared))
        if as_seeds:
            cards = [card.as_seeds(cards, name[0] if name else cards[0].name)]
        cards = list({each.to_json(): each for each in cards}.values())  # a result given twice
        try:
            if json:
                print(results_json(cards))
            else:
                print_cards(cards)
        finally:  # a closed pipe, as after `| head`, must not cost the files
            if report is not None:
                write_report(cards, report)
                print(f"Wrote {report / 'index.html'}", file=sys.stderr)
