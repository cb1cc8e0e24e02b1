"""A digest of all that decides a model's play, or None where that cannot be known."""

import dis
import enum
import functools
import hashlib
import sys
from collections.abc import Mapping
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

UNKNOWN = object()
"""Stands for a part that cannot be read, and so makes the whole unknown."""

# Their code is known by its name. Anyone else's is read, since it may be edited between two runs.
_LIBRARIES = frozenset(
    "abc builtins collections dataclasses enum functools gymnasium itertools math numpy _operator "  # noqa: SIM905
    "operator rummy_env rummy_training sb3_contrib stable_baselines3 torch typing".split()
)
# What torch, Gymnasium and Python keep on an object or a class, which decides nothing.
_BOOKKEEPING = frozenset(
    "training _compiled_call_impl _flat_weight_refs _np_random _abc_impl __dict__ __weakref__ "  # noqa: SIM905
    "__doc__ __module__ __firstlineno__ __annotations__ __annotate_func__ __annotations_cache__ "
    "__slotnames__ __dataclass_fields__ __dataclass_params__".split()
)


class Identified:
    """An agent whose `identity` is worked out when it is read, unless it has been set."""

    _identity: str | None = None

    @property
    def identity(self) -> str | None:
        """Equal for two agents only if they play alike. None if that cannot be known."""
        return self._identity or digest(self._makeup())

    @identity.setter
    def identity(self, text: str | None) -> None:
        if not isinstance(text, str | None) or text == "":
            raise TypeError(f"an identity is some text, not {text!r}")
        self._identity = text

    def _makeup(self) -> Any:
        raise NotImplementedError


def stated(model: Any) -> str | None:
    """A user's word for who a model is. A layer that is called `identity` is not that."""
    identity = getattr(model, "identity", None)
    return identity if isinstance(identity, str) and identity else None


def digest(value: Any) -> str | None:
    """Return a text that identifies plain data, arrays and modules; None for anything else."""
    try:
        return f"sha256:{_digest(value, {}).hex()[:32]}"
    except (_Unreadable, RecursionError):
        return None


class _Unreadable(Exception):
    pass


def _digest(value: Any, met: dict[int, tuple[Any, bytes]]) -> bytes:
    if value is None or value is ... or type(value) in (bool, int, float, complex, str, range):
        return hashlib.sha256(repr(value).encode()).digest()
    if type(value) is bytes:
        return hashlib.sha256(b"bytes" + value).digest()
    if id(value) not in met:
        # What a circle back to it reads. Keeping the value stops its id from being used again.
        met[id(value)] = value, str(len(met)).encode()
        parts = [_digest(part, met) for part in _parts(value)]
        kind = type(value).__name__.encode()
        ordered = sorted(parts) if isinstance(value, set | frozenset) else parts
        met[id(value)] = value, hashlib.sha256(kind + b"".join(ordered)).digest()
    return met[id(value)][1]


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, np.dtype | slice | enum.Enum):
        return [repr(value)]
    if torch := sys.modules.get("torch"):
        if isinstance(value, torch.Tensor):
            return _tensor(value, torch)
        if isinstance(value, torch.dtype | torch.device):
            return [str(value)]
        if isinstance(value, torch.optim.Optimizer):
            return []
        if isinstance(value, torch.nn.Module) and hasattr(value, "_orig_mod"):
            return [value._orig_mod]
    if isinstance(value, ModuleType | type | FunctionType | BuiltinFunctionType | CodeType):
        return _code(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, SimpleNamespace):
        return _attributes(value)
    # Only an object that has nothing but its attributes is known by them.
    if hasattr(value, "__dict__") and type(value).__basicsize__ <= Identified.__basicsize__:
        return type(value), _attributes(value)
    raise _Unreadable


def _attributes(value: Any) -> list[tuple[str, Any]]:
    return [(name, vars(value)[name]) for name in sorted(vars(value).keys() - _BOOKKEEPING)]


def _tensor(tensor: Any, torch: Any) -> Any:
    try:
        flat = tensor.detach().cpu().contiguous().reshape(-1)
        return str(tensor.dtype), tuple(tensor.shape), flat.view(torch.uint8).numpy()
    except (RuntimeError, TypeError, ValueError):  # sparse, quantised or not yet made
        raise _Unreadable from None


def _code(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts, value.co_exceptiontable
    if isinstance(value, ModuleType):
        return [_library(value.__name__)]
    home = value.__module__ or ""
    if isinstance(value, BuiltinFunctionType):
        return _library(home), value.__qualname__
    is_known = home.partition(".")[0] in _LIBRARIES and "<" not in value.__qualname__
    if isinstance(value, type):
        return (home, value.__qualname__) if is_known else (value.__bases__, _attributes(value))
    if is_known and not hasattr(value, "__wrapped__"):
        return home, value.__qualname__
    try:
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    except ValueError:
        raise _Unreadable from None
    is_library = value.__globals__.get("__name__", "").partition(".")[0] in _LIBRARIES
    used = [] if is_library else _globals(value.__code__, value.__globals__)
    return value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), enclosed, used


def _globals(code: CodeType, known: dict[str, Any]) -> list[Any]:
    found = []
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            found.append(_library(step.argval))
        elif step.opname == "LOAD_GLOBAL" and step.argval in known:
            found.append(known[step.argval])
        elif step.opname == "LOAD_GLOBAL" and step.argval in ("open", "input", "eval", "globals"):
            raise _Unreadable
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return found + [_globals(each, known) for each in inner]


def _library(name: str) -> str:
    if name.partition(".")[0] not in _LIBRARIES:
        raise _Unreadable
    return name
