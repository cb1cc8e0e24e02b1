"""The two menus as encoders: their inputs, their pages and what each slot plays."""

import functools
from typing import Any, cast

import numpy as np

from rummy_env._support.checks import booleans, integers
from rummy_env.encoding.base import NO_MOVE, Encoder, take_slots
from rummy_env.encoding.menu_v0 import brief
from rummy_env.encoding.menu_v0.pages import LIMIT, fill_full_menus
from rummy_env.engine.house import house_of
from rummy_env.engine.state import NONE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.describing import checked_with_masks, rows_of
from rummy_env.observation.entry import Entry
from rummy_env.rules import Rules

_PAGE = (
    Entry("page", 1, 0, LIMIT, "Pages turned in this decision"),
    Entry("later_moves", 1, 0, LIMIT, "Moves on later pages, over the number of slots"),
)
_SLOT = (
    Entry("next_page", 1, 0, 1, "The slot turns the page, and its other inputs are zero"),
    Entry("repeat", 1, 0, 1, "The slot repeats an earlier one, to fill the menu"),
)


class FullMenu(Encoder):
    """Every feature of the position, and of each move and its card."""

    name, version, dtype = "full_menu", "v0", np.float32
    num_actions = 16
    table, move, card = map(names.listed, (names.TABLE, names.MOVE, names.CARD))

    @classmethod
    def entries(cls, players: int) -> tuple[Entry, ...]:
        def picked(group: names.Features, chosen: tuple[str, ...], prefix: str = "") -> list[Entry]:
            return [
                Entry(prefix + e.name, 1, max(e.low, -LIMIT), min(e.high, LIMIT), e.meaning)
                for e in map({e.name: e for e in group}.__getitem__, chosen)
            ]

        slot = *_SLOT, *picked(names.MOVE, cls.move), *picked(names.CARD, cls.card, "card.")
        slots = (e._replace(name=f"slot{k}.{e.name}") for k in range(cls.num_actions) for e in slot)
        return *picked(names.TABLE, cls.table), *_PAGE, *slots

    def __init__(self, rules: Rules, size: int = 1, dtype: Any = None) -> None:
        super().__init__(rules, size, dtype)
        slot = len(_SLOT) + len(self.move) + len(self.card)
        self._width = len(self.table) + len(_PAGE) + self.num_actions * slot
        self._pages, self._house = np.zeros(size, np.int64), house_of(rules)
        # The space is the same under all rules, so dearer cards could lead out of it.
        self._bounds = _bounds(cast(Any, type(self))) if self._house else None
        self._actions = np.full((size, self.num_actions), NO_MOVE)
        self._masks = np.zeros((size, self.num_actions), np.bool_)

    def restart(self, where: Array | None = None) -> None:
        self._pages[slice(None) if where is None else where] = 0

    def observations(self, planes: Array, masks: Array, games: Array | None = None) -> Array:
        games = np.arange(len(self._pages))[slice(None) if games is None else games]
        if len(planes) != len(games):
            raise ValueError(f"got {len(planes)} observations for {len(games)} games")
        out = self._empty(len(games))
        self._write(*checked_with_masks(planes, masks, None), games.copy(), out)
        return out.astype(self._dtype, copy=False)

    def masks(self, masks: Array) -> Array:
        return self._masks.copy()

    def decode(self, actions: Any, where: Array | None = None) -> Array:
        size = len(self._pages)
        slots, decoded = integers("actions", actions, size), np.empty(size, np.int64)
        chosen = (
            np.ones(size, np.bool_) if where is None else booleans(np.not_equal(where, 0), size)
        )
        if (bad := take_slots(slots, chosen, self._actions, self._pages, decoded)) != NONE:
            action, last = np.asarray(actions)[bad], self.num_actions - 1
            raise IllegalMoveError(f"game {bad}: action {action} is out of range (0 to {last})")
        return decoded

    def actions_for(self, actions: Any) -> Array:
        matches = self._actions == np.asarray(actions)[:, None]
        found = matches.any(1)
        if len(bad := np.flatnonzero(~found & (self._actions[:, -1] != NO_MOVE))):
            raise IllegalMoveError(f"game {bad[0]}: its action is not on this page or a later one")
        return np.where(found, matches.argmax(1), self.num_actions - 1)

    def _write(self, planes: Array, masks: Array, rows: Array, games: Array, out: Array) -> None:
        # A few at a time, so that their features are still in the cache when they are read.
        for part in (slice(start, start + 64) for start in range(0, len(rows), 64)):
            tables, cards, _, moves, links, starts = rows_of(planes, masks, rows[part], self._house)
            own = games[part], self._pages, out[part], self._actions, self._masks
            fill_full_menus(tables, cards, moves, links, starts, *own)
        self._clip(out)

    def _clip(self, out: Array) -> None:
        if self._bounds is not None:
            np.clip(out, *self._bounds, out=out)


@functools.cache
def _bounds(menu: Any) -> Array:
    return np.array([(entry.low, entry.high) for entry in menu.entries(2)], np.float32).T


class Menu(FullMenu):
    """The few features from which a small network with no shared weights learns fastest."""

    name = "menu"
    num_actions = 8
    table, move, card = brief.TABLE, brief.MOVE, ()

    def _write(self, planes: Array, masks: Array, rows: Array, games: Array, out: Array) -> None:
        brief.fill_menus(
            planes, masks, rows, self._house, games, self._pages, out, self._actions, self._masks
        )
        self._clip(out)
