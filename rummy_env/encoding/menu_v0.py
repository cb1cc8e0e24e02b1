"""The menus: a few slots, each a legal move described by what it would do."""

import functools
from typing import Any, cast

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import on_stack, prefetch, short_loop, unsigned
from rummy_env._compiler.lanes import LANES, write
from rummy_env._support.checks import booleans, integers
from rummy_env.encoding.base import NO_MOVE, Encoder, take_slots
from rummy_env.engine.actions import ACTIONS, DISCARD, TAKE
from rummy_env.engine.house import house_of
from rummy_env.engine.state import DRAWING, NONE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.features.features_v1 import estimates, names
from rummy_env.features.features_v1.describing import checked_with_masks, rows_of
from rummy_env.features.features_v1.estimates import left_over, summary
from rummy_env.features.features_v1.outcomes import change, list_moves, new_list, outcomes_of
from rummy_env.features.features_v1.risk import guess, note_pairs, pickup_risk
from rummy_env.features.features_v1.table_rows import progress
from rummy_env.observation.entry import Entry
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at
from rummy_env.rules import Rules

# Inputs are clipped to this either way, which only enormous hands reach.
LIMIT = 5.0
# One plain fact. With tie-breaks, the first slot alone would be a bot as good as `greedy`.
ORDER = "change.meldable"

_new_order = on_stack((ACTIONS,), np.int16, zeroed=False)
_HIGH, _LOW = np.float32(LIMIT), np.float32(-LIMIT)
_KEY = names.listed(names.MOVE).index(ORDER)
_TABLE, _MOVE, _CARD = len(names.TABLE), len(names.MOVE), len(names.CARD)
_PAGE = (
    Entry("page", 1, 0, LIMIT, "Pages turned in this decision"),
    Entry("later_moves", 1, 0, LIMIT, "Moves on later pages, over the number of slots"),
)
_SLOT = (
    Entry("next_page", 1, 0, 1, "The slot turns the page, and its other inputs are zero"),
    Entry("repeat", 1, 0, 1, "The slot repeats an earlier one, to fill the menu"),
)

# The short menu's features.
_TABLE_NAMES = (
    "phase", "pile_size", "stock_size", "rival_cards", "end_near", "lead",
    "hand.size", "hand.jokers", "hand.deadwood", "hand.can_go_out",
)  # fmt: skip
_MOVE_NAMES = (
    "discard", "take", "change.points", "change.jokers", "change.meldable", "change.deadwood",
    "change.outs", "added_risk.chance", "hand.can_go_out",
)  # fmt: skip
_SHORT_TABLE, _SHORT_MOVE = len(_TABLE_NAMES), len(_MOVE_NAMES)
_SHORT_KEY, _RISK = _MOVE_NAMES.index(ORDER), _MOVE_NAMES.index("added_risk.chance")
_new_columns = on_stack((_SHORT_MOVE, LANES), np.float32)
_new_rows = on_stack((ACTIONS + LANES, _SHORT_MOVE), np.float32, zeroed=False)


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
        chosen = booleans(np.not_equal(np.ones(size) if where is None else where, 0), size)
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
            _fill_full_menus(tables, cards, moves, links, starts, *own)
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
    table, move, card = _TABLE_NAMES, _MOVE_NAMES, ()

    def _write(self, planes: Array, masks: Array, rows: Array, games: Array, out: Array) -> None:
        own = games, self._pages, out, self._actions, self._masks
        _fill_menus(planes, masks, rows, self._house, *own)
        self._clip(out)


@inline
def _copy_clipped(source: Array, size: int, out: Array) -> None:
    for k in range(size):
        out[k] = max(_LOW, min(_HIGH, source[k]))


@inline
def _choose_page(
    keys: Array, page: int, order: Array, out: Array, width: int, moves: Array, mask: Array
) -> None:
    """Give each slot its move, by falling `keys` and then as listed, or NONE.

    `out` has the page's two inputs and then slots of this `width`. Their own two are written, and
    a slot with no move is cleared.
    """
    count, slots = len(keys), len(moves)
    for k in range(count):
        at = k
        while at and keys[k] > keys[unsigned(order[unsigned(at - 1)])]:
            short_loop()
            order[unsigned(at)], at = order[unsigned(at - 1)], at - 1
        order[unsigned(at)] = k
    # Every page but the last gives its last slot to the next page.
    page = min(page, max(count - 2, 0) // (slots - 1)) if page else 0
    left = count - page * (slots - 1)
    shown, turn = left if left <= slots else slots - 1, 0
    out[0], out[1] = min(page, LIMIT), min((left - shown) / slots, LIMIT)
    for slot in range(slots):
        short_loop()
        own, mask[slot] = out[unsigned(2 + slot * width) :], slot < left
        if slot == shown < left or not shown:
            for k in range(width):
                own[k] = 0
            own[0], moves[slot] = shown > 0, NONE
        else:
            own[0], own[1], moves[slot] = 0, slot >= shown, order[unsigned(count - left + turn)]
            turn = turn + 1 if turn + 1 < shown else 0


@kernel
def _fill_full_menus(
    tables: Array,
    cards: Array,
    moves: Array,
    links: Array,
    starts: Array,
    games: Array,
    pages: Array,
    out: Array,
    actions: Array,
    masks: Array,
) -> None:
    """Fill observations and masks, and the action behind each slot, from the rows of features."""
    order, width = _new_order(), 2 + _MOVE + _CARD
    for k, i in enumerate(games):
        _copy_clipped(tables[k], _TABLE, out[k])
        keys, page = moves[starts[k] : starts[k + 1], _KEY], out[k, _TABLE:]
        _choose_page(keys, pages[i], order, page, width, actions[i], masks[i])
        for slot in range(actions.shape[1]):
            if actions[i, slot] != NONE:
                move, own = starts[k] + actions[i, slot], page[4 + slot * width :]
                actions[i, slot] = links[2, move]
                _copy_clipped(moves[move], _MOVE, own)
                # Planes from no real game could name a card that has no row.
                if 0 <= links[1, move] < len(cards):
                    _copy_clipped(cards[links[1, move]], _CARD, own[_MOVE:])
                else:
                    own[_MOVE : _MOVE + _CARD] = 0


@kernel
def _fill_menus(
    observations: Array,
    legal: Array,
    chosen: Array,
    house: int,
    games: Array,
    pages: Array,
    out: Array,
    actions: Array,
    masks: Array,
) -> None:
    """The same for the short menu, straight from the planes. It works out only what it shows."""
    pile, notes, listed = estimates.new_pile(), estimates.new_notes(), new_list()
    order, columns, rows = _new_order(), _new_columns(), _new_rows()
    for k in range(len(out)):
        i, source = unsigned(games[k]), unsigned(chosen[k])
        seen, row = observations[source], out[k]
        for line in range(0, ACTIONS, 64):
            prefetch(legal, (source + 1) * ACTIONS + line)
            prefetch(observations, (source + 1) * observations.shape[1] + line)
        table = estimates.read_table(seen, pile, house)
        hand = estimates.read_hand(seen, layout.HAND, table.house)
        rival = estimates.read_hand(seen, seat_at(1) + layout.KNOWN, table.house)
        guess(notes, seen, rival, table)
        note_pairs(notes, hand.cards * (seen[layout.PHASE] != DRAWING) | table.pile, table.house)
        before = left_over(hand, table)
        now, held = progress(seen, rival, table), summary(hand, before, table)
        at = write(row, 0, (now.phase, now.pile_size, now.stock_size, now.rival_cards))
        at = write(row, at, (now.end_near, now.lead))
        write(row, at, (held.size, held.jokers, held.deadwood, held.can_go_out))
        _copy_clipped(row, _SHORT_TABLE, row)

        size = list_moves(legal[source], listed)
        for first in range(0, size, LANES):
            moves = outcomes_of(listed[first : min(first + LANES, size)], seen, hand, table, pile)
            left = left_over(moves.hand, moves.table)
            gain = change(moves, left, hand, before)
            values = (
                moves.kind == DISCARD,
                moves.kind == TAKE,
                gain.points,
                gain.jokers,
                gain.meldable,
                gain.deadwood,
                gain.outs,
                pickup_risk(rival, moves.table, moves.pile, notes)[0],
                summary(moves.hand, left, moves.table).can_go_out,
            )
            write(columns, 0, values)
            estimates.copy_lanes(columns, 0, LANES - 1, rows, first)

        keys, page = rows[1:size, _SHORT_KEY], row[_SHORT_TABLE:]
        _choose_page(keys, pages[i], order, page, 2 + _SHORT_MOVE, actions[i], masks[i])
        for slot in range(actions.shape[1]):
            short_loop()
            if actions[i, slot] != NONE:
                move = unsigned(1 + actions[i, slot])  # row 0 is that of making no move
                own = page[unsigned(4 + slot * (2 + _SHORT_MOVE)) :]
                actions[i, slot] = listed[move]
                _copy_clipped(rows[move], _SHORT_MOVE, own)
                own[_RISK] = (rows[move, _RISK] - rows[0, _RISK]) * 2
