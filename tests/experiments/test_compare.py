"""`rummy compare` and `rummy_training.compare`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rummy_training
from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_training import cli, compare, evaluate
from rummy_training.experiments.curves import learning_curves

SAMPLES = Path(__file__).parents[1] / "samples"


def make_runs(folder, seeds=(0, 1)):
    """Copies of a stored run, as if of other seeds."""
    for seed in seeds:
        run = shutil.copytree(SAMPLES / "run-selfplay-v1", folder / f"seed-{seed}")
        facts = json.loads((run / "run.json").read_text())
        (run / "run.json").write_text(json.dumps(facts | {"seed": seed}))
    return folder


def seeds_of(name, count=3):
    return [scripted_agent(name, Rules(), seed) for seed in range(count)]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(each) for key, each in value.items() if key != "versions"}
    return shape(value[0]) if isinstance(value, list) and value else None


def test_a_stronger_method_is_called_stronger_and_an_equal_one_is_not():
    methods = {"a": seeds_of("greedy"), "b": seeds_of("greedy", 2), "c": seeds_of("random")}
    results = compare(methods, against="random", deals=60, seed=4)
    equal, weaker = results.differences
    assert (equal.method, equal.differs, weaker.method, weaker.differs) == ("b", False, "c", True)
    assert weaker.margin_ci[0] < weaker.margin < weaker.margin_ci[1] < -30
    assert weaker.win_rate_ci[0] < weaker.win_rate < weaker.win_rate_ci[1] < 0
    alone = evaluate("greedy", "random", deals=60, seed=4)[0]
    assert results["a"].margins[0] == pytest.approx(alone.margins)
    first, second, together = str(results).splitlines()
    assert "2 and 3 training seeds and 60 deals), which does not show" in first
    assert second.endswith("3 training seeds each and 60 deals), so it is the weaker method.")
    assert "Bonferroni" in together


def test_one_seed_gives_no_verdict_however_large_the_gap():
    results = compare(["greedy"], seeds_of("random"), against="random", deals=40)
    assert results.differences[0].margin_ci[1] < 0
    assert results.differences[0].differs is None
    assert "40 deals alone" in str(results) and "cannot speak of the method" in str(results)
    assert "weaker" not in str(results)


def test_adjusting_for_luck_keeps_the_raw_margin_and_narrows_the_interval():
    plain, adjusted = (
        compare(seeds_of("expert", 2), against="greedy", deals=100, adjust_luck=adjust)
        for adjust in (False, True)
    )
    assert adjusted[0].raw_margin == pytest.approx(plain[0].margin)
    assert np.ptp(adjusted[0].margin_ci) < 0.85 * np.ptp(plain[0].margin_ci)
    assert "adjusted for the luck" in str(adjusted)


def test_the_command_gives_json_and_a_page_in_which_names_stay_text(tmp_path, capsys):
    first, second = make_runs(tmp_path / "a"), make_runs(tmp_path / "b&amp;$_$", (9, 10))
    words = f"compare {first} {second} --deals 4 --workers 1 --json --report {tmp_path}/out"
    assert cli.main(words.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "out" / "comparison.json").read_text())
    assert shape(printed) == shape(json.loads((SAMPLES / "comparison-1.json").read_text()))
    runs = [Path(run["agent"]).name for run in printed["methods"][1]["runs"]]
    assert runs == ["seed-9", "seed-10"]
    assert printed["methods"][0]["curves"][0]["margin"] == [-1.25, -25]
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    assert "b&amp;amp;$_$" in page and "b&amp;$" not in page
    assert (tmp_path / "out" / "figure.pdf").read_bytes().startswith(b"%PDF")


def test_real_seeds_with_doubts_about_them(tmp_path, capsys):
    small = {"games": 32, "rollout": 8, "steps": 600, "evaluation_deals": 2, "quiet": True}
    small |= {"baselines": ["greedy"], "opponents": [], "opponent_share": 0, "players": 3}
    rummy_training.train(tmp_path / "one", seed=1, **small)
    rummy_training.train(tmp_path / "two", lambda _: False, seed=2, entropy=0.5, **small)
    words = f"compare {tmp_path} --deals 4 --against greedy --checkpoint latest --workers 1"
    assert cli.main(words.split()) == 0
    printed = capsys.readouterr().out
    assert "differ in entropy." in printed and "two has used only" in printed
    assert "one has used" not in printed
    assert "3 players" in printed and "latest checkpoint" in printed


def test_curves_are_interpolated_only_where_every_run_was_measured(tmp_path):
    runs = sorted(make_runs(tmp_path).iterdir())
    head = "steps,seconds,margin/greedy,margin/expert\n"
    (runs[0] / "log.csv").write_text(f"{head}0,0,0,1\n50,1,,\n100,2,10,2\n")
    (runs[1] / "log.csv").write_text(f"{head}0,0,2,\n200,8,42,\n")
    (curve,) = learning_curves(runs)
    assert (curve.opponent, curve.steps, curve.seconds) == ("greedy", [0, 100], [0, 3])
    assert curve.margin == [1, 16]
    assert curve.high == pytest.approx([1 + 12.706, 16 + 6 * 12.706], abs=0.01)
    assert learning_curves(runs[:1])[0].low is None


def test_what_would_mislead_is_refused_before_any_play(tmp_path):
    def refused(error, words, *methods, **keywords):
        with pytest.raises(error, match=words):
            compare(*methods, progress=lambda *_: pytest.fail("it played"), **keywords)

    a, b = make_runs(tmp_path / "a"), make_runs(tmp_path / "b")
    refused(ValueError, "at least one")
    refused(ValueError, "named twice", a, a)
    refused(ValueError, "count twice", a, a / "seed-1")
    refused(ValueError, "same seed", [a, b])
    refused(ValueError, "holds none", a, tmp_path)
    refused(FileNotFoundError, "nowhere", a, tmp_path / "nowhere")
    refused(ValueError, "'best' or 'latest'", a, checkpoint="last")
    refused(TypeError, "'precision'", a, precision=1)
    refused(TypeError, "by their names", seeds_of("random"), resume=tmp_path / "deals")
    (b / "seed-1" / "best.safetensors").write_bytes(b"torn")
    refused(ValueError, "seed-1", a, b)


def test_a_report_never_replaces_someone_elses_file(tmp_path, capsys):
    (tmp_path / "figure.pdf").write_text("mine")
    assert cli.main(["compare", "greedy", "--report", str(tmp_path)]) == 1
    assert "not part of a report" in capsys.readouterr().err
    assert (tmp_path / "figure.pdf").read_text() == "mine"


def test_an_interrupted_comparison_goes_on_to_the_same_result(tmp_path):
    def stop(_, played, expected):
        if played == expected:
            raise KeyboardInterrupt

    keywords = {"against": "random", "deals": 20, "resume": tmp_path / "deals.jsonl"}
    with pytest.raises(KeyboardInterrupt) as caught:
        compare("greedy", "expert", progress=stop, **keywords)
    assert not hasattr(caught.value, "results")
    unbroken = compare("greedy", "expert", against="random", deals=20)
    assert compare("greedy", "expert", **keywords).to_json() == unbroken.to_json()
