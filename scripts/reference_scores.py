"""Train and score the reference cards, and rewrite the tables of docs/results/scores.md.

A learner's card gains a seed at a time. So the script can be stopped and started again, and several
can run at once on different rows. Delete a card, and the row's folder in --runs, to make it anew.
"""

import json
import os
import re
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import cyclopts
from scipy.stats import spearmanr

import rummy_training
from rummy_env._support.files import check_keys, write_atomic
from rummy_env.agents import POOLS
from rummy_training import Card
from rummy_training.measure.tasks.catalogue import ROUND, TASKS
from rummy_training.measure.views.card import REFERENCE, as_seeds, ranking
from rummy_training.outputs import claim
from rummy_training.runs.process import tune_allocator

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results" / "scores.md"
MILLION = 1_000_000
# The last weights play, so evaluations on the way would only take time.
SB3 = {"trainer": "sb3", "steps": MILLION, "eval_every": 0}
SELF_PLAY = {"steps": MILLION, "threads": 1, "evaluations": 1, "evaluation_deals": 2}
# A file in examples/ that trains an SB3 model, or the arguments of `rummy_training.train`.
LEARNERS = {
    "ppo": ("SB3's PPO, every default", "sb3_ppo"),
    "dqn": ("SB3's DQN", "sb3_dqn"),
    "menu-policy": ("MenuPolicy", SB3),
    "menu-policy-10m": ("MenuPolicy, ten million", SB3 | {"steps": 10 * MILLION}),
    "menu-policy-greedy": ("MenuPolicy, against greedy alone", SB3 | {"config": "sb3-menu"}),
    "self-play": ("Self-play", SELF_PLAY),
    "self-play-10m": ("Self-play, ten million", SELF_PLAY | {"steps": 10 * MILLION}),
    "mlp": (
        "Stock MLP",
        SB3 | {"config": "sb3", "opponent": "training-v1", "baselines": ["training-v1"]},
    ),
    "grid": ("GridPolicy", SB3 | {"config": "sb3-grid"}),
    "grid-10m": ("GridPolicy, ten million", SB3 | {"config": "sb3-grid", "steps": 10 * MILLION}),
}
NAMED = "random", "greedy-v1", "expert", "expert-v2", "champion", "champion-v2", "champion-v3"
SHIPPED = *dict.fromkeys([*NAMED, *POOLS["training-v1"], *POOLS["test-v1"]]), "adaptive-net-v1"
ROUND_ROBIN = PAGE.with_name("round-robin.json")


def trained(row: str, seed: int, runs: Path) -> Card:
    name, how = LEARNERS[row]
    out = runs / row / f"seed-{seed}"
    if isinstance(how, dict):
        if (out / "resume.safetensors").exists():
            settings = {key: value for key, value in how.items() if key != "config"}
            rummy_training.train(out, resume=True, **settings)
        else:
            rummy_training.train(out, overwrite=True, seed=seed, **how)
        return rummy_training.score(out, name=name, checkpoint="latest")
    if not (model := out.with_suffix(".zip")).exists():
        sys.path.insert(0, str(ROOT / "examples"))
        import_module("torch").distributions.Distribution.set_default_validate_args(False)
        import_module(how).train(seed, MILLION).save(model)
    return rummy_training.score(f"sb3:{model}", name=name, inputs="menu", budget=MILLION)


def stored(row: str, task: str = ROUND.name) -> Card | None:
    path = REFERENCE / task / f"{row}.json"
    return Card.from_json(path.read_text("utf-8")) if path.exists() else None


def complete(row: str, task: str, seeds: int, runs: Path) -> None:
    (REFERENCE / task).mkdir(exist_ok=True)
    with claim(REFERENCE / task / f"{row}.json") as path:
        card = stored(row, task)
        while (done := len(card.seeds) if card else 0) < (seeds if row in LEARNERS else 1):
            is_learner = row in LEARNERS
            new = trained(row, done + 1, runs) if is_learner else rummy_training.score(row, task)
            card = as_seeds([card, new], new.name) if card else new
            write_atomic(path, f"{card.to_json()}\n".encode())
            print(card.sentence(), flush=True)


def round_robin() -> dict[str, float]:
    """Each shipped agent's mean margin over all the others."""
    if not ROUND_ROBIN.exists():
        played = rummy_training.tournament(list(SHIPPED), deals=256, seed=1000).pairings
        means = {
            name: round(sum(p.margin for p in played if p.agent == name) / (len(SHIPPED) - 1), 1)
            for name in SHIPPED
        }
        write_atomic(ROUND_ROBIN, f"{json.dumps(means, indent=1)}\n".encode())
    return json.loads(ROUND_ROBIN.read_bytes())


def markdown(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def rewrite_tables() -> None:
    _, heads, learners, _ = ranking([*filter(None, map(stored, LEARNERS))]).grids[0]
    parts = {"learners": markdown([heads, *learners])}
    means, cards = round_robin(), [replace(stored(row), flags=()) for row in SHIPPED]
    rows = [
        [f"`{row[0]}`", *row[4:], f"{means[row[0]]:+.1f}"] for row in ranking(cards).grids[0].rows
    ]
    rho = spearmanr([card.score for card in cards], [means[card.name] for card in cards])[0]
    parts["shipped"] = (
        markdown([[heads[0], *heads[4:], "Round robin"], *rows])
        + f"\n\nThe rank correlation of the score and the round robin is {rho:.2f}."
    )
    tasks = [task for task in TASKS if task != ROUND.name]
    found = {row[0]: [stored(row[0].strip("`"), task) for task in tasks] for row in rows}
    rows = [
        [name, *(card.summary()[0] if card else "" for card in own)]
        for name, own in found.items()
        if any(own)
    ]
    parts["tasks"] = markdown([["Agent", *(f"`{task[:-3]}`" for task in tasks)], *rows])
    text = PAGE.read_text("utf-8")
    for name, table in parts.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>\n{table}\n\n\2", text)
    write_atomic(PAGE, text.encode())


def main(
    *rows: str,
    task: tuple[str, ...] = (),
    seeds: int = 3,
    runs: Path = Path("runs/reference"),
    tables: bool = False,
) -> None:
    """Complete these ROWS, or all, and rewrite the tables. With --tables, only do the latter.

    A learner plays `round`, and a shipped agent each --task, or every one.
    """
    os.environ["OMP_NUM_THREADS"] = "1"
    tune_allocator()
    check_keys(dict.fromkeys(rows), [*LEARNERS, *SHIPPED], "row")
    for row in () if tables else rows or [*LEARNERS, *SHIPPED]:
        for each in [ROUND.name] if row in LEARNERS else task or TASKS:
            complete(row, each, seeds, runs)
    if not rows:
        rewrite_tables()


if __name__ == "__main__":
    cyclopts.run(main)
