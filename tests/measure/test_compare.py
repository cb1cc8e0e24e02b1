"""`rummy compare` and `rummy_training.compare`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from safetensors.numpy import load_file, save_file

import rummy_training
from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_training import checkpoint, cli, compare, evaluate
from rummy_training.measure.methods import Origin, origin_of
from rummy_training.measure.views.comparison import learning_curves

SAMPLES = Path(__file__).parents[1] / "samples"


def make_runs(folder, seeds=(0, 1), steps=2064):
    """Copies of a stored run, with the weights shaken as if by other seeds."""
    for seed in seeds:
        run = shutil.copytree(SAMPLES / "run-selfplay-v1", folder / f"seed-{seed}")
        facts = json.loads((run / "run.json").read_text())
        (run / "run.json").write_text(json.dumps(facts | {"seed": seed}))
        for file in (run / "best.safetensors", run / "latest.safetensors"):
            header, rng = checkpoint.read_header(file), np.random.default_rng([seed, steps])
            weights = {k: w + rng.random(w.shape, w.dtype) for k, w in load_file(file).items()}
            header["steps"] = steps if file.stem == "latest" else 10
            save_file(weights, file, {"rummy": json.dumps(header)})
    return folder


class Slips:
    """Plays as a scripted agent, but takes the last legal move in a few positions of its own."""

    def __init__(self, name, seed):
        self.bot, self.seed, self.identity = scripted_agent(name, Rules()), seed, f"{name} {seed}"

    def act_batch(self, observations, masks):
        last = masks.shape[1] - 1 - masks[:, ::-1].argmax(1)
        slips = observations.sum(1) % 37 == self.seed
        return np.where(slips, last, self.bot.act_batch(observations, masks))


def seeds_of(name, count=3):
    if name == "random":
        return [scripted_agent(name, Rules(), seed) for seed in range(count)]
    return [Slips(name, seed) for seed in range(count)]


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
    alone = evaluate(methods["a"][0], "random", deals=60, seed=4)[0]
    assert results["a"].margins[0] == pytest.approx(alone.margins)
    first, second, together = str(results).splitlines()
    assert "2 and 3 training seeds and 60 deals), which does not show" in first
    assert "3 training seeds each and 60 deals), so it is the weaker method." in second
    assert second.endswith("Each had an unknown training budget and unknown opponents.")
    assert "Bonferroni" in together


def test_one_seed_gives_no_verdict_however_large_the_gap():
    results = compare(["greedy"], seeds_of("random"), against="random", deals=40)
    assert results.differences[0].margin_ci[1] < 0
    assert results.differences[0].differs is None
    assert "3 training seeds of one method and 40 deals" in str(
        results
    ) and "cannot speak of the method" in str(results)
    assert "weaker" not in str(results)


def test_adjusting_for_luck_keeps_the_raw_margin_and_narrows_the_interval():
    plain, adjusted = (
        compare(seeds_of("expert", 2), against="greedy", deals=100, adjust_luck=adjust)
        for adjust in (False, True)
    )
    assert adjusted[0].raw_margin == pytest.approx(plain[0].margin)
    assert np.ptp(adjusted[0].margin_ci) < 0.85 * np.ptp(plain[0].margin_ci)
    assert "adjusted for the luck" in str(adjusted)


@pytest.mark.parametrize("command", ["compare greedy", "eval greedy", "tournament greedy random"])
def test_too_few_deals_are_not_called_adjusted(rummy, command):
    few, enough = (rummy(f"{command} --adjust-luck --deals {deals}")[1] for deals in (20, 30))
    assert few.lower().count("adjusted") == 1 and "not adjusted for luck" in few
    assert "Adjusted" in enough and "not adjusted" not in enough


def test_the_command_gives_json_and_a_page_in_which_names_stay_text(tmp_path, capsys):
    first, second = make_runs(tmp_path / "a"), make_runs(tmp_path / "b&amp;$_$", (9, 10))
    words = f"compare {first} {second} --deals 4 --workers 1 --json --report {tmp_path}/out"
    assert cli.main(words.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "out" / "comparison.json").read_text())
    sample = json.loads((SAMPLES / "comparison-1c.json").read_text())
    assert shape(printed) == shape(sample | {"rules": sample["rules"] | {"rounds": None}})
    assert printed.keys() >= json.loads((SAMPLES / "comparison-1.json").read_text()).keys()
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

    a, b = make_runs(tmp_path / "a"), make_runs(tmp_path / "b", steps=9)
    refused(ValueError, "at least one")
    refused(ValueError, "named twice", a, a)
    refused(ValueError, "count twice", a, a / "seed-1")
    refused(ValueError, "count twice", [lambda view: view.legal_moves()[0]] * 2)
    refused(ValueError, "same seed", [a, b])
    refused(ValueError, "holds none", a, tmp_path)
    refused(FileNotFoundError, "nowhere", a, tmp_path / "nowhere")
    refused(ValueError, "'best' or 'latest'", a, checkpoint="last")
    refused(TypeError, "'precision'", a, precision=1)
    copies = [
        shutil.copy(a / "seed-0/best.safetensors", tmp_path / f"{k}.safetensors") for k in "xyz"
    ]
    refused(ValueError, "the same agent", copies)
    refused(ValueError, "the same agent", [copies[0], rummy_training.load_agent(copies[1])])
    (b / "seed-1" / "best.safetensors").write_bytes(b"torn")
    refused(ValueError, "seed-1", a, b)


def test_a_report_never_replaces_someone_elses_file(tmp_path, capsys):
    (tmp_path / "figure.pdf").write_text("mine")
    assert cli.main(["compare", "greedy", "--report", str(tmp_path)]) == 1
    assert "belongs to no comparison.json" in capsys.readouterr().err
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


def test_models_in_memory_resume_as_themselves(tmp_path):
    keywords = {"against": "greedy", "deals": 4}
    compare(seeds_of("random", 2), resume=tmp_path / "deals.jsonl", **keywords)
    resumed = compare(seeds_of("random")[::-1], resume=tmp_path / "deals.jsonl", **keywords)
    assert resumed.to_json() == compare(seeds_of("random")[::-1], **keywords).to_json()
    assert len((tmp_path / "deals.jsonl").read_text().splitlines()) == 1 + 3


def test_copies_that_nothing_identifies_are_still_noticed():
    copies = [lambda view: view.legal_moves()[0] for _ in range(2)]
    with pytest.raises(ValueError, match="the same agent"):
        compare(copies, deals=2)
    copies[0].identity, copies[1].identity = "one", "two"
    assert "are they copies" in str(compare(copies, deals=2))


def test_the_sentence_gives_the_rules_the_budgets_and_the_opponents_part(tmp_path):
    short, long = make_runs(tmp_path / "a", steps=1000), make_runs(tmp_path / "b", steps=60_000)
    said = str(compare({"A": short, "B": long}, against="greedy-v1", deals=4))
    assert said.startswith("Against greedy-v1 (2 players, one round), B scored")
    assert "but the budgets are unequal" in said and "so it is" not in said
    assert "B had 60,000 decisions, was trained against this opponent, and was selected" in said
    assert "; A had 1,000 decisions" in said

    equal = make_runs(tmp_path / "c", steps=1040)
    said = str(compare({"A": short, "C": equal}, against="greedy", checkpoint="latest", deals=4))
    assert "unequal" not in said and "was trained against this opponent, and was not sel" in said
    said = str(compare({"A": short}, against="expert", deals=4, sample=True))
    assert "A (sampled) scored" in said and "was not trained against this opponent" in said


def test_an_agents_origin_comes_from_its_run_folder(tmp_path):
    run = make_runs(tmp_path, [0]) / "seed-0"
    best = Origin("features_v1", 2064, ("greedy",), ("greedy",), (), True, 0)
    assert origin_of(run) == origin_of(f"search@8:{run / 'best.safetensors'}") == best
    early = origin_of(run / "checkpoints" / "step-0000001239.safetensors")
    assert early == Origin("features_v1", 1239, ("greedy",), (), (), True, 0)
    sb3 = origin_of(SAMPLES / "run-sb3-v1")
    assert sb3 == Origin("full_menu", 96, ("greedy",), (), (), False, 0)
    loose = origin_of(shutil.copy(run / "latest.safetensors", tmp_path))
    assert (loose.decisions, loose.was_trained_against("greedy")) == (2064, None)
    assert origin_of("expert") is origin_of(seeds_of("random")[0]) is None

    (run / "config.toml").write_text('start_from = "champion"')
    tuned = origin_of(run)
    assert [tuned.was_trained_against(name) for name in ("expert-v1", "greedy")] == [True, None]
    assert [tuned.was_selected_against(name) for name in ("expert", "greedy")] == [True, False]


def test_the_command_names_methods(capsys):
    words = [
        "compare",
        "greedy",
        "random",
        "--deals",
        "2",
        "--workers",
        "1",
        "--json",
        "--name",
        "First",
    ]
    assert cli.main(words) == 1 and "once for each" in capsys.readouterr().err
    assert cli.main([*words, "--name", "lr=0.1, long"]) == 0
    methods = json.loads(capsys.readouterr().out)["methods"]
    assert [each["name"] for each in methods] == ["First", "lr=0.1, long"]


@pytest.mark.parametrize(("count", "letters"), [(3, 20), (12, 90)])
def test_the_legend_fits_the_figure(count, letters):
    names = [f"{k:W<{letters}}" for k in range(count)]
    methods = dict(zip(names, seeds_of("random", count), strict=True))
    drawn = compare(methods, deals=2).report().figure(Figure(layout="constrained"))
    FigureCanvasAgg(drawn).draw()
    (legend,) = drawn.legends
    box = legend.get_window_extent()
    assert all(drawn.bbox.contains(*corner) for corner in box.corners())
    assert drawn.axes[0].bbox.y1 <= box.y0 and drawn.axes[0].bbox.height > 2 * drawn.dpi
    assert [text.get_text().replace("\n", "") for text in legend.get_texts()] == names


HEAD, ROWS = "steps,seconds,margin/greedy", ["0,0,-9", "50,1.5,1", "100,3,10"]
EDITED = {
    "sorted": [HEAD, *ROWS[::-1]],
    "an empty cell": [HEAD, ROWS[0], "50,,1", ROWS[2]],
    "decimal commas": ["steps;seconds;margin/greedy", "0;0;-9", "50;1,5;1", "100;3;10"],
}


@pytest.mark.parametrize("how", EDITED)
def test_a_log_that_was_edited_in_a_spreadsheet_gives_the_true_curve(tmp_path, how):
    runs = sorted(make_runs(tmp_path).iterdir())
    for run, lines in zip(runs, (EDITED[how], [HEAD, *ROWS]), strict=True):
        (run / "log.csv").write_text("\n".join(lines) + "\n")
    (curve,) = learning_curves(runs)
    assert (curve.steps, curve.seconds, curve.margin) == ([0, 50, 100], [0, 1.5, 3], [-9, 1, 10])
