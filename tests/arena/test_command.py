import csv
import json
import os
import subprocess
import sys

import pytest

from rummy_env import Game
from rummy_training import cli
from rummy_training.arena import ratings
from rummy_training.reports import terminal


@pytest.fixture
def rummy(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(ratings, "_RESAMPLES", 50)
    monkeypatch.setenv("COLUMNS", "80")
    return lambda words: (cli.main(words.split()), *capsys.readouterr())


@pytest.mark.parametrize("command", ["", *cli._COMMANDS])
def test_every_help_has_an_example(rummy, command):
    status, out, _ = rummy(f"{command} --help")
    assert status == 0
    assert f"rummy {command or 'eval'}" in out.split("\n", 1)[1]


def test_json_is_all_that_is_printed(rummy):
    status, out, err = rummy(
        "eval arena_agents:Chatty --against random --against greedy --players 3 --deals 2 --json"
    )
    results = json.loads(out)["results"]
    assert status == 0 and "thinking" in err
    assert [(each["opponent"], each["games"]) for each in results] == [("random", 6), ("greedy", 6)]


def test_the_tables_fit_a_terminal(rummy):
    status, out, _ = rummy("eval greedy --against random --compare expert --rules pagat --deals 4")
    assert status == 0
    for words in ("match to 500", "scoring=pips", "seed 0", "expert-v1", "greedy minus expert"):
        assert words in out
    assert "…" not in out


def test_games_are_saved_worst_first(rummy, tmp_path):
    words = "eval greedy --against expert --against random --deals 20 --save-games lost --keep 12"
    assert rummy(words)[0] == 0
    with open(tmp_path / "lost" / "games.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == sorted(p.name for p in tmp_path.glob("lost/*.json"))
    margins = [float(row["margin"]) for row in rows]
    assert len(rows) == 12 and margins == sorted(margins) and margins[0] < 0
    scores = Game.from_json((tmp_path / "lost" / rows[0]["file"]).read_text()).scores
    seat = int(rows[0]["seat"])
    assert scores[seat] - scores[1 - seat] == margins[0]
    status, _, err = rummy(words)
    assert status == 1 and "not empty" in err


def test_a_fault_leaves_its_record(rummy, tmp_path):
    status, out, err = rummy("eval arena_agents:Crasher --deals 10 --json")
    (record,) = tmp_path.iterdir()
    assert (status, out) == (1, "")
    assert "arena_agents:Crasher" in err and record.name in err
    assert len(Game.from_json(record.read_text()).view(0).pile) == 3
    status, out, _ = rummy("eval arena_agents:Crasher --deals 10 --on-illegal forfeit")
    assert status == 0 and "arena_agents:Crasher forfeited" in out


def test_a_tournament_writes_its_report(rummy, tmp_path):
    status, out, _ = rummy("tournament random greedy --deals 20 --report out/first")
    assert status == 0 and "greedy v random" in out
    names = {file.name for file in (tmp_path / "out" / "first").iterdir()}
    assert names == {"index.html", "tournament.json", "ratings.csv", "pairings.csv"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evl", "did you mean 'eval'"),
        ("--nonsense", "--nonsense"),
        ("eval", "AGENT"),
        ("eval nobody", "unknown agent 'nobody'"),
        ("eval greedy --deals many", "many"),
        ("eval greedy --deals 0", "deals"),
        ("eval greedy --players 9", "players"),
        ("eval greedy --rules none.toml", "none.toml"),
        ("eval greedy --dels 3", "--dels"),
        ("eval greedy --save-games file/games", "file is not a folder"),
        ("tournament greedy", "two agents"),
        ("tournament greedy random --report file", "file is not a folder"),
    ],
)
def test_a_mistake_is_one_line(rummy, tmp_path, words, cause):
    (tmp_path / "file").touch()
    status, out, err = rummy(words)
    assert status != 0 and out == ""
    assert cause in err and err.startswith("rummy: ") and err.count("\n") == 1
    assert os.listdir(tmp_path) == ["file"]


def test_without_torch_eval_works_and_networks_say_what_to_install():
    script = """if True:
        import sys
        class NoTorch:
            def find_spec(self, name, *_):
                if name == "torch":
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, NoTorch())
        from rummy_training.cli import main
        assert main("eval greedy --deals 5".split()) == 0
        assert main("tournament greedy random --deals 5".split()) == 0
        assert main("eval champion".split()) == 1
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "pip install torch" in done.stderr


@pytest.mark.parametrize(
    "words", ["eval greedy --save-games out", "tournament greedy random --report out"]
)
def test_files_are_written_even_if_the_results_cannot_be_printed(
    rummy, tmp_path, monkeypatch, words
):
    def refuse(results):
        raise OSError("nobody is reading")

    monkeypatch.setattr(terminal, "print_evaluation", refuse)
    monkeypatch.setattr(terminal, "print_tournament", refuse)
    assert rummy(f"{words} --deals 4")[0] == 1
    assert list((tmp_path / "out").glob("*.csv"))
