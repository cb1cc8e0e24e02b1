"""A run knows whom it sat with, and goes on only with the same agents."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from tiny_runs import TINY, contents, header, resume, train

from rummy_env.agents import POOLS
from rummy_training.cli import main
from rummy_training.run_files import read_facts
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config
from rummy_training.sb3.train import Sb3Trainer

pytestmark = pytest.mark.usefixtures("plain_curves")
TEAMS = {"players": 4, "teams": True}


class Plain:
    def __init__(self, rules, seed):
        pass

    def act(self, view):
        return view.legal_moves()[0]


@pytest.mark.parametrize(
    ("trainer", "setting", "rules"),
    [
        ("selfplay", "opponents", {}),
        ("selfplay", "teacher", {}),
        ("selfplay", "baselines", {}),
        ("sb3", "opponent", {}),
        ("sb3", "partner", TEAMS),
    ],
)
def test_a_run_does_not_resume_while_an_agents_file_differs(tmp_path, trainer, setting, rules):
    first, second = (
        train("selfplay", tmp_path / str(seed), steps=1, seed=seed, **rules) / "best.safetensors"
        for seed in range(2)
    )
    file = shutil.copy(first, tmp_path / "Agent.safetensors")
    run = train(trainer, tmp_path / "run", steps=1, **{setting: file}, **rules)
    before = contents(run)
    shutil.copy(second, file)
    with pytest.raises(ValueError, match="Agent.safetensors has changed"):
        resume(trainer, run, steps=40)
    assert contents(run) == before
    shutil.copy(first, file)
    assert header(resume(trainer, run, steps=40))["steps"] >= 40


def test_no_seed_is_added_against_a_changed_opponent(tmp_path):
    opponent = train("selfplay", tmp_path / "opponent", steps=1)
    with ThreadPoolExecutor(1) as threads:
        group = {"executor": threads, "steps": 1}
        train("selfplay", tmp_path / "group", seeds=1, opponents=[opponent], **group)
        train("selfplay", opponent, steps=1, seed=1, overwrite=True)
        with pytest.raises(ValueError, match="has changed"):
            resume("selfplay", tmp_path / "group", seeds=2, **group)
    assert not (tmp_path / "group" / "seed-1").exists()


def test_an_opponent_with_no_identity_resumes_once_it_states_one(tmp_path, monkeypatch):
    train("selfplay", tmp_path, steps=1, opponents=[f"{__name__}:Plain"])
    with pytest.raises(ValueError, match="has no identity"):
        resume("selfplay", tmp_path, steps=40)
    monkeypatch.setattr(Plain, "identity", "first", raising=False)
    assert header(resume("selfplay", tmp_path, steps=40))["steps"] >= 40
    monkeypatch.setattr(Plain, "identity", "second")
    with pytest.raises(ValueError, match="has changed"):
        resume("selfplay", tmp_path, steps=80)


@pytest.mark.filterwarnings("ignore:.*has not trained with teams")
def test_run_json_names_partners_and_the_parts_of_pools_and_searches(tmp_path):
    named = {"opponent": "search@2:hoarder-v1", "partner": "test-v1", "baselines": "training-v1"}
    facts = read_facts(train("sb3", tmp_path, steps=1, **named, **TEAMS))
    assert facts["trained_against"] == [named["opponent"]]
    assert {named["opponent"], "test-v1", *POOLS["test-v1"]} <= set(facts["sat_with"])
    assert not set(POOLS["training-v1"]) & set(facts["sat_with"])
    assert set(POOLS["training-v1"]) <= set(facts["best_selected_by"]["parts"])


def test_seeds_and_resumed_runs_of_sb3_share_no_deals():
    hands = []
    for seed, iterations in [(0, 0), (1, 0), (2, 0), (0, 1), (2**16, 0)]:
        trainer = Sb3Trainer(build_config(Config, None, TINY["sb3"] | {"seed": seed}))
        trainer.tally.iterations = iterations
        trainer.restore(trainer.state())
        hands += [row.tobytes() for row in trainer.model.env.reset()]
    assert len(set(hands)) == len(hands)


def test_a_star_that_the_shell_passed_on_names_the_files(tmp_path, capsys):
    for seed in range(2):
        train("selfplay", tmp_path / "[a]" / f"run-{seed}", steps=1, seed=seed)
    words = ["--games=1", f"--out={tmp_path / 'data'}"]
    assert main(["dataset", str(tmp_path / "[a]" / "none-*"), *words]) == 1
    assert "none-*" in capsys.readouterr().err
    assert main(["dataset", str(tmp_path / "[a]" / "run-*"), *words]) == 0
    assert (tmp_path / "data" / "dataset.json").read_text(encoding="utf-8").count("run-") == 2
