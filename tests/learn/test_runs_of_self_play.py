import dataclasses
import errno
import os
import shutil
import signal
import types
from pathlib import Path

import pytest
import torch

from rummy_env import Rules
from rummy_training import checkpoint, evaluate, load_agent, runs
from rummy_training.cli import main
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.models.selfplay_agent import NetworkAgent
from rummy_training.outputs import claim
from rummy_training.runs import harness, monitor, state
from rummy_training.runs.config import build_config, write_config

# The fixture `finished` is made first, and draws a real one.
pytestmark = pytest.mark.usefixtures("plain_curves")
SAMPLE = Path(__file__).parents[1] / "samples" / "run-selfplay-v1"
TINY = Config(
    rules=Rules(max_turns=12),
    steps=260,
    threads=1,
    games=16,
    rollout=4,
    snapshot_every=1,
    card_width=10,
    table_width=12,
    move_width=10,
    opponents=("greedy",),
    baselines=("greedy",),
    evaluations=2,
    evaluation_deals=4,
    prefer_later=False,
)


def train(config, out, resume=False, overwrite=False):
    return harness.run(Learner, config, out, resume, overwrite, monitor.Watch(quiet=True), None)


def same(first, second):
    return first.keys() == second.keys() and all(first[k].equal(second[k]) for k in first)


def before_iteration(monkeypatch, number, mishap):
    iterate = Learner.iterate

    def interrupted(learner):
        if learner.tally.iterations == number:
            mishap(learner)
        return iterate(learner)

    monkeypatch.setattr(Learner, "iterate", interrupted)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(TINY, tmp_path_factory.mktemp("run"))


@pytest.mark.slow
def test_a_short_run_learns_to_beat_greedy(tmp_path):
    config = Config(steps=120_000, threads=1, games=256, rollout=16, evaluations=1)
    folder = train(dataclasses.replace(config, evaluation_deals=10), tmp_path)
    untrained = NetworkAgent(Learner(config).network, Rules())
    assert evaluate(untrained, "greedy", deals=100)[0].margin_ci[1] < 0
    assert evaluate(str(folder), "greedy", deals=500)[0].margin_ci[0] > 5


def test_a_few_updates_already_beat_random():
    learner = Learner(Config(steps=10**6, games=128, rollout=8, device="cpu"))
    before = evaluate(learner.agent(), "random", deals=100)[0]
    for _ in range(8):
        learner.iterate()
    after = evaluate(learner.agent(), "random", deals=100)[0]
    assert after.margin_ci[0] > max(before.margin_ci[1], 0)


def test_a_run_leaves_logs_a_curve_and_checkpoints(finished):
    names = {"config.toml", "run.json", "log.csv", "curve.png", "tensorboard", "best.safetensors"}
    assert names <= {path.name for path in finished.iterdir()}
    assert (finished / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(finished.glob("checkpoints/step-*.safetensors"))) == 2
    assert build_config(Config, finished / "config.toml", {}) == TINY
    margins = {
        row["steps"]: row["margin/greedy"]
        for row in runs.read_log(finished)
        if "margin/greedy" in row and row["steps"]
    }
    assert margins[checkpoint.read_header(finished)["steps"]] == max(margins.values())


def test_a_seed_and_a_step_budget_repeat_a_run(finished, tmp_path):
    def weights(folder):
        return checkpoint.load(folder / "latest.safetensors")[1]

    generator = torch.get_rng_state()
    assert same(weights(finished), weights(train(TINY, tmp_path / "again")))
    other = train(dataclasses.replace(TINY, seed=1), tmp_path / "other")
    assert not same(weights(finished), weights(other))
    assert generator.equal(torch.get_rng_state())


def test_slow_evaluations_do_not_eat_a_budget_of_minutes(tmp_path, monkeypatch):
    clock = types.SimpleNamespace(now=1.0)

    def slow(work, seconds):
        def timed(*args):
            clock.now += seconds
            return work(*args)

        return timed

    for module in (harness, monitor):
        monkeypatch.setattr(module, "time", types.SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(monitor, "evaluate", slow(monitor.evaluate, 20))
    monkeypatch.setattr(Learner, "iterate", slow(Learner.iterate, 5))
    config = dataclasses.replace(TINY, steps=0, minutes=1, evaluations=6)
    rows = runs.read_log(train(config, tmp_path))
    assert [row["seconds"] for row in rows if "margin/greedy" in row] == [0, 10, 60]


def test_a_run_is_never_overwritten_unasked(finished):
    before = (finished / "latest.safetensors").read_bytes()
    with pytest.raises(FileExistsError, match="already holds a run"):
        train(TINY, finished)
    with pytest.raises(ValueError, match="keeps its games"):
        train(dataclasses.replace(TINY, games=64), finished, resume=True)
    with pytest.raises(ValueError, match="unknown agent"):
        train(dataclasses.replace(TINY, opponents=("gready",)), finished, overwrite=True)
    with claim(finished, folder=True), pytest.raises(FileExistsError, match="another"):
        train(TINY, finished, overwrite=True)
    assert (finished / "latest.safetensors").read_bytes() == before


def test_saved_state_holds_the_optimiser_the_pool_and_the_schedule(tmp_path):
    first, second = Learner(TINY), Learner(TINY)
    for _ in range(3):
        first.iterate()
    state.save_state(first, tmp_path)
    write_config(tmp_path, TINY)
    state.restore(second, *state.read_state(tmp_path, TINY))
    assert (len(second.pool), second.progress) == (4, first.progress)
    first._deal()
    assert first.iterate() == second.iterate()
    assert first.state().keys() == second.state().keys()
    assert all(map(same, first.state().values(), second.state().values()))


def test_ctrl_c_saves_and_resume_finishes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        before_iteration(patch, 1, lambda _: signal.raise_signal(signal.SIGINT))
        train(TINY, tmp_path)
    assert checkpoint.read_header(tmp_path / "resume.safetensors")["tally"]["iterations"] == 2
    assert main(["train", "--out", str(tmp_path), "--resume"]) == 0
    steps = [row["steps"] for row in runs.read_log(tmp_path)]
    assert steps == sorted(set(steps)) and steps[-1] >= TINY.steps


def test_a_run_resumes_without_the_weights_it_started_from(finished, tmp_path):
    source = shutil.copy(finished / "latest.safetensors", tmp_path)
    config = dataclasses.replace(TINY, start_from=source, learning_rate=0.0, matrix_rate=0.0)
    folder = train(config, tmp_path / "run")
    os.remove(source)
    train(dataclasses.replace(config, steps=400), folder, resume=True)
    header, weights = checkpoint.load(folder / "latest.safetensors")
    assert header["steps"] >= 400
    assert same(weights, checkpoint.load(finished / "latest.safetensors")[1])


def test_a_full_disk_leaves_the_run_readable(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        before_iteration(patch, 3, lambda _: patch.setattr(os, "fsync", full))
        train(TINY, tmp_path)
    assert 0 < checkpoint.read_header(tmp_path / "latest.safetensors")["steps"] < TINY.steps
    train(TINY, tmp_path, resume=True)
    assert checkpoint.read_header(tmp_path / "latest.safetensors")["steps"] >= TINY.steps


@pytest.mark.parametrize("layer", ["critic.seats", "luck.stakes", "move"])
def test_nan_stops_the_run_and_spares_the_checkpoint(tmp_path, monkeypatch, capsys, layer):
    write_config(tmp_path, TINY)

    def spoil(learner):
        learner.network.get_submodule(layer).bias.data.fill_(torch.nan)

    before_iteration(monkeypatch, 3, spoil)
    assert main(["train", str(tmp_path / "config.toml"), "--out", str(tmp_path / "run")]) == 1
    assert "last good checkpoint is intact" in capsys.readouterr().err
    header, tensors = checkpoint.load(tmp_path / "run" / "resume.safetensors")
    assert header["steps"] > 0 and all(tensor.isfinite().all() for tensor in tensors.values())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "entrpy=1"], "entropy"),
        (["--set", "gae_lambda=2"], "gae_lambda must be from 0 to 1"),
        (["--set", "device=abacus"], "cannot use device"),
        (["--set", "tables=[2,9]"], "players"),
        (["--set", "start_from=nowhere"], "nowhere"),
        (["--minutes", "1", "--set", "steps=5"], "not both"),
        (["--resume"], "no run to resume"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_nothing(tmp_path, capsys, words, message):
    assert main(["train", "--out", str(tmp_path / "run"), *words]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_released_keys_mean_the_renamed_settings(tmp_path):
    (tmp_path / "old.toml").write_text("trace = 0.5")
    assert build_config(Config, tmp_path / "old.toml", {}) == Config(gae_lambda=0.5)


def test_a_checkpoint_refuses_other_tables_and_warns_of_other_rules(finished):
    with pytest.raises(ValueError, match="plays with 2 players, not 3"):
        load_agent(finished, Rules(players=3))
    with pytest.warns(UserWarning, match="jokers"):
        load_agent(finished, Rules(jokers=0))
    with pytest.raises(ValueError, match="not a self-play network"):
        load_agent(finished / "resume.safetensors")


def test_a_run_folder_of_format_1_still_resumes(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    assert main(["train", "--out", str(folder), "--resume", "--set", "steps=3000"]) == 0
    assert checkpoint.read_header(folder / "latest.safetensors")["steps"] >= 3000
    assert runs.read_log(folder)[0] == runs.read_log(SAMPLE)[0]


@pytest.mark.parametrize(("prefer_later", "chosen"), [(False, 1), (True, 2)])
def test_a_later_checkpoint_can_be_preferred_unless_it_is_clearly_worse(
    tmp_path, monkeypatch, prefer_later, chosen
):
    margins = iter([0, 9, 7, 5])

    def evaluate(*_):
        margin = next(margins)
        return [
            types.SimpleNamespace(margin=margin, margin_ci=(margin - 3, margin + 3), win_rate=0.5)
        ]

    monkeypatch.setattr("rummy_training.runs.monitor.evaluate", evaluate)
    run = train(dataclasses.replace(TINY, evaluations=3, prefer_later=prefer_later), tmp_path)
    steps = [row["steps"] for row in runs.read_log(run) if "margin/greedy" in row]
    assert checkpoint.read_header(run)["steps"] == steps[chosen]
