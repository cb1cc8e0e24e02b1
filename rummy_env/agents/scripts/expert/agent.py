"""`expert` as an agent, and the players that are `expert` with other weights."""

from typing import Any

import numpy as np

from rummy_env._support.checks import read_only
from rummy_env.agents.base import ArrayAgent, check_turn
from rummy_env.agents.scripts.expert.ratings import expert_moves
from rummy_env.agents.scripts.expert.weights import weights_for
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.house import house_of
from rummy_env.engine.state import Array
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules


def rate(view: View, name: str = "expert-v1") -> tuple[int, Array]:
    """Expert's action, and ratings by action that are set for the legal ones."""
    seen = read_only(view.observation[None]), read_only(view.action_mask[None])
    ratings, out = np.zeros(ACTIONS), np.empty(1, np.int64)
    expert_moves(*seen, np.arange(1), weights_for(name), ratings, True, out, house_of(view.rules))
    return int(out[0]), ratings


class Expert(ArrayAgent):
    name = _player = "expert-v1"  # a user may change the name
    _stateless = True

    def __init__(self, rules: Rules, name: str = name) -> None:
        super().__init__(rules)
        self.name = self._player = name

    def preferences(self, view: View) -> dict[Move, float]:
        """Each legal move's rating, in points behind the one that it would play."""
        check_turn(view, self._rules)
        best, ratings = rate(view, self._player)
        legal = np.flatnonzero(view.action_mask).tolist()
        legal.sort(key=lambda action: action != best)
        return {view.move(action): float(ratings[action] - ratings[best]) for action in legal}

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        return self._choose_in(observations, masks, np.arange(len(out)), out, None)

    def _choose_in(
        self, observations: Array, masks: Array, rows: Array, out: Array, history: Any
    ) -> int:
        given = self._weights, np.empty(ACTIONS), False, out, self._house
        return expert_moves(observations, masks, rows, *given)

    @property
    def _weights(self) -> Array:
        return weights_for(self._player)
