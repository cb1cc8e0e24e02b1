"""Self-play in shards: every thread works, and their number changes nothing."""

import threading

import pytest
import torch
from tiny_runs import header, resume, train, weights

from rummy_env import Rules
from rummy_env.agents import POOLS
from rummy_training.learn.config import Config, Mixed
from rummy_training.learn.ppo import Optimiser
from rummy_training.learn.train import Learner

ASKERS = set()


class FirstMove:
    def __init__(self, rules, seed):
        pass

    def act(self, view):
        ASKERS.add(threading.get_ident())
        return view.legal_moves()[0]


@pytest.mark.parametrize("more", [{}, {"beliefs": True}, {"network": "grid"}])
def test_any_number_of_threads_trains_the_same_weights(tmp_path, more):
    settings = {"shards": 3, "steps": 400, "card_width": 16, "move_width": 16} | more
    runs = [train("selfplay", tmp_path / str(n), threads=n, **settings) for n in (1, 2, 3)]
    assert weights(runs[0]) == weights(runs[1]) == weights(runs[2])
    assert 400 <= header(runs[0])["steps"] <= 420


def test_shards_learn_side_by_side_and_all_of_them_count(monkeypatch):
    monkeypatch.setattr("rummy_env._support.threads.usable_cores", lambda: 3)
    learner = Learner(Config(games=48, shards=3, threads=3, rollout=3, device="cpu"))
    together, real, counts = threading.Barrier(3, timeout=60), Optimiser.gradient, []

    def gradient(optimiser, loss):
        counts.append(torch.get_num_threads())
        together.wait()
        return real(optimiser, loss)

    monkeypatch.setattr(Optimiser, "gradient", gradient)
    learner.iterate()
    assert counts == [1] * 6 and learner.tally.steps > 2 * 48


def test_the_shards_hold_all_the_games_and_deal_their_own():
    config = Config(games=50, shards=4, tables=(2, 3), mix=(Mixed(Rules(jokers=0), 0.03),))
    shards = [config.games_in_shard(shard, 4) for shard in range(4)]
    for rules, games in config.games_by_rules.items():
        assert sorted(game for shard in shards for game in shard.get(rules, ())) == [*range(games)]
    first, second = Learner(Config(games=16, shards=2, rollout=2, device="cpu")).collect()
    assert not (first.hidden == second.hidden).all()
    with pytest.raises(ValueError, match="shards must be at most half of games"):
        Config(games=16, shards=9)


def test_the_shards_change_nobodys_share_of_the_games():
    config = Config(
        games=48, shards=8, opponents=("training-v1",), opponent_share=0.25, device="cpu"
    )
    assert Learner(config).opponents() == list(POOLS["training-v1"])


def test_an_agent_of_the_users_is_asked_on_one_thread(tmp_path):
    train("selfplay", tmp_path, threads=2, steps=600, opponents=[f"{__name__}:FirstMove"])
    assert {threading.get_ident()} == ASKERS


def test_a_run_goes_on_with_more_shards(tmp_path):
    train("selfplay", tmp_path)
    resume("selfplay", tmp_path, shards=4, threads=4, steps=300)
    assert header(tmp_path)["steps"] >= 300
