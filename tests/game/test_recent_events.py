"""However a game reached an agent, it reads the true events or is refused."""

import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import rummy_env
from rummy_env import Batch, Game, Rules
from rummy_env.agents import Driver, scripted_agent

RULES = Rules(target=300, max_turns=12)


def played(steps=40, **keywords):
    batch = Batch(RULES, 4, 1, **keywords)
    for _ in range(steps):
        batch.step(batch.sample_actions())
    return batch


def events(game, most):
    return game.view(game.to_play).recent_events(most)


@pytest.mark.parametrize("kept", [5, 16, 128])
def test_a_game_keeps_its_batchs_events_wherever_it_goes(kept):
    true, batch = played(record=True).game(2), played(history=kept)
    game = batch.game(2)
    view = batch.view(2)
    batch.start_recording()
    ways = game, batch.game(2), pickle.loads(pickle.dumps(game)), game.rewind()
    ways += view.sample_game(0), view.sample_game(0, history=True)
    ways += (true.view(true.to_play).sample_game(0),)
    move = true.legal_moves()[0]
    true.play(move)
    for each in ways:
        each.play(move)
        assert np.array_equal(events(each, kept), events(true, kept))
        batch.set_game(0, each)
        assert np.array_equal(batch.history()[0], events(true, kept))


def test_the_champion_moves_alike_from_a_batchs_view():
    champion = scripted_agent("champion-v2", RULES)
    true, batch = played(record=True), played(history=128)
    for i in range(4):
        assert champion.preferences(batch.view(i)) == champion.preferences(true.view(i))
    guess = champion.beliefs.sample_game(batch.view(0), 0)
    assert np.array_equal(events(guess, 128), events(true.game(0), 128))


@pytest.mark.parametrize("kept", [0, 16])
def test_too_few_events_are_refused(kept):
    champion = scripted_agent("champion-v2", RULES)
    batch, longer = played(history=kept), played(history=128)
    before = longer.observations.copy()
    for ask in (
        lambda: champion.act(batch.view(0)),
        lambda: champion.act(pickle.loads(pickle.dumps(batch.view(0)))),
        lambda: longer.set_games([Game(RULES, 0), batch.game(0)]),
        lambda: Driver(champion, RULES).evaluate(batch, np.arange(4)),
    ):
        with pytest.raises(ValueError, match=r"Batch\(history=128\)"):
            ask()
    assert np.array_equal(longer.observations, before)


def test_an_environment_shares_its_live_games_events_or_refuses_to_go_on():
    env = rummy_env.env(history=4)
    env.reset(seed=0)
    game = env.game
    env.step(game.action_id("draw"))
    assert np.array_equal(env.history("player_0"), events(game, 4))
    discard = game.legal_moves()[0]
    game.play(discard)
    with pytest.raises(ResetNeeded, match="has been played on"):
        env.step(game.action_id(discard))
