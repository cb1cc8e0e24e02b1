import random
import re
import shlex

import pytest
from table_games import MATCH, NETWORK, played, rummy

from rummy_env.agents import scripted_agent
from rummy_env.record import save_game

EXAMPLE = '--hand "8s, 8♦ 2c" --pile "8H KC 3S QD"'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    save_game(played(), "game.json")


def hint(capsys, options):
    return rummy(capsys, "hint", *shlex.split(options))


def test_every_legal_move_is_ranked(capsys):
    _, out, _ = hint(capsys, f"{EXAMPLE} --others 4 --agent expert")
    ranked = dict(re.findall(r"^  (draw|take \d) +(\S+)$", out, re.M))
    assert sorted(ranked) == ["draw", "take 1", "take 4"]
    assert list(ranked.values()) == sorted(ranked.values(), key=float, reverse=True)
    assert f"expert would play: {next(iter(ranked))}" in out


def test_an_agent_without_preferences_gives_its_move(capsys):
    _, out, _ = hint(capsys, f"{EXAMPLE} --agent greedy")
    assert "greedy would play: take 4\nIt does not rank: draw, take 1" in out


def test_a_position_in_the_middle_of_a_turn_of_a_match(capsys):
    position = '--hand "8h 9h 2c" --meld "5h 6h 7h" --owed 9h --others 4,2'
    _, out, _ = hint(capsys, f"{position} --rules match300 --points 0,15,0 --totals -20,35,290")
    assert "layoff 8H high is the only legal move" in out
    assert re.search(r"\(you\) +3 +0 +-20.*\n.* 4 +15 +35\n.* 2 +0 +290", out)


def test_a_move_in_a_record(capsys):
    before = played().rewind(11)
    view = before.view(before.to_play)
    _, out, _ = hint(capsys, "game.json --move 12")
    assert f"Hand   {' '.join(view.hand)}\n" in out
    assert f"would play: {scripted_agent('expert', MATCH).act(view)}\n" in out
    assert f"The move played was {played().moves[11]}." in out
    save_game(before, "unfinished.json")
    assert out.startswith(hint(capsys, "unfinished.json")[1])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "give a position"),
        ("--hand 8S --pile 8S", "2 of 8S"),
        ("--hand 8Z --pile 2C", "not a card"),
        ("--hand 8S", "empty pile"),
        ("--hand 8S --pile 2C --meld 'KH AH 2H'", "do not wrap"),
        ("--hand '8S 2D' --owed 8S", "cannot play it"),
        ("--hand '8S 2D' --taken 9S", "lacks it"),
        (f"{EXAMPLE} --others 60", "cannot hold 60"),
        (f"{EXAMPLE} --others 0", "no cards"),
        (f"{EXAMPLE} --others few", "whole numbers"),
        (f"{EXAMPLE} --others 1,1,1,1,1,1,1,1", "1 to 7 others"),
        (f"{EXAMPLE} --points 5", "each of the 2 seats"),
        (f"{EXAMPLE} --points 15,0", "the melds count 0"),
        (f"{EXAMPLE} --totals 15,0", "no target"),
        ("game.json --hand 8S", "not both"),
        (f"{EXAMPLE} --meld 5H 6H 7H", "put quotes"),
        (f"{EXAMPLE} --others 4 2", "put quotes"),
        ("--hand 9C-QC --pile 2C", "could mark a range"),
        ("game.json", "choose a move"),
        ("game.json --move 0", "--move must be from 1"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(capsys, options, reason):
    status, out, errors = hint(capsys, options)
    assert status == 1 and reason in errors and not out


def test_a_sampled_hint_is_drawn_afresh_and_keeps_its_beliefs(capsys, monkeypatch):
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)
    words = [*shlex.split(EXAMPLE), "--agent", NETWORK]
    outs = [rummy(capsys, "hint", *words, "--sample")[1] for _ in range(12)]
    assert len({re.search(r"\(sampled\) would play: (.*)", out)[1] for out in outs}) > 1
    chances = [
        sorted(re.findall(r"\d+%", out)) for out in (*outs, rummy(capsys, "hint", *words)[1])
    ]
    assert chances[0] and all(each == chances[0] for each in chances)
    assert "likeliest" in hint(capsys, f"{EXAMPLE} --agent champion-v2 --sample")[1]


def test_cards_need_no_quotes_and_a_star_is_a_joker(capsys):
    quoted = hint(capsys, '--hand "9S TS 4D X" --pile "2C 3C"')
    assert "Hand   4D 9S TS X\n" in quoted[1]
    assert hint(capsys, "--hand 9S TS 4D * --pile 2C 3C") == quoted
    assert hint(capsys, '--hand "9S TS 4D *" --pile 2c3c') == quoted


def test_an_agent_with_beliefs_says_what_it_expects_in_each_hand(capsys):
    _, out, _ = hint(capsys, f"{EXAMPLE} --others 4,6 --agent champion-v2")
    seats = re.findall(r"^  seat \d: (.*)", out.partition("likeliest")[2], re.M)
    first, second = (dict(re.findall(r"(\w+) (\d+)%", seat)) for seat in seats)
    assert len(first) == 7 and not set(first) & {"8S", "8D", "2C", "8H", "KC", "3S", "QD"}
    assert sum(map(int, first.values())) < sum(map(int, second.values()))
    assert "likeliest" not in hint(capsys, f"{EXAMPLE} --others 4 --agent champion")[1]
