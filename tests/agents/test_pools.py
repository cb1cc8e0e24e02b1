"""The pools are yardsticks: they are frozen, differ from each other, and play any table."""

import hashlib
import itertools
import json
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from bot_games import TABLES, margins, position

from rummy_env import Batch, Rules
from rummy_env.agents import POOLS, Driver, scripted_agent
from rummy_env.agents.mixture import Mixture
from rummy_env.agents.networks.shipped import weights_file
from rummy_training import evaluate, tournament

TRAINING, TEST = POOLS["training-v1"], POOLS["test-v1"]
PINNED = json.loads(Path(__file__).with_name("pools.json").read_text())


def test_the_pools_and_their_weights_are_as_pinned():
    assert {name: list(members) for name, members in POOLS.items()} == PINNED["pools"]
    files = sorted(weights_file("champion").parent.glob("*-net-v1.safetensors"))
    assert weights_file("adaptive-net-v1").stat().st_size < 1_000_000
    assert {f.stem: hashlib.sha256(f.read_bytes()).hexdigest() for f in files} == PINNED["weights"]
    assert sum(file.stat().st_size for file in files) <= 4_000_000
    assert len({*TRAINING, *TEST}) == len(TRAINING) + len(TEST) == 14


@pytest.mark.slow
def test_no_two_of_the_test_pool_agree_on_more_than_85_percent_of_choices():
    batch = Batch(Rules(), 256, seed=1, skip_forced=True, history=128)
    drivers = [Driver(scripted_agent(name, Rules()), Rules()) for name in TEST]
    games, chosen = range(256), []
    for _ in range(60):
        actions = np.array([driver.actions(batch, games) for driver in drivers])
        chosen.append(actions[:, batch.masks.sum(1) > 1])
        batch.step(actions[np.arange(256) % len(TEST), games])
    pairs = itertools.combinations(np.hstack(chosen), 2)
    assert max((one == other).mean() for one, other in pairs) <= 0.85


@pytest.mark.parametrize("name", [*TRAINING, *TEST])
def test_every_member_plays_any_table_legally_and_beats_random(name):
    for rules in TABLES:
        (result,) = evaluate(name, "random", rules, deals=max(12 // rules.players, 2))
        # A deal that leaves a stock of three, and ends with it, is beyond what the networks met.
        assert result.margin > 0 or (rules.empty_stock == "stop" and "-net-" in name), rules


@pytest.mark.slow
def test_five_of_the_test_pool_are_as_strong_as_expert():
    results = evaluate("expert", "test-v1", deals=1024, seed=31)
    assert [result.opponent for result in results] == list(TEST)
    assert sum(result.margin < 0 for result in results) >= 5


def test_expert_v2_sees_that_a_discard_still_goes_out():
    rules = Rules(final_discard=False)
    assert margins("expert-v2", "expert", rules, 400).mean() > 10
    assert not margins("expert-v2", "expert", Rules(), 100).any()
    view = position("5H 6H X 9C", phase="play", rules=rules)
    moves = [scripted_agent(name, rules).act(view).kind for name in ("expert", "expert-v2")]
    assert moves == ["discard", "meld"]


def test_the_scripts_have_their_styles():
    names = "expert", "sprinter-v1", "hoarder-v1", "grabber-v1"
    usual, sprinter, hoarder, grabber = (evaluate(n, "greedy", deals=400)[0].style for n in names)
    assert sprinter.goes_out > usual.goes_out + 0.03
    assert hoarder.pickup_depth > usual.pickup_depth and hoarder.pickup_rate < usual.pickup_rate
    assert grabber.pickup_rate > 1.5 * usual.pickup_rate


def test_the_pool_environment_meets_every_member_of_the_training_pool():
    env = gymnasium.make("rummy_env/RummyPool-v0")
    assert env.observation_space == gymnasium.make("rummy_env/RummyMenu-v0").observation_space
    assert {env.reset(seed=seed)[1]["opponent"] for seed in range(60)} == set(TRAINING)


class Noting:
    """Plays as greedy, and notes the slots in which it has moved."""

    def __init__(self):
        self.greedy, self.slots = scripted_agent("greedy", Rules()), set()
        self.act = self.greedy.act

    def act_batch(self, observations, masks, *, slots, first):
        self.slots |= set(slots.tolist())
        return self.greedy.act_batch(observations, masks)


def test_a_mixture_draws_by_weight_and_keeps_a_member_for_the_episode():
    rare, common = Noting(), Noting()
    evaluate("greedy", {rare: 1, common: 3}, deals=500)
    assert not rare.slots & common.slots
    assert len(rare.slots) + len(common.slots) > 990
    assert 210 < len(rare.slots) < 290


def test_weights_give_the_weighted_margin_and_repeat():
    first, again = (evaluate("greedy", {"random": 1, "greedy": 3}, deals=500)[0] for _ in "12")
    alone = evaluate("greedy", "random", deals=500)[0].margin
    assert first.opponent == "25% random-v1 + 75% greedy-v1" and first.margin == again.margin
    assert first.margin_ci[0] < alone / 4 < first.margin_ci[1]


def test_a_pool_enters_a_tournament_as_its_members():
    rated = Counter(each.agent for each in tournament(["training-v1"], deals=2).ratings)
    assert rated == Counter(TRAINING)


def test_a_mixture_refuses_a_member_that_plays_one_game_at_a_time():
    with pytest.raises(TypeError, match="search-v1@400 has no act_batch"):
        Mixture([(scripted_agent("search", Rules()), 1.0)], "mine")
