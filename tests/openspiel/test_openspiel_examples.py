"""The examples that run OpenSpiel's algorithms. Their strength takes minutes to measure."""

import runpy

import pytest

from example_runs import EXAMPLES, run_example
from rummy_env import Game, Rules

pytest.importorskip("pyspiel")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("openspiel_ismcts", "--simulations 2 --deals 2 --against greedy"),
        ("openspiel_policy_gradient", "--episodes 1 --deals 2"),
    ],
)
def test_the_example_reports_its_margin(name, arguments, monkeypatch, capsys):
    run_example(name, arguments, monkeypatch)
    assert "against greedy: " in capsys.readouterr().out


def test_is_mcts_finds_the_deep_pickup_that_goes_out():
    make = runpy.run_path(str(EXAMPLES / "openspiel_ismcts.py"))["make"]
    game = Game.from_position(Rules(), ["AS AD", 7], "AH 2C")
    assert {str(make(game.rules, seed).act(game.view(0))) for seed in range(3)} == {"take 2"}
