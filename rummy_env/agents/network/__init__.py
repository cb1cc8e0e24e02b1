"""The self-play network as an agent, in compiled code and with no torch."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rummy_env.agents.base import PolicyValueAgent, check_turn
from rummy_env.agents.network.forward import LANES, forced_actions, forward
from rummy_env.cards import FACES
from rummy_env.encoding import features_v1 as features
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import CARDS, NONE, Array
from rummy_env.moves import Move
from rummy_env.rules import Rules
from rummy_env.view import View

CHAMPION = Path(__file__).with_name("champion-v1.safetensors")


class CompiledNetwork(PolicyValueAgent):
    """Plays the likeliest move of the self-play network with these weights, by torch's names."""

    def __init__(self, weights: Mapping[str, Array], rules: Rules, name: str = "network") -> None:
        super().__init__(rules)
        self.name = name
        try:
            card, table, move = (len(weights[f"{part}.bias"]) for part in ("card", "table", "move"))
        except (KeyError, TypeError):
            raise ValueError(f"{name} does not hold the self-play network's layers") from None

        def read(key: str, *shape: int) -> Array:
            if key not in weights or np.shape(weights[key]) != shape:
                raise ValueError(f"the weights in {name} do not fit: {key} must have shape {shape}")
            if not np.isfinite(weights[key]).all():
                raise ValueError(f"{name} holds weights that are not numbers")
            return weights[key]

        def layer(key: str, inputs: int, outputs: int, bias: str | None = None) -> Array:
            matrix = _zeros(inputs + 1, outputs)
            matrix[:-1, :outputs] = read(f"{key}.weight", outputs, inputs).T
            matrix[-1, :outputs] = read(f"{bias or key}.bias", outputs)
            return matrix

        self._layers = (
            layer("card", len(features.CARD), card),
            layer("table", len(features.TABLE) + 2 * card, table),
            layer("context", table, table),
            layer("move_context", table, move, bias="move"),  # added once, for all of its moves
            layer("move", len(features.MOVE) + card, move),
            layer("compare", move, move),
        )
        self._heads = _zeros(3, max(2 * card, table, move))
        self._heads[0, :move] = read("logit.weight", 1, move)
        self._heads[1, :table] = read("own_value.weight", 1, table)
        self._heads[2, :1] = read("own_value.bias", 1)

    def act(self, view: View) -> Move:
        check_turn(view, self._rules)
        (chances,), _ = self._forward(features._lone_rows(view._state, view._legal, view.seat))
        return view.move(int(chances.argmax()))

    def policy(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        return self._forward(features._rows(*features._checked_rows(observations, masks, None)))

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        if (stuck := forced_actions(masks, out)) != NONE:
            return stuck
        observations, masks, choices = features._checked_rows(observations, masks, out == NONE)
        # A few at a time, so that their features are still in the cache when they are read.
        for rows in (choices[start : start + 32] for start in range(0, len(choices), 32)):
            out[rows] = self._forward(features._rows(observations, masks, rows))[0].argmax(1)
        return NONE

    def _forward(self, rows: tuple[Array, ...]) -> tuple[Array, Array]:
        size, inputs = len(rows[0]), max(map(len, self._layers))
        chances, values = np.zeros((size, ACTIONS), np.float32), np.empty(size, np.float32)
        # Made for each call, so that threads can share the agent.
        scratch = (
            np.empty((FACES + CARDS, self._layers[0].shape[1]), np.float32),
            np.empty((6, self._heads.shape[1]), np.float32),
            self._heads,
            np.empty(inputs, np.int64),
            np.empty(inputs, np.float32),
            np.empty(ACTIONS),
        )
        if not math.isfinite(forward(rows, self._layers, scratch, chances, values)):
            raise FloatingPointError(f"the probabilities of {self.name} are not numbers")
        return chances, values


def is_champions_game(rules: Rules) -> bool:
    """Whether `champion` was trained on these rules."""
    return rules.players <= 4 and rules == Rules(players=rules.players, target=rules.target)


def champion(rules: Rules) -> CompiledNetwork:
    from safetensors.numpy import load_file

    if not is_champions_game(rules):
        warnings.warn(
            "champion is outside its training, which was the default rules for 2-4 players; "
            "it will play legally, but perhaps not well",
            stacklevel=3,
        )
    return CompiledNetwork(load_file(CHAMPION), rules, "champion-v1")


def _zeros(rows: int, width: int) -> Array:
    """A matrix padded to whole LANES, whose rows start on cache lines."""
    size = rows * -(-width // LANES) * LANES
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(rows, -1)
