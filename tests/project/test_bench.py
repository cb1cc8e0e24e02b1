"""`rummy bench` reports what it measured. No test here depends on how fast anything is."""

import json
import sys
from itertools import islice, repeat
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import pytest
from PIL import Image

import rummy_env
from rummy_env import Batch, Game
from rummy_training.bench import suite, workloads
from rummy_training.cli import main
from rummy_training.outputs import claim

QUICK = ["--seconds", "0.001", "--repeats", "2"]
SAMPLE = Path(__file__).parents[1] / "samples" / "bench-1.json"


@pytest.fixture
def made_up(monkeypatch):
    """Every speed is 6, but the yardstick's is 2, and every wait is 7, 5 and 9 seconds."""
    monkeypatch.setattr(suite, "rate", lambda work, _: next(work))
    for key, case in suite.CASES.items():
        if case.unit == suite.SECONDS:
            case = case._replace(start=lambda repeats: [7.0, 5.0, 9.0][:repeats])
        else:
            case = case._replace(start=repeat(2 if key == suite.YARDSTICK else 6).__iter__)
        monkeypatch.setitem(suite.CASES, key, case)


def measured(capsys, *words):
    assert main(["bench", "--json", *words]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_rate_is_work_done_over_time_taken(monkeypatch):
    clock = [0.0]

    def work():
        while True:
            clock[0] += 0.25
            yield 100

    monkeypatch.setattr(suite, "perf_counter", lambda: clock[0])
    assert suite.rate(work(), 1) == 400


@pytest.mark.parametrize(
    ("prepare", "owner", "method", "moves"),
    [
        (lambda: workloads.batch(10), lambda: Batch, "step", len),
        (workloads.text_moves, lambda: Game, "play", lambda _: 1),
        (workloads.aec_env, lambda: type(rummy_env.env()), "step", lambda a: a is not None),
        (workloads.parallel_env, lambda: type(rummy_env.parallel_env()), "step", lambda _: 1),
        (workloads.single_env, lambda: type(gymnasium.make(workloads.POOL)), "step", lambda _: 1),
    ],
)
def test_work_counts_the_moves_that_it_makes(monkeypatch, prepare, owner, method, moves):
    work, made, original = prepare(), [], getattr(owner(), method)
    monkeypatch.setattr(owner(), method, lambda x, a: made.append(moves(a)) or original(x, a))
    assert sum(islice(work, 300)) == sum(made) > 0


@pytest.mark.slow
def test_every_speed_is_timed(capsys):
    pytest.importorskip("pyspiel")
    speeds = {key: case for key, case in suite.CASES.items() if case.unit != suite.SECONDS}
    document = measured(capsys, *{f"--only={case.section}" for case in speeds.values()}, *QUICK)
    medians = {each["key"]: each["median"] for each in document["measurements"]}
    assert medians.keys() == speeds.keys() and min(medians.values()) > 0


@pytest.mark.usefixtures("made_up")
def test_a_report_leads_with_the_pool_training_and_a_score(tmp_path, capsys):
    document = measured(capsys, "--peers", f"--report={tmp_path}")
    sample = json.loads(SAMPLE.read_text(encoding="utf-8"))
    assert document == json.loads((tmp_path / "bench.json").read_text(encoding="utf-8"))
    assert document["format"] == sample["format"] and document.keys() == sample.keys()
    assert document["measurements"][0].keys() == sample["measurements"][0].keys()
    assert document["ratios"][0].keys() == {"label", "key", "against", "ratio"}
    assert {each["ratio"] for each in document["ratios"]} == {3}
    assert (tmp_path / "bench.md").read_text(encoding="utf-8").splitlines()[2:5] == [
        "| RummyPool-v0, 1,024 games | 6 learner steps/s | 6 to 6 | 3 |",
        "| rummy train, until it passes expert | 7 s | 5 to 9 |  |",
        "| rummy score greedy | 7 s | 5 to 9 |  |",
    ]
    assert Image.open(tmp_path / "bench.png").width > 500


@pytest.mark.usefixtures("made_up")
def test_the_peer_is_timed_only_when_asked_for(capsys):
    def keys(*words):
        return [each["key"] for each in measured(capsys, *words)["measurements"]]

    assert set(keys()) == suite.CASES.keys() - {"open_spiel"}
    assert keys("--only=headline", "--peers") == [*suite.HEADLINE, "open_spiel"]


def test_a_missing_peer_is_skipped_by_name(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    assert main(["bench", "--only", "peers", *QUICK]) == 0
    assert "Skipped OpenSpiel's Gin Rummy: pyspiel is not installed" in capsys.readouterr().out


def test_a_command_that_fails_is_not_a_timing():
    assert len(workloads.program(["-m", "rummy_training", "--version"], 1)) == 1
    with pytest.raises(OSError, match="unknown command"):
        workloads.program(["-m", "rummy_training", "nothing"], 1, cold=True)


@pytest.mark.slow
def test_the_time_to_pass_expert_ends_at_the_first_margin_above_zero(monkeypatch):
    margins = [1.0, 0.0]
    monkeypatch.setattr(
        "rummy_training.measure.views.evaluation.evaluate",
        lambda *_, **__: [SimpleNamespace(margin=margins.pop())],
    )
    (seconds,) = workloads.training(1)
    assert not margins and seconds >= 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [("--only fast", "'fast'"), ("--seconds 0", "seconds"), ("--repeats 0", "repeats")],
)
def test_a_bad_option_is_named(words, cause, capsys):
    assert main(["bench", *words.split()]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.usefixtures("made_up")
def test_a_report_goes_home_and_a_narrow_terminal_cuts_no_figure(tmp_path, monkeypatch, capsys):
    for name, value in (("HOME", tmp_path), ("USERPROFILE", tmp_path), ("COLUMNS", 24)):
        monkeypatch.setenv(name, str(value))
    assert main(["bench", "--only", "commands", "--report=~/out"]) == 0
    assert capsys.readouterr().out.count("5 to 9") == 4
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["bench.json", "bench.md"]


@pytest.mark.usefixtures("made_up")
def test_a_report_has_one_writer_and_replaces_none(tmp_path, capsys):
    words = ["bench", "--only", "startup", f"--report={tmp_path}"]
    with claim(tmp_path, folder=True):
        assert main(words) == 1 and "another process" in capsys.readouterr().err
    assert main(words) == 0
    before = (tmp_path / "bench.json").read_bytes()
    assert main([*words, "--repeats=1"]) == 1 and "already holds" in capsys.readouterr().err
    assert (tmp_path / "bench.json").read_bytes() == before
