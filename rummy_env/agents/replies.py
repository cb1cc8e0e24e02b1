"""A built-in agent's whole turns in many games, in one call where it can be.

Threads that return to Python between moves mostly wait for each other.
"""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env._support.checks import read_only
from rummy_env.agents.driver import Driver
from rummy_env.agents.networks.choosing import choose, rooms
from rummy_env.agents.scripts.expert.agent import Expert
from rummy_env.agents.scripts.expert.ratings import expert_moves
from rummy_env.agents.scripts.greedy import Greedy
from rummy_env.agents.turns import turns_in_batch
from rummy_env.batch import Batch
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.observation.history_v0 import COLUMNS


@kernel
def _experts_turns(games: Array, actions: Array, table: Any, seen: Any, own: Any) -> None:
    while len(games):
        games = games[: turns_in_batch(games, actions, *table)]
        expert_moves(seen[0], seen[1], games, own[0], own[1], False, actions, own[2])


@kernel
def _networks_turns(games: Array, actions: Array, table: Any, seen: Any, own: Any) -> bool:
    while len(games):
        games = games[: turns_in_batch(games, actions, *table)]
        if not choose(seen[0], seen[1], games, actions, *own):
            return False
    return True


def play_replies(driver: Driver, games: Array, batch: Batch, actions: Array, more: Any) -> None:
    """Play `actions` in these games, and then the agent's until it is the learner's move.

    `more` has the learner's seats, the unpaid rewards and which games are over. `games` and
    `actions` are overwritten.
    """
    agent, masks = driver.agent, batch._masks.view(np.int8)
    own = batch._states, batch._legal, batch._decks, batch._results, batch._observations, masks
    arrays = *own, batch._rings, batch._to_play, *more
    table: Any = arrays, *batch._options[:2], type(agent) is Greedy
    seen = batch.observations, read_only(masks)
    if type(agent) is Greedy:
        turns_in_batch(games, actions, *table)
    elif type(agent) is Expert:
        _experts_turns(
            games, actions, table, seen, (agent._weights, np.empty(ACTIONS), agent._house)
        )
    elif not driver.history:
        network = np.empty_like(games), agent._house, agent._layers, *rooms(agent._layers)
        agent._check_finite(_networks_turns(games, actions, table, seen, network))
    else:
        history = np.empty((len(batch), driver.history, len(COLUMNS)), np.int8)
        while len(games := games[: turns_in_batch(games, actions, *table)]):
            history[games] = batch._history(games, batch._to_play[games], driver.history)
            agent._choose_in(*seen, games, actions, read_only(history))
