"""Kernels that call each other by address.

Numba compiles a kernel again into each kernel that names it. Called by address, it is compiled
once, and only for those who use it. A closure's fixed arguments also cost Python nothing to pass.
"""

import functools
import operator
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from rummy_env._compiler.compiled import kernel
from rummy_env._compiler.intrinsics import INT, WORD, Call, Value, instruction


class _ArrayKind(NamedTuple):
    dtype: Any
    ndim: int
    is_read_only: bool


class Closure(functools.partial[int]):
    """A kernel with its last arguments fixed: contiguous arrays, integers, closures, or tuples.

    A kernel runs it with `call(address, first)`, and nothing checks that the tuple `first` has the
    types of the `example`. If that is empty, Python may call it too. Either gets an integer.
    """

    address: int

    def __new__(cls, function: Any, example: tuple[Any, ...], *fixed: Any) -> Self:
        words: list[int] = []
        entry, *addresses = _compiled(function, _flatten(example, []), _flatten(fixed, words))
        block = np.array(addresses + words, np.int64)
        closure = super().__new__(cls, entry, None, block.ctypes.data, ())
        vars(closure).update(address=block.ctypes.data, kept_alive=(block, fixed))
        return closure

    def __reduce__(self) -> Any:
        raise TypeError("a closure holds addresses, so it cannot be copied or pickled")


@functools.cache
def _compiled(function: Any, first: Any, fixed: Any) -> tuple[Any, int, int]:
    """Python's entry to the relay, and the addresses of the relay and of the function."""

    def compiled(each: Any, *signature: Any) -> tuple[Any, int]:
        each.compile(signature)
        result = each.overloads[signature]
        return result, result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    first, fixed = _type_of(first), _type_of(fixed)
    target, target_address = compiled(function, *first, *fixed)
    kinds = types.TypeRef(types.Tuple([target.signature.return_type, fixed]))
    relay, relay_address = compiled(_relay, kinds, INT, first)
    return relay.entry_point, relay_address, target_address


def _flatten(value: Any, words: list[int]) -> Any:
    """Add a value to the words, and describe its type. `numba.typeof` would take far longer."""
    if isinstance(value, tuple):
        return tuple([_flatten(each, words) for each in value])
    if isinstance(value, np.ndarray) and value.flags.c_contiguous:
        words += value.ctypes.data, value.itemsize, *value.shape, *value.strides
        return _ArrayKind(value.dtype, value.ndim, not value.flags.writeable)
    words.append(value.address if isinstance(value, Closure) else operator.index(value))
    return types.boolean if isinstance(value, bool) else INT


def _type_of(kind: Any) -> Any:
    if isinstance(kind, _ArrayKind):
        return types.Array(numba.from_dtype(kind.dtype), kind.ndim, "C", kind.is_read_only)
    return types.Tuple([*map(_type_of, kind)]) if isinstance(kind, tuple) else kind


def _words_at(builder: Any, address: Any) -> Iterator[Any]:
    start = builder.inttoptr(address, WORD.as_pointer())
    return (builder.load(builder.gep(start, [WORD(k)])) for k in count())


def _value_of(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `_flatten`, in compiled code."""
    if isinstance(kind, types.BaseTuple):
        items = [_value_of(context, builder, each, words) for each in kind]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(words), INT, kind)
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), array.data.type)
    itemsize, shape, strides = next(words), *([*islice(words, kind.ndim)] for _ in range(2))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _jump(here: Call, address: Value, result: Any, kinds: Any, values: Any) -> Value:
    """Call the kernel at an address, and give its result as an integer."""
    (context, builder, _), convention = here, here.context.call_conv
    function = builder.inttoptr(address, convention.get_function_type(result, kinds).as_pointer())
    status, value = convention.call_function(builder, function, result, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return WORD(0) if result == types.none else context.cast(builder, value, result, INT)


@instruction(lambda _, first: INT(INT, first))
def call(here: Call, address: Value, first: Value) -> Value:
    """Run the closure at this address."""
    relay, kinds = next(_words_at(here.builder, address)), [types.none, *here.signature.args]
    return _jump(here, relay, INT, kinds, [here.context.get_dummy_value(), address, first])


@instruction(lambda kinds, _, first: INT(kinds, INT, first))
def _call_with_fixed(here: Call, kinds: Value, address: Value, first: Value) -> Value:
    (result, fixed), words = here.signature.args[0].instance_type, _words_at(here.builder, address)
    _, target = islice(words, 2)
    values = cgutils.unpack_tuple(here.builder, first)
    values += [_value_of(here.context, here.builder, kind, words) for kind in fixed]
    return _jump(here, target, result, [*here.signature.args[2], *fixed], values)


@kernel
def _relay(kinds: Any, address: int, first: Any) -> int:
    """Compiled for each closure's `kinds`, the types of its result and its fixed arguments."""
    return _call_with_fixed(kinds, address, first)
