"""Kernels that call each other by address.

Numba compiles a kernel again into each kernel that names it. Called by address, it is compiled
once, and only for those who use it. A closure's fixed arguments also cost Python nothing to pass.
"""

import functools
from collections.abc import Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rummy_env._compiler.compiled import kernel
from rummy_env._compiler.intrinsics import WORD


class Closure:
    """A kernel with its last arguments fixed: arrays, integers, closures and tuples of those.

    Python calls `run(first)`, and a kernel `call(address, first)`. Either gives an integer. Neither
    checks that the tuple `first` has the types of the `example`.
    """

    def __init__(self, function: Any, example: tuple[Any, ...], *fixed: Any) -> None:
        self._kept_alive = fixed
        fixed = tuple(each.address if isinstance(each, Closure) else each for each in fixed)
        entry, *addresses = _compiled(function, numba.typeof(example), numba.typeof(fixed))
        self._words = np.array([*addresses, *_words_of(fixed)], np.int64)
        self.address = self._words.ctypes.data
        self.run = functools.partial(entry, None, self.address)

    def __reduce__(self) -> Any:
        raise TypeError("a closure holds addresses, so it cannot be copied or pickled")


@functools.cache
def _compiled(function: Any, first: Any, fixed: Any) -> tuple[Any, int, int]:
    """Python's entry to the relay, and the addresses of the relay and of the function."""

    def compiled(each: Any, *signature: Any) -> tuple[Any, int]:
        each.compile(signature)
        result = each.overloads[signature]
        return result, result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    target, target_address = compiled(function, *first, *fixed)
    kinds = types.TypeRef(types.Tuple([target.signature.return_type, fixed]))
    relay, relay_address = compiled(_relay, kinds, types.int64, first)
    return relay.entry_point, relay_address, target_address


def _words_of(value: Any) -> list[int]:
    if isinstance(value, tuple):
        return [word for each in value for word in _words_of(each)]
    if isinstance(value, np.ndarray):
        return [value.ctypes.data, value.itemsize, *value.shape, *value.strides]
    return [value]


def _words_at(builder: Any, address: Any) -> Iterator[Any]:
    start = builder.inttoptr(address, WORD.as_pointer())
    return (builder.load(builder.gep(start, [WORD(k)])) for k in count())


def _value_of(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `_words_of`, in compiled code."""
    if isinstance(kind, types.BaseTuple):
        items = [_value_of(context, builder, each, words) for each in kind]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(words), types.int64, kind)
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), array.data.type)
    itemsize, shape, strides = next(words), *([*islice(words, kind.ndim)] for _ in range(2))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _jump(context: Any, builder: Any, address: Any, result: Any, kinds: Any, values: Any) -> Any:
    """Call the kernel at an address, and give its result as an integer."""
    convention = context.call_conv
    function = builder.inttoptr(address, convention.get_function_type(result, kinds).as_pointer())
    status, value = convention.call_function(builder, function, result, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return WORD(0) if result == types.none else context.cast(builder, value, result, types.int64)


if TYPE_CHECKING:

    def call(address: int, first: tuple[Any, ...]) -> int: ...
    def _call_with_fixed(kinds: Any, address: int, first: Any) -> int: ...
else:

    @intrinsic
    def call(typing, address, first):
        """Run the closure at this address."""

        def build(context, builder, signature, args):
            relay, values = next(_words_at(builder, args[0])), [context.get_dummy_value(), *args]
            return _jump(
                context, builder, relay, types.int64, [types.none, *signature.args], values
            )

        return types.int64(types.int64, first), build

    @intrinsic
    def _call_with_fixed(typing, kinds, address, first):
        def build(context, builder, signature, args):
            (result, fixed), words = kinds.instance_type, _words_at(builder, args[1])
            _, target = islice(words, 2)
            values = cgutils.unpack_tuple(builder, args[2])
            values += [_value_of(context, builder, kind, words) for kind in fixed]
            return _jump(context, builder, target, result, [*first, *fixed], values)

        return types.int64(kinds, types.int64, first), build


@kernel
def _relay(kinds: Any, address: int, first: Any) -> int:
    """Compiled for each closure's `kinds`, the types of its result and its fixed arguments."""
    return _call_with_fixed(kinds, address, first)
