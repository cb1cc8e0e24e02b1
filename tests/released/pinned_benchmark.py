"""The play of a release's pools, tasks, prompts and house rules, as small arrays."""

import warnings
from functools import partial

import gymnasium
import numpy as np
from pinned_play import TABLES, choose, digest, in_batches, near_ties, positions

from rummy_env import Rules
from rummy_env.agents import POOLS
from rummy_env.text import prompt
from rummy_training import load_agent, score

HOUSE = {name: Rules.load(name) for name in ("basic", "block", "partners")}
HOUSE["points"] = Rules(ace_points=20, low_ace_points=5, joker_points="card", going_out_bonus=25)
HOUSE["late"] = Rules(players=3, layoffs="after_meld", reshuffles=1, high_ace=False, target=300)
TIE = -1  # in place of a move that rounding may settle either way


def member_moves(name):
    found = []
    for rules in (Rules(), Rules(players=4), HOUSE["basic"], HOUSE["points"]):
        with warnings.catch_warnings(action="ignore"):
            agent = load_agent(name, rules, 1)
        views = list(positions(rules, 150))
        actions = np.array([view.action_id(agent.act(view)) for view in views], np.int16)
        found.append(np.where(near_ties(agent, views), TIE, actions) if "net" in name else actions)
    return np.array(found)


def against_the_pool(**options):
    """Who is drawn, and every reply, decide these rewards."""
    envs = gymnasium.make_vec("rummy_env/RummyPool-v0", 6, autoreset_mode="SameStep", **options)
    _, info = envs.reset(seed=2)
    rewards = []
    for step in range(150):
        _, reward, _, _, info = envs.step(choose(info["action_mask"], step))
        rewards.append(reward)
    return np.array(rewards)


def task_margins(task, deals):
    margins = score("expert", task, deals).margins
    return np.concatenate([np.ravel(margins[name]) for name in sorted(margins)])


def prompts():
    forms = [{}, {"compact": True}, {"legal_moves": False}, {"compact": True, "legal_moves": False}]
    return np.array(
        [
            digest([prompt(view, **form).encode() for view in positions(rules, 80)])
            for rules in (TABLES | HOUSE).values()
            for form in forms
        ]
    )


def house_games():
    """Rewards are rounded, since a tie once paid 2e-8."""

    def rounded(array):
        return array.round(5) + 0 if array.dtype.kind == "f" else array

    return np.array([digest(map(rounded, in_batches(rules))) for rules in HOUSE.values()])


MEMBERS = {name: partial(member_moves, name) for name in POOLS["training-v1"] + POOLS["test-v1"]}
TEXTS = {"prompts": prompts, "house games": house_games}
# What makes each array, and how far it may be off. From 30 deals on, the luck network has a part.
RESULTS = {
    "pool": (against_the_pool, 1e-6),
    "pool of partners": (partial(against_the_pool, rules="partners", partner="expert-v2"), 1e-6),
    "round": (partial(task_margins, "round", 32), 0.05),
    "match": (partial(task_margins, "match", 2), 1e-6),
    "table": (partial(task_margins, "table", 3), 1e-6),
    "transfer": (partial(task_margins, "transfer", 4), 1e-6),
    "positions": (partial(task_margins, "positions", 100), 1e-6),
}
MAKERS = MEMBERS | TEXTS | {name: make for name, (make, _) in RESULTS.items()}
