"""The floor and the ceiling of the task adapt, for docs/results/adapt.md.

It trains adaptive-net-v1's learner without memory between rounds, and a specialist for each
held-out opponent. Finished runs are kept in runs/adapt, and it goes on where it was stopped.
"""

import warnings
from pathlib import Path

import numpy as np

from rummy_training import evaluate, reference_cards, score, train
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.tasks.catalogue import ADAPT

RUNS = Path("runs/adapt")
# Neither plays itself, so they give up nothing for safety.
BOLD = {"opponent_share": 1.0, "games": 2048, "learning_rate": 1e-3, "matrix_rate": 0.003}
# Short series, so that a specialist also learns to exploit from the first round.
SPECIALIST = {"start_from": "adaptive-net-v1", "steps": 500_000, "rounds": 2, "games": 1024}


def trained(name: str, **changes) -> Path:
    out = RUNS / name
    if (out / "resume.safetensors").exists():
        train(out, resume=True, quiet=True)
    else:
        train(out, config="adaptive-net-v1", overwrite=True, quiet=True, **BOLD | changes)
    return out / "latest.safetensors"


def specialists() -> dict[str, np.ndarray]:
    """Each one's margins on the task's own series against its opponent."""
    margins = {}
    for name, _, rules in ADAPT.contests:
        agent = trained(name, opponents=[name], **SPECIALIST)
        seed = derived_seed("score", ADAPT.name, name)
        (result,) = evaluate(agent, name, rules, ADAPT.deals, seed, adjust_luck=True)
        margins[name] = result.margins[None] / rules.rounds
    return margins


def main() -> None:
    cards = reference_cards(ADAPT.name)
    forgetful = score(trained("no-memory", rounds=None), ADAPT.name)
    columns = {
        "`champion-v2`": cards["champion-v2"].margins,
        "No memory": forgetful.margins,
        "`adaptive-net-v1`": cards["adaptive-net-v1"].margins,
        "Its specialist": specialists(),
    }
    names = [contest.name for contest in ADAPT.contests]
    rows = [
        [f"`{name}`", *(f"{own[name].mean():+.1f}" for own in columns.values())] for name in names
    ]
    means = [Sample(np.mean([own[n] for n in names], 0)[..., None]) for own in columns.values()]
    rows.append(["**Score**", *(forgetful.shown(*estimate(each)) for each in means)])
    rows.append(
        [
            "Minus `champion-v2`",
            "",
            *(forgetful.shown(*estimate(each, means[0])) for each in means[1:]),
        ]
    )
    for row in (["Against", *columns], ["---"] * 5, *rows):
        print(f"| {' | '.join(row)} |")
    print("No memory, by round:", np.round(forgetful.by_round, 1), forgetful.adaptation_ci)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* trained on other rules: rounds")
    main()
