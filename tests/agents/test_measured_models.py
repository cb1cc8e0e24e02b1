"""Models and checkpoints in evaluations and tournaments."""

import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rummy_env
from rummy_env import Rules
from rummy_training import checkpoint, cli, evaluate, load_agent, tournament
from rummy_training.learn.distributed import Ranks
from rummy_training.measure.play import job
from rummy_training.measure.statistics import ratings
from rummy_training.models.network import Network, Shape
from rummy_training.models.selfplay_agent import NetworkAgent, header_for, load_network

RULES = Rules(players=4, scoring="pips", max_turns=8)


@pytest.fixture
def run(tmp_path):
    network, folder = Network(Shape(4, 4, 4)), tmp_path / "run"
    folder.mkdir()
    facts = {"rules": RULES, "steps": 1, "seconds": 1, **header_for(network)}
    checkpoint.save(folder / "best.safetensors", network.state_dict(), **facts)
    return folder


def test_models_are_played_as_they_are_and_print_one_line(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    model = PPO("MlpPolicy", "rummy_env:rummy_env/RummyMenu-v0", seed=0)
    results = evaluate(model, against="greedy", deals=10)
    (result,) = results
    assert str(results) == (
        f"PPO against greedy: {result.margin:+.1f} points a game (95% interval "
        f"{result.margin_ci[0]:+.1f} to {result.margin_ci[1]:+.1f}), "
        f"wins {result.win_rate:.1%}, 10 deals"
    )
    with ThreadPoolExecutor(2) as threads:
        assert evaluate("greedy", model, deals=10, executor=threads)[0].margin == -result.margin

    def first_move(view):
        return view.legal_moves()[0]

    menu = rummy_env.spec(encoding="menu")
    module = torch.nn.Linear(menu.observation_size, menu.num_actions)
    ladder = tournament([model, module, first_move, "expert"], deals=4)
    assert {each.agent for each in ladder.ratings} == {"PPO", "Linear", "first_move", "expert"}
    assert str(ladder).startswith("expert: 1")


@pytest.mark.filterwarnings("error")
def test_a_checkpoint_plays_its_own_rules_unless_others_are_given(run, monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    monkeypatch.setenv("HOME", str(run.parent))
    monkeypatch.setenv("USERPROFILE", str(run.parent))
    for agents in ((run, "greedy"), ("greedy", "~/run"), (type(run)("~/run"), "greedy")):
        results = evaluate(*agents, deals=2)
        assert (results.rules, results.mismatches) == (RULES, {})
    assert tournament(["greedy", run], deals=2).rules == RULES
    with pytest.warns(UserWarning, match="other rules"):
        results = evaluate(run, "greedy", RULES.replace(scoring="simple"), deals=2)
    assert json.loads(results.to_json())["mismatches"] == {str(run): {"scoring": "pips"}}
    assert "trained on other rules: scoring=pips" in str(results)
    with pytest.warns(UserWarning, match="champion"):
        results = evaluate("champion", "greedy", Rules(players=3, max_turns=2), deals=2)
    assert results.mismatches == {"champion": {"max_turns": 300}}


def test_the_command_changes_a_checkpoints_rules_with_set(run, capsys):
    def played(*words):
        assert cli.main(["eval", str(run), "--deals", "2", "--json", *words]) == 0
        results = json.loads(capsys.readouterr().out)
        return Rules.from_dict(results["rules"]), results["mismatches"].get(str(run))

    assert played() == (RULES, None)
    assert played("--set", "jokers=0") == (RULES.replace(jokers=0), {"jokers": 2})
    assert played("--rules", "round", "--players", "4")[0] == Rules(players=4)


def test_weights_travel_with_the_games_and_leave_no_file(run, tmp_path, monkeypatch):
    scratch, file = tmp_path / "scratch", tmp_path / "deals.jsonl"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    best = run / "best.safetensors"
    (alone,) = evaluate(best, "greedy", deals=2, resume=file)
    header, tensors = checkpoint.load(best)

    def progress(*_):
        assert not list(scratch.iterdir())
        best.unlink(missing_ok=True)

    results = evaluate(best, ["random", "greedy"], deals=2, progress=progress)
    assert results["greedy"].margin == alone.margin
    facts = {key: header[key] for key in ("kind", "features", "shape", "seconds")}
    tensors["move.bias"] += 1
    checkpoint.save(best, tensors, rules=RULES, steps=2, **facts)
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(best, "greedy", deals=2, resume=file)


def test_an_evaluation_would_compile_a_jitted_policy_a_few_times():
    shapes = set()
    policy = rummy_env.as_agent(lambda seen: shapes.add(seen.shape) or seen[:, 18::11], "menu")
    evaluate(policy, "greedy", deals=100)
    assert 1 < len(shapes) <= 5


def normalised_model():
    model = PPO("MlpPolicy", VecNormalize(rummy_env.sb3_vec_env(8, encoding="menu")), seed=0)
    model.env.reset()
    return model


def test_a_sampled_deal_does_not_depend_on_the_others():
    model = normalised_model()
    few, more = (
        evaluate(rummy_env.as_agent(model, sample=True), "greedy", deals=deals)[0].margins.tolist()
        for deals in (3, 9)
    )
    assert few == more[:3]


@pytest.mark.slow
def test_statistics_travel_to_other_processes():
    model = normalised_model()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        (sent,) = evaluate(model, "greedy", deals=9, executor=pool)
    here, raw = (evaluate(each, "greedy", deals=9)[0] for each in (model, model.policy))
    assert sent.margins.tolist() == here.margins.tolist() != raw.margins.tolist()


def test_a_torch_network_is_known_by_its_weights_as_they_are_now(run, tmp_path):
    agent, same = (NetworkAgent(load_network(run)[1], RULES) for _ in range(2))
    options = {"resume": tmp_path / "deals.jsonl"}
    for each in (agent, same):
        evaluate(each, "greedy", RULES, 2, **options)
    agent.network.move.bias.data += 1
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(agent, "greedy", RULES, 2, **options)


def test_statistics_are_part_of_the_agent_and_travel_with_it(tmp_path):
    env = VecNormalize(make_vec_env("rummy_env:rummy_env/RummyMenu-v0"))
    model, statistics = tmp_path / "model.zip", tmp_path / "statistics.pkl"
    PPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [4]}).save(model)
    env.save(statistics)
    name, options = f"sb3:{model}+{statistics}", {"rules": Rules(max_turns=8), "deals": 2}
    first = evaluate(name, "greedy", resume=tmp_path / "deals.jsonl", **options)

    def change(*_):
        env.obs_rms.mean[:] = np.random.default_rng(0).normal(size=env.obs_rms.mean.shape) * 9
        env.save(statistics)

    during = evaluate(name, ["random", "greedy"], progress=change, **options)
    after = evaluate(name, "greedy", **options)
    assert during["greedy"].margin == first[0].margin != after[0].margin
    assert first.agent_versions[name] != after.agent_versions[name]
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(name, "greedy", resume=tmp_path / "deals.jsonl", **options)


class Late(torch.nn.Module):
    """All such models play alike until the stock is under 24 cards."""

    encoding = "planes"

    def __init__(self, sign):
        super().__init__()
        self.sign = torch.nn.Parameter(torch.tensor(sign))
        self.stock = rummy_env.spec().observation["stock_size"].slice.start

    def forward(self, observations, masks):
        is_late = observations[:, [self.stock]] < 24
        return torch.where(is_late, self.sign, 1) * torch.arange(masks.shape[1])


def test_a_model_that_differs_only_late_in_a_round_is_another(tmp_path):
    options = {"deals": 2, "resume": tmp_path / "deals.jsonl"}
    for _ in range(2):
        evaluate(Late(1.0), "greedy", **options)
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(Late(-1.0), "greedy", **options)


class Uniform(torch.nn.Module):
    encoding, identity = "planes", "uniform"

    def forward(self, observations, masks):
        return torch.distributions.Categorical(probs=masks.float())


def test_a_mixed_strategy_is_played_as_one_and_the_results_say_so():
    likeliest, mixed = (evaluate(Uniform(), "random", deals=60, sample=s) for s in (False, True))
    assert (likeliest.sampled, mixed.sampled) == ((), ("Uniform",))
    assert mixed[0].margin_ci[0] < 0 < mixed[0].margin_ci[1]
    assert likeliest[0].style.pickup_rate < 0.1 < 0.4 < mixed[0].style.pickup_rate
    assert likeliest.identities["Uniform"] != mixed.identities["Uniform"]
    assert "sampled" not in str(likeliest) and str(mixed[0]).startswith("Uniform (sampled) against")


@pytest.mark.parametrize("is_named", [True, False])
def test_sampled_play_repeats_wherever_it_is_played(run, is_named, monkeypatch):
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    agent = run if is_named else load_agent(run, RULES, sample=True)

    def margins(**more):
        return evaluate(agent, "greedy", RULES, 6, sample=is_named, **more)[0].margins.tolist()

    with ThreadPoolExecutor(2) as threads:
        assert margins() == margins() == margins(executor=threads)
    assert margins() != evaluate(run, "greedy", RULES, 6)[0].margins.tolist()


def test_the_commands_sample_networks_but_not_opponents_or_scripts(run, capsys, monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)

    def printed(words):
        status = cli.main([*words.split(), "--sample", "--deals=2", "--workers=1", "--json"])
        return json.loads(capsys.readouterr().out) if status == 0 else capsys.readouterr().err

    results = printed(f"eval {run} --against {run}")
    assert results["sampled"] == [f"{run} #1"] and len(set(results["identities"].values())) == 2
    ladder = printed(f"tournament {run} greedy")["ratings"]
    assert {each["agent"]: each["sampled"] for each in ladder} == {str(run): True, "greedy": False}
    assert "no probabilities to sample" in printed("eval greedy")


def test_another_rank_gets_its_own_copy_of_each_file(run, tmp_path):
    ranks = Ranks(1, 2, str(tmp_path))
    ranks.from_first = lambda work: work()
    script, search = ranks.agent_names(["expert", f"search@8:{run}"])
    weights = (run / "best.safetensors").rename(tmp_path / "moved").read_bytes()
    assert script == "expert" and Path(search.removeprefix("search@8:")).read_bytes() == weights
