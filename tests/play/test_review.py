"""Reviews, and the same prices in hints, replays and play."""

import _thread
import contextlib
import json
import signal
import sys
import threading

import pytest
from table_games import NETWORK, played, rummy

from rummy_env import Game, Rules
from rummy_env.agents import Pricer, scripted_agent
from rummy_env.record import save_game
from rummy_training import evaluate, review
from rummy_training.cli import main
from rummy_training.play.reasons import reason

FEW = {"samples": 64}


def blunder(**changes):
    """Seat 0 throws the third ace on to a deep pile, and then seat 1 draws."""
    position = {
        "hands": ["AS 2H 2S", "5C KS"],
        "pile": "KD 3D 6C AH 5D 4H 3S AD",
        "melds": ["AC X=2C 3C", "8D 8H 8S", "7C 7H 7S"],
        "scorers": [0, 1, 0],
        "phase": "play",
    }
    game = Game.from_position(changes.pop("rules", Rules()), **position | changes)
    game.play("discard AS")
    game.play("draw")
    return game


def test_a_blunder_has_its_price_a_better_move_and_the_pickup_that_it_opened():
    found = review(blunder(), **FEW)
    (move,) = found.mistakes
    assert (move.number, str(move.played), move.better.cards[0][0]) == (1, "discard AS", "2")
    assert 25 < move.loss_ci[0] < move.loss == found.total_loss < move.loss_ci[1]
    assert "can take 6 cards, down to AH, whatever they hold" in move.reason
    assert found.loss_by_kind == {"discard": move.loss} and "not over" in found.notes[0]
    (other,) = review(blunder(), 1, **FEW).mistakes
    assert str(other.better) == "take 6" and other.loss > 25


def test_the_real_hidden_cards_and_the_threads_change_nothing():
    game = played(Rules(max_turns=6), "random", 3)
    twin = game.view(1).sample_game(9, history=True)
    assert twin.stock != game.stock
    one, other = review(game, 1, threads=1, **FEW), review(twin, 1, threads=3, **FEW)
    assert one.to_json() == other.to_json() and str(one) == str(other) and one.mistakes
    assert [move.loss for move in one.moves] == sorted((m.loss for m in one.moves), reverse=True)


@pytest.mark.parametrize("order", [1, -1])
def test_melds_in_another_order_are_no_mistake(order):
    game = Game.from_position(Rules(), ["KC KD KH 9S TS JS 2C", 2], "4D", phase="play")
    for move in [*["meld KC KD KH", "meld 9S TS JS"][::order], "discard 2C"]:
        game.play(move)
    found = review(game, **FEW)
    assert (len(found.moves), found.mistakes, found.total_loss) == (2, (), 0)


def test_a_chance_to_go_out_is_named():
    game = Game.from_position(Rules(), ["KC KD KH 2C", "3D"], "4D", ["5D 6D 7D"], phase="play")
    game.play("discard KC")
    assert "you go out this turn" in review(game, **FEW).mistakes[0].reason


def test_a_broken_meld_and_an_empty_stock_are_named():
    game = Game.from_position(Rules(), ["QH KH AH 2C 7D 9S", 7], "4D", phase="play")
    view, pricer = game.view(0), Pricer(Rules())
    assert "breaks up QH KH AH" in reason(
        view, *map(view.parse, ["discard KH", "discard 2C"]), pricer
    )
    while game.stock_size or game.phase != "draw":
        game.play(game.legal_moves()[0])
    view, pricer = game.view(game.to_play), Pricer(Rules(), guide="champion-v2")  # which plays on
    assert "stock is empty" in reason(view, *map(view.parse, ["draw", "take 1"]), pricer)


@pytest.mark.parametrize(
    ("position", "is_certain"),
    [
        ({"hands": ["X 2C 7D KS", 7]}, False),
        ({"hands": ["X 2C 7D KS", 13]}, False),  # nearly every hand can use it
        ({"hands": ["X 2C 7D KS", 7], "melds": ["8H 9H TH"]}, True),
        ({"hands": ["X 2C 7D KS", "5H 5S 9C QD"], "known": ["", "5H 5S"]}, True),
    ],
)
def test_a_discarded_joker_is_named_and_only_public_cards_make_its_use_certain(
    position, is_certain
):
    game = Game.from_position(Rules(), phase="play", **position)
    game.play("discard X")
    why = review(game, **FEW).mistakes[0].reason
    assert why.startswith("It gives away a joker. It opens a pickup")
    assert ("whatever they hold" in why, "with about" in why) == (is_certain, not is_certain)


def test_going_out_after_a_draw_is_never_certain():
    game = Game.from_position(Rules(), ["8H", 7], "4H KS QD", ["5H 6H 7H"])
    view = game.view(0)
    why = reason(view, view.parse("take 3"), view.parse("draw"), Pricer(Rules()))
    assert "With draw you probably go out" in why


@pytest.mark.parametrize("rules", [Rules.load("block"), Rules.load("basic"), Rules(max_turns=8)])
def test_the_guide_is_sound_where_champion_v2_is_not(rules):
    with pytest.warns(UserWarning) if rules.house_rules else contextlib.nullcontext():
        assert evaluate("champion-v2", "expert-v2", rules, 40)[0].margin_ci[1] < 0
    game, expert = Game(rules, 1), scripted_agent("expert-v2", rules)
    while not game.is_over:
        game.play(expert.act(game.view(game.to_play)))
    found = review(game, **FEW)
    assert json.loads(found.to_json())["guide"] == "champion-v3" and not found.notes
    assert found.total_loss < 50  # rollouts find a little to mend in any player


def test_ctrl_c_stops_every_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    game = played(Rules(), "random", 3)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):  # one move alone would take many minutes
        review(game, samples=1_000_000, threads=2)


def test_a_note_says_that_a_match_is_priced_otherwise():
    def notes(**rules):
        return " ".join(review(Game(Rules(**rules), 1)).notes)

    assert "In a match" in notes(target=300) and "In a match" not in notes()


def test_the_command_hint_and_replay_give_the_same_points(tmp_path, capsys):
    save_game(blunder(), record := tmp_path / "game.json")
    found = json.loads(rummy(capsys, "review", record, "--json")[1])
    (move,) = found["moves"]
    loss = f"{move['loss']:.1f}"
    assert (found["format"], found["version"], move["played"]) == ("rummy-review", 1, "discard AS")
    sample = json.loads((NETWORK.parent / "review-1.json").read_text())
    assert found.keys() == sample.keys() and move.keys() == sample["moves"][0].keys()
    status, text, _ = rummy(capsys, "review", record)
    assert status == 0 and "Hand   AS 2H 2S" in text and f"loses {loss} points" in text
    assert "KS" not in text and max(map(len, text.splitlines())) < 80
    listed = rummy(capsys, "hint", record, "--move", 1, "--prices")[1].partition("Points lost")[2]
    assert ["discard", "AS", loss] in [line.split()[:3] for line in listed.splitlines()]
    replay = rummy(capsys, "replay", record, "--review", "--seat", 0)[1]
    assert f"loses {loss} points" in replay and replay.count("!") == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("{}", [], "not a game record"),
        (None, ["--seat", 2], "--seat must be from 0 to 1"),
        (None, ["--round", 2], "there is no round 2"),
        (None, ["--samples", 0], "samples must be"),
    ],
)
def test_bad_input_gets_one_line(text, options, message, tmp_path, capsys):
    (tmp_path / "game.json").write_text(text or blunder().to_json())
    status, out, error = rummy(capsys, "review", tmp_path / "game.json", *options)
    assert (status, out, error.count("\n")) == (1, "", 1) and message in error


def test_a_person_is_offered_a_review_of_their_own_seat(tmp_path, capsys, monkeypatch):
    (rules := tmp_path / "short.toml").write_text("max_turns = 2")
    record, answers = tmp_path / "game.json", iter(["prices", "draw", "4s", "y"])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert main(f"play --rules {rules} --seat 1 --seed 2 --save {record}".split()) == 0
    out = capsys.readouterr().out
    assert "Points lost to" in out and "Seat 1 (you)" in out
    assert rummy(capsys, "review", record)[1] in out


def test_a_pricer_refuses_what_it_cannot_price():
    game, pricer = Game(Rules(), 1), Pricer(Rules(), 2)
    for view, moves, message in [
        (game.view(1), None, "not its turn"),
        (game.view(0), ["discard X"], "illegal"),
        (Game(Rules(jokers=0), 1).view(0), None, "but the pricer has"),
    ]:
        with pytest.raises(ValueError, match=message):
            pricer.prices(view, moves)
