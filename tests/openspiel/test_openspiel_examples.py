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


def test_the_policy_gradients_learners_store_all_pay_from_their_first_move_on(monkeypatch):
    from open_spiel.python.pytorch.policy_gradient import PolicyGradient

    from rummy_env.openspiel import load_game

    example = runpy.run_path(str(EXAMPLES / "openspiel_policy_gradient.py"))
    game, at_first_move, stored, owed, networks = (
        load_game(dense=True, max_turns=20),
        {},
        [],
        [],
        [],
    )
    env = example["rl_environment"].Environment(game)
    step, store = PolicyGradient.step, PolicyGradient._add_episode_data_to_dataset

    def stepping(learner, time_step):
        at_first_move.setdefault(learner.player_id, env.get_state.returns()[learner.player_id])
        return step(learner, time_step)

    def storing(learner):
        seat = learner.player_id
        stored.append(sum(each.reward for each in learner._episode_data))
        owed.append(env.get_state.returns()[seat] - at_first_move.pop(seat))
        networks.append(learner._pi_network)
        store(learner)

    monkeypatch.setattr(example["rl_environment"], "Environment", lambda _: env)
    monkeypatch.setattr(PolicyGradient, "step", stepping)
    monkeypatch.setattr(PolicyGradient, "_add_episode_data_to_dataset", storing)
    example["train"](game, episodes=3, seed=0)
    assert len(stored) == 6 and any(owed) and stored == pytest.approx(owed)
    assert len(set(networks)) == 1
