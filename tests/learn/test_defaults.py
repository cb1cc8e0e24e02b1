"""Each trainer has one set of defaults, and older runs keep theirs."""

import shutil
import tomllib
from pathlib import Path

import pytest
from tiny_runs import both_trainers, command, header, resume

import rummy_training
from rummy_env._support.files import preset_names
from rummy_env.agents import POOLS
from rummy_training import runs
from rummy_training.learn.config import Config
from rummy_training.run_files import read_facts
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config as Sb3Config

SAMPLES = Path(__file__).parents[1] / "samples"
FEW_DEALS = {"selfplay": "evaluation_deals=2", "sb3": "eval_deals=2"}


def stored(folder):
    return tomllib.loads((folder / "config.toml").read_text(encoding="utf-8"))


@both_trainers
def test_the_command_as_it_comes_trains_and_a_one_line_file_trains_alike(tmp_path, trainer):
    (tmp_path / "mine.toml").write_text("steps = 3000")
    plain, mine = tmp_path / "plain", tmp_path / "mine"
    few = f"--set={FEW_DEALS[trainer]}"
    assert command(trainer, plain, "--set=steps=3000", few, tiny=False) == 0
    assert command(trainer, mine, str(tmp_path / "mine.toml"), few, tiny=False) == 0
    assert stored(plain) == stored(mine)
    assert runs.read_log(plain)[-1]["policy_loss"] == runs.read_log(mine)[-1]["policy_loss"] != 0
    assert header(plain)["progress"] == 1 and (plain / "curve.png").read_bytes()[1:4] == b"PNG"
    opponents = {"selfplay": ["expert"], "sb3": list(POOLS["training-v1"])}
    assert read_facts(plain)["trained_against"] == opponents[trainer]


@pytest.mark.slow
@pytest.mark.parametrize(("trainer", "steps"), [("selfplay", 150_000), ("sb3", 60_000)])
def test_the_command_as_it_comes_learns_to_beat_greedy(tmp_path, trainer, steps):
    words = f"--set=steps={steps}", f"--set={FEW_DEALS[trainer]}"
    assert command(trainer, tmp_path, *words, tiny=False) == 0
    result = rummy_training.evaluate(tmp_path / "latest.safetensors", "greedy", deals=200)[0]
    assert result.margin_ci[0] > 0


def test_the_presets_named_for_the_defaults_are_those_and_every_other_loads():
    assert build_config(Config, "selfplay", {}) == Config()
    assert build_config(Sb3Config, "sb3-pool", {}) == Sb3Config()
    for name in set(preset_names("train")) - {"selfplay", "sb3-pool"}:
        kind = Sb3Config if name.startswith("sb3") else Config
        assert build_config(kind, name, {}) != kind()


@pytest.mark.usefixtures("plain_curves")
def test_an_older_run_keeps_the_settings_that_its_release_did_not_have(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-selfplay-v1", tmp_path / "run")
    wanted = {"shards": 1, "keep": 1.0, "prefer_later": False, "gae_lambda": 0.88}
    assert not wanted.keys() & stored(folder).keys()
    again = rummy_training.train(tmp_path / "b", config=folder / "config.toml", steps=1, quiet=True)
    assert wanted.items() <= stored(again).items()
    (tmp_path / "mine.toml").write_text("steps = 2100")  # as if the run had been started from it
    assert (
        wanted.items() <= stored(resume("selfplay", folder, config=tmp_path / "mine.toml")).items()
    )
    assert header(folder)["steps"] >= 2100
