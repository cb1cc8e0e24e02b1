"""Processor instructions that Numba does not offer, written as LLVM intrinsics."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

WORD, INT = ir.IntType(64), types.int64
Value = Any  # of LLVM's

# A byte read from an array keeps its type, even through `int` and `float`. A helper is compiled
# anew for each type that it is given, and a tuple can be indexed only if it has one type.
as_int: Any = np.int64
as_float: Any = np.float64


class Call(NamedTuple):
    """Where an instruction is being written, and Numba's types for its arguments and result."""

    context: Any
    builder: Any
    signature: Any

    def address(self, argument: int, array: Value, at: Value, to: Any) -> Value:
        return address(self.context, self.builder, self.signature.args[argument], array, at, to)

    def to(self, name: str, result: Any, *arguments: Value) -> Value:
        """Call one of LLVM's own functions."""
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)


def instruction(signature_for: Callable[..., Any]) -> Callable[[Callable[..., Value]], Any]:
    """Let kernels call a function that writes LLVM. They leave out its first argument, a `Call`."""

    def define(write: Callable[..., Value]) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Value:
            return write(Call(context, builder, signature), *args) or context.get_dummy_value()

        return intrinsic(functools.wraps(write)(lambda _, *kinds: (signature_for(*kinds), build)))

    return define


def address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), to.as_pointer())


def splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, WORD(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))


def on_stack(shape: tuple[int, ...], dtype: Any, zeroed: bool = True) -> Any:
    """An intrinsic that gives a kernel an array, until it returns.

    That costs less than an argument, and no two threads share it.
    """
    kind = types.Array(from_dtype(np.dtype(dtype)), len(shape), "C")
    size, strides = np.dtype(dtype).itemsize, np.empty(shape, dtype).strides

    @instruction(lambda: kind())
    def scratch(call: Call) -> Value:
        context, builder, _ = call
        array = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), math.prod(shape))
        data.align = 64
        if zeroed:
            cgutils.memset(builder, data, WORD(size * math.prod(shape)), 0)
        sizes, steps = [*map(WORD, shape)], [*map(WORD, strides)]
        context.populate_array(
            array, data=data, shape=sizes, strides=steps, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return scratch


def _vector(bits: int, values: Iterable[int]) -> Any:
    lanes = list(values)
    return ir.Constant(ir.VectorType(ir.IntType(bits), len(lanes)), lanes)


def has_feature(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _bytes_of(context: Any, builder: Any, board: Any, start: int) -> Any:
    """32 bits from `start`, as bytes of 0 or 1."""
    if has_feature(context, "avx512bw"):  # without it, this plain cast would go bit by bit
        bits = builder.trunc(builder.lshr(board, WORD(start)), ir.IntType(32))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 32))
        return builder.zext(flags, ir.VectorType(ir.IntType(8), 32))
    words = builder.insert_element(ir.VectorType(WORD, 4)(None), board, WORD(0))
    words = builder.shuffle_vector(words, words, _vector(32, [0] * 4))
    eights = builder.bitcast(words, ir.VectorType(ir.IntType(8), 32))
    # Each byte comes from the nearest copy of the board: shuffles are fast within 16 bytes.
    sources = _vector(32, (k & 16 | (start + k) // 8 for k in range(32)))
    bit = _vector(8, (1 << (start + k) % 8 for k in range(32)))
    flags = builder.and_(builder.shuffle_vector(eights, eights, sources), bit)
    return builder.zext(builder.icmp_unsigned("==", flags, bit), bit.type)


def _spreader(width: int) -> Any:
    """An intrinsic `(out, at, first, second)` that stores `width` bytes: the boards' bit sums."""

    @instruction(lambda out, *_: types.void(out, INT, INT, INT))
    def spread(call: Call, out: Value, at: Value, first: Value, second: Value) -> None:
        context, builder, _ = call
        # Two stores that overlap are cheaper than one of an odd size.
        for start in (0, width - 32):
            half = builder.add(*(_bytes_of(context, builder, b, start) for b in (first, second)))
            to = call.address(0, out, builder.add(at, WORD(start)), half.type)
            builder.store(half, to, align=1)

    return spread


spread_plane = _spreader(53)
spread_word = _spreader(64)


@instruction(lambda board: board(board) if hasattr(board, "is_vector") else INT(INT))
def count(call: Call, board: Value) -> Value:
    """How many bits are set, in a board or in each of its lanes."""
    lanes = "" if board.type == WORD else f"v{board.type.count}"
    return call.to(f"llvm.ctpop.{lanes}i64", board.type, board)


@instruction(lambda board: INT(INT))
def lowest(call: Call, board: Value) -> Value:
    """The lowest set bit, or 64."""
    return call.builder.cttz(board, cgutils.false_bit)


def _nth_bit_by_loop(board: int, n: int) -> int:
    for _ in range(n):
        board &= board - 1
    return lowest(board)


@instruction(lambda board, n: INT(INT, INT))
def nth_bit(call: Call, board: Value, n: Value) -> Value:
    """The set bit that has `n` others below it."""
    context, builder, signature = call
    if not has_feature(context, "bmi2"):
        return context.compile_internal(builder, _nth_bit_by_loop, signature, (board, n))
    bit = call.to("llvm.x86.bmi.pdep.64", WORD, builder.shl(WORD(1), n), board)
    return builder.cttz(bit, cgutils.false_bit)


@instruction(lambda row, at, least: INT(row, INT, INT))
def gather(call: Call, row: Value, at: Value, least: Value) -> Value:
    """Bit k says whether `row[at + k] >= least`, for 56 bytes of a contiguous row."""
    # Two loads that overlap: LLVM takes a vector of an odd size apart, byte by byte.
    builder, lanes, bits = call.builder, ir.VectorType(ir.IntType(8), 32), WORD(0)
    floor = splat(builder, builder.trunc(least, lanes.element), 32)
    for start in (WORD(0), WORD(24)):
        source = call.address(0, row, builder.add(at, start), lanes)
        flags = builder.icmp_signed(">=", builder.load(source, align=1), floor)
        half = builder.zext(builder.bitcast(flags, ir.IntType(32)), WORD)
        bits = builder.or_(bits, builder.shl(half, start))
    return bits


@instruction(lambda row: INT(row))
def nonzero_words(call: Call, row: Value) -> Value:
    """Bit k says whether `row[k]` is not zero, for 16 int64 of a contiguous row."""
    builder, lanes = call.builder, ir.VectorType(WORD, 16)
    words = builder.load(call.address(0, row, WORD(0), lanes), align=8)
    flags = builder.icmp_signed("!=", words, lanes(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(16)), WORD)


@instruction(lambda: types.void())
def short_loop(call: Call) -> None:
    """Keep the enclosing loop as written. Unrolling a few turns costs more than it saves."""
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    call.builder.call(nothing, [], attrs=("convergent", "nounwind"))


@instruction(lambda number: INT(INT))
def unsigned(call: Call, number: Value) -> Value:
    """A number known not to be negative, so that indexing need not allow for counting back."""
    return call.builder.and_(number, WORD((1 << 63) - 1))


@instruction(lambda row, at: types.void(row, INT))
def prefetch(call: Call, row: Value, at: Value) -> None:
    """Start loading an array's byte `at`. A mere hint, so `at` may be out of range."""
    byte = call.builder.gep(call.address(0, row, WORD(0), ir.IntType(8)), [at])
    reading, keep_near, is_data = map(ir.IntType(32), (0, 3, 1))
    call.to("llvm.prefetch.p0", ir.VoidType(), byte, reading, keep_near, is_data)
