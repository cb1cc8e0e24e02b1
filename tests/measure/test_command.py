import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import arena_agents
from rummy_env import Game, Rules
from rummy_env._support import files
from rummy_training import cli, evaluate, load_agent, tournament
from rummy_training.measure.play import job
from rummy_training.measure.report.document import Report
from rummy_training.measure.statistics import ratings
from rummy_training.outputs import claim


@pytest.mark.parametrize("command", ["", *cli.app._COMMANDS])
def test_every_help_has_an_example(rummy, command):
    status, out, _ = rummy(f"{command} --help")
    assert status == 0
    assert f"rummy {command or 'score'}" in out.split("\n", 1)[1]


@pytest.mark.slow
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
        ("eval greedy --set jokrs=0", "did you mean 'jokers'"),
        ("eval greedy --set players=3 --players 4", "disagree"),
        ("eval greedy --threads 0", "--threads"),
        ("eval greedy --threads 2 --workers 2", "one of them"),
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


@pytest.mark.slow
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
        assert main("eval champion --deals 30 --adjust-luck".split()) == 0
        assert main(["eval", sys.argv[1]]) == 1
    """
    network = Path(__file__).parents[1] / "samples" / "sb3-1.safetensors"
    done = subprocess.run([sys.executable, "-c", script, network], capture_output=True, text=True)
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

    monkeypatch.setattr(Report, "show", refuse)
    assert rummy(f"{words} --deals 4")[0] == 1
    assert list((tmp_path / "out").glob("*.csv"))


def test_a_precision_that_is_not_reached_is_said_once(rummy):
    status, out, err = rummy("eval greedy --precision 0.5 --deals 200")
    assert status == 0 and "precision of 0.5 was not reached" in out and not err
    out = rummy("eval greedy --precision 0.5 --deals 200 --json")[1]
    assert json.loads(out)["results"][0]["precision_reached"] is False


@pytest.mark.parametrize("columns", [20, 50, 200])
@pytest.mark.parametrize("encoding", ["ascii", "utf-8"])
def test_no_terminal_cuts_a_figure_or_a_name(monkeypatch, columns, encoding):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    opponent = load_agent("random")
    opponent.name = "runs/größer-than-any-column/[bold]best.safetensors"
    results = evaluate("expert", opponent, Rules(target=200), 2, compare="greedy", adjust_luck=True)
    ladder = tournament(["expert", opponent], deals=2)
    results.report().show()
    ladder.report().show()
    sys.stdout.seek(0)
    out = sys.stdout.read()
    assert out.count(opponent.name.encode(encoding, "backslashreplace").decode()) == 9
    for each in (results[0], *results.compared, *results.differences, ladder.pairings[0]):
        assert f"{each.margin:+.1f}" in out
        assert "{:+.1f} to {:+.1f}".format(*each.margin_ci) in out
    assert f"{results[0].style.caught:.1f}" in out and "…" not in out


def test_a_tilde_is_the_home_folder(rummy, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    (home / "rules.toml").write_text("max_turns = 4\n")
    shared = "--deals 2 --rules=~/rules.toml"
    assert rummy(f"eval greedy --save-games=~/games --resume=~/deals.jsonl {shared}")[0] == 0
    assert rummy(f"tournament greedy random --report=~/report {shared}")[0] == 0
    tournament(["greedy", "random"], deals=2).write_report("~/python")
    assert os.listdir(tmp_path) == ["home"]
    for file in ("games/games.csv", "deals.jsonl", "report/index.html", "python/index.html"):
        assert (home / file).is_file()


def test_outputs_are_checked_before_any_game(rummy, tmp_path):
    (tmp_path / "report" / "index.html").mkdir(parents=True)
    (tmp_path / "report" / "tournament.json").touch()
    for words in (
        "tournament greedy arena_agents:Chatty --report",
        "eval arena_agents:Chatty --resume",
    ):
        status, _, err = rummy(f"{words} report --deals 2")
        assert status == 1 and "is a folder" in err and "thinking" not in err


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_partial_results(rummy, tmp_path, monkeypatch, name):
    def stopped(words):
        monkeypatch.setattr(arena_agents.Signaller, "made", 0)
        status, out, _ = rummy(f"{words} --deals 100 --workers 1 --set max_turns=4")
        assert status == 130
        return out

    monkeypatch.setenv("SIGNAL", name)
    before = signal.getsignal(signal.SIGTERM)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in a background job
    try:
        results = json.loads(stopped("eval arena_agents:Signaller --json --save-games games"))
        assert (results["partial"], results["results"][0]["deals"]) == (True, 16)
        assert len(list(tmp_path.glob("games/*.json"))) == 20
        assert rummy("tournament greedy random --deals 2 --report report")[0] == 0
        assert "Partial" in stopped("tournament random arena_agents:Signaller --report report")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert json.loads((tmp_path / "report" / "tournament.json").read_text())["partial"] is False
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_large_seed_survives_readers_that_use_doubles(rummy, tmp_path):
    seed = 2**62 + 1
    for words in ("eval greedy", "tournament greedy random --report report"):
        out = rummy(f"{words} --deals 2 --seed {seed} --json")[1]
        assert int(json.loads(out, parse_int=float)["seed"]) == seed
    assert f",'{seed}," in (tmp_path / "report" / "ratings.csv").read_text()
    assert json.loads(rummy("eval greedy --deals 2 --seed 7 --json")[1])["seed"] == 7


def test_the_printed_command_is_quoted(rummy, tmp_path, monkeypatch):
    folder = tmp_path / "my games; today"
    folder.mkdir()
    monkeypatch.chdir(folder)
    err = rummy("eval arena_agents:Crasher --deals 10")[2]
    assert f"rummy replay {files.shell_quote(next(folder.iterdir()))}\n" in err
    assert f"rummy replay {folder}" not in err


def test_threads_retries_and_mixed_tables_have_flags(rummy):
    words = "eval arena_agents:Garbler --against greedy --against random --mixed --players 3"
    words += " --deals 4 --on-illegal random --retries 1 --adjust-luck --json"
    alone, shared = rummy(words), rummy(f"{words} --threads 3")
    (result,) = json.loads(alone[1])["results"]
    assert alone == shared and result["retried"] == result["random_moves"] > 0
    assert result["opponent"] == "greedy + random"


@pytest.mark.parametrize(
    "words",
    [
        "eval greedy --resume",
        "eval greedy --save-games",
        "tournament greedy random --report",
        "compare greedy --report",
        "compare greedy --resume",
    ],
)
def test_an_output_is_held_from_before_the_first_deal(rummy, tmp_path, monkeypatch, words):
    def play_block(*_):
        with claim(tmp_path / "out", folder="resume" not in words):
            pytest.fail("a second writer got in")

    monkeypatch.setattr(job, "play_block", play_block)
    status, _, err = rummy(f"{words} out --workers 1")
    assert status == 1 and "another process is writing" in err
