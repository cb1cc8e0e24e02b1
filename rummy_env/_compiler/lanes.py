"""Several numbers side by side, on which each operator is one vector instruction.

Lanes mix with plain numbers as NumPy's arrays do, so a helper that uses `where` and `anywhere` in
place of `if` serves both. Comparisons give 0 or 1. Only boards may be shifted right, and only small
integers may become floats.
"""

import operator
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from rummy_env._compiler.intrinsics import WORD, address, declared, splat

# As many as one register holds. More would only spill, and leave more of them unused.
LANES = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4
Lanes = Any  # or a plain number

if TYPE_CHECKING:

    def lane_numbers() -> Lanes: ...
    def spread(values: Any) -> Any: ...
    def lane(values: Lanes, number: int) -> Any: ...
    def where(condition: Lanes, yes: Any, no: Any) -> Any: ...
    def anywhere(condition: Lanes) -> bool: ...
    def union(boards: Lanes) -> int: ...
    def write(out: Any, at: int, values: tuple[Any, ...]) -> int: ...
    def transpose(columns: Any, at: int, rows: Any, row: int, first: int, last: int) -> None: ...
else:

    class _Lanes(types.Type):
        is_vector = True

        def __init__(self, number):
            self.number = number
            super().__init__(f"lanes({number})")

        def unify(self, context, other):
            return _common(self, other)

    _INTS, _FLOATS = _Lanes(types.int64), _Lanes(types.float64)
    _NUMBERS = _Lanes, types.Integer, types.Boolean, types.Float

    @register_model(_Lanes)
    class _Model(models.PrimitiveModel):
        def __init__(self, manager, kind):
            number = manager.lookup(kind.number).get_value_type()
            super().__init__(manager, kind, ir.VectorType(number, LANES))

    def _common(*kinds):
        """The type that holds them all, if they are numbers."""
        if not all(isinstance(kind, _NUMBERS) for kind in kinds):
            return None
        is_float = any(isinstance(getattr(kind, "number", kind), types.Float) for kind in kinds)
        if any(isinstance(kind, _Lanes) for kind in kinds):
            return _FLOATS if is_float else _INTS
        return types.float64 if is_float else types.int64

    def _cast(context, builder, kind, to, value):
        if not isinstance(kind, _Lanes):
            return splat(builder, context.cast(builder, value, kind, to.number), LANES)
        # Few processors can convert integers of 64 bits.
        small = builder.trunc(value, ir.VectorType(ir.IntType(32), LANES))
        return builder.sitofp(small, context.get_value_type(to))

    for _kind in _NUMBERS:
        lower_cast(_kind, _Lanes)(_cast)

    def _define(functions, on_ints, on_floats=None, gives=None):
        """Give lanes an operator of two arguments."""

        def typer(one, other):
            kind = _common(one, other)
            return (gives or kind) if isinstance(kind, _Lanes) else None

        def build(context, builder, signature, args):
            kind = _common(*signature.args, signature.return_type)
            cast = (
                context.cast(builder, value, given, kind)
                for value, given in zip(args, signature.args, strict=True)
            )
            return (on_ints if kind == _INTS else on_floats)(builder, *cast)

        for function in functions:
            type_callable(function)(lambda context: typer)
            for kind in _NUMBERS:
                for pair in {(_Lanes, kind), (kind, _Lanes)}:
                    lower_builtin(function, *pair)(build)

    def _comparison(sign):
        def test(builder, one, other):
            compare = builder.icmp_signed if one.type.element == WORD else builder.fcmp_ordered
            return builder.zext(compare(sign, one, other), ir.VectorType(WORD, LANES))

        return test

    def _extreme(sign):
        return lambda builder, one, other: builder.select(
            _is_set(builder, _comparison(sign)(builder, other, one)), other, one
        )

    def _is_set(builder, value):
        return builder.icmp_unsigned("!=", value, value.type(None))

    def _divide(builder, one, other):
        """By a constant it multiplies, which is far faster and differs only in the last bit."""
        return builder.fdiv(one, other, flags=["arcp"])

    _B = ir.IRBuilder
    _define((operator.and_, operator.iand), _B.and_)
    _define((operator.or_, operator.ior), _B.or_)
    _define((operator.xor, operator.ixor), _B.xor)
    _define((operator.lshift,), _B.shl)
    _define((operator.rshift,), _B.lshr)
    _define((operator.add, operator.iadd), _B.add, _B.fadd)
    _define((operator.sub, operator.isub), _B.sub, _B.fsub)
    _define((operator.mul,), _B.mul, _B.fmul)
    _define((operator.truediv,), None, _divide, _FLOATS)
    _define((min,), _extreme("<"), _extreme("<"))
    _define((max,), _extreme(">"), _extreme(">"))
    _SIGNS = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}
    for _name, _sign in _SIGNS.items():
        _define((getattr(operator, _name),), _comparison(_sign), _comparison(_sign), _INTS)
    for _function, _emit in ((operator.invert, _B.not_), (operator.neg, _B.neg)):
        type_callable(_function)(lambda context: lambda kind: kind if kind == _INTS else None)
        lower_builtin(_function, _Lanes)(lambda c, builder, s, args, f=_emit: f(builder, *args))

    def _members(builder, value, kind, size):
        """A tuple's values with their types, or one value `size` times."""
        if isinstance(kind, types.BaseTuple):
            return list(zip(cgutils.unpack_tuple(builder, value), kind, strict=True))
        return [(value, kind)] * size

    def _chosen_type(condition, yes, no):
        if not isinstance(yes, types.BaseTuple):
            return _common(condition, yes, no)
        others = no if isinstance(no, types.BaseTuple) else [no] * len(yes)
        members = [_chosen_type(condition, *pair) for pair in zip(yes, others, strict=True)]
        return types.BaseTuple.from_types(members, getattr(yes, "instance_class", None))

    def _choose(context, builder, flags, kind, yes, no):
        if not isinstance(kind, types.BaseTuple):
            return builder.select(flags, *(context.cast(builder, *v, kind) for v in (yes, no)))
        members = zip(kind, *(_members(builder, *v, len(kind)) for v in (yes, no)), strict=True)
        chosen = [_choose(context, builder, flags, *member) for member in members]
        return context.make_tuple(builder, kind, chosen)

    @intrinsic
    def where(typing, condition, yes, no):
        """`yes` in the lanes where `condition` is not zero, else `no`. `yes` may be a tuple."""

        def build(context, builder, signature, args):
            _, *choices = zip(args, signature.args, strict=True)
            flags = _is_set(builder, args[0])
            return _choose(context, builder, flags, signature.return_type, *choices)

        return _chosen_type(condition, yes, no)(condition, yes, no), build

    @intrinsic
    def spread(typing, values):
        """A number, or each of a tuple's, in every lane."""

        def build(context, builder, signature, args):
            given = args[0], signature.args[0]
            return _choose(context, builder, cgutils.true_bit, signature.return_type, given, given)

        return _chosen_type(_INTS, values, values)(values), build

    @intrinsic
    def lane_numbers(typing):
        return _INTS(), lambda *_: ir.VectorType(WORD, LANES)(list(range(LANES)))

    @intrinsic
    def lane(typing, values, number):
        def build(context, builder, signature, args):
            return builder.extract_element(*args)

        return values.number(values, types.int64), build

    @intrinsic
    def anywhere(typing, condition):
        def build(context, builder, signature, args):
            flags = _is_set(builder, args[0])
            if isinstance(condition, _Lanes):
                return _is_set(builder, builder.bitcast(flags, ir.IntType(LANES)))
            return flags

        return types.boolean(condition), build

    @intrinsic
    def union(typing, boards):
        """The cards that any lane has."""

        def build(context, builder, signature, args):
            if not isinstance(boards, _Lanes):
                return args[0]
            name = f"llvm.vector.reduce.or.v{LANES}i64"
            return builder.call(declared(builder, name, WORD, args[0].type), args)

        return types.int64(_common(boards)), build

    @intrinsic
    def write(typing, out, at, values):
        """Store numbers as float32 from `out[at]` on, and give where the next would go.

        `out` is a row for plain numbers. For lanes it is (columns, LANES).
        """
        kind = _FLOATS if out.ndim == 2 else types.float64
        stored = ir.VectorType(ir.FloatType(), LANES) if out.ndim == 2 else ir.FloatType()

        def build(context, builder, signature, args):
            first = address(context, builder, out, args[0], WORD(0), stored)
            for k, member in enumerate(_members(builder, args[2], values, 0)):
                value = builder.fptrunc(context.cast(builder, *member, kind), stored)
                builder.store(value, builder.gep(first, [builder.add(args[1], WORD(k))]), align=4)
            return builder.add(args[1], WORD(len(values)))

        return types.int64(out, types.int64, values), build

    @intrinsic
    def transpose(typing, columns, at, rows, row, first, last):
        """Copy LANES columns from `at`: lanes `first` to `last` go to `rows`, from `row` on."""
        block, line = (ir.VectorType(ir.FloatType(), size) for size in (LANES * LANES, LANES))

        def build(context, builder, signature, args):
            _, at, _, row, first, last = args
            source = address(
                context, builder, columns, args[0], builder.mul(at, WORD(LANES)), block
            )
            loaded = builder.load(source, align=4)
            shape = context.make_array(rows)(context, builder, args[2]).shape
            spare = cgutils.alloca_once(builder, line)
            for k in range(LANES):
                picks = ir.VectorType(ir.IntType(32), LANES)(list(range(k, LANES * LANES, LANES)))
                place = builder.add(row, builder.sub(WORD(k), first))
                start = builder.add(builder.mul(place, builder.extract_value(shape, 1)), at)
                is_wanted = builder.and_(
                    builder.icmp_signed("<=", first, WORD(k)),
                    builder.icmp_signed(">=", last, WORD(k)),
                )
                target = address(context, builder, rows, args[2], start, line)
                lanes = builder.shuffle_vector(loaded, loaded, picks)
                builder.store(lanes, builder.select(is_wanted, target, spare), align=4)
            return context.get_dummy_value()

        number = types.int64
        return types.void(columns, number, rows, number, number, number), build
