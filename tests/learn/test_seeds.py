"""Several seeds side by side: the same runs, whatever carries them."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from tiny_runs import both_trainers, command, contents, header, resume, train, weights

from rummy_training import runs
from rummy_training.runs.folder import locked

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


def test_the_command_trains_seeds_in_processes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("rummy_training.runs.seeds.usable_cores", lambda: 1)
    assert command("selfplay", tmp_path / "a", "--seeds=2") == 0
    assert "rummy compare" in capsys.readouterr().out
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
        resume("selfplay", tmp_path, seeds=3, executor=executor)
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
    with locked(tmp_path / "seed-2"), pytest.raises(FileExistsError, match="another process"):
        train("selfplay", tmp_path, overwrite=True, **again)
    with pytest.raises(ValueError, match="would delete"):
        train("selfplay", tmp_path, overwrite=True, start_from=tmp_path / "seed-1", **again)
    with pytest.raises(ValueError, match="keeps its clip"):
        resume("selfplay", tmp_path, seeds=4, clip=0.3, executor=threads)
    assert contents(tmp_path) == before

    train("sb3", tmp_path, overwrite=True, **again)
    assert runs.read_facts(tmp_path / "seed-0")["kind"] == "sb3"
    assert not (tmp_path / "seed-1").exists()
    assert contents(tmp_path / "seed-2") == {"notes.txt": b"mine"}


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
    assert weights(folder / "seed-0") == weights(train("selfplay", tmp_path / "single"))
    steps = [row["steps"] for row in runs.read_log(folder / "seed-1")]
    assert steps.count(int(died.read_text())) == 1 and header(folder / "seed-1")["progress"] == 1
