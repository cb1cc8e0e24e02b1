"""Several numbers side by side, on which each operator is one vector instruction.

Lanes mix with plain numbers as NumPy's arrays do, so a helper that uses `where` and `anywhere` in
place of `if` serves both. Comparisons give 0 or 1. Only boards may be shifted right, and only small
integers may become floats.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from rummy_env._compiler.intrinsics import INT, WORD, Call, Value, instruction, splat

# As many as one register holds. More would only spill, and leave more of them unused.
LANES = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4
Lanes = Any  # or a plain number
_COLUMN = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    is_vector = True

    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"lanes({number})")

    def unify(self, context: Any, other: Any) -> Any:
        return _common(self, other)


_INTS, _FLOATS = _Lanes(types.int64), _Lanes(types.float64)
_NUMBERS = _Lanes, types.Integer, types.Boolean, types.Float


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        number = manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


def _common(*kinds: Any) -> Any:
    """The type that holds them all, if they are numbers."""
    if not all(isinstance(kind, _NUMBERS) for kind in kinds):
        return None
    is_float = any(isinstance(getattr(kind, "number", kind), types.Float) for kind in kinds)
    if any(isinstance(kind, _Lanes) for kind in kinds):
        return _FLOATS if is_float else _INTS
    return types.float64 if is_float else types.int64


def _cast(context: Any, builder: Any, kind: Any, to: Any, value: Any) -> Any:
    if not isinstance(kind, _Lanes):
        return splat(builder, context.cast(builder, value, kind, to.number), LANES)
    # Few processors can convert integers of 64 bits.
    small = builder.trunc(value, ir.VectorType(ir.IntType(32), LANES))
    return builder.sitofp(small, context.get_value_type(to))


for _kind in _NUMBERS:
    lower_cast(_kind, _Lanes)(_cast)


def _define(functions: Any, on_ints: Any, on_floats: Any = None, gives: Any = None) -> None:
    """Give lanes an operator of two arguments."""

    def typer(one: Any, other: Any) -> Any:
        kind = _common(one, other)
        return (gives or kind) if isinstance(kind, _Lanes) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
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


def _comparison(sign: str) -> Any:
    def test(builder: Any, one: Any, other: Any) -> Any:
        compare = builder.icmp_signed if one.type.element == WORD else builder.fcmp_ordered
        return builder.zext(compare(sign, one, other), ir.VectorType(WORD, LANES))

    return test


def _extreme(sign: str) -> Any:
    return lambda builder, one, other: builder.select(
        _is_set(builder, _comparison(sign)(builder, other, one)), other, one
    )


def _is_set(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("!=", value, value.type(None))


def _divide(builder: Any, one: Any, other: Any) -> Any:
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


def _members(builder: Any, size: int, value: Any, kind: Any) -> Any:
    """A tuple's values with their types, or one value `size` times."""
    if isinstance(kind, types.BaseTuple):
        return list(zip(cgutils.unpack_tuple(builder, value), kind, strict=True))
    return [(value, kind)] * size


def _chosen_type(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(yes, types.BaseTuple):
        return _common(condition, yes, no)
    others = no if isinstance(no, types.BaseTuple) else [no] * len(yes)
    members = [_chosen_type(condition, *pair) for pair in zip(yes, others, strict=True)]
    return types.BaseTuple.from_types(members, getattr(yes, "instance_class", None))


def _choose(context: Any, builder: Any, flags: Any, kind: Any, yes: Any, no: Any) -> Any:
    if not isinstance(kind, types.BaseTuple):
        return builder.select(flags, *(context.cast(builder, *v, kind) for v in (yes, no)))
    members = zip(kind, *(_members(builder, len(kind), *v) for v in (yes, no)), strict=True)
    chosen = [_choose(context, builder, flags, *member) for member in members]
    return context.make_tuple(builder, kind, chosen)


@instruction(lambda *kinds: _chosen_type(*kinds)(*kinds))
def where(call: Call, condition: Value, yes: Value, no: Value) -> Value:
    """`yes` in the lanes where `condition` is not zero, else `no`. `yes` may be a tuple."""
    context, builder, signature = call
    choices = zip((yes, no), signature.args[1:], strict=True)
    return _choose(context, builder, _is_set(builder, condition), signature.return_type, *choices)


@instruction(lambda values: _chosen_type(_INTS, values, values)(values))
def spread(call: Call, values: Value) -> Value:
    """A number, or each of a tuple's, in every lane."""
    context, builder, signature = call
    given = values, signature.args[0]
    return _choose(context, builder, cgutils.true_bit, signature.return_type, given, given)


@instruction(lambda: _INTS())
def lane_numbers(call: Call) -> Value:
    return ir.VectorType(WORD, LANES)(list(range(LANES)))


@instruction(lambda values, number: values.number(values, INT))
def lane(call: Call, values: Value, number: Value) -> Value:
    return call.builder.extract_element(values, number)


@instruction(lambda condition: types.boolean(condition))
def anywhere(call: Call, condition: Value) -> Value:
    flags = _is_set(call.builder, condition)
    if isinstance(flags.type, ir.VectorType):
        return _is_set(call.builder, call.builder.bitcast(flags, ir.IntType(LANES)))
    return flags


@instruction(lambda boards: INT(_common(boards)))
def union(call: Call, boards: Value) -> Value:
    """The cards that any lane has."""
    if boards.type == WORD:
        return boards
    return call.to(f"llvm.vector.reduce.or.v{LANES}i64", WORD, boards)


@instruction(lambda out, at, values: INT(out, INT, values))
def write(call: Call, out: Value, at: Value, values: Value) -> Value:
    """Store numbers as float32 from `out[at]` on, and give where the next would go.

    `out` is a row for plain numbers. For lanes it is (columns, LANES).
    """
    builder, (array, _, kinds) = call.builder, call.signature.args
    kind, stored = (_FLOATS, _COLUMN) if array.ndim == 2 else (types.float64, _COLUMN.element)
    first = call.address(0, out, WORD(0), stored)
    for k, member in enumerate(_members(builder, len(kinds), values, kinds)):
        value = builder.fptrunc(call.context.cast(builder, *member, kind), stored)
        builder.store(value, builder.gep(first, [builder.add(at, WORD(k))]), align=4)
    return builder.add(at, WORD(len(kinds)))


@instruction(lambda columns, at, rows, *_: types.void(columns, INT, rows, INT, INT, INT))
def transpose(
    call: Call, columns: Value, at: Value, rows: Value, row: Value, first: Value, last: Value
) -> None:
    """Copy LANES columns from `at`: lanes `first` to `last` go to `rows`, from `row` on."""
    context, builder, signature = call
    block = ir.VectorType(_COLUMN.element, LANES * LANES)
    loaded = builder.load(call.address(0, columns, builder.mul(at, WORD(LANES)), block), align=4)
    shape = context.make_array(signature.args[2])(context, builder, rows).shape
    spare = cgutils.alloca_once(builder, _COLUMN)
    for k in range(LANES):
        picks = ir.VectorType(ir.IntType(32), LANES)(list(range(k, LANES * LANES, LANES)))
        place = builder.add(row, builder.sub(WORD(k), first))
        start = builder.add(builder.mul(place, builder.extract_value(shape, 1)), at)
        is_wanted = builder.and_(
            builder.icmp_signed("<=", first, WORD(k)), builder.icmp_signed(">=", last, WORD(k))
        )
        target = builder.select(is_wanted, call.address(2, rows, start, _COLUMN), spare)
        builder.store(builder.shuffle_vector(loaded, loaded, picks), target, align=4)
