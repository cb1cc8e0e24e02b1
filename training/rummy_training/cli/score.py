"""`rummy score`."""

import sys
import warnings
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Literal, cast

from rummy_training.cli.options import Flag, Playing, Several


def score(
    *agents: str,
    task: str | None = None,
    deals: int | None = None,
    seed: int | None = None,
    name: Several = (),
    inputs: str | None = None,
    budget: int | None = None,
    as_seeds: Flag = False,
    checkpoint: Literal["best", "latest"] = "best",
    options: Playing | None = None,
    report: Path | None = None,
) -> None:
    """Score agents on fixed deals against the test pool, so that any two results can be compared.

    For example:

        rummy score runs/mine --json

        rummy score mine.json expert --report report

    Args:
        agents: Each is an agent as for eval, a folder of seeds, or a .json file of earlier results.
        task: round, which is the default, match, table, transfer, positions or adapt.
        deals: Deals against each opponent, or positions, in place of the task's own number.
        seed: Play the task on this seed's deals, in place of its own.
        name: What to call an agent. Give one for each, in their order.
        inputs: What the agents read: planes, menu, full_menu, or words of your own.
        budget: The decisions that each trained on. A checkpoint records its own.
        as_seeds: The agents are seeds of one method, and get one card.
        checkpoint: Which of each run's checkpoints plays.
        report: A folder for a page with the table, the figure as PDF and PNG, and the results.
            The reference cards stand beside them, and results that are already there stay.
    """
    from rummy_env._support.files import read_text
    from rummy_training.measure.entrants import enter
    from rummy_training.measure.methods import seeds_in
    from rummy_training.measure.report.document import claim_report
    from rummy_training.measure.tasks.catalogue import find_task
    from rummy_training.measure.views import card, score

    if not agents:
        raise ValueError("name an agent to score, or a file of results")
    if name and len(name) != (1 if as_seeds else len(agents)):
        raise ValueError("give --name once for each card, or not at all")
    options = options or Playing()
    saved = {a: card.read_cards(read_text(a), a) for a in agents if a.lower().endswith(".json")}
    if name and not as_seeds and any(len(each) > 1 for each in saved.values()):
        raise ValueError("--name cannot name a file that holds several results")
    fresh = [each for each in agents if each not in saved]
    is_usual = {task, deals, seed, inputs, budget} == {None} and checkpoint == "best"
    if not fresh and (options.sample or not is_usual):
        raise ValueError("saved results are not played again, so they take no options for play")
    task = task or "round"
    with warnings.catch_warnings(action="ignore"):  # refuse a bad name before the first is played
        enter(seeds_in(fresh[1:]), find_task(task).own_rules)

    def play(agent: str | list[str], label: str | None) -> card.Card:
        declared = {"name": label, "inputs": inputs, "budget": budget, "checkpoint": checkpoint}
        return cast(card.Card, options.run(score.score, agent, task, deals, seed=seed, **declared))

    held = nullcontext() if report is None else claim_report(report, card.FILES)
    with held as folder, options.transcribing():
        file = folder and folder / card.FILES[0]
        earlier = card.read_cards(read_text(file), str(file)) if file and file.exists() else []
        if as_seeds:
            cards = [each for agent in agents for each in saved.get(agent, ())]
            label = name[0] if name else cards[0].name if agents[0] in saved else agents[0]
            cards = [card.as_seeds([*cards, play(fresh, label)] if fresh else cards, label)]
        else:
            cards = card.distinct(
                replace(each, name=given or each.name)
                for agent, given in zip_longest(agents, name)
                for each in saved.get(agent) or [play(agent, given)]
            )
        try:
            if options.json:
                print(card.cards_json(cards))
            elif len(cards) == 1:
                cards[0].report().show()
            else:
                card.ranking(cards, sentences=False).show()
        finally:  # a closed pipe, as after `| head`, must not cost the files
            if folder:
                page = card.ranking(card.distinct(cards + earlier), reference=True)
                page.save(folder, keep_earlier=False)
                print(f"Wrote {folder / 'index.html'}", file=sys.stderr)
