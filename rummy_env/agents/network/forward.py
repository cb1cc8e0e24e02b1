"""The forward pass of the self-play network, over the rows of either version of the features."""

import math

import numpy as np

from rummy_env.agents.network.layers import LANES, apply, dense, dot
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.intrinsics import count, unsigned
from rummy_env.engine.state import NONE, Array
from rummy_env.observation.planes_v0.read import STRIDE, allowed, first_allowed

_QUARTER = np.float32(0.25)


@kernel
def forward(
    features: tuple[Array, ...],
    layers: tuple[Array, ...],
    scratch: tuple[Array, ...],
    chances: Array,
    best: Array,
    contexts: Array,
    values: Array,
) -> float:
    """Fill in each move's probability, and each position's likeliest move, context and value.

    Returns a number that is finite if they all are.
    """
    tables, cards, groups, moves, links, starts = features
    card, table, context, move_context, move, compare, heads = layers
    encoded, work, logits = scratch
    sums, known, shared, first, second = work[0], work[1], work[2], work[3], work[4]
    width, c, check = len(move) - 1 - moves.shape[1], 0, 0.0
    for i in range(len(tables)):
        base, summary = c, contexts[i]
        for j in range(2 * width):
            sums[j] = 0
        while c < len(cards) and groups[c] >> 1 == i:
            own, at = encoded[c - base], unsigned((groups[c] & 1) * width)
            dense(own, cards[c], card, 0.0)
            for j in range(width):
                sums[at + j] += own[j] * _QUARTER
            c += 1
        apply(known, table[len(table) - 1], table, 0, tables[i], tables.shape[1], -math.inf)
        apply(known, known, table, tables.shape[1], sums, 2 * width, 0.0)
        dense(summary, known, context, 0.0)
        for j in range(context.shape[1]):
            summary[j] += known[j]
        values[i] = heads[2, 0] + _dot(summary, heads[1], context.shape[1])
        dense(shared, summary, move_context, -math.inf)

        top, total, legal = -math.inf, 0.0, starts[i + 1] - starts[i]
        for k in range(legal):
            m = starts[i] + k
            # Planes from no real game could name a card that has no row.
            own = encoded[max(0, min(links[m], c - 1) - base)]
            apply(first, shared, move, 0, moves[m], moves.shape[1], -math.inf)
            apply(first, first, move, moves.shape[1], own, width, 0.0)
            dense(second, first, compare, 0.0)
            logits[k] = _dot(second, heads[0], compare.shape[1])
            top = max(top, logits[k])
        for k in range(legal):
            logits[k] = math.exp(logits[k] - top)
            total += logits[k]
        best[i] = starts[i]
        for m in range(starts[i], starts[i + 1]):
            chances[m] = logits[m - starts[i]] / total
            best[i] = m if chances[m] > chances[best[i]] else best[i]
        check += total + values[i]
    return check


@helper
def _dot(one: Array, other: Array, size: int) -> float:
    total = 0.0
    for at in range(0, size, LANES):
        total += dot(one, other, at)
    return total


@kernel
def forced_actions(masks: Array, out: Array) -> int:
    """Give each row's only legal action, or NONE if it has a choice. Return a row with none."""
    for i in range(len(masks)):
        legal = 0
        for at in range(0, masks.shape[1], STRIDE):
            legal += count(allowed(masks[i], at, STRIDE))
        if legal == 0:
            return i
        out[i] = first_allowed(masks[i]) if legal == 1 else NONE
    return NONE
