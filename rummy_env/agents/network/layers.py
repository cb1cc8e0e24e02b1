"""Linear layers in compiled code. A row's result does not depend on what else is in the batch.

A layer is a matrix with a row for each input and then the bias, and its width is a multiple of
LANES.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rummy_env.engine.compiled import helper
from rummy_env.engine.intrinsics import WORD, address, short_loop
from rummy_env.engine.state import Array

LANES = 64

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


def _loader(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A function that loads a value of some type from an index in an array argument."""

    def load(argument: int, index: Any, kind: Any) -> Any:
        at = address(context, builder, signature.args[argument], args[argument], index, kind)
        return builder.load(at, align=4)

    return load


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, WORD(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))


if TYPE_CHECKING:

    def add_rows(
        out: Array, base: Array, at: int, layer: Array, first: int, by: Array, bits: int, low: float
    ) -> None: ...
    def dot(one: Array, other: Array, at: int) -> float: ...
    def bits_at(boards: Array, at: int, bit: int) -> int: ...
    def _nonzero(row: Array, at: int) -> int: ...
else:

    @intrinsic
    def add_rows(typing, out, base, at, layer, first, by, bits, low):
        """LANES floats from `at`: `base`, plus `by[k]` times row `first + k` for each set bit k.

        The sums go to `out`, raised to `low`.
        """

        def build(context, builder, signature, args):
            load = _loader(context, builder, signature, args)
            shape = context.make_array(signature.args[3])(context, builder, args[3]).shape
            total = cgutils.alloca_once_value(builder, load(1, args[2], _FLOATS))
            rest = cgutils.alloca_once_value(builder, args[6])
            with cgutils.for_range(builder, builder.ctpop(args[6])):
                bits = builder.load(rest)
                k = builder.cttz(bits, ir.IntType(1)(1))
                builder.store(builder.and_(bits, builder.sub(bits, WORD(1))), rest)
                row = builder.mul(builder.add(args[4], k), builder.extract_value(shape, 1))
                factor = _splat(builder, load(5, k, ir.FloatType()), LANES)
                weights = load(3, builder.add(row, args[2]), _FLOATS)
                product = builder.fmul(factor, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
            sums, floor = builder.load(total), _splat(builder, args[7], LANES)
            sums = builder.select(builder.fcmp_ordered("<", sums, floor), floor, sums)
            target = address(context, builder, signature.args[0], args[0], args[2], _FLOATS)
            builder.store(sums, target, align=4)
            return context.get_dummy_value()

        number = types.int64
        return types.void(out, base, number, layer, number, by, number, types.float32), build

    @intrinsic
    def dot(typing, one, other, at):
        """The dot product of LANES floats from `at`."""

        def build(context, builder, signature, args):
            load, size = _loader(context, builder, signature, args), LANES
            sums = builder.fmul(load(0, args[2], _FLOATS), load(1, args[2], _FLOATS))
            while size := size // 2:
                picks = ir.VectorType(ir.IntType(32), size)
                halves = (picks(list(range(start, start + size))) for start in (0, size))
                sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
            return builder.extract_element(sums, WORD(0))

        return types.float32(one, other, types.int64), build

    @intrinsic
    def bits_at(typing, boards, at, bit):
        """Bit k says whether `boards[at + k]` has this bit, for 32 boards."""

        def build(context, builder, signature, args):
            words = _loader(context, builder, signature, args)(0, args[1], ir.VectorType(WORD, 32))
            words = builder.and_(words, _splat(builder, builder.shl(WORD(1), args[2]), 32))
            flags = builder.icmp_unsigned("!=", words, words.type(None))
            return builder.zext(builder.bitcast(flags, ir.IntType(32)), WORD)

        return types.int64(boards, types.int64, types.int64), build

    @intrinsic
    def _nonzero(typing, row, at):
        """Bit k says whether `row[at + k]` is not zero, for 16 floats."""

        def build(context, builder, signature, args):
            lanes = ir.VectorType(ir.FloatType(), 16)
            floats = _loader(context, builder, signature, args)(0, args[1], lanes)
            flags = builder.fcmp_unordered("!=", floats, lanes(None))
            return builder.zext(builder.bitcast(flags, ir.IntType(16)), WORD)

        return types.int64(row, types.int64), build


@helper
def apply(
    out: Array, base: Array, layer: Array, first: int, inputs: Array, size: int, low: float
) -> None:
    """`out` becomes `base` plus `size` inputs times the rows from `first`, and at least `low`.

    Inputs that are zero, about half of them, cost nothing. The array must hold at least 16.
    """
    for start in range(0, size, 64):
        bits, end = 0, min(start + 64, size)
        for at in range(start, end, 16):
            short_loop()
            safe = min(at, len(inputs) - 16)
            bits |= (
                _nonzero(inputs, safe) >> at - safe & (1 << min(end - at, 16)) - 1
            ) << at - start
        by, floor = inputs[start:], low if end == size else -math.inf
        for at in range(0, layer.shape[1], LANES):
            short_loop()
            add_rows(out, out if start else base, at, layer, first + start, by, bits, floor)


@helper
def dense(out: Array, inputs: Array, layer: Array, low: float) -> None:
    apply(out, layer[len(layer) - 1], layer, 0, inputs, len(layer) - 1, low)


def zeros(rows: int, width: int) -> Array:
    """A matrix padded to whole LANES, whose rows start on cache lines."""
    size = rows * -(-width // LANES) * LANES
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
