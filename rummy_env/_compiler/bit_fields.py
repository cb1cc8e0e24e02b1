"""Small numbers in one int64, which kernels read as attributes: a tuple that fits a register."""

from typing import Any, NamedTuple

from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from rummy_env._compiler.intrinsics import WORD


class BitField(NamedTuple):
    at: int
    width: int
    default: int  # the bits hold an exclusive or with this, so 0 stands for every default

    def packed(self, number: int) -> int:
        return (number ^ self.default) << self.at


class _BitFields(types.Type):
    def __init__(self, name: str, fields: dict[str, BitField]) -> None:
        self.fields = fields
        super().__init__(name)


register_model(_BitFields)(lambda manager, kind: models.PrimitiveModel(manager, kind, WORD))


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _BitFields

    def generic_resolve(self, kind: _BitFields, name: str) -> Any:
        return types.int64 if name in kind.fields else None


@lower_getattr_generic(_BitFields)
def _read(context: Any, builder: Any, kind: _BitFields, word: Any, name: str) -> Any:
    at, width, default = kind.fields[name]
    bits = builder.and_(builder.lshr(word, WORD(at)), WORD((1 << width) - 1))
    return builder.xor(bits, WORD(default))


def unpacker(name: str, fields: dict[str, BitField]) -> Any:
    """A function for kernels, which turns an int64 into a value with these attributes."""
    signature = _BitFields(name, fields)(types.int64)
    return intrinsic(lambda typing, word: (signature, lambda context, builder, _, args: args[0]))
