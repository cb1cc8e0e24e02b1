"""The interface between the environments and an encoding."""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import NONE, Array
from rummy_env.observation.entry import Entry
from rummy_env.observation.planes_v0 import layout
from rummy_env.rules import Rules

NO_MOVE = -1
"""What an action decodes to if it only changes what is shown, as turning a menu's page does."""


@kernel
def take_slots(slots: Array, chosen: Array, actions: Array, pages: Array, out: Array) -> int:
    """Give each chosen slot's action, or turn its page. If one is out of range, only say which."""
    for i in range(len(slots)):
        if chosen[i] and not 0 <= slots[i] < actions.shape[1]:
            return i
    for i in range(len(slots)):
        out[i] = actions[i, slots[i]] if chosen[i] else NO_MOVE
        if chosen[i]:
            pages[i] = (pages[i] + 1) * (out[i] == NO_MOVE)
    return NONE


@kernel
def _copy_rows(planes: Array, rows: Array, out: Array) -> None:
    for k, i in enumerate(rows):
        source, target = planes[i], out[k]
        for column in range(len(target)):
            target[column] = source[column]


class Encoder:
    """What a learner sees in `size` games, and what its actions mean there.

    An encoding is a function of the planes and their mask, so it cannot show a hidden card. This
    class is the planes themselves, and other encodings override it. `games` gives the game of
    each row, and the booleans `where` choose among all games; None is all of them.
    """

    name, version = "planes", layout.VERSION
    dtype: Any = np.int8
    num_actions = ACTIONS
    # An encoding with actions of its own has a row of each for every game: the page that is open,
    # the game's action behind each of its own, and its mask. Only the pages need to be pickled.
    _pages, _actions = np.zeros(0, np.int64), np.zeros((0, 0), np.int64)
    _masks = np.zeros((0, 0), np.bool_)

    @classmethod
    def entries(cls, players: int) -> tuple[Entry, ...]:
        """Every input, in order."""
        return layout.entries(players)

    def __init__(self, rules: Rules, size: int = 1, dtype: Any = None) -> None:
        self._width, self._dtype = layout.observation_size(rules.players), dtype or self.dtype
        self._written_as = self.dtype if self._dtype == self.dtype else np.float32

    def restart(self, where: Array | None = None) -> None:
        """Note that these games have been dealt anew."""

    def observations(self, planes: Array, masks: Array, games: Array | None = None) -> Array:
        """This encoding's observations. They may be `planes` itself."""
        return np.asarray(planes, self._dtype)

    def masks(self, masks: Array) -> Array:
        """This encoding's masks for the latest observations of all games, given the planes' own."""
        return masks

    def decode(self, actions: Any, where: Array | None = None) -> Any:
        """The game's action, or NO_MOVE, for each one chosen from the latest observations."""
        return actions

    def actions_for(self, actions: Any) -> Any:
        """The action that makes each of these moves of the game, or that leads towards it."""
        return actions

    def _empty(self, rows: int) -> Array:
        return np.empty((rows, self._width), self._written_as)

    def _write(self, planes: Array, masks: Array, rows: Array, games: Array, out: Array) -> None:
        """Fill `out`, from `_empty`, given trusted, read-only int8 planes and masks.

        `rows` says where each of the `games` is in those. Threads may write other games meanwhile.
        """
        _copy_rows(planes, rows, out)
