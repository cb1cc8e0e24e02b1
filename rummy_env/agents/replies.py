"""The built-in agents that keep no memory, as closures through which a kernel gets their moves.

Each is given the observations, the masks and the games to move in, and gives NONE unless it fails.
"""

from typing import Any

import numpy as np

from rummy_env._compiler.closures import Closure, call
from rummy_env._compiler.compiled import kernel
from rummy_env._support.checks import read_only
from rummy_env.agents.driver import Driver
from rummy_env.agents.networks.agent import GAMES, NO_HISTORY, PLANES, CompiledNetwork, Workspace
from rummy_env.agents.networks.forward import choose
from rummy_env.agents.scripts.expert.agent import Expert
from rummy_env.agents.scripts.expert.ratings import expert_moves
from rummy_env.agents.scripts.greedy import Greedy, _greedy_moves
from rummy_env.batch import Batch
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.observation.history_v0 import COLUMNS, _write_history

_GIVEN = PLANES, PLANES, GAMES


class Replies:
    """For one thread: the `addresses` of closures that write these agents' moves into `actions`.

    An agent that only Python can ask has the address 0.
    """

    def __init__(self, drivers: list[Driver], batch: Batch, actions: Array) -> None:
        self._batch, self._actions, self._workspace = batch, actions, Workspace()
        self._closures = [self._of(each.agent) if each.is_thread_safe else None for each in drivers]
        self.addresses = np.array([each.address if each else 0 for each in self._closures])
        self.is_greedy = np.array([type(each.agent) is Greedy for each in drivers])

    def _of(self, agent: Any) -> Closure | None:
        batch, actions = self._batch, self._actions
        if isinstance(agent, Greedy):
            return Closure(_greedy_moves, _GIVEN, actions, agent._house)
        if isinstance(agent, Expert):
            fixed = agent._weights, np.empty(ACTIONS), False, actions, agent._house
            return Closure(expert_moves, _GIVEN, *fixed)
        if not isinstance(agent, CompiledNetwork):
            return None
        own = self._workspace.arguments(agent)
        if not agent.reads_events:
            return Closure(choose, _GIVEN, actions, NO_HISTORY, *own)
        history = np.empty((len(batch), agent.reads_events, len(COLUMNS)), np.int8)
        network = Closure(choose, _GIVEN, actions, read_only(history), *own)
        events = batch._rings, batch._to_play, batch.rules.players
        return Closure(_with_history, _GIVEN, network, history, *events)


@kernel
def _with_history(
    observations: Array,
    masks: Array,
    games: Array,
    network: int,
    history: Array,
    rings: Array,
    to_play: Array,
    players: int,
) -> int:
    for i in games:
        _write_history(rings[i:], to_play[i:], players, history[i : i + 1])
    return call(network, (observations, masks, games))
