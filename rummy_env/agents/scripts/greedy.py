"""`greedy`: takes the deepest pickup, melds all it can and drops its least connected card."""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int, count, lowest
from rummy_env.agents.base import ArrayAgent
from rummy_env.cards import FACES, JOKER
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_JOKERS, ACTIONS, SPOT
from rummy_env.engine.fits import NO_ENDS, pairing, playable
from rummy_env.engine.house import House, read_house
from rummy_env.engine.points import card_points, laid_points
from rummy_env.engine.state import DRAWING, NONE, Array
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import STRIDE, allowed, first_allowed, open_ends, plane

_NATURAL_BLOCKS = (
    (actions.LOW_AT, actions.END_SPOTS),
    (actions.HIGH_AT, actions.END_SPOTS),
    (actions.FOURTH_AT, 52),
    (actions.RUN_AT, actions.RUN_STARTS),
    (actions.SET_AT, 52),
)


@helper
def _pickup(observation: Array, mask: Array, house: House) -> int:
    best = 0
    for at in (0, STRIDE):
        takes = allowed(mask, actions.TAKE_AT + at, min(STRIDE, actions.TAKES - at))
        while takes:
            take, takes = at + lowest(takes), takes & takes - 1
            best = max(best, observation[layout.PILE + take] << 8 | take)
    depth, action = best >> 8, actions.TAKE_AT + (best & 255)
    if depth != 1 or SPOT[action] == JOKER:
        return action if depth else actions.DRAW_AT
    must_meld = house.after_meld and observation[layout.NO_LAYOFFS]
    ends = NO_ENDS if must_meld else open_ends(observation)
    spare = observation[layout.COMMON_SIZE + layout.HAND_SIZE] - observation[layout.FINAL_DISCARD]
    hand, jokers = plane(observation, layout.HAND), as_int(observation[layout.HAND + JOKER])
    usable = playable(hand, jokers, spare, ends, house)
    return action if usable >> SPOT[action] & 1 else actions.DRAW_AT


@helper
def _best_lay(mask: Array, at: int, size: int, house: House) -> int:
    """Fewest jokers, then most points, which puts melds before the lay-offs that could break them
    up. The action in the low bits settles ties and says which move won.
    """
    best = 0
    lays = allowed(mask, at, size)
    while lays:
        action, lays = at + lowest(lays), lays & lays - 1
        naturals = 2 - ACTION_JOKERS[action]
        best = max(best, naturals << 18 | laid_points(action, house) << 10 | action)
    return best


@helper
def _lay_or_discard(observation: Array, mask: Array, house: House) -> int:
    best = 0
    for at, size in _NATURAL_BLOCKS:
        best = max(best, _best_lay(mask, at, size, house))
    if not best and observation[layout.HAND + JOKER]:
        for at in range(actions.LOW_AT, ACTIONS, STRIDE):
            best = max(best, _best_lay(mask, at, STRIDE, house))
    if best:
        return best & 1023
    # Of equally connected cards it drops the one worth most; a joker only if it must.
    hand, cards = plane(observation, layout.HAND), allowed(mask, 0, FACES - 1)
    best = JOKER
    while cards:
        card, cards = lowest(cards), cards & cards - 1
        loneliness = 8 - count(hand & pairing(1 << card, house))
        best = max(best, loneliness << 12 | card_points(card, house) << 6 | card)
    return best & 63


@helper
def greedy_move(observation: Array, mask: Array, house_bits: int) -> int:
    """Greedy's action, or NONE if the mask allows none."""
    house = read_house(house_bits, observation[layout.PIPS])
    if observation[layout.PHASE] == DRAWING:
        action = _pickup(observation, mask, house)
    else:
        action = _lay_or_discard(observation, mask, house)
    return action if mask[action] > 0 else first_allowed(mask)


@kernel
def _greedy_moves(
    observations: Array, masks: Array, rows: Array, out: Array, house_bits: int
) -> int:
    for i in rows:
        out[i] = greedy_move(observations[i], masks[i], house_bits)
        if out[i] == NONE:
            return i
    return NONE


class Greedy(ArrayAgent):
    name, _stateless = "greedy-v1", True

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        return self._choose_in(observations, masks, np.arange(len(out)), out, None)

    def _choose_in(
        self, observations: Array, masks: Array, rows: Array, out: Array, history: Any
    ) -> int:
        return _greedy_moves(observations, masks, rows, out, self._house)
