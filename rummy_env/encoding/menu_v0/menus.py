"""The two menus as encoders: their inputs, their pages and what each slot plays."""

import functools
from typing import Any, cast

import numpy as np

from rummy_env._support.threads import in_parts
from rummy_env.encoding.base import NO_MOVE, Encoder
from rummy_env.encoding.menu_v0 import brief
from rummy_env.encoding.menu_v0.pages import LIMIT, fill_full_menus, take_slots
from rummy_env.engine.house import house_of
from rummy_env.engine.state import NONE, STATE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.features.features_v1 import names
from rummy_env.features.features_v1.describing import (
    checked_with_masks,
    in_cached_parts,
    lone_rows,
    rows_of,
)
from rummy_env.observation.entry import Entry
from rummy_env.rules import Rules

_TO_PLAY = STATE.fields["to_play"][1]  # type: ignore[index]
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
    _least_part = 64  # the fewest games that repay a thread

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
        # In a lone game: the state for which the mover's menu was last made, and that menu.
        self._state, self._menu = b"", np.zeros((1, self._width), np.float32)

    def restart(self, where: Array | None = None) -> None:
        self._pages[slice(None) if where is None else where] = 0
        self._state = b""

    def observations(self, planes: Array, masks: Array, games: Array | None = None) -> Array:
        wanted = len(self._pages if games is None else self._pages[games])
        if len(planes) != wanted:
            raise ValueError(f"got {len(planes)} observations for {wanted} games")
        return self._of_batch(*checked_with_masks(planes, masks, None)[:2], games)

    def masks(self, masks: Array) -> Array:
        return self._masks.copy()

    def decode(self, actions: Any, where: Array | None = None) -> Array:
        slots, size = np.asarray(actions), len(self._pages)
        if slots.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers of at most 64 bits, not {slots.dtype}")
        if slots.shape != (size,):
            raise ValueError(f"actions must have shape ({size},), not {slots.shape}")
        chosen = np.ones(size, np.bool_) if where is None else np.array(where, np.bool_)
        if chosen.shape != (size,):
            raise ValueError(f"where must have shape ({size},), not {chosen.shape}")
        decoded = np.empty(size, np.int64)
        bad = take_slots(slots.astype(np.int64), chosen, self._actions, self._pages, decoded)
        if bad != NONE:
            raise IllegalMoveError(
                f"game {bad}: action {slots[bad]} is out of range (0 to {self.num_actions - 1})"
            )
        return decoded

    def actions_for(self, actions: Any) -> Array:
        matches = self._actions == np.asarray(actions)[:, None]
        found = matches.any(1)
        if len(bad := np.flatnonzero(~found & (self._actions[:, -1] != NO_MOVE))):
            raise IllegalMoveError(f"game {bad[0]}: its action is not on this page or a later one")
        return np.where(found, matches.argmax(1), self.num_actions - 1)

    def _of_batch(
        self, planes: Array, masks: Array, games: Array | None = None, threads: int = 1
    ) -> Array:
        rows = slice(None) if games is None else games
        pages = self._pages[rows]
        out, actions, shown = made = self._room(len(pages))
        arrays = planes, masks, pages, *made

        def fill(part: slice) -> None:
            self._fill(*(array[part] for array in arrays))

        in_parts(threads, len(pages), self._least_part, fill)
        self._actions[rows], self._masks[rows] = actions, shown
        return self._cast(out)

    def _masks_of(self, legal: Array) -> Array:
        return self._masks.copy()

    def _cast(self, observations: Array) -> Array:
        if self._bounds is not None:
            np.clip(observations, *self._bounds, out=observations)
        return super()._cast(observations)

    def _room(self, size: int) -> tuple[Array, Array, Array]:
        shape = size, self.num_actions
        return (
            np.empty((size, self._width), np.float32),
            np.empty(shape, np.int64),
            np.empty(shape, np.bool_),
        )

    def _fill(self, planes: Array, masks: Array, *arrays: Any) -> None:
        """Given the pages, write the observations, each slot's action and the masks."""
        for part, rows in in_cached_parts(np.arange(len(planes))):
            tables, cards, _, *moves = rows_of(planes, masks, rows, self._house)
            fill_full_menus(tables, cards, *moves, *(array[part] for array in arrays))

    def _fill_lone(self, state: Array, legal: Array, seat: int, *arrays: Any) -> None:
        tables, cards, _, *moves = lone_rows(state, legal, seat, self._house)
        fill_full_menus(tables, cards, *moves, *arrays)

    def _observe(self, state: Array, legal: Array, seat: int) -> tuple[Array, Array]:
        if seat != (now := state.tobytes())[_TO_PLAY]:
            out, _, masks = made = self._room(1)
            self._fill_lone(state, legal, seat, self._pages, *made)
            return self._cast(out[0]), masks[0].view(np.int8)
        self._refresh(state, legal, now)
        return self._cast(self._menu[0].copy()), self._masks[0].astype(np.int8)

    def _decode(self, state: Array, legal: Array, action: int) -> int:
        self._refresh(state, legal, state.tobytes())
        decoded: int = self._actions.item(action)
        self._pages[0] = self._pages[0] + 1 if decoded == NO_MOVE else 0
        self._state = b""
        return decoded

    def _refresh(self, state: Array, legal: Array, now: bytes) -> None:
        if now != self._state:
            arrays = self._pages, self._menu, self._actions, self._masks
            self._fill_lone(state, legal, now[_TO_PLAY], *arrays)
            self._state = now


@functools.cache
def _bounds(menu: Any) -> Array:
    return np.array([(entry.low, entry.high) for entry in menu.entries(2)], np.float32).T


class Menu(FullMenu):
    """The few features from which a small network with no shared weights learns fastest."""

    name = "menu"
    num_actions = 8
    table, move, card = brief.TABLE, brief.MOVE, ()
    _least_part = 256

    def _fill(self, planes: Array, masks: Array, *arrays: Any) -> None:
        brief.fill_menus(planes, masks, self._house, *arrays)

    def _fill_lone(self, state: Array, legal: Array, seat: int, *arrays: Any) -> None:
        brief.fill_menus(*lone_rows.planes(state, legal, seat), self._house, *arrays)
