"""What people are shown and told under house rules and in teams."""

import json

import pytest

from rummy_env import Game, Rules
from rummy_env.record import load_game, save_game
from rummy_env.render.scene import scene_of
from rummy_training import cli, tournament


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def gone_out(**options):
    game = Game.from_position(Rules(**options), ["5H 6H 7H 2C", "KD AS"], phase="play")
    game.play("meld 5H 6H 7H"), game.play("discard 2C")
    return game


def test_a_rounds_end_says_what_its_scores_are_made_of():
    game = gone_out(going_out_bonus=20)
    assert game.scores == (35, -25)
    assert (
        scene_of(game).sums() == "seat 0: melded 15, held 0, bonus 20. seat 1: melded 0, held 25."
    )
    assert scene_of(game.view(0)).sums() == scene_of(game.rewind(1)).sums() == ""


def test_where_only_hands_count_nobody_is_said_to_have_melded_nothing():
    game = gone_out(counting="hands")
    assert "Melded" not in str(game) and scene_of(game).sums() == "seat 0: held 0. seat 1: held 25."


def test_a_replay_names_a_reshuffle_to_every_seat(capsys):
    others = Game.from_position(Rules(reshuffles=1), ["2C 3D", "KD AS"])
    game = Game.from_position(others.rules, others.hands, others.stock)
    game.play("draw")
    save_game(game, "game.json")
    assert cli.main(["replay", "game.json", "--seat", "1"]) == 0
    assert "seat 0: reshuffle the pile and draw\n" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*has not trained with")
def test_a_saved_game_names_its_players_and_is_reviewed_from_the_agents_seat(tmp_path, capsys):
    command = "eval expert --against greedy --partner random --rules partners --set max_turns=4"
    assert cli.main([*command.split(), "--deals=2", "--workers=1", "--save-games=kept"]) == 0
    path = min(tmp_path.glob("kept/*seat3.json"))
    assert load_game(path).names == ("greedy", "random", "greedy", "expert")
    capsys.readouterr()
    assert cli.main(["review", str(path), "--samples=32", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["seat"] == 3


def test_a_tournament_says_that_its_margins_are_a_teams():
    assert "the team's" in " ".join(tournament(["greedy", "random"], "partners", deals=2).notes())


@pytest.mark.parametrize(
    ("options", "words"),
    [("--melded", "no --meld is on the table"), ("--no-melded --meld 2h-4h --points 15,0", "fit")],
)
def test_a_hint_refuses_a_first_meld_that_cannot_be(tmp_path, capsys, options, words):
    (tmp_path / "own.toml").write_text('layoffs = "after_meld"')
    assert cli.main(f"hint --rules own.toml --hand 8s 2c --pile 8h {options}".split()) == 1
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(("typed", "meant"), [("partners", "teams"), ("ace_high", "high_ace")])
def test_a_rule_under_another_name(typed, meant):
    with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
        Rules.load(**{typed: True})
