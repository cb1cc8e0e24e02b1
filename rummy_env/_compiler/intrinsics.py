"""Processor instructions that Numba does not offer, written as LLVM intrinsics."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)


def address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), to.as_pointer())


def declared(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, arguments), name)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, WORD(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), lanes)(None))


def on_stack(shape: tuple[int, ...], dtype: Any, zeroed: bool = True) -> Any:
    """An intrinsic that gives a kernel an array, until it returns.

    That costs less than an argument, and no two threads share it.
    """
    kind = types.Array(from_dtype(np.dtype(dtype)), len(shape), "C")
    size, strides = np.dtype(dtype).itemsize, np.empty(shape, dtype).strides

    @intrinsic
    def scratch(typing: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            number = context.get_data_type(kind.dtype)
            data = cgutils.alloca_once(builder, number, math.prod(shape))
            data.align = 64
            if zeroed:
                cgutils.memset(builder, data, WORD(size * math.prod(shape)), 0)
            sizes, steps = [*map(WORD, shape)], [*map(WORD, strides)]
            context.populate_array(
                array, data=data, shape=sizes, strides=steps, itemsize=size, meminfo=None
            )
            return array._getvalue()

        return kind(), build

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

    @intrinsic
    def spread(typing: Any, out: Any, at: Any, first: Any, second: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            # Two stores that overlap are cheaper than one of an odd size.
            for start in (0, width - 32):
                half = builder.add(
                    *(_bytes_of(context, builder, board, start) for board in args[2:])
                )
                offset = builder.add(args[1], WORD(start))
                to = address(context, builder, signature.args[0], args[0], offset, half.type)
                builder.store(half, to, align=1)
            return context.get_dummy_value()

        return types.void(out, types.int64, types.int64, types.int64), build

    return spread


spread_plane = _spreader(53)
spread_word = _spreader(64)

if TYPE_CHECKING:

    def as_int(number: int) -> int: ...
    def as_float(number: float) -> float: ...
    def count(board: int) -> int: ...
    def lowest(board: int) -> int: ...
    def nth_bit(board: int, n: int) -> int: ...
    def gather(row: Any, at: int, least: int) -> int: ...
    def nonzero_words(row: Any) -> int: ...
    def short_loop() -> None: ...
    def unsigned(number: int) -> int: ...
    def prefetch(row: Any, at: int) -> None: ...
else:
    # A byte read from an array keeps its type, even through `int` and `float`. A helper is compiled
    # anew for each type that it is given, and a tuple can be indexed only if it has one type.
    as_int, as_float = np.int64, np.float64

    @intrinsic
    def count(typing, board):
        """How many bits are set, in a board or in each of its lanes."""
        kind = board if hasattr(board, "is_vector") else types.int64

        def build(context, builder, signature, args):
            word = args[0].type
            name = "llvm.ctpop.i64" if word == WORD else f"llvm.ctpop.v{word.count}i64"
            return builder.call(declared(builder, name, word, word), args)

        return kind(kind), build

    @intrinsic
    def lowest(typing, board):
        """The lowest set bit, or 64."""

        def build(context, builder, signature, args):
            return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

        return types.int64(types.int64), build

    @intrinsic
    def nth_bit(typing, board, n):
        """The set bit that has `n` others below it."""

        def one_by_one(board, n):
            for _ in range(n):
                board &= board - 1
            return lowest(board)

        def build(context, builder, signature, args):
            if not has_feature(context, "bmi2"):
                return context.compile_internal(builder, one_by_one, signature, args)
            deposit = declared(builder, "llvm.x86.bmi.pdep.64", WORD, WORD, WORD)
            bit = builder.call(deposit, [builder.shl(WORD(1), args[1]), args[0]])
            return builder.cttz(bit, ir.Constant(ir.IntType(1), 0))

        return types.int64(types.int64, types.int64), build

    @intrinsic
    def gather(typing, row, at, least):
        """Bit k says whether `row[at + k] >= least`, for 56 bytes of a contiguous row."""

        def build(context, builder, signature, args):
            # Two loads that overlap: LLVM takes a vector of an odd size apart, byte by byte.
            lanes, bits = ir.VectorType(ir.IntType(8), 32), WORD(0)
            floor = splat(builder, builder.trunc(args[2], lanes.element), 32)
            for start in (WORD(0), WORD(24)):
                first = builder.add(args[1], start)
                source = address(context, builder, signature.args[0], args[0], first, lanes)
                flags = builder.icmp_signed(">=", builder.load(source, align=1), floor)
                half = builder.zext(builder.bitcast(flags, ir.IntType(32)), WORD)
                bits = builder.or_(bits, builder.shl(half, start))
            return bits

        return types.int64(row, types.int64, types.int64), build

    @intrinsic
    def nonzero_words(typing, row):
        """Bit k says whether `row[k]` is not zero, for 16 int64 of a contiguous row."""

        def build(context, builder, signature, args):
            lanes = ir.VectorType(WORD, 16)
            source = address(context, builder, signature.args[0], args[0], WORD(0), lanes)
            flags = builder.icmp_signed("!=", builder.load(source, align=8), lanes(None))
            return builder.zext(builder.bitcast(flags, ir.IntType(16)), WORD)

        return types.int64(row), build

    @intrinsic
    def short_loop(typing):
        """Keep the enclosing loop as written. Unrolling a few turns costs more than it saves."""

        def build(context, builder, signature, args):
            nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
            builder.call(nothing, [], attrs=("convergent", "nounwind"))
            return context.get_dummy_value()

        return types.void(), build

    @intrinsic
    def unsigned(typing, number):
        """A number known not to be negative, so that indexing need not allow for counting back."""

        def build(context, builder, signature, args):
            return builder.and_(args[0], WORD((1 << 63) - 1))

        return types.int64(types.int64), build

    @intrinsic
    def prefetch(typing, row, at):
        """Start loading an array's byte `at`. A mere hint, so `at` may be out of range."""

        def build(context, builder, signature, args):
            first = address(context, builder, signature.args[0], args[0], WORD(0), ir.IntType(8))
            where = builder.gep(first, [args[1]])
            flag = ir.IntType(32)
            hint = declared(builder, "llvm.prefetch.p0", ir.VoidType(), where.type, *[flag] * 3)
            builder.call(hint, [where, flag(0), flag(3), flag(1)])  # read, keep near, data
            return context.get_dummy_value()

        return types.void(row, types.int64), build
