"""Linear layers in compiled code. A row's result does not depend on what else is in the batch.

A layer is a matrix with a row for each input and then the bias, and its width is a multiple of
BLOCK. Each output adds up its inputs in their order, which frozen agents' moves depend on.
"""

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import WORD, address, has_feature, short_loop, splat
from rummy_env.engine.state import Array

BLOCK = 64
_TILE = 6  # rows

_FLOATS = ir.VectorType(ir.FloatType(), BLOCK)


def _loader(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A function that loads a value of some type from an index in an array argument."""

    def load(argument: int, index: Any, kind: Any) -> Any:
        at = address(context, builder, signature.args[argument], args[argument], index, kind)
        return builder.load(at, align=4)

    return load


def _adder(rows: int, width: int) -> Any:
    """An intrinsic that adds to so many `rows` of `out` at once, which share the weights' loads."""

    @intrinsic
    def add(
        typing: Any, out: Any, by: Any, places: Any, layer: Any, at: Any, bits: Any, low: Any
    ) -> Any:
        """`width` floats from `at`: add `by[k]` times the layer's row k, for each set bit k.

        `places` has each row's start in `out`, then in `by`. The sums are raised to `low`.
        """

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            load = _loader(context, builder, signature, args)
            starts = cgutils.unpack_tuple(builder, args[2])
            stride = builder.extract_value(
                context.make_array(layer)(context, builder, args[3]).shape, 1
            )
            # As many sums as the processor has registers for.
            lanes = width if rows == 1 or has_feature(context, "avx512f") else 16
            floats = ir.VectorType(ir.FloatType(), lanes)
            for piece in range(0, width, lanes):
                column = builder.add(args[4], WORD(piece))
                targets = [
                    address(context, builder, out, args[0], builder.add(start, column), floats)
                    for start in starts[:rows]
                ]
                sums = [
                    cgutils.alloca_once_value(builder, builder.load(t, align=4)) for t in targets
                ]
                rest = cgutils.alloca_once_value(builder, args[5])
                with cgutils.for_range(builder, builder.ctpop(args[5])):
                    bits = builder.load(rest)
                    k = builder.cttz(bits, ir.IntType(1)(1))
                    builder.store(builder.and_(bits, builder.sub(bits, WORD(1))), rest)
                    weights = load(3, builder.add(builder.mul(k, stride), column), floats)
                    for total, start in zip(sums, starts[rows:], strict=True):
                        factor = splat(
                            builder, load(1, builder.add(start, k), ir.FloatType()), lanes
                        )
                        product = builder.fmul(factor, weights, flags=["contract"])
                        builder.store(
                            builder.fadd(builder.load(total), product, flags=["contract"]), total
                        )
                floor = splat(builder, args[6], lanes)
                for total, target in zip(map(builder.load, sums), targets, strict=True):
                    raised = builder.select(builder.fcmp_ordered("<", total, floor), floor, total)
                    builder.store(raised, target, align=4)
            return context.get_dummy_value()

        places = types.UniTuple(types.int64, 2 * rows)
        return types.void(out, by, places, layer, types.int64, types.int64, types.float32), build

    return add


add_rows = _adder(1, BLOCK)
_add_block, _add_half = _adder(_TILE, BLOCK), _adder(_TILE, BLOCK // 2)

if TYPE_CHECKING:

    def dot(one: Array, other: Array, at: int) -> float: ...
    def _copy_block(source: Array, out: Array, at: int) -> None: ...
    def bits_at(boards: Array, at: int, bit: int) -> int: ...
    def _nonzero(rows: Array, starts: Any, at: int) -> int: ...
else:

    @intrinsic
    def dot(typing, one, other, at):
        """The dot product of BLOCK floats from `at`."""

        def build(context, builder, signature, args):
            load, size = _loader(context, builder, signature, args), BLOCK
            sums = builder.fmul(load(0, args[2], _FLOATS), load(1, args[2], _FLOATS))
            while size := size // 2:
                picks = ir.VectorType(ir.IntType(32), size)
                halves = (picks(list(range(start, start + size))) for start in (0, size))
                sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
            return builder.extract_element(sums, WORD(0))

        return types.float32(one, other, types.int64), build

    @intrinsic
    def _copy_block(typing, source, out, at):
        def build(context, builder, signature, args):
            block = _loader(context, builder, signature, args)(0, args[2], _FLOATS)
            builder.store(block, address(context, builder, out, args[1], args[2], _FLOATS), align=4)
            return context.get_dummy_value()

        return types.void(source, out, types.int64), build

    @intrinsic
    def bits_at(typing, boards, at, bit):
        """Bit k says whether `boards[at + k]` has this bit, for 32 boards."""

        def build(context, builder, signature, args):
            words = _loader(context, builder, signature, args)(0, args[1], ir.VectorType(WORD, 32))
            words = builder.and_(words, splat(builder, builder.shl(WORD(1), args[2]), 32))
            flags = builder.icmp_unsigned("!=", words, words.type(None))
            return builder.zext(builder.bitcast(flags, ir.IntType(32)), WORD)

        return types.int64(boards, types.int64, types.int64), build

    @intrinsic
    def _nonzero(typing, rows, starts, at):
        """Bit k says whether any row from `starts` is not zero at `at + k`, for 16 floats."""

        def build(context, builder, signature, args):
            load = _loader(context, builder, signature, args)
            words = ir.VectorType(ir.IntType(32), 16)
            places = (
                builder.add(start, args[2]) for start in cgutils.unpack_tuple(builder, args[1])
            )
            merged = functools.reduce(builder.or_, (load(0, place, words) for place in places))
            flags = builder.icmp_unsigned("!=", merged, words(None))
            return builder.zext(builder.bitcast(flags, ir.IntType(16)), WORD)

        return types.int64(rows, starts, types.int64), build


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
