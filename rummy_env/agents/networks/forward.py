"""The self-play network in compiled code: its forward pass, and its choice from the planes."""

import math

import numpy as np

from rummy_env._compiler.closures import call
from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import short_loop
from rummy_env.agents.networks.layers import BLOCK, apply, copy_row, dense, dot
from rummy_env.engine.state import NONE, Array
from rummy_env.features.features_v1.rows import count_rows
from rummy_env.observation.planes_v0.read import first_allowed

_QUARTER = np.float32(0.25)
# Rows at a time: enough to repay loading the weights, few enough to stay in the cache with them.
ROWS = 24
# A few positions at a time, so that their features are still in the cache when they are read.
POSITIONS = 2 * ROWS
CARD_ROWS, MOVE_ROWS = 16 * POSITIONS, 8 * POSITIONS  # or until they have this many


@helper
def _contexts(
    tables: Array, sums: Array, layers: tuple[Array, ...], known: Array, contexts: Array
) -> None:
    _, table, context = layers[:3]
    width, own = len(context) - 1, tables.shape[1]
    for i in range(len(known)):
        copy_row(table[len(table) - 1], known[i], width)
    apply(known, width, tables, own, table, -math.inf)
    apply(known, width, sums, len(table) - 1 - own, table[own:], 0.0)
    dense(contexts, width, known, context, 0.0)
    for i in range(len(known)):
        for j in range(contexts.shape[1]):
            contexts[i, j] += known[i, j]


@helper
def _softmax(logits: Array, chances: Array) -> tuple[int, float]:
    """Returns the likeliest, the first in a tie, and the sum that it divided by."""
    top, total, best = -math.inf, 0.0, 0
    for k in range(len(logits)):
        short_loop()
        top = max(top, logits[k])
    for k in range(len(logits)):
        logits[k] = math.exp(logits[k] - top)
        total += logits[k]
    for k in range(len(logits)):
        chances[k] = logits[k] / total
        best = k if chances[k] > chances[best] else best
    return best, total


@kernel
def forward(
    positions: int,
    features: tuple[Array, ...],
    layers: tuple[Array, ...],
    work: Array,
    encoded: Array,
    logits: Array,
    chances: Array,
    best: Array,
    contexts: Array,
    values: Array,
) -> bool:
    """Fill in each move's probability, and each position's likeliest action, context and value.

    Returns whether they are all finite.
    """
    tables, cards, groups, moves, links, starts = features
    card, _, context, move_context, move, compare, heads = layers
    own, card_width, width = moves.shape[1], len(move) - 1 - moves.shape[1], len(compare) - 1
    c, check = 0, 0.0
    for start in range(0, positions, ROWS):
        stop, base = min(start + ROWS, positions), c
        sums = work[0, : stop - start]
        known = work[1, : stop - start]
        shared = work[2, : stop - start]
        while c < len(cards) and 0 <= groups[c] < 2 * stop:
            c += 1
        for k in range(base, c, ROWS):
            dense(encoded[k : min(k + ROWS, c)], card_width, cards[k:], card, 0.0)
        for i in range(len(sums)):
            for j in range(2 * card_width):
                sums[i, j] = 0
        for k in range(base, c):
            part, row = sums[(groups[k] >> 1) - start, (groups[k] & 1) * card_width :], encoded[k]
            for j in range(card_width):
                part[j] += row[j] * _QUARTER
        _contexts(tables[start:], sums, layers, known, contexts[start:stop])
        dense(shared, width, contexts[start:], move_context, -math.inf)

        for m in range(starts[start], starts[stop], ROWS):
            size = min(ROWS, starts[stop] - m)
            linked, first, second = work[0, :size], work[1, :size], work[3, :size]
            for k in range(size):
                copy_row(shared[links[0, m + k] - start], first[k], width)
                # Planes from no real game could name a card that has no row.
                copy_row(encoded[max(0, min(links[1, m + k], c - 1))], linked[k], card_width)
            apply(first, width, moves[m:], own, move, -math.inf)
            apply(first, width, linked, card_width, move[own:], 0.0)
            dense(second, width, first, compare, 0.0)
            for k in range(size):
                logits[m + k] = _dot(second[k], heads[0], compare.shape[1])
                logits[m + k] -= heads[2, 1] * moves[m + k, own - 1]  # any veto

        for i in range(start, stop):
            values[i] = heads[2, 0] + _dot(contexts[i], heads[1], context.shape[1])
            first_move, end = starts[i], starts[i + 1]
            likeliest, total = _softmax(logits[first_move:end], chances[first_move:end])
            best[i] = links[2, first_move + likeliest] if end > first_move else NONE
            check += total + values[i]
    return math.isfinite(check)


@helper
def _dot(one: Array, other: Array, size: int) -> float:
    total = 0.0
    for at in range(0, size, BLOCK):
        total += dot(one, other, at)
    return total


@kernel
def choose(
    observations: Array,
    masks: Array,
    rows: Array,
    out: Array,
    history: Array,
    steps: Array,
    queue: Array,
    readings: Array,
    best: Array,
) -> int:
    """Fill `out` at `rows`. Give NONE, or a row near which the probabilities are not numbers."""
    read, describe, add_readings, add_more, score = steps[0], steps[1], steps[2], steps[3], steps[4]
    size = cards = moves = 0
    for k, row in enumerate(rows):
        own_cards, own_moves = count_rows(observations, masks, rows[k : k + 1])
        if own_moves > 1:
            queue[size] = row
            size, cards, moves = size + 1, cards + own_cards, moves + own_moves
        else:
            out[row] = first_allowed(masks[row])
        is_full = size == POSITIONS or cards > CARD_ROWS or moves > MOVE_ROWS
        if size and (is_full or k + 1 == len(rows)):
            some = queue[:size]
            if read:
                readings[:size] = 0
                call(read, (observations, history, some))
            call(describe, (observations, masks, some))
            if read:
                call(add_readings, (observations, some))
            if add_more:
                call(add_more, (observations, history, some))
            if not call(score, (size,)):
                return row
            for place in range(size):
                out[some[place]] = best[place]
            size = cards = moves = 0
    return NONE
