"""`rummy bench` reports what it measured. No test here depends on how fast anything is."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from rummy_env import Batch, Rules
from rummy_training.bench import cases, report, startup, suite, timing, workloads
from rummy_training.cli import main
from rummy_training.outputs import claim

QUICK = ["--seconds", "0.001", "--repeats", "2"]
SAMPLE = Path(__file__).parents[1] / "samples" / "bench-1.json"


def test_a_rate_is_work_done_over_time_taken(monkeypatch):
    clock = [0.0]

    def work():
        clock[0] += 0.25
        return 100

    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    assert timing.rate(work, 1) == 400
    assert [key for key, _ in timing.in_turns({"a": work, "b": work}, 1, 2)] == list("abab")


def test_batch_work_counts_the_decisions_that_it_makes(monkeypatch):
    work, made, step = workloads.batch_random(Rules(), 10), [], Batch.step
    monkeypatch.setattr(Batch, "step", lambda b, actions: made.extend(actions) or step(b, actions))
    assert work() == len(made)


@pytest.mark.slow
def test_the_report_as_json_markdown_and_a_chart(tmp_path, capsys):
    sections = ["--only", "ways", "--only", "players", "--only", "memory"]
    assert main(["bench", *sections, *QUICK, "--json", "--report", str(tmp_path)]) == 0
    printed, sample = json.loads(capsys.readouterr().out), json.loads(SAMPLE.read_text())
    assert printed == json.loads((tmp_path / "bench.json").read_text())
    assert printed["format"] == sample["format"] and printed.keys() == sample.keys()
    assert printed["measurements"][0].keys() == sample["measurements"][0].keys()
    medians = {m["key"]: m["median"] for m in printed["measurements"]}
    assert {"batch", "aec", "sb3", "vector", "gymnasium", "copy", "zeros"} <= medians.keys()
    assert min(medians.values()) > 0 and medians["state_bytes"] <= 1024
    (ratio,) = (each for each in printed["ratios"] if each["key"] == "players_8")
    assert ratio["ratio"] == medians["players_8"] / medians["players_2"]
    assert report.figure(medians["batch"]) in (tmp_path / "bench.md").read_text()
    assert Image.open(tmp_path / "bench.png").width > 500


def test_missing_peers_are_skipped_by_name(monkeypatch, capsys):
    for name in ("pyspiel", "rlcard", "jax"):
        monkeypatch.setitem(sys.modules, name, None)
    assert main(["bench", "--only", "peers", *QUICK]) == 0
    printed = capsys.readouterr().out
    for name in ("OpenSpiel", "RLCard", "Pgx", "PettingZoo"):
        assert f"Skipped {name}" in printed


def test_peers_are_timed_only_when_asked_for():
    assert "open_spiel" not in suite._chosen([], peers=False)
    assert suite._chosen(["headline"], peers=True) & set(suite.PEERS) == {"open_spiel"}


def test_start_up_scripts_run_and_a_failing_one_is_not_a_timing():
    assert len(startup.cold(startup.YARDSTICK)) == 1
    assert len(startup.warm({"empty": ""}, 3)["empty"]) == 3
    for script in startup.AEC, startup.BATCH:
        exec(script, {})
    with pytest.raises(OSError, match="ZeroDivisionError"):
        startup.cold("1 / 0")


@pytest.mark.parametrize(
    ("words", "cause"),
    [("--only fast", "'fast'"), ("--seconds 0", "seconds"), ("--repeats 0", "repeats")],
)
def test_a_bad_option_is_named(words, cause, capsys):
    assert main(["bench", *words.split()]) == 1
    assert cause in capsys.readouterr().err


def test_threads_are_compared_at_their_best_sizes(monkeypatch):
    keys = [key for key in suite.CASES if key.startswith("threads_")]
    speeds = dict.fromkeys(keys, 1.0) | {"threads_1@1024": 4.0, "threads_2@4096": 6.0}
    monkeypatch.setattr(suite, "CASES", {key: cases.Case(key, lambda: None) for key in keys})
    monkeypatch.setattr(suite, "in_turns", lambda *_: speeds.items())
    results = suite.run(["threads"])
    assert [ratio for _, ratio in results.ratios()] == [1.5]
    assert results.measurements["threads_2"].label == "threads_2@4096"


def test_a_report_leads_with_the_menu_and_the_time_to_pass_expert(monkeypatch):
    passed = {1: 7.0, 2: 5.0, 3: 9.0}
    monkeypatch.setattr(
        suite, "CASES", {key: cases.Case(key, int) for key in ("batch", "vector_menu")}
    )
    monkeypatch.setattr(suite, "in_turns", lambda works, *_: [(key, 2.0) for key in works])
    monkeypatch.setattr(suite, "_start_up", lambda *_: None)
    monkeypatch.setattr(
        "rummy_training.bench.learners.seconds_to_pass",
        lambda trainer, seed: {"expert": passed[seed]},
    )
    results = suite.run(["headline"])
    assert next(report.tables(results)).rows == [
        ("vector_menu", "2 decisions/s", ""),
        ("rummy train: time to pass expert", "7 s", "5 to 9"),
        ("batch", "2 decisions/s", ""),
    ]
    assert list(results.skipped) == ["rummy train: time to pass greedy"]


def test_a_report_goes_home_and_a_narrow_terminal_cuts_no_figure(tmp_path, monkeypatch, capsys):
    for name, value in (("HOME", tmp_path), ("USERPROFILE", tmp_path), ("COLUMNS", 24)):
        monkeypatch.setenv(name, str(value))
    assert main(["bench", "--only", "memory", "--report=~/out"]) == 0
    printed = capsys.readouterr().out
    for measured in json.loads((tmp_path / "out" / "bench.json").read_text())["measurements"]:
        assert f"{measured['median']:,.0f}" in printed


def test_a_report_has_one_writer_and_replaces_only_an_earlier_one(tmp_path, capsys):
    words = ["bench", "--only", "memory", f"--report={tmp_path}"]
    with claim(tmp_path, folder=True):
        assert main(words) == 1 and "another process" in capsys.readouterr().err
    (tmp_path / "bench.png").write_text("mine")
    assert main(words) == 1 and "not part of a report" in capsys.readouterr().err
    (tmp_path / "bench.json").write_text("{}")
    assert main(words) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bench.json", "bench.md"]
