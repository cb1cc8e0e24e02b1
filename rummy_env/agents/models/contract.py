"""What a model is given: observations first, and then by name any of masks, history and state.

An `Adapter` calls one kind of model. This one calls a function, and the others build on it.
"""

import copy
import inspect
import sys
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any, Self

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.identity import identity_of
from rummy_env.agents.models.outputs import Distribution, to_numpy
from rummy_env.engine.state import Array

CONTRACT = "A model takes observations, and by name any of masks, history and state"

# A jitted function is compiled for each batch size that it meets. Powers of two follow these.
_SIZES = 1, 8, 32, 128, 512


class Adapter:
    """Calls a function with NumPy arrays.

    Attributes:
        takes: The inputs that the model wants, beside the observations.
        dtype: Of the observations that it is given; None leaves them as the encoding has them.
        input_size, num_actions, reads_events: As far as the model itself says.
    """

    dtype: Any = np.float32
    input_size: int | str | None = None  # words, if its observations are not one row
    num_actions: int | None = None
    can_sample = True
    _offered: tuple[str, ...] = ("masks", "history", "state")

    def __init__(self, model: Any, name: str) -> None:
        self.model, self.name = model, name
        self.reads_events: int | None = getattr(model, "reads_events", None)
        self._read(self._parameters())

    def __call__(self, observations: Any, inputs: dict[str, Any], sample: bool) -> tuple[Any, Any]:
        """The model's output, and its next state if it takes one."""
        answer = self._run(observations, inputs)
        is_several = isinstance(answer, tuple) and len(answer) > 1 and not np.isscalar(answer[0])
        if "state" in self.takes and not is_several:
            raise BadAnswer(self.name, "takes a state, so it must return the next state last")
        if is_several and self._left_out and "state" not in self.takes:
            raise BadAnswer(
                self.name,
                f"returns several things and takes {self._left_out!r}, which it is not given. "
                f"If that is a memory, call it state; otherwise leave it out. {CONTRACT}",
            )
        return (answer[0], answer[-1]) if is_several else (answer, None)

    def batch_size(self, rows: int) -> int:
        """How many rows to give the model at once, when there are so many to ask about."""
        return next((size for size in _SIZES if size >= rows), 1 << (rows - 1).bit_length())

    def makeup(self) -> Any:
        """What its identity is a hash of, or None if it has none."""
        return identity_of(self.model)

    def stated_identity(self) -> str | None:
        return identity_of(self.model)

    def with_own_memory(self) -> Self:
        """An adapter of the same model that can play other games in the same slots."""
        return self

    def _parameters(self) -> Sequence[Parameter]:
        return parameters_of(self.model)

    def _read(self, parameters: Sequence[Parameter]) -> None:
        self.takes: set[str] = set()
        self.takes_any_keyword = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self._masks_come_second, self._left_out = False, ""
        for place, each in enumerate(parameters[1:], start=1):
            is_required = each.default is each.empty
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                continue
            is_second = place == 1 and each.kind is not each.KEYWORD_ONLY
            if each.name in self._offered:
                self.takes.add(each.name)
                self._masks_come_second |= is_second and each.name == "masks"
            elif is_second and (is_required or "mask" in each.name):
                self.takes.add("masks")
                self._masks_come_second = True
            elif is_required:
                raise TypeError(f"{self.name} needs {each.name!r}, which is no input. {CONTRACT}")
            elif each.default is None:
                self._left_out = each.name

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        return self._call(self.model, observations, inputs)

    def _call(self, function: Callable[..., Any], observations: Any, inputs: dict[str, Any]) -> Any:
        masks = [inputs.pop("masks")] if self._masks_come_second else []
        return function(observations, *masks, **inputs)


class BatchAdapter(Adapter):
    """Calls an object's `act_batch`. It keeps its own memory by slot, so no row is repeated."""

    dtype = None
    _offered = "masks", "history", "slots", "first"

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name)
        if self.takes_any_keyword:
            self.takes |= {"masks", "slots", "first"}

    def batch_size(self, rows: int) -> int:
        return rows

    def with_own_memory(self) -> Self:
        if "slots" not in self.takes and not hasattr(self.model, "reseed"):
            return self
        twin = copy.copy(self)
        twin.model = _copy_sharing_weights(self.model)
        return twin

    def _parameters(self) -> Sequence[Parameter]:
        return parameters_of(self.model.act_batch)

    def _read(self, parameters: Sequence[Parameter]) -> None:
        super()._read(parameters)
        self._masks_come_second |= self.takes_any_keyword and "masks" not in self.takes

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        return self._call(self.model.act_batch, observations, inputs)


class ProbabilityAdapter(BatchAdapter):
    """Calls an agent's `evaluate_batch`, in order to sample from its probabilities."""

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name)
        self.reads_events = self.reads_events or 0
        self.takes -= {"slots", "first"}

    def with_own_memory(self) -> Self:
        return self

    def _parameters(self) -> Sequence[Parameter]:
        return parameters_of(self.model.evaluate_batch)

    def _run(self, observations: Array, inputs: dict[str, Any]) -> Distribution:
        probabilities, _ = self._call(self.model.evaluate_batch, observations, inputs)
        found = to_numpy(probabilities)
        logits = np.full(found.shape, -np.inf)
        return Distribution(np.log(found, out=logits, where=found != 0, dtype=float))


def parameters_of(function: Any) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        raise TypeError(f"cannot tell what {function!r} takes: call it from a lambda") from None


def _copy_sharing_weights(model: Any) -> Any:
    if hasattr(model, "__copy__"):
        return copy.copy(model)
    shared = {}
    if torch := sys.modules.get("torch"):
        held = model, *getattr(model, "__dict__", {}).values()
        modules = (each for each in held if isinstance(each, torch.nn.Module))
        shared = {id(weight): weight for each in modules for weight in each.parameters()}
    return copy.deepcopy(model, shared)
