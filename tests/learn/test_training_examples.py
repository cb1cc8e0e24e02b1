import itertools
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

from rummy_training import evaluate, runs

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_menu_policy_trains_for_its_minutes():
    train = runpy.run_path(str(EXAMPLES / "menu_policy.py"))["train"]
    clock = itertools.count(0, 10)  # ten seconds pass between two looks at it
    train.__globals__.update(time=SimpleNamespace(monotonic=clock.__next__), GAMES=64)
    with mock.patch.object(torch.distributions.Distribution, "_validate_args", True):
        model = train(seed=1, minutes=0.5)
    assert model.num_timesteps == 2 * 64 * 12
    assert model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(1e-3)
    assert evaluate(model, "expert", deals=2)[0].forfeits == 0


@pytest.mark.parametrize("name", ["sb3_dqn", "maskable_ppo"])
def test_nearby_seeds_share_no_deals(name, monkeypatch):
    class Dealt(Exception):
        pass

    def stop(callback):
        raise Dealt({*map(bytes, callback.training_env.states())})

    def first_deals(seed):
        with pytest.raises(Dealt) as dealt:
            runpy.run_path(str(EXAMPLES / f"{name}.py"))["train"](seed)
        return dealt.value.args[0]

    monkeypatch.setattr(BaseCallback, "_on_training_start", stop)
    one, other = first_deals(1), first_deals(2)
    assert len(one) == 128 and not one & other


@pytest.mark.usefixtures("plain_curves")
def test_tune_with_optuna_reports_its_best_trial_and_prunes(tmp_path, monkeypatch, capsys):
    optuna = pytest.importorskip("optuna")
    path = str(EXAMPLES / "tune_with_optuna.py")
    words = [f"--out={tmp_path / 'study'}", "--trials=1", "--steps=1", "--deals=2"]
    monkeypatch.setattr(sys, "argv", [path, *words])
    objective = runpy.run_path(path, run_name="__main__")["objective"]
    rate = next(
        line.split(" = ")[1]
        for line in (tmp_path / "study/trial-0/config.toml").read_text().splitlines()
        if line.startswith("matrix_rate")
    )
    assert f"'matrix_rate': {rate}" in capsys.readouterr().out

    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=1000))
    study.optimize(lambda trial: objective(trial, tmp_path, 10**9, 2), 1)
    assert study.trials[0].state == optuna.trial.TrialState.PRUNED
    assert [row["steps"] for row in runs.read_log(tmp_path / "trial-0")] == [0]
