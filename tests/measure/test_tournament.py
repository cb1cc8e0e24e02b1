import base64
import csv
import json
import re
from pathlib import Path

import pytest

import arena_agents
from rummy_env import Rules
from rummy_training import evaluate, load_agent, loading, tournament
from rummy_training.measure.play import job
from rummy_training.measure.statistics import ratings

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 50)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run folder whose checkpoints each name the scripted agent that plays for them."""
    folder = tmp_path / "run $x^$ &amp;"
    (folder / "checkpoints").mkdir(parents=True)
    for steps, name in {900: "random", 10_000: "greedy", 200_000: "expert"}.items():
        (folder / "checkpoints" / f"step-{steps}.safetensors").write_text(name)
    monkeypatch.setattr(
        loading, "_checkpoint_agent", lambda path, *rest: load_agent(path.read_text(), *rest)
    )
    return folder


@pytest.mark.parametrize("players", [2, 3])
def test_ratings_and_pairings_agree_with_evaluations(players):
    rules = Rules(players=players)
    results = tournament(["greedy", "random", "expert"], rules, deals=150, seed=3)
    assert [each.agent for each in results.ratings] == ["expert", "greedy", "random"]
    assert sum(each.rating for each in results.ratings) == pytest.approx(3000)
    pairings = {(each.agent, each.opponent): each for each in results.pairings}
    assert len(pairings) == 6
    one = evaluate("expert", "greedy", rules, deals=150, seed=3)[0]
    other = evaluate("greedy", "expert", rules, deals=150, seed=3)[0]
    assert pairings["expert", "greedy"].margin == pytest.approx((one.margin - other.margin) / 2)
    assert pairings["greedy", "expert"].margin == -pairings["expert", "greedy"].margin
    if players == 2:
        assert pairings["expert", "greedy"].ahead == pytest.approx(one.win_rate)


def test_a_run_enters_its_checkpoints_and_gets_a_chart(run, tmp_path):
    results = tournament([run, "greedy"], deals=100)
    assert [each.steps for each in results.ratings if each.run] == [200_000, 10_000, 900]
    assert all(each.version.startswith("sha256:") for each in results.ratings if each.run)
    results.write_report(tmp_path / "report")
    page = (tmp_path / "report" / "index.html").read_text()
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', page)
    chart = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode()
    assert "run$x^$&amp;amp;" in "".join(re.findall("([^>]*)</text>", chart)).replace(" ", "")


def test_names_stay_text(tmp_path):
    agents = [load_agent(name) for name in ("greedy", "random")]
    names = ['<script>alert("hi")</script>', '=1+1,"x"']
    for agent, name in zip(agents, names, strict=True):
        agent.name = name
    tournament(agents, deals=20).write_report(tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    for file in ("ratings.csv", "pairings.csv"):
        with open(tmp_path / file, newline="") as rows:
            assert {row["agent"] for row in csv.DictReader(rows)} == {names[0], "'" + names[1]}
    saved = json.loads((tmp_path / "tournament.json").read_text())
    assert [each["agent"] for each in saved["ratings"]] == names


def test_json_keeps_its_fields():
    now = json.loads(tournament(["greedy", "random"], deals=20).to_json())
    sample = json.loads((SAMPLES / "tournament-1c.json").read_text())
    released = json.loads((SAMPLES / "tournament-1.json").read_text())
    assert now.keys() == sample.keys() >= released.keys()
    for part in ("ratings", "pairings"):
        assert now[part][0].keys() == sample[part][0].keys() >= released[part][0].keys()


def test_a_report_replaces_only_a_report(tmp_path):
    results = tournament(["greedy", "random"], deals=5)
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(FileExistsError, match="index.html"):
        results.write_report(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my home page"]


def test_no_report_replaces_a_different_one(tmp_path):
    first, second = (tournament(["greedy", "random"], deals=deals) for deals in (5, 6))
    for results in (first, first, second, first):
        results.write_report(tmp_path)
    kept = {p.parent: json.loads(p.read_text())["deals"] for p in tmp_path.rglob("tournament.json")}
    assert kept == {tmp_path: 5, tmp_path / "earlier-1": 5, tmp_path / "earlier-2": 6}
    assert "6 deals" in (tmp_path / "earlier-2" / "index.html").read_text()


def test_forfeits_are_counted_and_finish_last():
    agents = ["random", "arena_agents:Mute"]
    first, second = tournament(agents, Rules(players=3), deals=2, on_illegal="forfeit").pairings
    assert (first.forfeits, first.opponent_forfeits, second.forfeits) == (0, 12, 12)
    assert first.ahead > 0.8


def test_objects_of_one_class_are_numbered():
    agents = [arena_agents.Greedy(Rules(), 0) for _ in range(2)]
    assert {each.agent for each in tournament(agents, deals=2).ratings} == {
        "Greedy #1",
        "Greedy #2",
    }


@pytest.mark.parametrize(
    ("agents", "cause"),
    [([], "two agents"), (["greedy"], "two agents"), (["greedy"] * 2, "twice"), ("greedy", "list")],
)
def test_a_bad_field_is_refused(agents, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        tournament(agents)


def test_too_many_tables_are_refused_before_any_agent_is_made():
    with pytest.raises(ValueError, match="536,878,650 tables, and the limit .* is 1,194"):
        tournament([f"nobody{k}:make" for k in range(50)], Rules(players=8), mixed=True)


def test_a_run_that_is_still_training_is_played_as_it_was_found(run, monkeypatch):
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    best = run / "best.safetensors"
    best.write_text("expert")
    (result,) = evaluate(best, "greedy", deals=12, progress=lambda *_: best.write_text("random"))
    assert result.margins.tolist() == evaluate("expert", "greedy", deals=12)[0].margins.tolist()


def test_a_csv_file_with_accents_is_marked_as_utf8_for_excel(tmp_path):
    agent = load_agent("greedy")
    agent.name = "größer"
    tournament([agent, "random"], deals=5).write_report(tmp_path)
    text = (tmp_path / "pairings.csv").read_bytes().decode()
    assert text.startswith("\ufeffagent,opponent,games,margin,") and "größer" in text
    assert ",rules,deals,seed,versions," in text
