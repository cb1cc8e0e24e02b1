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
from rummy_env.engine.house import house_of
from rummy_env.engine.state import CARDS, NONE, Array
from rummy_env.features import features_v1, features_v2, features_v3, features_v4
from rummy_env.features.features_v1 import describing as v1
from rummy_env.features.features_v1.rows import fill_rows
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
    _in_form = "_rules", "_width", "_weights", "_layers", "_features", "reads_events", "beliefs"

    def __init__(self, weights: Mapping[str, Array], rules: Rules, name: str = "network") -> None:
        super().__init__(rules)
        self.name = name
        try:
            card, table, move = (len(weights[f"{part}.bias"]) for part in ("card", "table", "move"))
        except (KeyError, TypeError):
            raise ValueError(f"{name} does not hold the self-play network's layers") from None

        features: Any = features_v1
        if "beliefs.seat.weight" in weights:
            later = {(table, len(f.TABLE) + 2 * card): f for f in (features_v3, features_v4)}
            features = later.get(np.shape(weights.get("table.weight", ())), features_v2)
            self.beliefs, self.reads_events = Beliefs(weights, name), features.EVENTS
        self._features = features
        given = Weights(weights, name)
        read, layer = given.read, given.layer
        heads = zeros(3, max(2 * card, table, move))
        self._layers = (
            layer("card", len(features.CARD), card),
            layer("table", len(features.TABLE) + 2 * card, table),
            layer("context", table, table),
            layer("move_context", table, move, bias="move"),  # added once, for all of its moves
            layer("move", len(features.MOVE) + card, move),
            layer("compare", move, move),
            heads,
        )
        heads[0, :move] = read("logit.weight", 1, move)
        heads[1, :table] = read("own_value.weight", 1, table)
        heads[2, :1] = read("own_value.bias", 1)
        heads[2, 1] = getattr(features, "VETO", 0)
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
        positions, of_moves, _, values = self._forward(
            observations, masks, history, None, self._rules
        )
        chances = np.zeros((len(values), ACTIONS), np.float32)
        chances[positions.move_positions, positions.actions] = of_moves
        return chances, values

    def score(
        self, observations: Array, masks: Array, history: Array | None, chosen: Array, rules: Rules
    ) -> tuple[v1.Positions, Array, Array]:
        """For a trainer: the rows at `chosen` described, each move's chance, and each context.

        The rows share the house rules of `rules`. Those of smaller tables are padded with zeros.
        """
        return self._forward(observations, masks, history, chosen, rules)[:3]

    def _forward(
        self, observations: Array, masks: Array, history: Any, chosen: Any, rules: Rules
    ) -> tuple[v1.Positions, Array, Array, Array]:
        """As `score`, and then each position's value."""
        if self.reads_events:
            rows = self.beliefs.rows(self._features, observations, masks, history, chosen, rules)
        else:
            rows = v1.rows_of(*v1.checked_with_masks(observations, masks, chosen), house_of(rules))
        positions = v1.as_positions(rows)
        size = len(positions.tables)
        scratch = _scratch(self._widths, size, len(positions.cards), len(positions.moves))
        self._check_finite(forward.forward(size, rows, self._layers, *scratch))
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
            features, house = network._features, network._house
            rows, scratch = self._rows(v1.widths_of(features)), self._scratch(network._widths)
            readings, read, add, more = v1.NO_READINGS, None, None, None
            if network.reads_events:
                readings = np.zeros((forward.POSITIONS, *features_v2.READING), np.float32)
                fixed = network.beliefs._layers, False, readings, house
                read = Closure(read_rivals, (PLANES, NO_HISTORY, GAMES), *fixed)
                add = Closure(fill_additions, (PLANES, GAMES), readings, *rows[:2], house)
            if hasattr(features, "fill_more"):
                more = Closure(features.fill_more, (PLANES, NO_HISTORY, GAMES), rows, house)
            describe = Closure(fill_rows, (PLANES, PLANES, GAMES), *rows, readings, house)
            score = Closure(forward.forward, (0,), rows, network._layers, *scratch)
            closures = read, describe, add, more, score
            steps = np.array([step.address if step else 0 for step in closures])
            arrays = steps, np.empty(forward.POSITIONS, np.int64), readings, scratch[4]
            self._arguments[network] = arrays, closures  # which must live on
        return self._arguments[network][0]


class _PerThread(Workspace, threading.local):
    pass


_own_workspace = _PerThread()
