"""The self-play network as an agent."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rummy_env._support.checks import read_only
from rummy_env._support.pickles import Pickled
from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.networks.choosing import NO_HISTORY, choose, own_workspace, scratch_for
from rummy_env.agents.networks.forward import forward
from rummy_env.agents.networks.layers import Weights, zeros
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import NONE, Array
from rummy_env.features import features_v1 as features
from rummy_env.features.features_v1.describing import (
    NO_READINGS,
    as_positions,
    checked_with_masks,
    rows_of,
)
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules

Rows = tuple[Array, ...]


class _Output(NamedTuple):
    chances: Array  # of each legal move
    best: Array  # each position's likeliest action
    contexts: Array
    values: Array


class CompiledNetwork(PolicyValueAgent, Pickled):
    """Plays the likeliest move of the self-play network with these weights, by torch's names."""

    _features: Any = features
    _stateless = True
    _public_name = "rummy_env.agents:CompiledNetwork"
    _in_form = "_rules", "_width", "_weights", "_layers", "_width_of_context", "beliefs"

    def __init__(self, weights: Mapping[str, Array], rules: Rules, name: str = "network") -> None:
        super().__init__(rules)
        self.name = name
        try:
            card, table, move = (len(weights[f"{part}.bias"]) for part in ("card", "table", "move"))
        except (KeyError, TypeError):
            raise ValueError(f"{name} does not hold the self-play network's layers") from None

        given = Weights(weights, name)
        read, layer = given.read, given.layer
        heads, self._width_of_context = zeros(3, max(2 * card, table, move)), table
        self._layers = (
            layer("card", len(self._features.CARD), card),
            layer("table", len(self._features.TABLE) + 2 * card, table),
            layer("context", table, table),
            layer("move_context", table, move, bias="move"),  # added once, for all of its moves
            layer("move", len(features.MOVE) + card, move),
            layer("compare", move, move),
            heads,
        )
        heads[0, :move] = read("logit.weight", 1, move)
        heads[1, :table] = read("own_value.weight", 1, table)
        heads[2, :1] = read("own_value.bias", 1)
        self._weights = {key: np.array(array) for key, array in weights.items()}

    def _form(self) -> dict[str, Any]:
        return {"weights": self._weights, "rules": self._rules, "name": self.name}

    def _restore(self, form: dict[str, Any]) -> None:
        CompiledNetwork.__init__(self, form["weights"], form["rules"], form["name"])

    @functools.cached_property
    def identity(self) -> str:
        """A digest of the weights that decide its play."""
        return "network:" + hashlib.sha256(b"".join(map(bytes, self._all_layers()))).hexdigest()

    def _all_layers(self) -> Rows:
        return self._layers

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        observations, masks, history = self._seen_in(view)
        row, out = np.zeros(1, np.int64), np.empty(1, np.int64)
        events = None if history is None else read_only(history)
        self._choose_in(read_only(observations), read_only(masks), row, out, events)
        return view.move(out.item())

    def policy(self, observations: Array, masks: Array, history: Any = None) -> tuple[Array, Array]:
        rows = self._described(observations, masks, history, None)
        output, (owners, _, actions) = self._forward(rows), rows[4]
        chances = np.zeros((len(output.values), ACTIONS), np.float32)
        chances[owners, actions] = output.chances
        return chances, output.values

    def score(
        self, observations: Array, masks: Array, history: Array | None, chosen: Array
    ) -> tuple[features.Positions, Array, Array]:
        """For a trainer: the rows at `chosen` described, each move's chance, and each context.

        The rows may be from tables of any size, padded with zeros.
        """
        rows = self._described(observations, masks, history, chosen)
        output = self._forward(rows)
        contexts = output.contexts[:, : self._width_of_context]
        return as_positions(rows), output.chances, contexts

    def _described(self, observations: Array, masks: Array, history: Any, chosen: Any) -> Rows:
        return rows_of(*checked_with_masks(observations, masks, chosen), self._house)

    def _choose(
        self, observations: Array, masks: Array, slots: Any, out: Array, *events: Array
    ) -> int:
        history = events[0] if events else None
        self._choose_in(*checked_with_masks(observations, masks, None), out, history)
        return NONE if (out != NONE).all() else int(out.argmin())

    def _choose_in(
        self, observations: Array, masks: Array, rows: Array, out: Array, history: Any
    ) -> None:
        given = observations, masks, rows, out, NO_HISTORY if history is None else history
        self._check_finite(choose(*given, *own_workspace.arguments(self)) == NONE)

    def _belief_steps(self, tables: Array, cards: Array) -> tuple[Array, Any, Any]:
        """For `choose`: room for readings, and closures that fill it and add it to these rows."""
        return NO_READINGS, None, None

    @property
    def _widths(self) -> tuple[int, int, int]:
        return self._layers[0].shape[1], self._layers[2].shape[1], self._layers[-1].shape[1]

    def _forward(self, rows: Rows) -> _Output:
        tables, cards, _, moves, _, _ = rows
        scratch = scratch_for(self._widths, len(tables), len(cards), len(moves))
        self._check_finite(forward(len(tables), rows, self._layers, *scratch))
        return _Output(*scratch[3:])

    def _check_finite(self, is_finite: bool) -> None:
        if not is_finite:
            raise FloatingPointError(f"the probabilities of {self.name} are not numbers")
