"""Sharing work among threads changes no result."""

import os
import pickle
import threading
import time

import gymnasium
import numpy as np
import pytest

import rummy_env
from rummy_env import Rules
from rummy_env._support import threads
from rummy_env.agents import scripted_agent
from rummy_env.envs.games import Games

ID = "rummy_env/Rummy-v0"


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)


def played(count, steps=12, **keywords):
    envs = gymnasium.make_vec(ID, 600, threads=count, autoreset_mode="SameStep", **keywords)
    (seen, infos), dice = envs.reset(seed=3), np.random.default_rng(0)
    arrays = [seen]
    for _ in range(steps):
        actions = (dice.random(infos["action_mask"].shape) * infos["action_mask"]).argmax(1)
        seen, rewards, ended, _, infos = envs.step(actions)
        arrays += [seen, rewards, ended, infos["opponent"], infos["scores"]]
    return arrays


@pytest.mark.parametrize(
    "keywords",
    [
        {"encoding": "menu", "opponent": "training-v1"},
        {"encoding": "full_menu", "opponent": ["greedy", "random"], "players": 3},
        {"opponent": "belief-net-v1"},
        {"opponent": ["greedy", "random"], "rules": "partners", "partner": "expert-v2"},
    ],
)
def test_any_number_of_threads_gives_the_same_games(keywords):
    alone = played(1, max_turns=6, dense=True, **keywords)
    assert sum(ended.sum() for ended in alone[3::5]) > 600
    for count in (2, 5):
        assert all(map(np.array_equal, alone, played(count, max_turns=6, dense=True, **keywords)))


def test_built_in_opponents_play_on_every_thread(monkeypatch):
    envs = gymnasium.make_vec(ID, 1024, threads=3, opponent="expert")
    real, met = Games._play_part, set()
    together = threading.Barrier(3, timeout=60)

    def turns(*arguments):
        if threading.get_ident() not in met:
            met.add(threading.get_ident())
            together.wait()
        return real(*arguments)

    monkeypatch.setattr(Games, "_play_part", turns)
    envs.reset(seed=0)
    assert len(met) == 3


def test_a_subclass_of_a_built_in_agent_is_asked_and_on_the_callers_thread():
    askers = set()

    class Watched(type(scripted_agent("expert", Rules()))):
        def act_batch(self, observations, masks, **more):
            askers.add(threading.get_ident())
            return super().act_batch(observations, masks, **more)

    theirs = played(4, 3, opponent=Watched(Rules()))
    assert all(map(np.array_equal, theirs, played(4, 3, opponent="expert")))
    assert askers == {threading.get_ident()}


@pytest.mark.parametrize("name", ["greedy", "expert", "champion"])
def test_a_method_put_on_a_built_in_agent_is_called(name):
    agent, calls = scripted_agent(name, Rules()), []
    own = agent.act_batch
    agent.act_batch = lambda *given, **more: calls.append(1) or own(*given, **more)
    for env in (
        gymnasium.make(ID, opponent=agent, seat=1),
        gymnasium.make_vec(ID, 2, opponent=agent, seat=1),
    ):
        calls.clear()
        for seed in range(4):
            env.reset(seed=seed)
        assert calls


def test_a_copy_keeps_the_opponents_numbers():
    envs = gymnasium.make_vec(ID, 3)
    envs.reset(seed=0)
    envs.set_opponent("expert")
    envs.reset()
    twin = pickle.loads(pickle.dumps(envs))
    assert twin.opponent_names == envs.opponent_names == ("greedy", "expert")
    assert twin.reset()[1]["opponent"].tolist() == [1, 1, 1]


def test_the_setting_is_checked_and_kept():
    envs = rummy_env.sb3_vec_env(4, threads=3)
    assert pickle.loads(pickle.dumps(envs)).get_attr("threads") == [3] * 4
    with pytest.raises(ValueError, match="threads must be from 1"):
        gymnasium.make_vec(ID, 4, threads=0)
    with pytest.raises(TypeError, match="only the vector environments"):
        gymnasium.make(ID, threads=2)


def test_results_keep_their_order_and_a_helpers_error_reaches_the_caller():
    assert threads.share_out(4, lambda n: n * n, range(50)) == [n * n for n in range(50)]
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=60)

    def work(_):
        both.wait()
        if threading.get_ident() != caller:
            raise KeyError("in the helper")

    with pytest.raises(KeyError, match="in the helper"):
        threads.share_out(2, work, range(2))


def test_a_busy_helper_holds_nobody_up():
    release = threading.Event()
    busy = threads._pool(os.getpid(), 1).submit(release.wait, 60)
    try:
        assert threads.share_out(2, str, range(3)) == ["0", "1", "2"] and not busy.done()
    finally:
        release.set()


def test_no_more_threads_work_than_there_are_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 1)
    assert threads.split(16, 1000, 1) == [slice(0, 1000)]
    workers = threads.share_out(16, lambda _: time.sleep(0.001) or threading.get_ident(), range(20))
    assert set(workers) == {threading.get_ident()}
