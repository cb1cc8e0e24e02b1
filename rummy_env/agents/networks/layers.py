"""Linear layers in compiled code. A row's result does not depend on what else is in the batch.

A layer is a matrix with a row for each input and then the bias, and its width is a multiple of
BLOCK. Each output adds up its inputs in their order, which frozen agents' moves depend on.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from rummy_env._compiler import intrinsics
from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import INT, WORD, Call, Value, instruction, short_loop, splat
from rummy_env.engine.state import Array

BLOCK = 64
_TILE = 6  # rows

_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, BLOCK)


def _load(call: Call, argument: int, array: Value, at: Value, kind: Any) -> Value:
    return call.builder.load(call.address(argument, array, at, kind), align=4)


def _bits(builder: Any, vector: Value) -> Value:
    """Bit k says whether lane k is not zero."""
    flags = builder.icmp_unsigned("!=", vector, vector.type(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(vector.type.count)), WORD)


def _adder(rows: int, width: int) -> Any:
    """An instruction that adds to so many `rows` of `out` at once, which share the weights' loads.

    To `width` floats from `at`, it adds `by[k]` times the layer's row k, for each set bit k, and
    raises the sums to `low`. `places` has each row's start in `out`, and then in `by`.
    """

    def signature(out: Any, by: Any, _: Any, layer: Any, *numbers: Any) -> Any:
        return types.void(out, by, types.UniTuple(INT, 2 * rows), layer, INT, INT, types.float32)

    @instruction(signature)
    def add(
        call: Call, out: Any, by: Any, places: Any, layer: Any, at: Any, bits: Any, low: Any
    ) -> None:
        context, builder, _ = call
        starts = cgutils.unpack_tuple(builder, places)
        shape = context.make_array(call.signature.args[3])(context, builder, layer).shape
        stride = builder.extract_value(shape, 1)
        # As many sums as the processor has registers for.
        lanes = width if rows == 1 or intrinsics.has_feature(context, "avx512f") else 16
        floats = ir.VectorType(_FLOAT, lanes)
        for piece in range(0, width, lanes):
            column = builder.add(at, WORD(piece))
            targets = [call.address(0, out, builder.add(s, column), floats) for s in starts[:rows]]
            sums = [cgutils.alloca_once_value(builder, builder.load(t, align=4)) for t in targets]
            rest = cgutils.alloca_once_value(builder, bits)
            with cgutils.for_range(builder, builder.ctpop(bits)):
                left = builder.load(rest)
                k = builder.cttz(left, ir.IntType(1)(1))
                builder.store(builder.and_(left, builder.sub(left, WORD(1))), rest)
                weights = _load(call, 3, layer, builder.add(builder.mul(k, stride), column), floats)
                for total, start in zip(sums, starts[rows:], strict=True):
                    factor = _load(call, 1, by, builder.add(start, k), _FLOAT)
                    term = builder.fmul(splat(builder, factor, lanes), weights, flags=["contract"])
                    added = builder.fadd(builder.load(total), term, flags=["contract"])
                    builder.store(added, total)
            floor = splat(builder, low, lanes)
            for total, target in zip(map(builder.load, sums), targets, strict=True):
                raised = builder.select(builder.fcmp_ordered("<", total, floor), floor, total)
                builder.store(raised, target, align=4)

    return add


add_rows = _adder(1, BLOCK)
_add_block, _add_half = _adder(_TILE, BLOCK), _adder(_TILE, BLOCK // 2)


@instruction(lambda one, other, _: types.float32(one, other, INT))
def dot(call: Call, one: Value, other: Value, at: Value) -> Value:
    """The dot product of BLOCK floats from `at`."""
    builder, size = call.builder, BLOCK
    sums = builder.fmul(_load(call, 0, one, at, _FLOATS), _load(call, 1, other, at, _FLOATS))
    while size := size // 2:
        picks = ir.VectorType(ir.IntType(32), size)
        halves = (picks(list(range(start, start + size))) for start in (0, size))
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
    return builder.extract_element(sums, WORD(0))


@instruction(lambda source, out, _: types.void(source, out, INT))
def _copy_block(call: Call, source: Value, out: Value, at: Value) -> None:
    block = _load(call, 0, source, at, _FLOATS)
    call.builder.store(block, call.address(1, out, at, _FLOATS), align=4)


@instruction(lambda boards, *_: INT(boards, INT, INT))
def bits_at(call: Call, boards: Value, at: Value, bit: Value) -> Value:
    """Bit k says whether `boards[at + k]` has this bit, for 32 boards."""
    builder, words = call.builder, _load(call, 0, boards, at, ir.VectorType(WORD, 32))
    return _bits(builder, builder.and_(words, splat(builder, builder.shl(WORD(1), bit), 32)))


@instruction(lambda rows, starts, _: INT(rows, starts, INT))
def _nonzero(call: Call, rows: Value, starts: Value, at: Value) -> Value:
    """Bit k says whether any row from `starts` is not zero at `at + k`, for 16 floats."""
    builder, words = call.builder, ir.VectorType(ir.IntType(32), 16)
    places = (builder.add(start, at) for start in cgutils.unpack_tuple(builder, starts))
    loaded = (_load(call, 0, rows, place, words) for place in places)
    return _bits(builder, functools.reduce(builder.or_, loaded))


@inline
def _starts(rows: Array, row: int, last: int, shift: int) -> tuple[int, ...]:
    """Where a tile's rows start. Past the `last` it repeats that one, with the same result."""
    step = rows.shape[1]
    first, end = row * step + shift, last * step + shift
    return (
        first, min(first + step, end), min(first + 2 * step, end), min(first + 3 * step, end),
        min(first + 4 * step, end), min(first + 5 * step, end),
    )  # fmt: skip


@helper
def apply(out: Array, width: int, inputs: Array, size: int, layer: Array, low: float) -> None:
    """To `width` of each row of `out`, add `size` inputs times the layer; then raise it to `low`.

    Inputs that are zero in a whole tile of rows cost nothing. Their rows must hold at least 16.
    """
    last = len(out) - 1
    for start in range(0, size, 64):
        end, weights = min(start + 64, size), layer[start:]
        floor = low if end == size else -math.inf
        for row in range(0, len(out), _TILE):
            bits, by = 0, _starts(inputs, row, last, start)
            for at in range(start, end, 16):
                short_loop()
                safe = min(at, inputs.shape[1] - 16)
                found = _nonzero(inputs, by, safe - start) >> at - safe
                bits |= (found & (1 << min(end - at, 16)) - 1) << at - start
            places = *_starts(out, row, last, 0), *by
            for at in range(0, width, BLOCK):
                short_loop()
                if row == last:
                    add_rows(out, inputs, (places[0], by[0]), weights, at, bits, floor)
                elif width - at > BLOCK // 2:
                    _add_block(out, inputs, places, weights, at, bits, floor)
                else:
                    _add_half(out, inputs, places, weights, at, bits, floor)


@inline
def copy_row(source: Array, out: Array, width: int) -> None:
    """Copy whole blocks, enough for `width`."""
    for at in range(0, width, BLOCK):
        short_loop()
        _copy_block(source, out, at)


@helper
def dense(out: Array, width: int, inputs: Array, layer: Array, low: float) -> None:
    for row in range(len(out)):
        copy_row(layer[len(layer) - 1], out[row], width)
    apply(out, width, inputs, len(layer) - 1, layer, low)


def zeros(rows: int, width: int) -> Array:
    """A matrix padded to whole blocks, whose rows start on cache lines."""
    size = rows * -(-width // BLOCK) * BLOCK
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(rows, -1)


class Weights:
    """A network's arrays under torch's names, checked as they are read."""

    def __init__(self, arrays: Mapping[str, Array], name: str) -> None:
        self._arrays, self._name = arrays, name

    def read(self, key: str, *shape: int) -> Array:
        if key not in self._arrays or np.shape(self._arrays[key]) != shape:
            raise ValueError(
                f"the weights in {self._name} do not fit: {key} must have shape {shape}"
            )
        if not np.isfinite(self._arrays[key]).all():
            raise ValueError(f"{self._name} holds weights that are not numbers")
        return self._arrays[key]

    def layer(self, key: str, inputs: int, outputs: int, bias: str | None = None) -> Array:
        """`bias` names another layer whose bias to use, or is empty for none."""
        matrix = zeros(inputs + 1, outputs)
        matrix[:-1, :outputs] = self.read(f"{key}.weight", outputs, inputs).T
        if bias != "":
            matrix[-1, :outputs] = self.read(f"{bias or key}.bias", outputs)
        return matrix
