"""A run makes the decisions that its budget names, and says what it did."""

import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import torch
from tiny_runs import TINY, both_trainers, header, resume, train, weights

import rummy_training
from rummy_training import checkpoint, runs
from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.learn.games import Games
from rummy_training.learn.train import Learner
from rummy_training.run_files import read_facts
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config as Sb3Config
from rummy_training.sb3.train import Sb3Trainer

pytestmark = pytest.mark.usefixtures("plain_curves")
SAMPLES = Path(__file__).parents[1] / "samples"
LONG_ROLLOUTS = {"selfplay": {"games": 8, "rollout": 40}, "sb3": {"num_envs": 8, "n_steps": 40}}


def is_kept(made, budget, games):
    return budget <= made and (made <= 1.05 * budget or made < budget + games)


def learner(ranks=None, **changes):
    settings = TINY["selfplay"] | LONG_ROLLOUTS["selfplay"] | changes
    return Learner(build_config(Config, "selfplay", settings), ranks)


@both_trainers
def test_a_budget_in_decisions_is_kept_also_across_a_resume(tmp_path, trainer):
    train(trainer, tmp_path, steps=20, **LONG_ROLLOUTS[trainer])
    assert is_kept(header(tmp_path)["steps"], 20, 8)
    resume(trainer, tmp_path, steps=410)
    made = header(tmp_path)["steps"]
    assert is_kept(made, 410, 8)
    assert read_facts(tmp_path)["decisions"] == runs.read_log(tmp_path)[-1]["steps"] == made


@pytest.mark.parametrize("budget", [1, 30, 333])
def test_the_moves_counted_are_those_played_and_even_one_teaches(monkeypatch, budget):
    played, step = [], Games.step

    def counted(games, actions, episodes):
        played.append(len(actions))
        return step(games, actions, episodes)

    monkeypatch.setattr(Games, "step", counted)
    alone = learner(steps=budget, opponent_share=0, snapshot_share=0)
    before = alone.network.move.weight.clone()
    while alone.progress < 1:
        assert np.isfinite(list(alone.iterate().values())).all()
    assert is_kept(sum(played), budget, 8) and alone.tally.steps == sum(played)
    assert not before.equal(alone.network.move.weight)


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize("budget", [1, 5, 11])
def test_sb3_learns_from_a_last_rollout_of_any_length(budget):
    sizes = {"num_envs": 1, "n_steps": 8, "batch_size": 4, "steps": budget}
    trainer = Sb3Trainer(build_config(Sb3Config, None, TINY["sb3"] | sizes))
    while trainer.progress < 1:
        trainer.iterate()
    assert trainer.model.num_timesteps == trainer.tally.steps == budget


def test_ranks_share_one_budget_and_end_their_rollouts_together():
    meeting, tensors = Barrier(2, timeout=60), [None, None]

    class InThreads(Ranks):
        def average(self, tensor):
            tensors[self.rank] = tensor.clone()
            meeting.wait()
            tensor.copy_((tensors[0] + tensors[1]) / 2)
            meeting.wait()
            return tensor

        def from_first(self, work):
            return work()

    def work(rank):
        own = learner(InThreads(rank, 2), steps=700, opponent_share=0.5)
        while own.progress < 1:
            own.iterate()
        return own

    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(work, range(2))
    assert first.tally == second.tally and is_kept(first.tally.steps, 700, 16)
    assert first.network.move.weight.equal(second.network.move.weight)


@both_trainers
def test_a_lower_budget_does_not_hide_what_was_spent(tmp_path, trainer):
    train(trainer, tmp_path, steps=100)
    trained = weights(tmp_path)
    resume(trainer, tmp_path, steps=10)
    assert tomllib.loads((tmp_path / "config.toml").read_text())["steps"] == 100
    assert weights(tmp_path) == trained


@both_trainers
def test_a_file_on_resuming_changes_the_budget_only_if_it_names_one(tmp_path, trainer):
    run, file = train(trainer, tmp_path / "run", steps=40), tmp_path / "change.toml"
    file.write_text("learning_rate = 0.001")
    kind = Config if trainer == "selfplay" else Sb3Config
    assert build_config(kind, file, {}, run).steps == 40
    file.write_text("minutes = 9")
    config = build_config(kind, file, {}, run)
    assert (config.minutes, config.steps) == (9, 0)


def test_a_last_rollout_that_nearly_fits_is_played_whole():
    alone = {"opponent_share": 0, "snapshot_share": 0}
    whole = learner(steps=10**6, **alone)
    whole.iterate()
    budgeted = learner(steps=round(whole.tally.steps / 1.04), **alone)
    budgeted.iterate()
    assert budgeted.tally.steps == whole.tally.steps


def test_the_released_sample_run_repeats(tmp_path):
    sample = SAMPLES / "run-sb3-v1"
    rummy_training.train(tmp_path, trainer="sb3", config=sample / "config.toml", quiet=True)
    ours, stored = (checkpoint.load(each / "latest.safetensors")[1] for each in (tmp_path, sample))
    torch.testing.assert_close(ours, stored, atol=2e-3, rtol=0)


def test_run_json_says_whom_the_run_has_met(tmp_path):
    # Four games against agents have room for two of them.
    met = {"opponents": ["random", "greedy", "expert"], "baselines": ["random", "greedy", "random"]}
    met["opponent_share"] = 0.25
    train("selfplay", tmp_path / "a", reward="win", steps=1, evaluation_deals=20, **met)
    facts = read_facts(tmp_path / "a")
    assert facts["trained_against"] == ["random", "greedy"]
    assert facts["best_selected_by"] == {
        "opponent": "random",
        "parts": ["random-v1"],
        "measure": "win_rate",
        "deals": 20,
        "seed": 2**40,
        "prefer_later": True,
    }
    tally = checkpoint.read_header(tmp_path / "a/resume.safetensors")["tally"]
    row = runs.read_log(tmp_path / "a")[-1]
    assert tally["best_score"] == row["win_rate/random"] != row["win_rate/greedy"]
    assert facts.keys() == json.loads((SAMPLES / "run-1c.json").read_text()).keys()

    facts = read_facts(train("sb3", tmp_path / "b", eval_every=0, steps=1))
    assert (facts["trained_against"], facts["best_selected_by"]) == (["greedy"], None)
