"""The two menus as encoders: their inputs, their pages and what each slot plays."""

import functools
from typing import Any

import numpy as np

from rummy_env.encoding.base import NO_MOVE, Encoder
from rummy_env.encoding.menu_v0.pages import LIMIT, fill_menus
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import STATE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.features import features_v1 as features
from rummy_env.features.features_v1.describing import checked_with_masks, lone_rows, rows_of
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
# One plain fact. With tie-breaks, the first slot alone would be a bot as good as `greedy`.
_ORDER = ("change.meldable",)


def _names(entries: tuple[Entry, ...]) -> tuple[str, ...]:
    return tuple(entry.name for entry in entries)


class FullMenu(Encoder):
    """Every feature of the position, and of each move and its card."""

    name, version, dtype = "full_menu", "v0", np.float32
    num_actions = 16
    brief = False  # whether the features that `fill_rows` is quickest with are enough
    table, move, card = _names(features.TABLE), _names(features.MOVE), _names(features.CARD)

    @classmethod
    @functools.cache
    def _columns(cls) -> Any:
        groups = features.TABLE, features.MOVE, features.CARD, features.MOVE
        chosen = zip(groups, (cls.table, cls.move, cls.card, _ORDER), strict=True)
        return tuple(np.array([*map(_names(g).index, names)], np.int64) for g, names in chosen)

    @classmethod
    def entries(cls, players: int) -> tuple[Entry, ...]:
        def picked(group: tuple[Entry, ...], columns: Array, prefix: str = "") -> list[Entry]:
            return [
                Entry(prefix + e.name, 1, max(e.low, -LIMIT), min(e.high, LIMIT), e.meaning)
                for e in (group[column] for column in columns)
            ]

        table, move, card, _ = cls._columns()
        slot = *_SLOT, *picked(features.MOVE, move), *picked(features.CARD, card, "card.")
        slots = (e._replace(name=f"slot{k}.{e.name}") for k in range(cls.num_actions) for e in slot)
        return *picked(features.TABLE, table), *_PAGE, *slots

    def __init__(self, rules: Rules, size: int = 1, dtype: Any = None) -> None:
        super().__init__(rules, size, dtype)
        slot = len(_SLOT) + len(self.move) + len(self.card)
        self._width = len(self.table) + len(_PAGE) + self.num_actions * slot
        self._layout, self._order = self._columns(), np.empty(ACTIONS, np.int64)
        self._pages = np.zeros(size, np.int64)
        self._actions = np.full((size, self.num_actions), NO_MOVE)
        self._masks = np.zeros((size, self.num_actions), np.bool_)
        # In a lone game: the state for which the mover's menu was last made, and that menu.
        self._state, self._menu = b"", np.zeros(0)

    def restart(self, where: Array | None = None) -> None:
        self._pages[slice(None) if where is None else where] = 0
        self._state = b""

    def observations(self, planes: Array, masks: Array, games: Array | None = None) -> Array:
        rows = slice(None) if games is None else games
        pages = self._pages[rows]
        if len(planes) != len(pages):
            raise ValueError(f"got {len(planes)} observations for {len(pages)} games")
        found = rows_of(*checked_with_masks(planes, masks, None), self.brief)
        out, self._actions[rows], self._masks[rows] = self._menus(found, pages)
        return self._cast(out)

    def masks(self, masks: Array) -> Array:
        return self._masks.copy()

    def decode(self, actions: Any, where: Array | None = None) -> Array:
        slots, size = np.asarray(actions), len(self._pages)
        if slots.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers of at most 64 bits, not {slots.dtype}")
        if slots.shape != (size,):
            raise ValueError(f"actions must have shape ({size},), not {slots.shape}")
        games = np.arange(size) if where is None else np.flatnonzero(where)
        if len(bad := games[((slots < 0) | (slots >= self.num_actions))[games]]):
            raise IllegalMoveError(
                f"game {bad[0]}: action {slots[bad[0]]} is out of range "
                f"(0 to {self.num_actions - 1})"
            )
        decoded = np.full(size, NO_MOVE)
        decoded[games] = self._actions[games, slots[games]]
        self._pages[games] = (self._pages[games] + 1) * (decoded[games] == NO_MOVE)
        return decoded

    def actions_for(self, actions: Any) -> Array:
        matches = self._actions == np.asarray(actions)[:, None]
        found = matches.any(1)
        if len(bad := np.flatnonzero(~found & (self._actions[:, -1] != NO_MOVE))):
            raise IllegalMoveError(f"game {bad[0]}: its action is not on this page or a later one")
        return np.where(found, matches.argmax(1), self.num_actions - 1)

    def _menus(self, rows: tuple[Array, ...], pages: Array) -> tuple[Array, Array, Array]:
        tables, cards, _, moves, links, starts = rows
        out = np.zeros((len(pages), self._width), np.float32)
        actions = np.empty((len(pages), self.num_actions), np.int64)
        masks = np.empty(actions.shape, np.bool_)
        fill_menus(
            tables,
            cards,
            moves,
            links,
            starts,
            self._layout,
            self._order,
            pages,
            out,
            actions,
            masks,
        )
        return out, actions, masks

    def _observe(self, state: Array, legal: Array, seat: int) -> tuple[Array, Array]:
        if seat != state.tobytes()[_TO_PLAY]:
            out, _, masks = self._lone_menu(state, legal, seat)
            return self._cast(out[0]), masks[0].view(np.int8)
        self._refresh(state, legal)
        return self._cast(self._menu[0].copy()), self._masks[0].astype(np.int8)

    def _decode(self, state: Array, legal: Array, action: int) -> int:
        self._refresh(state, legal)
        decoded: int = self._actions.item(action)
        self._pages[0] = self._pages[0] + 1 if decoded == NO_MOVE else 0
        self._state = b""
        return decoded

    def _refresh(self, state: Array, legal: Array) -> None:
        if (now := state.tobytes()) != self._state:
            mover = now[_TO_PLAY]
            self._menu, self._actions, self._masks = self._lone_menu(state, legal, mover)
            self._state = now

    def _lone_menu(self, state: Array, legal: Array, seat: int) -> tuple[Array, Array, Array]:
        return self._menus(lone_rows(state, legal, seat, self.brief), self._pages)


class Menu(FullMenu):
    """The few features from which a small network with no shared weights learns fastest."""

    name = "menu"
    num_actions = 8
    brief = True
    table = (
        "phase", "pile_size", "stock_size", "rival_cards", "end_near", "lead",
        "hand.size", "hand.jokers", "hand.deadwood", "hand.can_go_out",
    )  # fmt: skip
    move = (
        "discard", "take", "change.points", "change.jokers", "change.meldable", "change.deadwood",
        "change.outs", "added_risk.chance", "hand.can_go_out",
    )  # fmt: skip
    card = ()
