"""One agent in several environments at once has a memory for each game."""

import pickle

import gymnasium
import numpy as np
import pytest

from rummy_env import Rules, as_agent
from rummy_env.agents import scripted_agent

ID = "rummy_env/Rummy-v0"


class Counter:
    """Its move depends on how many it has made in that slot's episode."""

    def __init__(self):
        self.counts = {}

    def act_batch(self, observations, masks, *, slots, first):
        actions = []
        for mask, slot, is_first in zip(masks, slots.tolist(), first, strict=True):
            self.counts[slot] = 0 if is_first else self.counts[slot] + 1
            actions.append(np.flatnonzero(mask)[self.counts[slot] % mask.sum()])
        return np.array(actions)


def play(envs, steps=25, seed=0):
    seen, infos = envs.reset(seed=seed)
    for _ in range(steps):
        seen, _, _, _, infos = envs.step(infos["action_mask"].argmax(1))
    return seen


@pytest.mark.parametrize(
    "make",
    [
        Counter,
        lambda: as_agent(Counter(), "menu"),
        lambda: scripted_agent("random", Rules()),
        lambda: as_agent(lambda seen: 0 * seen[:, :8], "menu", sample=True),
    ],
)
def test_games_that_share_an_agent_go_as_they_would_in_one_batch(make):
    ours, theirs = (gymnasium.make_vec(ID, 3, mode, opponent=make()) for mode in (None, "sync"))
    assert np.array_equal(play(ours), play(theirs))
    copied = pickle.loads(pickle.dumps(theirs.envs)) if make is Counter else []
    for env, twin in zip(theirs.envs, copied, strict=False):
        action = env.action_masks().argmax()
        np.testing.assert_equal(env.step(action), twin.step(action))


def test_slots_start_from_zero_unless_a_live_environment_holds_them():
    agent = Counter()

    def games_used(envs):
        agent.counts.clear()
        play(envs, 4)
        return {slot // 2 for slot in agent.counts}

    first, second = (gymnasium.make_vec(ID, size, opponent=agent) for size in (2, 3))
    assert games_used(first) == {0, 1} and games_used(second) == {2, 3, 4}
    first.set_opponent([agent, agent])
    assert games_used(first) == {0, 1}
    first.close()
    assert games_used(gymnasium.make_vec(ID, 3, opponent=agent)) == {5, 6, 7}
    assert games_used(gymnasium.make_vec(ID, 2, opponent=agent)) == {0, 1}
    del second
    assert games_used(gymnasium.make_vec(ID, 3, opponent=agent)) == {0, 1, 2}
