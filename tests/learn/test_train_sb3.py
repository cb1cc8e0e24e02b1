"""`rummy train sb3`, and the run folders and checkpoints that all training shares."""

import importlib.metadata
import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import get_device

import rummy_env
from rummy_env import Batch, Game, Rules
from rummy_training import checkpoint, evaluate, load_agent, runs, train
from rummy_training.cli import main
from rummy_training.runs.config import build_config, parse_changes
from rummy_training.runs.folder import new_folder
from rummy_training.sb3 import CardsPolicy
from rummy_training.sb3.config import Config
from rummy_training.sb3.train import Sb3Trainer

pytestmark = pytest.mark.usefixtures("plain_curves")
SAMPLES = Path(__file__).parents[1] / "samples"
TINY = ["steps=128", "num_envs=4", "n_steps=16", "batch_size=32", "hidden=[8]", "eval_every=0"]


def settings(*changes, source="sb3"):
    return build_config(Config, source, parse_changes(changes))


def command(out, *changes, flags=()):
    words = [word for change in (*TINY, *changes) for word in ("--set", change)]
    return main(["train", "sb3", "sb3", "--out", str(out), *words, *flags])


def test_a_run_holds_its_config_logs_and_a_checkpoint_that_plays(tmp_path):
    changes = "players=3", "seed=4", "eval_every=1e-6", "eval_deals=2", "max_turns=9"
    assert command(tmp_path, *changes) == 0
    assert settings(source=tmp_path / "config.toml") == settings(*TINY, *changes)
    facts = json.loads((tmp_path / "run.json").read_text())
    assert facts["seed"] == 4 and facts["versions"]["torch"] == importlib.metadata.version("torch")
    assert facts.keys() == json.loads((SAMPLES / "run-1c.json").read_text()).keys()
    rows = runs.read_log(tmp_path)
    assert [row["steps"] for row in rows] == [0, 64, 128]
    assert rows[2]["learning_rate"] == pytest.approx(rows[1]["learning_rate"] / 2)
    assert all("margin/greedy" in row for row in rows)
    assert any((tmp_path / "tensorboard").iterdir())

    rules = Rules(players=3, max_turns=9)
    header = checkpoint.read_header(tmp_path / "latest.safetensors")
    assert (header["kind"], header["observation_version"], header["steps"]) == ("sb3", "v0", 128)
    assert Rules.from_dict(header["rules"]) == rules
    view = Game(rules, 0).view(0)
    agent = load_agent(tmp_path, rules)
    assert agent.act(view) in view.legal_moves()
    assert sum(agent.preferences(view).values()) == pytest.approx(1)
    with pytest.raises(ValueError, match="plays with 3 players, not 2"):
        load_agent(tmp_path, Rules())
    with pytest.warns(UserWarning, match="max_turns=9"):
        load_agent(tmp_path, Rules(players=3))


def test_a_seed_and_a_step_budget_repeat_a_run_whatever_is_evaluated(tmp_path):
    changes = {"a": [], "b": ["eval_every=1e-6", "eval_deals=2"], "c": ["seed=1"]}
    for name in changes:
        command(tmp_path / name, "max_turns=9", *changes[name])
    latest = (checkpoint.load(tmp_path / name / "latest.safetensors")[1] for name in changes)
    a, b, c = (weights["action_net.weight"] for weights in latest)
    assert torch.equal(a, b) and not torch.equal(a, c)


@pytest.mark.slow
def test_the_cards_network_learns_under_maskable_ppo(tmp_path):
    changes = {"network": "cards", "steps": 16384, "num_envs": 64, "eval_every": 0}
    run = train(tmp_path, trainer="sb3", config="sb3", quiet=True, **changes)
    assert evaluate(run, "random", deals=100)[0].margin_ci[0] > 0


def test_the_log_counts_episodes_that_end_before_the_learners_first_move(tmp_path):
    # With one turn, the learner moves only in the half of the rounds that it starts.
    settings = {"max_turns": 1, "opponent": ["greedy", "expert"], "steps": 512, "num_envs": 8}
    run = train(tmp_path, trainer="sb3", eval_every=0, batch_size=96, quiet=True, **settings)
    row = runs.read_log(run)[-1]
    assert 0.5 < row["episode_length"] < 1.9, "a turn takes at least two moves"
    low, high = sorted(row[f"episode_reward/{name}"] for name in settings["opponent"])
    assert low <= row["episode_reward"] <= high < 0, "those that it sat out cost it their melds"


def test_the_cards_network_trains_and_plays(tmp_path):
    assert command(tmp_path, "network=cards", "steps=32") == 0
    assert checkpoint.read_header(tmp_path)["network"]["name"] == "cards"
    assert evaluate(tmp_path, "random", deals=2)[0].games == 4


def test_the_stock_network_trains_on_the_small_menu(tmp_path):
    assert command(tmp_path, "encoding=menu") == 0
    assert checkpoint.load(tmp_path)[1]["action_net.weight"].shape == (8, 8)
    assert evaluate(tmp_path, "random", deals=2)[0].games == 4


def test_the_cards_policy_agrees_with_itself():
    env, batch = rummy_env.sb3_vec_env(1), Batch(Rules(), 16)
    policy = CardsPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    for _ in range(9):
        batch.step(batch.sample_actions())
    seen, masks = torch.tensor(batch.observations), batch.masks.copy()
    actions, values, log_probs = policy(seen, action_masks=masks)
    assert masks[np.arange(16), actions].all()
    entropy = policy.get_distribution(seen, masks).entropy()
    again = policy.evaluate_actions(seen, actions, torch.tensor(masks).float())
    torch.testing.assert_close(again, (values, log_probs, entropy))
    torch.testing.assert_close(policy.predict_values(seen), values)
    for spoilt in (seen / 3, seen * 0 + 120, seen[:, :-1]):  # its features are compiled code
        with pytest.raises(ValueError, match="observations"):
            policy(spoilt, action_masks=masks)


def test_a_run_is_never_overwritten_unasked(tmp_path, capsys):
    run = tmp_path / "run"
    command(run)
    (run / "notes.txt").write_text("mine")
    before = (run / "latest.safetensors").read_bytes()
    assert command(run) == 1 and "already holds a run" in capsys.readouterr().err
    assert command(run, "opponent=nobody", flags=["--overwrite"]) == 1
    assert (run / "latest.safetensors").read_bytes() == before
    assert command(tmp_path, flags=["--overwrite"]) == 1
    assert command(run, "seed=1", flags=["--overwrite"]) == 0
    assert (run / "notes.txt").exists() and len(list((run / "tensorboard").iterdir())) == 1


@pytest.mark.parametrize("changes", [[], ["device=auto"]])
def test_the_device_is_the_cpu_unless_a_gpu_is_named(monkeypatch, changes):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert get_device("auto").type == "cuda", "what SB3 would choose"
    assert Sb3Trainer(settings(*TINY, *changes)).model.device.type == "cpu"


def test_runs_without_a_name_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len({new_folder("sb3") for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("learningrate=1", "did you mean 'learning_rate'"),
        ("learning_rate=-1", "learning_rate"),
        ("learning_rate=inf", "finite"),
        ("gamma=nan", "finite"),
        ("num_envs=many", "num_envs"),
        ("network=huge", "network"),
        ("network=menu encoding=planes", "cannot read the planes"),
        ("players=1", "players must be"),
        ("opponent=gredy", "did you mean 'greedy'"),
        ("batch_size=63", "minibatch of one"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_one_line_and_leaves_no_folder(tmp_path, capsys, change, message):
    assert command(tmp_path / "run", *change.split()) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("fault", "status", "steps"), [("nan", 1, 0), ("ctrl-c", 130, 128)])
def test_a_run_that_stops_early_leaves_a_good_checkpoint(
    tmp_path, monkeypatch, fault, status, steps
):
    update = MaskablePPO.train

    def faulty(model):
        update(model)
        if model.num_timesteps > 64 and fault == "ctrl-c":
            signal.raise_signal(signal.SIGINT)
        elif model.num_timesteps > 64:
            model.policy.value_net.bias.data.fill_(np.nan)

    monkeypatch.setattr(MaskablePPO, "train", faulty)
    assert command(tmp_path, "steps=256") == status
    header, weights = checkpoint.load(tmp_path)
    assert header["steps"] == steps and all(w.isfinite().all() for w in weights.values())


def test_a_config_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "house.toml").write_text("jokers = 0")
    text = 'RULES = "house.toml"\r\n\r\nNetwork = "Cards"\r\nOpponent = "Expert"\r\nplayers = 5\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-16"))
    config = settings("rules.layoffs=none", "target=None", source=tmp_path / "mine.toml")
    assert (config.network, config.opponent) == ("cards", "expert")
    assert config.rules == Rules(players=5, jokers=0, layoffs="none")


def test_the_sample_checkpoint_still_plays():
    assert evaluate(SAMPLES / "sb3-1.safetensors", "random", deals=2)[0].games == 4


def test_the_sample_run_with_a_menu_policy_still_plays_and_resumes(tmp_path):
    folder, rules = shutil.copytree(SAMPLES / "run-sb3-v1", tmp_path / "run"), Rules(max_turns=6)
    logged = runs.read_log(folder)
    result = evaluate(folder / "latest.safetensors", "greedy", rules, deals=2, seed=2**40)[0]
    assert result.margin == logged[-1]["margin/greedy"]
    assert main(["train", "sb3", f"--out={folder}", "--resume", "--set=steps=128"]) == 0
    assert runs.read_log(folder)[:-1] == logged and runs.read_log(folder)[-1]["steps"] == 128


def test_faulty_checkpoints_are_refused_by_name(tmp_path):
    header, weights = checkpoint.load(SAMPLES / "sb3-1.safetensors")
    path = tmp_path / "faulty.safetensors"
    for change, message in (
        ({"format": 2}, "format 2"),
        ({"observation_version": "v9"}, "layout v9"),
        ({"players": "two"}, "damaged header"),
        ({"network": {"name": "mlp", "hidden": [5]}}, "does not hold the network"),
        ({"network": {"name": "mlp", "hidden": [10**9]}}, "does not hold the network"),
        ({"network": None}, "does not hold the network"),
    ):
        safetensors.torch.save_file(weights, path, {"rummy": json.dumps(header | change)})
        with pytest.raises(ValueError, match=message):
            load_agent(path)
    safetensors.torch.save_file(weights, path)
    with pytest.raises(ValueError, match="not a rummy checkpoint"):
        load_agent(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a safetensors file"):
        load_agent(path)


def test_a_zip_plays_as_its_model_and_leaves_global_generators_alone(tmp_path):
    model, batch = MaskablePPO("MlpPolicy", rummy_env.sb3_vec_env(2), seed=0), Batch(Rules(), 8)
    model.save(tmp_path / "model.zip")
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    agent = load_agent(f"sb3:{tmp_path / 'model.zip'}")
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])
    seen, masks = batch.observations.copy(), batch.masks.copy()
    wanted, _ = model.predict(seen, action_masks=masks, deterministic=True)
    assert np.array_equal(agent.act_batch(seen, masks), wanted)
    with pytest.raises(ValueError, match="allows no action"):
        agent.act_batch(seen, masks & False)
    with pytest.raises(ValueError, match="but with 3 players"):
        load_agent(f"sb3:{tmp_path / 'model.zip'}", Rules(players=3))
    (tmp_path / "model.zip").write_text("no zip")
    with pytest.raises(ValueError, match="not a zip"):
        load_agent(f"sb3:{tmp_path / 'model.zip'}")
