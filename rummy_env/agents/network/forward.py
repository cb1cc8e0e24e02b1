"""The forward pass of the self-play network, over the rows of `features_v1`.

A layer is a matrix with a row for each input and then the bias, and its width is a multiple of
LANES. A position's result does not depend on what else is in the batch.
"""

import math
from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rummy_env.encoding.planes_v0.read import STRIDE, allowed, first_allowed
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.intrinsics import WORD, address, count, unsigned
from rummy_env.engine.state import NONE, Array

LANES = 64

if TYPE_CHECKING:

    def _add_rows(out: Array, at: int, layer: Array, rows: Array, by: Array, n: int) -> None: ...
else:

    @intrinsic
    def _add_rows(typing, out, at, layer, rows, by, n):
        """To LANES floats at `out[at]`, add `by[k]` times those at `layer.flat[rows[k] + at]`."""

        def build(context, builder, signature, args):
            def pointer(argument, index, kind):
                return address(
                    context, builder, signature.args[argument], args[argument], index, kind
                )

            lanes = ir.VectorType(ir.FloatType(), LANES)
            target = pointer(0, args[1], lanes)
            total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
            with cgutils.for_range(builder, args[5]) as loop:
                row = builder.add(builder.load(pointer(3, loop.index, WORD)), args[1])
                factor = builder.load(pointer(4, loop.index, lanes.element))
                factor = builder.insert_element(lanes(None), factor, WORD(0))
                zeros = ir.VectorType(ir.IntType(32), LANES)(None)
                factor = builder.shuffle_vector(factor, factor, zeros)
                weights = builder.load(pointer(2, row, lanes), align=4)
                product = builder.fmul(factor, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
            builder.store(builder.load(total), target, align=4)
            return context.get_dummy_value()

        return types.void(out, types.int64, layer, rows, by, types.int64), build


@helper
def _list(
    inputs: Array, size: int, first: int, layer: Array, rows: Array, by: Array, n: int
) -> int:
    """List the inputs that are not zero, about half of them, from the layer's row `first`."""
    for k in range(size):
        rows[unsigned(n)], by[unsigned(n)] = (first + k) * layer.shape[1], inputs[k]
        n += inputs[k] != 0
    return n


@helper
def _finish(
    out: Array, base: Array, layer: Array, rows: Array, by: Array, n: int, low: float
) -> None:
    """`out` becomes `base` and the listed rows, and no less than `low`."""
    for j in range(layer.shape[1]):
        out[j] = base[j]
    for at in range(0, layer.shape[1], LANES):
        _add_rows(out, at, layer, rows, by, n)
    for j in range(layer.shape[1]):
        out[j] = low if out[j] < low else out[j]


@helper
def _dense(
    out: Array, inputs: Array, layer: Array, rows: Array, by: Array, low: float = 0.0
) -> None:
    n = _list(inputs, len(layer) - 1, 0, layer, rows, by, 0)
    _finish(out, layer[len(layer) - 1], layer, rows, by, n, low)


@kernel
def forward(
    features: tuple[Array, ...],
    layers: tuple[Array, ...],
    scratch: tuple[Array, ...],
    chances: Array,
    values: Array,
) -> float:
    """Fill each position's value, and the probabilities of its legal moves in zeroed `chances`.

    Returns a number that is finite if they all are.
    """
    tables, cards, groups, moves, links, starts = features
    card, table, context, move_context, move, compare = layers
    encoded, work, heads, rows, by, logits = scratch
    sums, known, summary, shared, first, second = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    width, c, check = len(move) - 1 - moves.shape[1], 0, 0.0
    for i in range(len(tables)):
        base = c
        for j in range(2 * width):
            sums[j] = 0
        while c < len(cards) and groups[c] >> 1 == i:
            own, at = encoded[c - base], unsigned((groups[c] & 1) * width)
            _dense(own, cards[c], card, rows, by, 0.0)
            for j in range(width):
                sums[at + j] += own[j] * 0.25
            c += 1
        n = _list(tables[i], tables.shape[1], 0, table, rows, by, 0)
        n = _list(sums, 2 * width, tables.shape[1], table, rows, by, n)
        _finish(known, table[len(table) - 1], table, rows, by, n, 0.0)
        _dense(summary, known, context, rows, by, 0.0)
        for j in range(context.shape[1]):
            summary[j] += known[j]
        values[i] = heads[2, 0] + _dot(summary, heads[1], context.shape[1])
        _dense(shared, summary, move_context, rows, by, -math.inf)

        top, total, legal = -math.inf, 0.0, starts[i + 1] - starts[i]
        for k in range(legal):
            m = starts[i] + k
            # Planes from no real game could name a card that has no row.
            own = encoded[max(0, min(links[1, m], c - 1) - base)]
            n = _list(moves[m], moves.shape[1], 0, move, rows, by, 0)
            n = _list(own, width, moves.shape[1], move, rows, by, n)
            _finish(first, shared, move, rows, by, n, 0.0)
            _dense(second, first, compare, rows, by, 0.0)
            logits[k] = _dot(second, heads[0], compare.shape[1])
            top = max(top, logits[k])
        for k in range(legal):
            logits[k] = math.exp(logits[k] - top)
            total += logits[k]
        for k in range(legal):
            chances[i, links[2, starts[i] + k]] = logits[k] / total
        check += total + values[i]
    return check


@helper
def _dot(one: Array, other: Array, size: int) -> float:
    a = b = c = d = 0.0  # four sums, so that each addition need not wait for the last
    for j in range(0, size, 4):
        a, b = a + one[j] * other[j], b + one[j + 1] * other[j + 1]
        c, d = c + one[j + 2] * other[j + 2], d + one[j + 3] * other[j + 3]
    return a + b + c + d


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
