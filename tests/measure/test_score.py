"""`score`, its cards and its report."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rummy_env import Rules, as_agent
from rummy_env.agents import POOLS, scripted_agent
from rummy_training import Card, evaluate, reference_cards, score
from rummy_training.cli import main
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.methods import Seed
from rummy_training.measure.tasks.catalogue import TASKS
from rummy_training.measure.views.card import as_seeds

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
RUN = SAMPLES / "run-selfplay-v1"
NAMES = [*POOLS["test-v1"], "champion-v2"]


@pytest.fixture(scope="module")
def greedy():
    return score("greedy", deals=8)


def made_up(truth, seeds=1, deals=100, spread=0.0, seed=0):
    """A card on which the true margin against each opponent is known."""
    rng = np.random.default_rng(seed)
    talent = rng.normal(0, spread, (seeds, 1))
    margins = {
        n: t + talent + rng.normal(0, 30, (seeds, deals)) for n, t in zip(NAMES, truth, strict=True)
    }
    played = tuple(Seed(f"s{k}", f"{seed}/{k}", False, "menu", 1_000_000) for k in range(seeds))
    return Card("mine", "round-v1", played, (), {}, margins, {})


def test_a_card_is_the_mean_and_the_worst_of_plain_evaluations(greedy):
    results = {
        name: evaluate("greedy", name, deals=8, seed=derived_seed("score", "round-v1", name))[
            0
        ].margin
        for name in NAMES
    }
    assert greedy.champion == pytest.approx(results.pop("champion-v2"))
    assert greedy.opponents == pytest.approx(results)
    assert greedy.score == pytest.approx(np.mean(list(results.values())))
    assert (greedy.worst, greedy.worst_opponent) == min(
        zip(greedy.opponents.values(), results, strict=True)
    )
    assert "played 8 deals each, not 1,536" in str(greedy)


def test_the_tasks_are_frozen():
    def frozen(task):
        contests = [[c.name, list(c.opponents), c.rules] for c in task.all_contests]
        return task.measure, task.deals, contests

    files = sorted(SAMPLES.glob("tasks-*.json"))
    pinned = {k: task for file in files for k, task in json.loads(file.read_text()).items()}
    for name, (measure, deals, contests) in pinned.items():
        contests = [[*contest[:2], Rules.from_dict(contest[2])] for contest in contests]
        assert frozen(TASKS[name]) == (measure, deals, contests)
    assert len(pinned) == 5


@pytest.mark.parametrize("sample", ["score-1.json", "score-1b.json"])
def test_a_stored_result_opens_and_its_deals_are_still_the_tasks(sample):
    text = (SAMPLES / sample).read_text()
    card, figures = Card.from_json(text), json.loads(text)
    assert (card.score, *card.score_ci) == pytest.approx((figures["score"], *figures["score_ci"]))
    again = score(card.name, deals=card.deals)
    for name in ("sprinter-v1", "hoarder-v1"):  # networks may round otherwise on other processors
        np.testing.assert_allclose(again.margins[name], card.margins[name], atol=0.11)
        assert (card.margins[name] * 2 % 1).any()  # luck has been taken out


@pytest.mark.parametrize("task", ["match", "table", "transfer"])
def test_each_task_tells_expert_from_random_and_survives_its_file(task):
    good, bad = (score(name, task, deals=2) for name in ("expert-v2", "random"))
    assert good.score > bad.score and good.worst <= good.score
    assert len(good.opponents) == (6 if task == "transfer" else 8)
    assert str(replace(Card.from_json(good.to_json()), is_played=True)) == str(good)
    assert bad.score == 0 if task == "match" else bad.score < -10


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (3, 4)])
def test_the_intervals_cover_the_truth(seeds, spread):
    truth = [-5, -5, -5, -5, -5, -4, 0, 9, -12]
    cards = [made_up(truth, seeds, 60, spread, seed) for seed in range(200)]
    for name, value in (("score", np.mean(truth[:8])), ("worst", -5), ("champion", -12)):
        intervals = np.array([getattr(card, f"{name}_ci") for card in cards])
        assert ((intervals[:, 0] <= value) & (value <= intervals[:, 1])).mean() >= 0.92, name


def test_a_run_gives_its_inputs_and_budget_and_they_cannot_be_denied():
    card = score(RUN, deals=2)
    assert (card.inputs, card.budget) == ("features_v1", 2064)
    assert card.seeds[0].identity and "not train on a standard budget" in str(card)
    for budget in (1000, 1_000_000):
        with pytest.raises(ValueError, match=f"trained on 2,064 decisions, not {budget:,}"):
            score(RUN, deals=2, budget=budget)
    with pytest.raises(ValueError, match="reads features_v1, not menu"):
        score(RUN, deals=2, inputs="menu")


def test_what_is_not_declared_is_not_guessed():
    def first_slot(seen, masks):
        return masks.argmax(1)

    card = score(first_slot, deals=2)
    assert (card.name, card.inputs, card.budget) == ("first_slot", None, None)
    assert "inputs: not stated; budget: not stated" in card.sentence()


def test_a_model_on_a_menu_reads_that_and_a_built_in_agent_keeps_its_facts():
    agent = as_agent(lambda seen: seen[:, :8], "menu")
    assert score(agent, deals=2).inputs == "menu"
    with pytest.raises(ValueError, match="reads menu, not planes"):
        score(agent, deals=2, inputs="planes")
    card = score("greedy", deals=2, inputs="menu", budget=5)
    assert (card.inputs, card.budget) == (None, 0)


def test_saved_results_take_no_options_for_play(rummy):
    Path("a.json").write_text(made_up([3] * 9).to_json())
    assert "not played again" in rummy("score a.json --task match")[2]


def test_a_star_that_the_shell_passes_on_names_files(rummy):
    for name in "ab":
        Path(f"{name}.json").write_text(replace(made_up([3] * 9), name=name).to_json())
    assert [each["name"] for each in json.loads(rummy("score *.json --json")[1])] == ["a", "b"]


def test_a_report_keeps_every_result_that_it_held(rummy):
    for deals in (2, 3):
        Path(f"{deals}.json").write_text(made_up([3] * 9, deals=deals).to_json())
    for words in ("2.json", "3.json 3.json", "greedy --task positions --deals 2 --name mine"):
        assert rummy(f"score {words} --report out")[0] == 0
    kept = json.loads(Path("out/scores.json").read_text())
    assert [(each["task"][0], each["deals"]) for each in kept] == [("p", 2), ("r", 3), ("r", 2)]


def test_a_difference_of_cards_covers_the_seeds_of_either():
    grid, novice = map(reference_cards().get, ("GridPolicy", "novice-net-v1"))
    assert novice.minus(grid)[1] == pytest.approx((-0.5, 4.7), abs=0.1)
    assert grid.minus(novice)[1] == pytest.approx((-4.7, 0.5), abs=0.1)


def test_runs_and_checkpoints_of_one_seed_are_not_seeds_on_any_way_in(rummy):
    shutil.copytree(RUN, "a")
    early, late = "a/checkpoints/step-0000001239.safetensors", "a/latest.safetensors"
    with pytest.raises(ValueError, match="same seed"):
        score([early, late], deals=2)
    for name, agent in (("early", early), ("late", late)):
        Path(f"{name}.json").write_text(score(agent, deals=2).to_json())
    for words in (
        f"{early} {late} --deals 2",
        "early.json late.json",
        f"early.json {late} --deals 2",
    ):
        status, _, err = rummy(f"score {words} --as-seeds")
        assert status == 1 and "same seed" in err


@pytest.mark.parametrize("identity", ["mine", None])
def test_a_card_that_lists_a_seed_thrice_is_refused(identity):
    result = json.loads(made_up([3] * 9).to_json())
    result["seeds"] = [result["seeds"][0] | {"identity": identity}] * 3
    result["margins"] = {name: rows * 3 for name, rows in result["margins"].items()}
    with pytest.raises(ValueError, match="the same agent"):
        Card.from_json(json.dumps(result))


@pytest.mark.parametrize(
    ("setting", "met"),
    [
        ('opponents = ["search-v2@4"]', "champion-v2"),
        ('opponents = ["search@4:win-net-v1"]', "win-net-v1"),
        ('partner = "test-v1"', ", ".join(POOLS["test-v1"])),
    ],
)
def test_a_run_is_flagged_for_whoever_sat_with_it(tmp_path, setting, met):
    run = shutil.copytree(RUN, tmp_path / "run")
    (run / "config.toml").write_text(setting)
    assert (
        f"{run} was trained against {met}, so this is no fair test of it."
        in score(run, deals=2).flags
    )


def test_a_list_is_seeds_and_copies_are_not():
    seeds = [scripted_agent("random", Rules(), seed) for seed in (1, 2)]
    card = score(seeds, deals=2, name="luck", inputs="planes", budget=0)
    assert card.margins["champion-v2"].shape == (2, 2) and "2 training seeds" in card.sentence()
    for twins in (
        lambda: score(["greedy", "greedy-v1"], deals=2),
        lambda: as_seeds([card, card], "x"),
    ):
        with pytest.raises(ValueError, match="the same agent"):
            twins()


def test_a_member_of_the_test_pool_is_flagged():
    assert score("hoarder-v1", deals=2).flags == ("hoarder-v1 is itself in the test pool.",)
    for agent in ("test-v1", {"greedy": 1, "hoarder-v1": 1}):
        assert "from the test pool" in score(agent, deals=2).flags[0]


def test_an_interrupted_score_goes_on(greedy, tmp_path):
    def stop(_, played, total):
        if played > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score("greedy", deals=8, resume=tmp_path, progress=stop)
    assert len(list(tmp_path.iterdir())) == len(NAMES)
    np.testing.assert_equal(score("greedy", deals=8, resume=tmp_path).margins, greedy.margins)


def test_the_command_prints_a_card_that_the_report_takes(greedy, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    assert main(["score", "greedy", "--deals", "8", "--json"]) == 0
    Path("greedy.json").write_text(capsys.readouterr().out, "utf-16")  # as PowerShell saves it
    for seed in (1, 2):
        Path(f"{seed}.json").write_text(
            replace(made_up([3] * 9, seed=seed), name="<b>$x$").to_json()
        )
    assert main(["score", "1.json", "2.json", "--as-seeds", "--json"]) == 0
    Path("mine.json").write_text(capsys.readouterr().out)
    assert main(["score", "greedy.json", "mine.json", "--report", "out"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["<b>$x$", "(100", "deals)", "menu", "(declared)", "1,000,000", "(declared)", "2"] in [
        row[:8] for row in rows
    ]
    page = Path("out/index.html").read_text()
    assert page.index("&lt;b&gt;") < page.index("greedy") and "<b>" not in page
    assert greedy.shown(greedy.score, greedy.score_ci) in page
    assert [each["name"] for each in json.loads(Path("out/scores.json").read_text())] == [
        "greedy",
        "<b>$x$",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda result: result.update(version=3), "it has version 3"),
        (lambda result: result.update(format=1), "not a result of rummy score"),
        (lambda result: result.update(task="round-v2"), "unknown task"),
        (lambda result: result["margins"].pop("hoarder-v1"), "lacks a result"),
        (lambda result: result["margins"]["hoarder-v1"][0].pop(), "lacks a result"),
        (lambda result: result.pop("seeds"), "seeds"),
        (
            lambda result: result.update(budget=1_000_000),
            "budget of 1000000 contradicts its `seeds`",
        ),
        (lambda result: result.update(inputs="menu"), "inputs of 'menu' contradicts"),
        (lambda result: result.update(score=19), "score of 19 contradicts"),
    ],
)
def test_a_damaged_result_is_refused(greedy, change, cause):
    result = json.loads(greedy.to_json())
    change(result)
    with pytest.raises(ValueError, match=cause):
        Card.from_json(json.dumps(result))


def test_the_page_gives_the_stored_results():
    page = (ROOT / "docs" / "results" / "scores.md").read_text("utf-8")
    cards = [card for task in TASKS for card in reference_cards(task).values()]
    rows = [line for line in page.splitlines() if re.match(r"\| .*\d \([+-]\d.* to ", line)]
    assert len(cards) > 10
    for card in cards:
        assert any(
            card.name in row and card.shown(card.score, card.score_ci) in row for row in rows
        )
