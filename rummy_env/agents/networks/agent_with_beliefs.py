"""The self-play network that reads the other hands, as an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rummy_env._compiler.closures import Closure
from rummy_env.agents.networks.agent import CompiledNetwork, Rows
from rummy_env.agents.networks.beliefs import Beliefs
from rummy_env.agents.networks.choosing import GAMES, NO_HISTORY, PLANES, POSITIONS
from rummy_env.agents.networks.forward_beliefs import read_rivals
from rummy_env.engine.state import Array
from rummy_env.features import features_v2
from rummy_env.features.features_v1.describing import checked_with_masks
from rummy_env.features.features_v2.describing import rows_with_readings
from rummy_env.features.features_v2.rows import fill_additions
from rummy_env.rules import Rules


class CompiledReadingNetwork(CompiledNetwork):
    """A `CompiledNetwork` whose weights include `beliefs`. It needs the latest events."""

    _features, reads_events = features_v2, Beliefs.reads_events
    _stateless = True
    _public_name = "rummy_env.agents:CompiledReadingNetwork"

    def __init__(self, weights: Mapping[str, Array], rules: Rules, name: str = "network") -> None:
        super().__init__(weights, rules, name)
        self.beliefs = Beliefs(weights, name)

    def _restore(self, form: dict[str, Any]) -> None:
        CompiledReadingNetwork.__init__(self, form["weights"], form["rules"], form["name"])

    def _all_layers(self) -> Rows:
        return *self._layers, *self.beliefs._layers

    def _described(self, observations: Array, masks: Array, history: Any, chosen: Any) -> Rows:
        observations, masks, chosen = checked_with_masks(observations, masks, chosen)
        (history,), house = self._events(history, len(masks)), self._house
        readings = self.beliefs._readings(observations, history, chosen, house, every_card=False)
        return rows_with_readings(observations, masks, chosen, house, readings)

    def _belief_steps(self, tables: Array, cards: Array) -> tuple[Array, Any, Any]:
        readings, house = np.zeros((POSITIONS, *features_v2.READING), np.float32), self._house
        layers = self.beliefs._layers
        read = Closure(read_rivals, (PLANES, NO_HISTORY, GAMES), layers, False, readings, house)
        add = Closure(fill_additions, (PLANES, GAMES), readings, tables, cards, house)
        return readings, read, add
