import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from table_games import NETWORK, played, rummy

from rummy_env import Game, Rules
from rummy_env.record import load_game, save_game
from rummy_training.outputs import claim


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def play_from(capsys, typed, *options, **position):
    save_game(Game.from_position(Rules(), **position), "start.json")
    status, out, _ = rummy(capsys, "play", "--resume", "start.json", *options, typed=typed)
    assert status == 0
    return out, [str(move) for move in load_game("rummy-1.json").moves]


@pytest.mark.parametrize(("rules", "players"), [("match300", 2), ("pagat", 3), ("round", 8)])
def test_a_whole_game_by_numbers_in_plain_text(capsys, rules, players):
    options = ["--rules", rules, "--players", players, "--seat", 1, "--seed", 2]
    status, out, _ = rummy(capsys, "play", *options, typed="help\nrules\n" + "1\n" * 3000)
    game = load_game("rummy-1.json")
    assert status == 0 and game.is_over and game.names[1] == "you"
    assert re.findall(r"This round:.*?you\s([+-]\d+)", out, re.S) == [
        f"{scores[1]:+}" for scores in game.round_scores
    ]
    assert out.isascii() and "\x1b" not in out
    assert max(len(line.lstrip("> ")) for line in out.splitlines()) < 80
    assert "you: draw (" in out and not re.search(r"expert( \d)?: draw \(", out)


def test_moves_are_typed_as_people_type_them(capsys):
    typed = "\nTake 2\nmeld 8h, 10♥ 9H  joker=jh 7h\nhint\nmoves\ntable\n2c\nquit\n"
    out, moves = play_from(capsys, typed, hands=["8H 9H TH X KS", 7], pile="7H 2C")
    assert "7H is owed" in out and "champion-v3 would play: discard" in out
    assert moves[:5] == [
        "take 2", "meld 7H 8H 9H", "layoff TH high", "layoff X=JH high", "discard 2C",
    ]  # fmt: skip


def test_a_refused_line_gives_its_reason_and_plays_nothing(capsys):
    typed = "0\n99\ndrw\ndiscard 5h\ntake 1\nmeld 5h 6h 7h 8h\n8h\n"
    out, moves = play_from(capsys, typed, hands=["5H 6H 7H", 7], pile="8H")
    assert moves == ["take 1"]
    for reason in ("no move 0", "no move 99", "'draw'?", "a turn starts", "alone from the pile"):
        assert reason in " ".join(out.split())


def test_a_long_list_of_moves_is_shown_on_request(capsys):
    hand = "X X 3H 4H 5H 6H 7H 8H 9H 5C 6C 7C 7S"
    out, _ = play_from(capsys, "moves\n", hands=[hand, 7], pile="2S", phase="play")
    before, after = out.split("Type 'moves' for the other")
    assert " 37) " not in before and " 37) " in after


@pytest.mark.parametrize("leave", ["quit\n", ""])
def test_a_resumed_game_goes_on_as_it_would_have(capsys, leave):
    options = ["--against", "greedy", "--against", "expert", "--seat", 2, "--seed", 4]
    rummy(capsys, "play", *options, "--save", "whole.json", typed="1\n" * 500)
    _, out, _ = rummy(capsys, "play", *options, typed="1\n" * 3 + leave)
    assert "rummy play --resume rummy-1.json" in out and not load_game("rummy-1.json").is_over
    rummy(capsys, "play", "--resume", "rummy-1.json", typed="1\n" * 500)
    assert Path("rummy-1.json").read_text() == Path("whole.json").read_text()


def test_ctrl_c_at_the_prompt_saves(capsys):
    with patch("builtins.input", side_effect=["draw", KeyboardInterrupt]):
        status, out, _ = rummy(capsys, "play")
    assert status == 0 and "rummy play --resume rummy-1.json" in out
    assert len(load_game("rummy-1.json").moves) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_saves_and_torch_is_not_needed():
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "sys.modules['torch'] = None; from rummy_training.cli import main; sys.exit(main(['play']))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", script], **pipes) as process:
        process.stdin.write(b"\xff\ndraw\nhint\n")
        process.stdin.flush()
        assert any(b"would play" in line for line in process.stdout)
        assert len(load_game("rummy-1.json").moves) == 1  # even a kill would lose nothing
        process.send_signal(signal.SIGINT)
        assert b"rummy play --resume rummy-1.json" in process.stdout.read()
    assert process.returncode == 0


def test_no_record_is_written_over(capsys):
    Path("rummy-1.json").write_text("mine")
    status, _, errors = rummy(capsys, "play", "--save", "rummy-1.json")
    assert status == 1 and "exists" in errors
    rummy(capsys, "play")
    assert Path("rummy-1.json").read_text() == "mine" and Path("rummy-2.json").exists()


def test_opponents_can_sample_and_a_resumed_game_remembers_it(capsys):
    def moves(name, *options):
        words = ["--against", NETWORK, "--seed", 1, "--save", name, *options]
        assert rummy(capsys, "play", *words, typed="1\n" * 12)[0] == 0
        return load_game(name).moves

    assert moves("best.json") != moves("drawn.json", "--sample") == moves("again.json", "--sample")
    rummy(capsys, "play", "--resume", "drawn.json", typed="1\n" * 12)
    rummy(capsys, "play", "--resume", "again.json", "--no-sample", typed="1\n" * 12)
    drawn, likeliest = load_game("drawn.json"), load_game("again.json")
    assert drawn.moves != likeliest.moves
    assert drawn.notes["play"]["sample"] and "sample" not in likeliest.notes["play"]
    assert rummy(capsys, "play", "--against=champion", "--against=greedy", "--sample")[0] == 0


def test_a_record_has_one_player(capsys):
    rummy(capsys, "play", "--save", "game.json")
    before = Path("game.json").read_text()
    with claim("game.json"), claim("rummy-1.json"):
        for option in ("--resume=game.json", "--save=rummy-1.json"):
            assert "another process" in rummy(capsys, "play", option, typed="1\n")[2]
        assert rummy(capsys, "play")[0] == 0
    assert Path("game.json").read_text() == before
    assert sorted(path.name for path in Path().iterdir()) == ["game.json", "rummy-2.json"]


def test_a_failing_opponent_is_named_and_the_game_kept(capsys):
    Path("sulky.py").write_text(
        "class Sulky:\n    def __init__(self, rules, seed): ...\n"
        "    def act(self, view): return 'take 50'\n"
    )
    agents = ["--against", "sulky:Sulky", "--adviser", "sulky:Sulky"]
    status, out, errors = rummy(capsys, "play", *agents, "--seed", 1, typed="hint\n1\n1\n" * 3)
    assert status == 1 and "sulky:Sulky failed" in out and "sulky:Sulky failed" in errors
    assert load_game("rummy-1.json").to_play == 1
    assert rummy(capsys, "play", "--resume", "rummy-1.json", "--against", "greedy")[0] == 0
    assert load_game("rummy-1.json").names == ("you", "greedy")


@pytest.mark.parametrize("name", ["mine:make", "search:mine:make", "sb3:a/b.zip", "search@9:sb3:b"])
def test_a_record_alone_never_runs_code(capsys, name):
    game = Game(seed=0)
    game.notes["play"] = {"seat": 0, "against": [name]}
    save_game(game, "game.json")
    status, _, errors = rummy(capsys, "play", "--resume", "game.json")
    assert status == 1 and "runs code" in errors


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--against exprt", "unknown agent"),
        ("--adviser exprt", "unknown agent"),
        ("--sample", "expert is scripted"),
        ("--players 9", "players must be"),
        ("--seat 2", "--seat must be from 0 to 1"),
        ("--players 4 --against greedy --against random", "2 opponents"),
        ("--save nowhere/game.json", "cannot write"),
        ("--resume nothing.json", "cannot read"),
        ("--resume over.json", "is over"),
        ("--resume over.json --seed 1", "from the record"),
        ("--resume odd.json", "must hold a seat"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(capsys, options, reason):
    save_game(played(), "over.json")
    odd = Game(seed=0)
    odd.notes["play"] = {"seat": 0, "against": [7]}
    save_game(odd, "odd.json")
    status, out, errors = rummy(capsys, "play", *options.split())
    assert status == 1 and reason in errors and not out
    assert not Path("rummy-1.json").exists()


def test_a_game_saved_by_the_first_release_resumes(capsys):
    sample = Path(__file__).parents[1] / "samples" / "record_v1_play.json"
    assert rummy(capsys, "play", "--resume", sample, "--save", "on.json", typed="1\n")[0] == 0
    game = load_game("on.json")
    assert game.names == ("expert", "you", "greedy")
    saved = load_game(sample)
    assert len(game.moves) > len(saved.moves) and game.moves[: len(saved.moves)] == saved.moves


def test_a_record_rewritten_with_doubles_resumes(capsys):
    rummy(capsys, "play", "--seat", 1, "--seed", 2**62 + 1, typed="1\n")
    path = Path("rummy-1.json")
    saved = path.read_text()
    path.write_text(json.dumps(json.loads(saved, parse_int=float)))
    assert rummy(capsys, "play", "--resume", path)[0] == 0
    assert path.read_text() == saved


def test_undo_takes_back_a_whole_line_and_the_record_notes_it(capsys):
    typed = "undo\ntake 2\nmeld 7h-10h\nundo\nquit\n"
    out, moves = play_from(capsys, typed, hands=["8H 9H TH X KS", 7], pile="7H 2C")
    assert "You have made no move" in out and moves == ["take 2"]
    undone = {"from_move": 2, "moves": ["meld 7H 8H 9H", "layoff TH high"]}
    assert load_game("rummy-1.json").notes["taken_back"] == [undone]


def test_a_familys_rules_file_plays_and_gets_hints(capsys):
    rules = (
        'layoffs = "after_meld"\njoker_points = "card"\nreshuffles = 1\nteams = true\nplayers = 4'
    )
    Path("family.toml").write_text(rules)
    status, out, _ = rummy(capsys, "play", "--rules", "family.toml", "--seed", 3, typed="1\n" * 900)
    assert status == 0 and load_game("rummy-1.json").is_over and "you [A]" in out
    position = (
        "hint",
        "--rules",
        "family.toml",
        "--hand",
        "8H 2C 3D",
        "--meld",
        "5H 6H 7H",
        "--drawn",
    )
    assert "say --melded or --no-melded" in rummy(capsys, *position)[2]
    assert "layoff 8H" in rummy(capsys, *position, "--melded")[1]
    assert "layoff 8H" not in rummy(capsys, *position, "--no-melded")[1]
