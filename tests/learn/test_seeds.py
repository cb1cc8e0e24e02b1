"""Several seeds side by side: the same runs, whatever carries them."""

import os
import pickle
import shutil
import signal
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tiny_runs import both_trainers, command, contents, header, resume, train, weights

from rummy_training import checkpoint, runs
from rummy_training.outputs import claim
from rummy_training.run_files import read_facts

pytestmark = pytest.mark.usefixtures("plain_curves")


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as executor:
        yield executor


def are_as_single_runs(trainer, folder, seeds):
    singles = [weights(train(trainer, folder.parent / f"{seed}", seed=seed)) for seed in seeds]
    assert singles[0] != singles[1]
    return [weights(folder / f"seed-{seed}") for seed in seeds] == singles


@both_trainers
def test_seeds_in_threads_are_the_runs_that_each_seed_gives(tmp_path, threads, trainer):
    seen = []
    folder = train(trainer, tmp_path / "a", seeds=2, seed=5, executor=threads, callback=seen.append)
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["seed-5", "seed-6"]
    assert {row["seed"] for row in seen if not row["steps"]} == {5, 6}
    assert are_as_single_runs(trainer, folder, (5, 6))


@pytest.mark.slow
def test_the_command_trains_seeds_in_processes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rummy_training.runs.seeds.usable_cores", lambda: 1)
    assert command("selfplay", tmp_path / "a", "--seeds=2") == 0
    assert "rummy compare" in capsys.readouterr().out  # its short rounds are not the score's
    assert are_as_single_runs("selfplay", tmp_path / "a", (0, 1))


def test_a_signal_stops_every_seed_and_resume_finishes_them_and_adds_more(tmp_path):
    def terminate(row):
        signal.raise_signal(signal.SIGTERM)

    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(KeyboardInterrupt):
            settings = {"steps": 10**9, "callback": terminate}
            train("selfplay", tmp_path, seeds=2, executor=executor, **settings)
        assert header(tmp_path / "seed-0")["steps"] > 0
        assert not (tmp_path / "seed-1" / "latest.safetensors").exists()
        resume("selfplay", tmp_path, steps=100, executor=executor)
        done = weights(tmp_path / "seed-1")
        resume("selfplay", tmp_path, seeds=3, steps=100, executor=executor)
    assert [header(tmp_path / f"seed-{seed}")["progress"] for seed in range(3)] == [1, 1, 1]
    assert weights(tmp_path / "seed-1") == done


def test_one_seeds_error_spares_the_others(tmp_path, threads):
    with pytest.raises(ZeroDivisionError, match="seed-0"):
        train("selfplay", tmp_path, seeds=2, executor=threads, callback=lambda row: 1 / row["seed"])
    assert header(tmp_path / "seed-1")["progress"] == 1


def test_seeds_are_replaced_all_together_or_not_at_all(tmp_path, threads):
    train("selfplay", tmp_path, seeds=3, executor=threads, steps=1)
    (tmp_path / "seed-2" / "notes.txt").write_text("mine")
    before, again = contents(tmp_path), {"seeds": 1, "executor": threads, "steps": 1}
    with pytest.raises(FileExistsError, match="already holds a run"):
        train("selfplay", tmp_path, seed=7, **again)
    with (
        claim(tmp_path / "seed-2", folder=True),
        pytest.raises(FileExistsError, match="another process"),
    ):
        train("selfplay", tmp_path, overwrite=True, **again)
    with pytest.raises(ValueError, match="would delete"):
        train("selfplay", tmp_path, overwrite=True, start_from=tmp_path / "seed-1", **again)
    with pytest.raises(ValueError, match="keeps its clip"):
        resume("selfplay", tmp_path, seeds=4, clip=0.3, executor=threads)
    assert contents(tmp_path) == before

    train("sb3", tmp_path, overwrite=True, **again)
    assert read_facts(tmp_path / "seed-0")["kind"] == "sb3"
    assert not (tmp_path / "seed-1").exists()
    assert contents(tmp_path / "seed-2") == {"notes.txt": b"mine"}


def test_one_run_and_seeds_replace_each_other_only_when_asked(tmp_path, threads):
    group = {"seeds": 2, "executor": threads, "steps": 1}
    train("selfplay", tmp_path, **group)
    with pytest.raises(FileExistsError, match="already holds a run"):
        train("selfplay", tmp_path, steps=1)
    train("selfplay", tmp_path, steps=1, overwrite=True)
    assert header(tmp_path)["progress"] == 1 and not list(tmp_path.glob("seed-*"))
    train("selfplay", tmp_path, overwrite=True, **group)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["seed-0", "seed-1"]


def test_notes_in_a_seeds_folder_outlast_its_replacement(tmp_path, threads):
    group = {"seeds": 1, "executor": threads, "steps": 1, "overwrite": True}
    train("selfplay", tmp_path, **group)
    (tmp_path / "seed-0" / "notes.txt").write_text("mine")
    train("sb3", tmp_path, **group)
    assert header(tmp_path / "seed-0")["kind"] == "sb3"
    assert (tmp_path / "seed-0" / "notes.txt").read_text() == "mine"


def budgets(group):
    """Each seed's budget in its config.toml, and in the settings that its state was saved with."""
    found = []
    for run in sorted(group.glob("seed-*")):
        found.append(tomllib.loads((run / "config.toml").read_text())["steps"])
        assert checkpoint.read_header(run / "resume.safetensors")["settings"]["steps"] == found[-1]
    return found


@both_trainers
@pytest.mark.parametrize("longer", [0, 1])
def test_each_seed_of_a_resumed_group_keeps_its_own_budget(tmp_path, threads, trainer, longer):
    train(trainer, tmp_path, seeds=2, executor=threads, steps=32)
    resume(trainer, tmp_path / f"seed-{longer}", steps=96)
    wanted, before = [(96, 32), (32, 96)][longer], contents(tmp_path)
    resume(trainer, tmp_path, executor=threads)
    if longer:  # the first command again, as after an interruption
        train(trainer, tmp_path, seeds=2, executor=threads, steps=32, resume=True)
    assert tuple(budgets(tmp_path)) == wanted
    for name, content in contents(tmp_path).items():
        if "latest" in name or "config" in name:
            assert content == before[name]

    with pytest.raises(ValueError, match="differ in steps"):
        resume(trainer, tmp_path, seeds=3, executor=threads)
    resume(trainer, tmp_path, seeds=3, executor=threads, steps=32)
    assert tuple(budgets(tmp_path)) == (*wanted, 32)


def test_a_group_with_a_gap_resumes_the_seeds_that_it_has(tmp_path, threads):
    for seed in (0, 2):
        train("selfplay", tmp_path / f"seed-{seed}", seed=seed, steps=1)
    resume("selfplay", tmp_path, executor=threads, steps=40)
    assert budgets(tmp_path) == [40, 40] and header(tmp_path / "seed-2")["steps"] >= 40


class Client:
    def get_executor(self):
        pass


class Elsewhere(ThreadPoolExecutor):
    """Its workers do not share our disk."""

    def submit(self, task, *arguments):
        moved = (each.parent / "x" / "y" if isinstance(each, Path) else each for each in arguments)
        return super().submit(task, *moved)


class Pickling(ThreadPoolExecutor):
    def submit(self, *task):
        return super().submit(*pickle.loads(pickle.dumps(task)))


def test_no_seed_is_deleted_for_an_executor_that_cannot_train(tmp_path, threads):
    again = {"seeds": 2, "steps": 1, "overwrite": True}
    train("selfplay", tmp_path, executor=threads, **again)
    before = contents(tmp_path)
    threads.shutdown()
    with Elsewhere() as elsewhere, Pickling() as pickling:
        for executor, message in [
            (Client(), r"client\.get_executor\(\)"),
            (threads, "after shutdown"),
            (elsewhere, "shared disk"),
            (pickling, "local object"),
        ]:
            with pytest.raises(Exception, match=message):
                train("selfplay", tmp_path, executor=executor, callback=lambda _: None, **again)
            assert contents(tmp_path) == before


@pytest.mark.slow
def test_dask_carries_seeds_past_the_death_of_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    died = tmp_path / "died"

    def die_once(row):
        if row["seed"] == 1 and row["steps"] and not died.exists():
            died.write_text(str(row["steps"]))
            os._exit(1)

    address = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **address) as cluster,
        distributed.Client(cluster) as client,
    ):
        executor = client.get_executor()
        folder = train("selfplay", tmp_path / "a", seeds=2, executor=executor, callback=die_once)
        before = contents(folder)
        with pytest.raises(TypeError, match="get_executor"):
            train("selfplay", folder, seeds=2, executor=client, overwrite=True)
        assert contents(folder) == before
        shutil.copytree(folder, tmp_path / "b")
        train("selfplay", tmp_path / "b", seeds=1, executor=executor, overwrite=True)
    assert [path.name for path in (tmp_path / "b").iterdir()] == ["seed-0"]
    assert weights(folder / "seed-0") == weights(train("selfplay", tmp_path / "single"))
    steps = [row["steps"] for row in runs.read_log(folder / "seed-1")]
    assert steps.count(int(died.read_text())) == 1 and header(folder / "seed-1")["progress"] == 1
