"""Pickles of each release open and play on, and today's name nothing that may move."""

import base64
import copy
import importlib.util
import json
import pickle
import pickletools
import re
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pinned_pickles
import pytest
from pinned_pickles import ID, SHORT, digest

import rummy_env
from rummy_env import Batch, Game
from rummy_env._support.pickles import forms
from rummy_env.agents import POOLS, scripted_agent

FILES = {
    path.parent.name: zipfile.Path(path) for path in Path(__file__).parent.glob("*/pickles.zip")
}
FILES |= {
    path.stem: zipfile.Path(path)
    for path in Path(__file__).parents[1].glob("samples/pickles_v*.zip")
}
DIGESTS = {name: json.loads((file / "digests.json").read_text()) for name, file in FILES.items()}
MAKERS = pinned_pickles.makers(later=True)
# SB3's zips name the last.
STABLE = {"rummy_env._support.pickles.forms", "rummy_env.rules", "rummy_env.envs.sb3"}
# What Gymnasium, PettingZoo and SB3 keep in an environment.
LIBRARIES = {
    "_np_random", "_np_random_seed", "_cumulative_rewards", "_skip_agent_selection", "_seeds",
    "_options",
}  # fmt: skip


def case(*values):
    marks = [pytest.mark.slow] if values[-1] == "sb3" else []  # it imports torch
    if values[-1] == "openspiel" and not importlib.util.find_spec("pyspiel"):
        marks.append(pytest.mark.skip("OpenSpiel is not installed"))
    return pytest.param(*values, marks=marks)


def our_modules(data):
    """Those that loading a pickle would import, also for the pickle in an OpenSpiel state."""
    found = set()
    for code, argument, _ in pickletools.genops(data):
        if code.name == "GLOBAL" and argument.startswith("rummy_"):
            found.add(argument.split()[0])
        elif isinstance(argument, str) and (inner := re.search("__dict__=(.*)", argument)):
            found |= our_modules(pickle.dumps(pickle.loads(base64.b64decode(inner[1])), 3))
    return found


@pytest.mark.parametrize(
    ("release", "name"),
    [case(release, name) for release in sorted(FILES) for name in DIGESTS[release]],
)
def test_a_released_pickle_plays_on_as_it_did(release, name):
    go_on, expected = DIGESTS[release][name]
    loaded = pickle.loads((FILES[release] / name).read_bytes())
    again = pickle.loads(pickle.dumps(loaded))
    for each in (loaded, again):
        assert digest(each, getattr(pinned_pickles, go_on), release != "7cf76ba") == expected


def test_every_release_has_its_samples():
    assert set(DIGESTS["7cf76ba"]) == set(pinned_pickles.makers(later=False))
    assert set(DIGESTS["18c44a1"]) == set(MAKERS)
    assert set(DIGESTS["ad681b6"]) == {*MAKERS, *pinned_pickles.house_makers()}


@pytest.mark.parametrize("name", [*map(case, MAKERS)])
def test_a_pickle_names_nothing_private_and_changes_nothing(name):
    made, go_on = MAKERS[name]()
    data, twin = pickle.dumps(made, 3), copy.deepcopy(made)
    assert our_modules(data) <= STABLE
    if isinstance(inner := getattr(made, "unwrapped", made), forms.Pickled):
        assert {key for key in inner.__getstate__() if key[0] == "_"} <= LIBRARIES
    for each in (made, twin, pickle.loads(data)):
        assert digest(each, go_on, True) == DIGESTS["18c44a1"][name][1]


@pytest.mark.parametrize(
    "name",
    [
        "random",
        "greedy",
        "expert",
        "search",
        "champion-v2",
        "champion-v3",
        "habits-7-v1",
        "adaptive-net-v1",
        *POOLS["training-v1"],
        *POOLS["test-v1"],
    ],
)
def test_a_built_in_agent_pickles_as_its_name(name):
    agent = scripted_agent(name, SHORT, 3)
    pinned_pickles.after(agent, pinned_pickles.in_play, 2, True)
    agent.name = "renamed"
    data = pickle.dumps(agent, 3)
    assert len(data) < 2000 and our_modules(data) <= STABLE
    plays = [digest(each, pinned_pickles.in_play, True) for each in (pickle.loads(data), agent)]
    assert plays[0] == plays[1]


def test_a_champion_outside_its_training_warns_only_when_it_is_made(recwarn):
    with pytest.warns(UserWarning, match="champion-v1 has not trained") as said:
        champion = scripted_agent("champion", SHORT)
    pickle.loads(pickle.dumps(champion))
    assert said[0].filename == __file__ and not recwarn


def test_what_the_first_release_did_not_keep_is_worked_out_or_refused():
    def old(name):
        return pickle.loads((FILES["7cf76ba"] / name).read_bytes())

    for name in ("match", "position"):
        ours, theirs = old(name), MAKERS[name]()[0]
        assert ours.round_end(1).hands == theirs.round_end(1).hands
        assert ours.to_json() == theirs.to_json()
    view = old("view")
    assert view.sample_game(0, history=True).view(view.seat) == view
    with pytest.raises(ValueError, match="without its first position"):
        old("view of a position").sample_game(0, history=True)
    envs = old("against greedy"), MAKERS["against greedy"]()[0]
    infos = [env.step(env.action_masks().argmax())[-1] for env in envs]
    assert infos[0]["caught"] == infos[1]["caught"] > 0


@pytest.mark.parametrize("release", ["18c44a1", "ad681b6"])
def test_an_earlier_releases_model_is_refused(release):
    with pytest.raises(pickle.UnpicklingError, match="give the model to as_agent again"):
        pickle.loads((FILES[release] / "against a model").read_bytes())


@pytest.mark.parametrize("name", ["game", "values", "random", "against greedy"])
def test_a_later_version_is_refused(name, monkeypatch):
    made = MAKERS[name]()[0]
    with monkeypatch.context() as later:
        later.setattr(forms, "VERSION", 3)
        data = pickle.dumps(made)
    with pytest.raises(pickle.UnpicklingError, match="has version 3, .* upgrade"):
        pickle.loads(data)


class OwnGame(Game):
    pass


class OwnEnv(rummy_env.env):
    def __init__(self, target):
        super().__init__(players=3)
        self.target, self.me = target, self


class OwnState(rummy_env.env):
    def __getstate__(self):
        return {name: each for name, each in vars(self).items() if name != "log_file"}


def test_a_subclass_may_pickle_its_own_attributes():
    env = OwnState()
    env.log_file = lambda: None
    env.reset(seed=1)
    assert pickle.loads(pickle.dumps(env)).game.hands == env.game.hands


def test_a_subclass_keeps_its_class_and_attributes():
    game, env = OwnGame(SHORT, 1), OwnEnv("a learner")
    game.depth = 3
    env.reset(seed=1)
    game, view, env = pickle.loads(pickle.dumps((game, game.view(0), env)))
    assert type(game) is type(view.sample_game(0)) is OwnGame and game.depth == 3
    assert type(env) is OwnEnv and env.target == "a learner" and env.me is env
    assert env.game.hands == Game(env.rules, 1).hands


@pytest.mark.filterwarnings("ignore:an illegal action")
def test_environments_pickle_before_a_reset_and_after_a_forfeit():
    env, envs = gymnasium.make(ID, seat=1), gymnasium.make_vec(ID, 2, encoding="menu")
    for each in (env, envs):
        np.testing.assert_equal(pickle.loads(pickle.dumps(each)).reset(seed=1), each.reset(seed=1))
    env.step(env.action_masks().argmin())
    assert pickle.loads(pickle.dumps(env)).game.forfeited == 1


def test_a_batch_loads_from_read_only_buffers():
    batch, buffers = Batch(SHORT, 3, history=4, record=True), []
    data = pickle.dumps(batch, 5, buffer_callback=buffers.append)
    loaded = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    plays = [digest(each, pinned_pickles.in_batch, True) for each in (loaded, batch)]
    assert plays[0] == plays[1]
