"""`rummy_training.train`: settings, callbacks, opponents and networks of one's own."""

import json
import random
import sys
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_runs import TINY, both_trainers, command, header, resume, train, weights
from torch import nn

import rummy_env
from rummy_env import Batch, Rules
from rummy_env.features.features_v1 import MOVE
from rummy_training import checkpoint, evaluate, load_agent, runs
from rummy_training.cli import main
from rummy_training.learn.config import Config
from rummy_training.models import Network
from rummy_training.runs.config import build_config
from rummy_training.sb3 import MenuPolicy

pytestmark = pytest.mark.usefixtures("plain_curves")
SHORT = Rules(max_turns=6)
VIEWS = []


class Linear(Network):
    def __init__(self, shape):
        super().__init__(shape)
        self.mine = nn.Sequential(nn.Dropout(0.1), nn.Linear(len(MOVE), 1))
        self.card.requires_grad_(False)

    def score(self, positions):
        return self.mine(positions.moves)[:, 0], super().score(positions)[1]


class Narrow(MenuPolicy):
    def __init__(self, *args, **keywords):
        super().__init__(*args, **keywords | {"net_arch": [3]})


class Watcher:
    def __init__(self, rules, seed):
        pass

    def act(self, view):
        VIEWS.append(view)
        return view.legal_moves()[0]


@both_trainers
def test_the_callback_sees_each_evaluation_from_step_0(tmp_path, trainer):
    seen = []
    before = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    folder = train(trainer, tmp_path, callback=seen.append, seed=np.int64(3))
    logged = [row | {"seed": 3} for row in runs.read_log(folder) if "margin/greedy" in row]
    assert seen == [pytest.approx(row) for row in logged]
    assert (seen[0]["steps"], seen[0]["seconds"]) == (0, 0)
    assert seen[-1]["steps"] == header(folder)["steps"] >= TINY[trainer]["steps"]
    assert checkpoint.read_header(folder)["steps"] > 0, "untrained weights are never the best"
    assert evaluate(folder, "greedy", SHORT, deals=2)[0].games == 4
    after = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    assert before == after


@pytest.mark.parametrize("answer", [False, np.False_, KeyError])
def test_the_callback_can_stop_a_run_which_then_resumes(tmp_path, answer):
    def stop(row):
        if row["steps"] and answer is KeyError:
            raise KeyError
        return answer if row["steps"] else None

    try:
        train("selfplay", tmp_path, callback=stop, steps=400)
    except KeyError:
        assert answer is KeyError
    assert 0.5 <= header(tmp_path)["progress"] < 1
    assert header(resume("selfplay", tmp_path))["progress"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"entrpy": 1}, "did you mean 'entropy'"),
        ({"trace": 0.9}, "unknown setting 'trace'"),
        ({"minutes": 1}, "not both"),
        ({"callback": 3}, "callback must be"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": 2, "opponents": ["gready"]}, "did you mean 'greedy'"),
        ({"seeds": 2, "callback": lambda row: None}, "top level of a module"),
        ({"executor": object()}, "give seeds"),
        ({"network": nn.Linear}, "subclass of Network"),
        ({"network": Network()}, "the class itself"),
        ({"network": "nowhere:Net"}, "cannot find the network"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_nothing(tmp_path, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train("selfplay", tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("trainer", "network", "tensor"),
    [("selfplay", Linear, "mine.1.weight"), ("sb3", Narrow, "mlp_extractor.logit.weight")],
)
def test_a_network_of_ones_own_trains_repeats_resumes_and_plays(
    tmp_path, monkeypatch, trainer, network, tensor
):
    folder = train(trainer, tmp_path / "run", network=network)
    trained = weights(folder)
    assert len(trained[tensor][0]) == (len(MOVE) if network is Linear else 3)
    assert weights(train(trainer, tmp_path / "again", network=network)) == trained
    assert weights(resume(trainer, folder, steps=300))[tensor] != trained[tensor]
    margins = [evaluate(folder, "greedy", SHORT, deals=4)[0].margin for _ in range(2)]
    assert margins[0] == margins[1]
    monkeypatch.delitem(sys.modules, __name__)
    with pytest.raises(ValueError, match=f"import {__name__} first"):
        load_agent(folder, SHORT)
    assert __name__ not in sys.modules


def test_one_name_stands_for_a_list_and_a_large_seed_survives_doubles(tmp_path):
    folder = train("selfplay", tmp_path, baselines="random", seed=2**62 + 1, steps=1)
    assert "margin/random" in runs.read_log(folder)[-1]
    facts = json.loads((folder / "run.json").read_text(), parse_int=float)
    assert int(facts["seed"]) == 2**62 + 1


def test_the_network_is_a_plain_module():
    network, batch = Network(), Batch(Rules(players=3), 8)
    for _ in range(5):
        batch.step(batch.sample_actions())
    log_probs, values = network(torch.tensor(batch.observations).float(), torch.tensor(batch.masks))
    assert values.shape == (8,) and np.array_equal(log_probs.exp() > 0, batch.masks)
    torch.testing.assert_close(log_probs.exp().sum(1), torch.ones(8))
    log_probs.max(1).values.sum().backward()
    assert network.move.weight.grad.any()
    actions = rummy_env.as_agent(network).act_batch(batch.observations, batch.masks)
    assert actions.tolist() == log_probs.argmax(1).tolist()


@pytest.mark.parametrize("way", [*TINY, "exploit"])
def test_an_opponent_with_only_act_sees_the_history(tmp_path, monkeypatch, way):
    name = f"{__name__}:Watcher"
    VIEWS.clear()
    if way == "exploit":
        from rummy_training.learn import exploit

        tiny = TINY["selfplay"] | {"baselines": ("greedy",), "opponents": (name,)}
        del tiny["max_turns"]
        monkeypatch.setattr(exploit, "Config", lambda **given: Config(**given | tiny))
        found = exploit.exploit(name, SHORT, tmp_path, deals=2, search_games=1200, start_from="")
        assert "There was no search" in found.notes[-1]
    else:
        train(way, tmp_path, **{"opponent": name} if way == "sb3" else {"opponents": [name]})
    assert any(len(view.history) > 6 for view in VIEWS)
    for view in VIEWS:
        discards = [event for event in view.history if str(event.move).startswith("discard")]
        assert len(discards) == 6 - view.turns_left


@pytest.mark.usefixtures("small_attacks")
def test_exploit_plays_a_runs_own_rules_and_never_replaces_it(tmp_path, capsys):
    victim = train("selfplay", tmp_path / "victim", players=3)
    before = weights(victim)
    words = ["exploit", str(victim), "--steps=1", "--deals=2", "--search-games=0", "--overwrite"]
    assert main([*words, f"--out={victim}"]) == 1
    assert "would delete" in capsys.readouterr().err and weights(victim) == before
    assert main([*words, f"--out={tmp_path / 'attacker'}"]) == 0
    assert header(tmp_path / "attacker")["rules"] == header(victim)["rules"]


@pytest.mark.parametrize("preset", ["pagat", "bicycle"])
def test_each_number_of_players_gets_its_own_rules(tmp_path, preset):
    folder = train("selfplay", tmp_path, rules=preset, tables=[2, 3, 4], max_rounds=1)
    wanted = [Rules.load(preset, players=n, max_turns=6, max_rounds=1) for n in (2, 3, 4)]
    assert [rules.hand_size for rules in wanted] == [13, 7, 7]
    assert build_config(Config, folder / "config.toml", {}).table_rules == wanted
    changed = build_config(Config, folder / "config.toml", {"jokers": 1}).table_rules
    assert changed == [rules.replace(jokers=1) for rules in wanted]
    with warnings.catch_warnings(action="error"):
        for rules in wanted:
            assert checkpoint.trained_rules(header(folder), rules.players) == rules
            load_agent(folder, rules)
    assert header(resume("selfplay", folder, steps=200))["steps"] >= 200


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize(
    ("trainer", "sizes"),
    [("selfplay", ["games=65536", "rollout=64"]), ("sb3", ["num_envs=1024", "n_steps=4096"])],
)
def test_a_memory_cap_is_one_line_that_names_the_settings(tmp_path, capsys, trainer, sizes):
    import resource

    assert command(trainer, tmp_path / "warm") == 0
    capsys.readouterr()
    before = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, before[1]))
    try:
        status = command(trainer, tmp_path / "run", *(f"--set={size}" for size in sizes))
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    error = capsys.readouterr().err
    assert status == 1 and error.count("\n") == 1 and all(size in error for size in sizes)
    assert not (tmp_path / "run").exists()


def test_a_missing_package_names_a_command_that_installs_the_extra(monkeypatch, capsys):
    def missing(*_, **__):
        raise ModuleNotFoundError(name="sb3_contrib.common")

    monkeypatch.setattr("rummy_training.training.launch", missing)
    assert main(["train", "sb3"]) == 1
    advised = capsys.readouterr().err.split("pip install ")[1].split()
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert set(advised) == {
        need.split(">")[0] for need in project["optional-dependencies"]["train"]
    }
