"""Training under rules that are drawn at random."""

import warnings

import numpy as np
import pytest

from rummy_env import Rules
from rummy_env.features import features_v3
from rummy_training import checkpoint, evaluate, train
from rummy_training.learn.config import Config, Mixed
from rummy_training.learn.ppo import Loss
from rummy_training.learn.train import Learner

SMALL = {"network": "rules", "games": 32, "rollout": 4, "random_share": 0.5, "threads": 1}
COLUMNS = [entry.name for entry in features_v3.TABLE]


def tables_of(learner):
    return [games for collector in learner.collectors for games in collector.groups]


@pytest.mark.parametrize("games, shards", [(32, 1), (35, 3), (8, 2)])
def test_its_share_of_the_games_is_random_and_the_rest_keep_their_rules(games, shards):
    rules = Rules(max_turns=40, target=500)
    config = Config(**SMALL | {"games": games, "shards": shards, "rules": rules})
    tables = tables_of(Learner(config))
    drawn = [each for each in tables if each.batch.rules != config.rules]
    assert sum(len(each.seats) for each in tables) == games
    assert sum(len(each.seats) for each in drawn) == round(games / 2)
    assert {(each.batch.rules.max_turns, each.batch.rules.target) for each in drawn} == {(40, None)}


def test_each_update_brings_new_rules_and_the_network_reads_them():
    learner, met = Learner(Config(**SMALL, shards=1, opponent_share=0, snapshot_share=0)), set()
    for _ in range(12):
        learner.iterate()
        (rollout,) = learner.collect()
        for games in tables_of(learner):
            rules, tables = games.batch.rules, rollout.positions[0].tables[games.rows]
            assert (tables[:, COLUMNS.index("top_only")] == 2 * (rules.pickup == "top")).all()
            assert np.allclose(tables[:, COLUMNS.index("players")], 1 - 2 / rules.players)
            met.add(rules)
    assert len(met) == 1 + 7 + 12  # the first update replaced one before it was played


def test_high_stakes_do_not_drown_the_critics_other_errors():
    mix = (Mixed(Rules(jokers=0), 0.25),)
    learner = Learner(Config(mix=mix, games=64, shards=1, keep=1, opponent_share=0))
    (rollout,) = learner.collect()

    def value_loss(stakes):
        rollout.rewards[:, rollout.groups[1]] *= stakes
        loss = Loss(learner.network, learner.config, 1, rollout, np.random.default_rng(0))
        return sum(loss.minibatch(step)[1]["value_loss"].item() for step in range(loss.steps))

    assert value_loss(1) * 2 > value_loss(100)


def test_the_checkpoint_plays_any_rules_with_no_warning(tmp_path):
    run = train(tmp_path, **SMALL, steps=200, evaluation_deals=2, quiet=True)
    assert checkpoint.read_header(run)["players"] == [*range(2, 9)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert evaluate(run, "greedy", Rules(players=7, pickup="top"), 2)[0].deals == 2


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"network": ""}, "set network=rules"),
        ({"teacher": "champion-v3"}, "a teacher may not know"),
        ({"mix": (Mixed(Rules(players=3), 0.5),)}, "less than 1, not 1"),
        ({"random_share": 0.02}, "gives some shard no game"),
    ],
)
def test_settings_that_do_not_suit_it_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Config(**SMALL | settings)
