"""The driver lets no bad answer, and no bad question, reach a kernel."""

import numpy as np
import pytest

from rummy_env import Batch, Game, IllegalMoveError, Rules
from rummy_env.agents import Driver, scripted_agent


@pytest.mark.parametrize("games", [[4], [0, -1], [2**40, 1]])
def test_games_outside_the_batch_are_refused(games):
    with pytest.raises(IndexError, match="from 0 to 3"):
        Driver(scripted_agent("greedy", Rules()), Rules()).actions(Batch(Rules(), 4), games)


def test_a_batch_for_another_table_is_refused():
    with pytest.raises(ValueError, match="for 2 players"):
        Driver(scripted_agent("greedy", Rules()), Rules()).actions(Batch(Rules(players=3), 1), [0])


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("bad", [-921, 920, 921])
def test_an_illegal_action_raises_or_is_entered_as_that_games_fault(size, bad):
    batch, faults = Batch(Rules(), size), {}
    legal = batch.masks.argmax(1)

    class Slipping:
        def act_batch(self, observations, masks, slots):
            return np.where(slots // 2 == 2, bad, masks.argmax(1))

    driver = Driver(Slipping(), Rules())
    with pytest.raises(IllegalMoveError, match=f"illegal action {bad}"):
        driver.actions(batch, range(size))
    actions = driver.actions(batch, range(size), faults)
    assert list(faults) == np.flatnonzero(actions != legal).tolist() == [2]
    assert not batch.masks[2, actions[2]]


@pytest.mark.parametrize("name", ["expert", "champion-v2"])
def test_an_action_in_a_lone_game_is_the_agents_move(name):
    game = Game(Rules(max_turns=6), 1)
    driver = Driver(agent := scripted_agent(name, game.rules), game.rules)
    while not game.is_over:
        move = agent.act(game.view(game.to_play))
        assert driver.action(game) == game.action_id(move)
        game.play(move)
    with pytest.raises(IllegalMoveError, match="illegal action 920"):
        Driver(lambda seen, masks: np.full(len(seen), 920), Rules()).action(Game(seed=1))
