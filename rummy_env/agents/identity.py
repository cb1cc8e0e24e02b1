"""Which agent this is, and which built-in agents it is made of.

An identity is a built-in version, a hash of weights, or a text that the user states. Any other
agent has none.
"""

import hashlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

_SCALARS = bool, int, float, complex, str, bytes


def identity_of(agent: Any) -> str | None:
    """Any object's identity. A module's layer that is called `identity` is not one."""
    identity = getattr(agent, "identity", None)
    return identity if isinstance(identity, str) and identity else None


def parts_of(agent: Any) -> tuple[str, ...]:
    """The versioned names of the built-in agents that play in any object, itself included."""
    parts = getattr(agent, "parts", ())
    return parts if isinstance(parts, tuple) and all(isinstance(p, str) for p in parts) else ()


def with_seed(identity: str | None, seed: int) -> str | None:
    """The identity of an agent that plays with chance. The default seed goes unsaid."""
    return f"{identity}, seed {seed}" if identity and seed else identity


class Identified:
    """An agent whose weights may change, so that its identity is worked out each time it is read.

    A text that the user assigns to `identity` replaces it.
    """

    _identity: str | None = None

    @property
    def identity(self) -> str | None:
        """A text that changes with the agent's weights, or None if there is nothing to go by."""
        return self._identity or self._own_identity()

    @identity.setter
    def identity(self, text: str | None) -> None:
        if not isinstance(text, str | None) or text == "":
            raise TypeError(f"an identity is some text, not {text!r}")
        self._identity = text

    def _own_identity(self) -> str | None:
        raise NotImplementedError


def digest(value: Any) -> str | None:
    """A hash of plain data, arrays, or a torch module's weights and settings; else None."""
    try:
        return f"sha256:{hashlib.sha256(repr(_contents(value)).encode()).hexdigest()[:32]}"
    except (TypeError, ValueError, RuntimeError):  # torch raises these for a sparse or lazy tensor
        return None


def _contents(value: Any) -> Any:
    """Plain data whose `repr` is the same in every process."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, Mapping):
        return "dict", [*map(_contents, value.items())]
    if isinstance(value, list | tuple):
        return [*map(_contents, value)]
    if isinstance(value, set | frozenset):
        return "set", sorted(repr(_contents(each)) for each in value)
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        data = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        return str(value.dtype), tuple(value.shape), _contents(data)
    if torch and isinstance(value, torch.nn.Module):
        kinds = *_SCALARS, np.ndarray, np.generic, torch.Tensor
        layers = [(type(each).__name__, _settings(each, kinds)) for each in value.modules()]
        return _contents([layers, value.state_dict(), [*value.buffers()]])
    raise TypeError(f"cannot hash {type(value).__name__}")


def _settings(layer: Any, kinds: tuple[type, ...]) -> dict[str, Any]:
    found = sorted(vars(layer).items())
    return {name: each for name, each in found if isinstance(each, kinds) and name != "training"}
