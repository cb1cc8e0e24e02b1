"""`random`: every legal move is equally likely."""

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import count, nth_bit
from rummy_env.agents.base import ArrayAgent
from rummy_env.agents.streams import Streams, next_random
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.rng import below
from rummy_env.engine.state import NONE, Array
from rummy_env.observation.planes_v0.read import STRIDE, allowed, first_allowed
from rummy_env.rules import Rules


@helper
def _pick(mask: Array, random: int) -> int:
    total = 0
    for at in range(0, ACTIONS, STRIDE):
        total += count(allowed(mask, at, STRIDE))
    skip = below(random, total)
    for at in range(0, ACTIONS, STRIDE):
        moves = allowed(mask, at, STRIDE)
        if skip < count(moves):
            return at + nth_bit(moves, skip)
        skip -= count(moves)
    return NONE


@kernel
def _random_moves(
    masks: Array, slots: Array, keys: Array, drawn: Array, seed: int, out: Array
) -> int:
    for i in range(len(masks)):
        if first_allowed(masks[i]) == NONE:
            return i
    for i in range(len(masks)):
        out[i] = _pick(masks[i], next_random(slots[i], keys, drawn, seed))
    return NONE


class Random(ArrayAgent, Streams):
    name = "random-v1"

    def __init__(self, rules: Rules, seed: int) -> None:
        ArrayAgent.__init__(self, rules)
        Streams.__init__(self, seed)

    def _choose(self, observations: Array, masks: Array, slots: Array | None, out: Array) -> int:
        slots = self._with_room(np.arange(len(masks)) if slots is None else slots, len(masks))
        return _random_moves(masks, slots, self._keys, self._drawn, self._seed, out)
