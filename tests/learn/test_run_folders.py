"""Whatever happens to a run's folder, by either trainer, nobody's work is lost."""

import json
import os
import random
import shlex
import shutil
import signal
import sys
import tomllib
from pathlib import Path

import pytest
import safetensors.torch
from tiny_runs import TINY, both_trainers, command, contents, header, resume, train, weights

from rummy_env import Rules
from rummy_training import checkpoint, load_agent, runs
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.run_files import read_facts
from rummy_training.runs import state
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config as Sb3Config
from rummy_training.sb3.train import Sb3Trainer

pytestmark = pytest.mark.usefixtures("plain_curves")
SAMPLES = Path(__file__).parents[1] / "samples"
TRAINERS = {"selfplay": Learner, "sb3": Sb3Trainer}
FOREIGN = (
    "keeper.safetensors",
    "notes.txt",
    "checkpoints/mine.safetensors",
    "checkpoints/step-0000000001.safetensors.bak",
    "tensorboard/other/events.out.tfevents.1",
)


def plant(folder):
    for name in FOREIGN:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def are_intact(folder):
    return all((folder / name).read_text() == name for name in FOREIGN)


@both_trainers
def test_overwrite_deletes_only_what_a_run_wrote(tmp_path, trainer):
    train(trainer, tmp_path, steps=400)
    old = set(contents(tmp_path))
    plant(tmp_path)
    train(trainer, tmp_path, overwrite=True, steps=1)
    assert are_intact(tmp_path)
    assert [name for name in old & set(contents(tmp_path)) if "/" in name] == []
    assert max(row["steps"] for row in runs.read_log(tmp_path)) < 400


@pytest.mark.parametrize(
    ("trainer", "setting"),
    [("selfplay", each) for each in ("start_from", "opponents", "teacher", "baselines")]
    + [("sb3", "opponent")],
)
def test_overwrite_spares_a_run_that_the_new_one_needs(tmp_path, trainer, setting):
    before = contents(train("selfplay", tmp_path, steps=1))
    with pytest.raises(ValueError, match="would delete"):
        train(trainer, tmp_path, overwrite=True, **{setting: tmp_path})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["config.toml", "run.json"])
def test_a_run_that_cannot_resume_names_the_missing_file(tmp_path, name):
    (train("selfplay", tmp_path, steps=1) / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"has no {name}"):
        resume("selfplay", tmp_path)


@pytest.mark.parametrize("facts", ['{"format": 1, "kind": "theirs"}', "[]", "no JSON"])
def test_another_tools_folder_is_left_alone(tmp_path, facts):
    for name in ("config.toml", "best.safetensors", "run.json"):
        (tmp_path / name).write_text(facts)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="other files"):
        train("selfplay", tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@both_trainers
def test_a_live_run_cannot_be_replaced_or_joined(tmp_path, trainer):
    def intrude(row):
        before = contents(tmp_path)["latest.safetensors"], contents(tmp_path)["run.json"]
        for attempt in (
            *(lambda other=other: train(other, tmp_path, overwrite=True) for other in TINY),
            lambda: resume(trainer, tmp_path),
        ):
            with pytest.raises(FileExistsError, match="another process"):
                attempt()
        assert (contents(tmp_path)["latest.safetensors"], contents(tmp_path)["run.json"]) == before
        return False

    train(trainer, tmp_path, callback=intrude)
    assert header(tmp_path)["steps"] == 0, "the callback ran, and stopped it"


@both_trainers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_the_run_resumes(tmp_path, monkeypatch, trainer, number):
    iterate, counted = TRAINERS[trainer].iterate, []

    def signalled(self):
        counted.append(self.tally.iterations)
        if counted == [0, 1]:
            signal.raise_signal(number)
        return iterate(self)

    monkeypatch.setattr(TRAINERS[trainer], "iterate", signalled)
    assert command(trainer, tmp_path) == 130
    stopped = header(tmp_path)
    assert 0 < stopped["progress"] < 1
    assert command(trainer, tmp_path, "--resume", tiny=False) == 0
    assert counted == list(range(len(counted))) and header(tmp_path)["progress"] == 1
    assert [row["steps"] for row in runs.read_log(tmp_path)].count(0) == 1


def test_a_resumed_sb3_run_has_its_weights_and_optimiser_and_new_deals(tmp_path):
    config = build_config(Sb3Config, None, TINY["sb3"])
    first, second = Sb3Trainer(config), Sb3Trainer(config)
    first_deals = Sb3Trainer(config).model.env.reset()
    first.iterate()
    state.save_state(first, tmp_path)
    state.restore(second, *state.read_state(tmp_path, config))
    ours, theirs = first.state(), second.state()
    assert len(ours) > 1 and ours.keys() == theirs.keys() and first.tally == second.tally
    assert all(ours[part][n].equal(theirs[part][n]) for part in ours for n in ours[part])
    assert (second.model.env.reset() != first_deals).any()


def test_both_trainers_log_the_same_columns(tmp_path):
    logs = [runs.read_log(train(each, tmp_path / each, steps=400)) for each in TINY]
    assert logs[0][-1].keys() == logs[1][-1].keys()
    page = (SAMPLES.parents[1] / "docs/reference/formats.md").read_text(encoding="utf-8")
    assert all(f"`{name.replace('greedy', 'NAME')}`" in page for name in logs[0][-1])


@both_trainers
def test_config_toml_holds_every_setting(tmp_path, trainer):
    assert command(trainer, tmp_path) == 0
    stored = tomllib.loads((tmp_path / "config.toml").read_text())
    kind = Config if trainer == "selfplay" else Sb3Config
    assert stored.keys() == kind.__annotations__.keys()
    assert Rules.from_dict(stored["rules"]) == Rules(max_turns=6)


@pytest.mark.parametrize(
    ("trainer", "old", "new"),
    [
        ("selfplay", "players = 2", "players = 3"),
        ("selfplay", "clip = 0.4", "clip = 0.3"),
        ("sb3", "jokers = 2", "jokers = 0"),
        ("sb3", 'opponent = "greedy"', 'opponent = "random"'),
        ("released", "players = 2", "players = 3"),
        ("released", "tables = []", "tables = [3]"),
    ],
)
def test_an_edited_config_does_not_resume(tmp_path, trainer, old, new):
    if trainer == "released":
        trainer, folder = "selfplay", shutil.copytree(SAMPLES / "run-selfplay-v1", tmp_path / "run")
    else:
        folder = train(trainer, tmp_path, steps=1)
    path = folder / "config.toml"
    path.write_text(path.read_text().replace(old, new))
    before = contents(folder)
    with pytest.raises(ValueError, match=f"keeps its {old.split()[0]}"):
        resume(trainer, folder, steps=5000)
    assert contents(folder) == before


def test_a_folder_emptied_by_a_shell_takes_a_new_run(tmp_path):
    for name in (".lock", ".DS_Store"):
        (tmp_path / name).touch()
    assert header(train("selfplay", tmp_path))["progress"] == 1


def test_a_tilde_works_in_every_path(tmp_path, monkeypatch):
    home, here = tmp_path / "home", tmp_path / "here"
    home.mkdir(), here.mkdir()
    monkeypatch.chdir(here)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    (home / "house.toml").write_text("jokers = 0")
    (home / "mine.toml").write_text('rules = "house.toml"')
    assert command("selfplay", "~/a", "~/mine.toml") == 0
    named = {"start_from": "~/a", "opponents": ["~/a"], "baselines": ["~/a"]}
    train("selfplay", "~/b", rules="~/house.toml", **named)
    resume("selfplay", "~/b", steps=200)
    train("sb3", "~/c", opponent="~/a", jokers=0)
    assert runs.read_log("~/b")[-1]["steps"] >= 200 and header(home / "a")["rules"]["jokers"] == 0
    assert read_facts("~/c")["kind"] == "sb3"
    assert list(here.iterdir()) == []


def test_the_printed_command_is_quoted_for_the_shell(tmp_path, capsys, monkeypatch):
    folder = tmp_path / "my run"
    for platform, quoted in (("linux", shlex.quote(str(folder))), ("win32", f'"{folder}"')):
        monkeypatch.setattr("rummy_training.training.launch", lambda *_, **__: folder)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            assert command("sb3", folder) == 0
        assert capsys.readouterr().out.endswith(f"rummy score {quoted}\n")


class Killed(BaseException):
    pass


def kill_at(patch, count):
    """After `count` changes to the disk no other happens, so nothing is tidied up either."""
    left = [count]

    def mortal(call):
        def change(path, *args, **keywords):
            if Path(path).name != ".rummy.lock":  # the system frees that
                left[0] -= 1
                if left[0] < 0:
                    raise Killed
            return call(path, *args, **keywords)

        return change

    for name in ("replace", "unlink", "rmdir"):
        patch.setattr(os, name, mortal(getattr(os, name)))


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_any_order_of_train_kill_resume_and_overwrite(tmp_path, monkeypatch, seed):
    draw, planted, outcomes = random.Random(seed), False, set()
    for _ in range(14):
        trainer, action = draw.choice(list(TINY)), draw.choice(["train", "resume", "overwrite"])
        owner = read_facts(tmp_path)["kind"] if (tmp_path / "run.json").exists() else None
        resumable = (tmp_path / "config.toml").exists()
        allowed = {"train": not owner, "resume": resumable and owner == trainer, "overwrite": True}
        before = contents(tmp_path)
        try:
            with monkeypatch.context() as patch:
                kill_at(patch, draw.choice([draw.randrange(12), draw.randrange(40), 10**6]))
                if action == "resume":
                    resume(trainer, tmp_path, steps=draw.choice([100, 250]))
                else:
                    train(trainer, tmp_path, overwrite=action == "overwrite")
        except Killed:
            outcomes.add("killed")
            assert allowed[action]
        except (ValueError, FileExistsError, FileNotFoundError):
            outcomes.add("refused")
            assert not allowed[action] and contents(tmp_path) == before
        else:
            outcomes.add("finished")
            assert allowed[action] and header(tmp_path)["progress"] == 1
            assert header(tmp_path)["kind"] == trainer
            assert runs.read_log(tmp_path)[-1]["steps"] == header(tmp_path)["steps"]

        assert not planted or are_intact(tmp_path)
        if (tmp_path / "log.csv").exists():
            steps = [row["steps"] for row in runs.read_log(tmp_path)]
            assert steps == sorted(steps)
        for path in [*tmp_path.glob("[bl]*.safetensors"), *tmp_path.glob("*/step-*.safetensors")]:
            assert checkpoint.read_header(path)["kind"] == read_facts(tmp_path)["kind"]
            load_agent(path, Rules(max_turns=6))
        if (tmp_path / "run.json").exists() and not planted:
            plant(tmp_path)
            planted = True
    assert outcomes == {"killed", "refused", "finished"}


def test_an_older_sb3_run_says_that_it_cannot_resume_and_can_be_replaced(tmp_path):
    shutil.copy(SAMPLES / "run-1.json", tmp_path / "run.json")
    shutil.copy(SAMPLES / "sb3-1.safetensors", tmp_path / "latest.safetensors")
    (tmp_path / "config.toml").write_text('network = "mlp"')
    before = weights(tmp_path)
    with pytest.raises(FileNotFoundError, match="has no resume.safetensors"):
        resume("sb3", tmp_path)
    assert weights(tmp_path) == before
    train("sb3", tmp_path, overwrite=True, seed=5)
    assert json.loads((tmp_path / "run.json").read_text())["seed"] == 5


def test_a_run_from_before_a_rule_existed_resumes_under_its_default_alone(tmp_path):
    train("selfplay", tmp_path, steps=1, mix=[{"share": 0.5, "players": 3}])
    header, tensors = checkpoint.load(tmp_path / "resume.safetensors")
    for rules in (header["settings"]["rules"], header["settings"]["mix"][0]["rules"]):
        del rules["jokers"]
    safetensors.torch.save_file(tensors, tmp_path / state.RESUME, {"rummy": json.dumps(header)})
    with pytest.raises(ValueError, match="keeps its jokers, 2; it cannot be 0"):
        resume("selfplay", tmp_path, jokers=0)
    assert read_facts(resume("selfplay", tmp_path, steps=40))["decisions"] >= 40
