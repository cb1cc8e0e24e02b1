"""The interface between the environments and an encoding."""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.legal import write_mask
from rummy_env.engine.state import Array
from rummy_env.observation.entry import Entry
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.write import observe_with_mask
from rummy_env.rules import Rules

NO_MOVE = -1
"""What an action decodes to if it only changes what is shown, as turning a menu's page does."""


@kernel
def _write_masks(legal: Array, masks: Array) -> None:
    for i in range(len(legal)):
        write_mask(legal[i], masks[i], -1)


class Encoder:
    """What a learner sees in `size` games, and what its actions mean there.

    An encoding is a function of the planes and their mask, so it cannot show a hidden card. This
    class is the planes themselves, and other encodings override it. `games` gives the game of
    each row, and the booleans `where` choose among all games; None is all of them.
    """

    name, version = "planes", layout.VERSION
    dtype: Any = np.int8
    num_actions = ACTIONS
    _pages = np.zeros(0, np.int64)  # in each game, if there are any: all that must be pickled

    @classmethod
    def entries(cls, players: int) -> tuple[Entry, ...]:
        """Every input, in order."""
        return layout.entries(players)

    def __init__(self, rules: Rules, size: int = 1, dtype: Any = None) -> None:
        self._planes_size = layout.observation_size(rules.players)
        self._dtype = None if dtype is None or dtype == self.dtype else dtype

    def restart(self, where: Array | None = None) -> None:
        """Note that these games have been dealt anew."""

    def observations(self, planes: Array, masks: Array, games: Array | None = None) -> Array:
        """This encoding's observations. They may be `planes` itself."""
        return self._cast(planes)

    def masks(self, masks: Array) -> Array:
        """This encoding's masks for the latest observations of all games, given the planes' own."""
        return masks

    def decode(self, actions: Any, where: Array | None = None) -> Any:
        """The game's action, or NO_MOVE, for each one chosen from the latest observations."""
        return actions

    def actions_for(self, actions: Any) -> Any:
        """The action that makes each of these moves of the game, or that leads towards it."""
        return actions

    def _of_batch(
        self, planes: Array, masks: Array, games: Array | None = None, threads: int = 1
    ) -> Array:
        """As `observations`, in a fresh array, from a batch's own read-only int8 rows."""
        return self.observations(planes.copy(), masks.view(np.bool_), games)

    def _masks_of(self, legal: Array) -> Array:
        """As `masks`, from the engine's bits. They are an eighth of the size of a batch's masks."""
        masks = np.empty((len(legal), ACTIONS), np.int8)
        _write_masks(legal, masks)
        return self.masks(masks.view(np.bool_))

    def _cast(self, observations: Array) -> Array:
        return observations if self._dtype is None else observations.astype(self._dtype)

    def _planes(self, state: Array, legal: Array, seat: int) -> tuple[Array, Array]:
        planes, mask = np.empty(self._planes_size, np.int8), np.empty(ACTIONS, np.int8)
        observe_with_mask(state, legal, seat, planes, mask)
        return planes, mask

    def _observe(self, state: Array, legal: Array, seat: int) -> tuple[Array, Array]:
        """A seat's observation and int8 mask in a lone game, from the engine's own arrays."""
        seen = self._planes(state, legal, seat)
        return seen if self._dtype is None else (self._cast(seen[0]), seen[1])

    def _decode(self, state: Array, legal: Array, action: int) -> int:
        """As `decode`, in a lone game and for an action known to be in range."""
        return action
