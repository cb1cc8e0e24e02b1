"""The self-play network as an agent."""

import functools
import hashlib
import threading
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rummy_env._compiler.closures import Closure
from rummy_env._support.checks import read_only
from rummy_env._support.pickles import Pickled
from rummy_env.agents.base import PolicyValueAgent
from rummy_env.agents.networks import forward
from rummy_env.agents.networks.beliefs import Beliefs
from rummy_env.agents.networks.forward_beliefs import read_rivals
from rummy_env.agents.networks.layers import Weights, zeros
from rummy_env.cards import FACES
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import CARDS, NONE, Array
from rummy_env.features.features_v1 import describing as v1
from rummy_env.features.features_v1.rows import fill_rows
from rummy_env.features.features_v2 import describing as v2
from rummy_env.features.features_v2.rows import fill_additions
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules

# Examples of the arguments' types, for closures.
PLANES, GAMES = read_only(np.zeros((1, 1), np.int8)), np.zeros(1, np.int64)
NO_HISTORY = read_only(np.zeros((0, 0, 0), np.int8))


class CompiledNetwork(PolicyValueAgent, Pickled):
    """Plays the likeliest move of the self-play network with these weights, by torch's names.

    If they include `beliefs.*`, it has `beliefs`, and reads the latest events.
    """

    _stateless = True
    _public_name = "rummy_env.agents:CompiledNetwork"
    _in_form = "_rules", "_width", "_weights", "_layers", "_inputs", "reads_events", "beliefs"

    def __init__(self, weights: Mapping[str, Array], rules: Rules, name: str = "network") -> None:
        super().__init__(rules)
        self.name = name
        try:
            card, table, move = (len(weights[f"{part}.bias"]) for part in ("card", "table", "move"))
        except (KeyError, TypeError):
            raise ValueError(f"{name} does not hold the self-play network's layers") from None

        features: Any = v1
        if "beliefs.seat.weight" in weights:
            self.beliefs = Beliefs(weights, name)
            features, self.reads_events = v2, Beliefs.reads_events
        self._inputs = len(features.TABLE), len(features.CARD)
        given = Weights(weights, name)
        read, layer = given.read, given.layer
        heads = zeros(3, max(2 * card, table, move))
        self._layers = (
            layer("card", len(features.CARD), card),
            layer("table", len(features.TABLE) + 2 * card, table),
            layer("context", table, table),
            layer("move_context", table, move, bias="move"),  # added once, for all of its moves
            layer("move", len(v1.MOVE) + card, move),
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
        layers = self._layers + (self.beliefs._layers if self.reads_events else ())
        return "network:" + hashlib.sha256(b"".join(map(bytes, layers))).hexdigest()

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        observations, masks, history = self._seen_in(view)
        row, out = np.zeros(1, np.int64), np.empty(1, np.int64)
        events = None if history is None else read_only(history)
        self._choose_in(read_only(observations), read_only(masks), row, out, events)
        return view.move(out.item())

    def policy(self, observations: Array, masks: Array, history: Any = None) -> tuple[Array, Array]:
        positions, of_moves, _, values = self._forward(observations, masks, history, None)
        chances = np.zeros((len(values), ACTIONS), np.float32)
        chances[positions.move_positions, positions.actions] = of_moves
        return chances, values

    def score(
        self, observations: Array, masks: Array, history: Array | None, chosen: Array
    ) -> tuple[v1.Positions, Array, Array]:
        """For a trainer: the rows at `chosen` described, each move's chance, and each context.

        The rows may be from tables of any size, padded with zeros.
        """
        return self._forward(observations, masks, history, chosen)[:3]

    def _forward(
        self, observations: Array, masks: Array, history: Any, chosen: Any
    ) -> tuple[v1.Positions, Array, Array, Array]:
        """As `score`, and then each position's value."""
        observations, masks, chosen = v1.checked_with_masks(observations, masks, chosen)
        if self.reads_events:
            (history,), house = self._events(history, len(masks)), self._house
            read = self.beliefs._readings(observations, history, chosen, house, every_card=False)
            rows = v2.rows_with_readings(observations, masks, chosen, house, read)
        else:
            rows = v1.rows_of(observations, masks, chosen, self._house)
        positions = v1.as_positions(rows)
        scratch = _scratch(self._widths, len(chosen), len(positions.cards), len(positions.moves))
        self._check_finite(forward.forward(len(chosen), rows, self._layers, *scratch))
        *_, chances, _, contexts, values = scratch
        return positions, chances, contexts[:, : len(self._weights["table.bias"])], values

    def _choose(
        self, observations: Array, masks: Array, slots: Any, out: Array, *events: Array
    ) -> int:
        history = events[0] if events else None
        self._choose_in(*v1.checked_with_masks(observations, masks, None), out, history)
        return NONE if (out != NONE).all() else int(out.argmin())

    def _choose_in(
        self, observations: Array, masks: Array, rows: Array, out: Array, history: Any
    ) -> None:
        given = observations, masks, rows, out, NO_HISTORY if history is None else history
        self._check_finite(forward.choose(*given, *_own_workspace.arguments(self)) == NONE)

    @property
    def _widths(self) -> tuple[int, int, int]:
        return self._layers[0].shape[1], self._layers[2].shape[1], self._layers[-1].shape[1]

    def _check_finite(self, is_finite: bool) -> None:
        if not is_finite:
            raise FloatingPointError(f"the probabilities of {self.name} are not numbers")


CompiledReadingNetwork = CompiledNetwork  # pickles name it


def _scratch(widths: tuple[int, int, int], positions: int, cards: int, moves: int) -> Any:
    """The last arguments of `forward`, given the widths of a card, a context and the heads."""
    return (
        np.empty((4, forward.ROWS, widths[2]), np.float32),
        np.empty((cards + 1, widths[0]), np.float32),
        np.empty(moves),
        np.empty(moves, np.float32),
        np.empty(positions, np.int64),
        np.empty((positions, widths[1]), np.float32),
        np.empty(positions, np.float32),
    )


class Workspace:
    """The arrays in which one thread's networks choose. They share them, to stay in the cache."""

    def __init__(self) -> None:
        # Any last position fits.
        sizes = forward.POSITIONS, forward.CARD_ROWS + FACES + CARDS, forward.MOVE_ROWS + ACTIONS
        self._rows = functools.cache(functools.partial(v1.room_for, *sizes))
        self._scratch = functools.cache(lambda widths: _scratch(widths, *sizes))
        self._arguments: WeakKeyDictionary[Any, tuple[Any, ...]] = WeakKeyDictionary()

    def arguments(self, network: CompiledNetwork) -> tuple[Any, ...]:
        """The last arguments of `choose`."""
        if network not in self._arguments:
            rows, scratch = self._rows(network._inputs), self._scratch(network._widths)
            house, readings, read, add = network._house, v1.NO_READINGS, None, None
            if network.reads_events:
                readings = np.zeros((forward.POSITIONS, *v2.READING), np.float32)
                fixed = network.beliefs._layers, False, readings, house
                read = Closure(read_rivals, (PLANES, NO_HISTORY, GAMES), *fixed)
                add = Closure(fill_additions, (PLANES, GAMES), readings, *rows[:2], house)
            describe = Closure(fill_rows, (PLANES, PLANES, GAMES), *rows, readings, house)
            score = Closure(forward.forward, (0,), rows, network._layers, *scratch)
            steps = np.array([step.address if step else 0 for step in (read, describe, add, score)])
            arrays = steps, np.empty(forward.POSITIONS, np.int64), readings, scratch[4]
            self._arguments[network] = arrays, (read, describe, add, score)  # which must live on
        return self._arguments[network][0]


class _PerThread(Workspace, threading.local):
    pass


_own_workspace = _PerThread()
