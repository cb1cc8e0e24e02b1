"""What a model is given, and how its answer becomes actions.

An `Adapter` calls one kind of model. This one calls a function, and the others build on it.
"""

import copy
import inspect
import sys
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any, NamedTuple, Self

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.identity import identity_of
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array

CONTRACT = "A model takes observations, and by name any of masks, history and state"

# A jitted function is compiled for each batch size that it meets.
FEW_SIZES = 1, 8, 32, 128, *(1 << power for power in range(9, 31))


class Distribution(NamedTuple):
    """A whole policy. Plain logits, in contrast, still need the mask."""

    logits: Any


class Adapter:
    """Calls a function with NumPy arrays.

    Attributes:
        takes: The inputs that the model wants, beside the observations.
        sizes: The numbers of rows that it may be given, in order.
        dtype: Of the observations that it is given; None leaves them as the encoding has them.
        input_size, num_actions, reads_events: As far as the model itself says.
    """

    sizes: Sequence[int] = range(1, 1 << 30)
    dtype: Any = np.float32
    input_size: int | str | None = None  # words, if its observations are not one row
    num_actions: int | None = None
    can_sample, has_weights = True, False
    _offered: tuple[str, ...] = "masks", "history", "state"

    def __init__(self, model: Any, name: str, parameters: Sequence[Parameter] = ()) -> None:
        self.model, self.name = model, name
        self.reads_events: int | None = getattr(model, "reads_events", None)
        self.takes: set[str] = set()
        self._masks_come_second, self._left_out = False, ""
        for place, each in enumerate(parameters[1:], start=1):
            is_required = each.default is each.empty
            is_second = place == 1 and each.kind is not each.KEYWORD_ONLY
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                continue
            if each.name in self._offered:
                self.takes.add(each.name)
                self._masks_come_second |= is_second and each.name == "masks"
            elif is_second and (is_required or "mask" in each.name):
                self.takes.add("masks")
                self._masks_come_second = True
            elif is_required:
                raise TypeError(f"{name} needs {each.name!r}, which is no input. {CONTRACT}")
            elif each.default is None:
                self._left_out = each.name

    def __copy__(self) -> Self:
        return self  # the agent keeps the model's memory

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

    def stated_identity(self) -> str | None:
        return identity_of(self.model)

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        return self.call(self.model, observations, inputs)

    def call(self, function: Callable[..., Any], observations: Any, inputs: dict[str, Any]) -> Any:
        masks = [inputs.pop("masks")] if self._masks_come_second else []
        return function(observations, *masks, **inputs)


class BatchAdapter(Adapter):
    """Calls an object's `act_batch`, which may keep a memory by slot. A copy has its own."""

    dtype, _offered = None, ("masks", "history", "slots", "first")

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name, parameters := parameters_of(model.act_batch))
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            self.reads_events = self.reads_events or (None if "history" in self.takes else 0)
            self.takes, self._masks_come_second = set(self._offered), True

    def __copy__(self) -> Self:
        model = self.model
        if "slots" not in self.takes and not hasattr(model, "reseed"):
            return self
        held = model, *getattr(model, "__dict__", {}).values()
        weights = {id(each): each for m in filter(is_module, held) for each in m.parameters()}
        twin = copy.copy(model) if hasattr(model, "__copy__") else copy.deepcopy(model, weights)
        return type(self)(twin, self.name)

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        return self.call(self.model.act_batch, observations, inputs)


class ProbabilityAdapter(Adapter):
    """Calls an agent's `evaluate_batch`, in order to sample from its probabilities."""

    dtype = None

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name)
        self.takes, self.reads_events = {"masks", "history"}, self.reads_events or 0

    def _run(self, observations: Array, inputs: dict[str, Any]) -> Any:
        probabilities, _ = self.model.evaluate_batch(observations, inputs.pop("masks"), **inputs)
        found = to_numpy(probabilities)
        logits = np.full(found.shape, -np.inf)
        return Distribution(np.log(found, out=logits, where=found != 0, dtype=float))


def is_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def parameters_of(function: Any) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        raise TypeError(f"cannot tell what {function!r} takes: call it from a lambda") from None


def to_numpy(values: Any) -> Array:
    """Any library's tensor as an array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
        return np.asarray((values.float() if is_half else values).numpy())
    return np.asarray(values)


def choose(output: Any, masks: Array, size: int, fractions: Array | None, name: str) -> Array:
    """An action for each mask, from the first rows of an output of `size` rows.

    It is the best one, or else the one at this fraction of the way through the probabilities.
    """
    is_distribution = isinstance(output, Distribution) or hasattr(output, "sample")
    values, shape = to_numpy(getattr(output, "logits", output)), (size, masks.shape[1])
    if fractions is not None and values.dtype.kind in "biu":
        raise BadAnswer(name, "gave no probabilities to sample from")
    if values.shape == (size,) and values.dtype.kind in "iu":
        return values[: len(masks)]
    if values.shape != shape or values.dtype.kind not in "biuf":
        wanted = f"{size} whole action ids or scores of shape {shape}"
        raise BadAnswer(name, f"returned {values.dtype} of shape {values.shape}, not {wanted}")
    values = values[: len(masks)]
    if is_distribution and shape[1] != ACTIONS:
        masks = np.ones_like(masks)  # a menu's repeats are legal, and were drawn in training
    if fractions is not None and not is_distribution:
        with np.errstate(all="ignore"):  # what has been through a softmax must not go through two
            are_probabilities = (values >= 0).all(1) & (abs(values.sum(1) - 1) < 0.01)
            values = np.log(values, out=values.astype(float), where=are_probabilities[:, None])

    actions = np.flatnonzero(masks.any(0))  # on the planes, a small share of all
    masks = masks[:, actions]
    scores = np.where(masks, values[:, actions], -np.inf)
    top = scores.max(1, keepdims=True)
    if np.isnan(top).any() or (fractions is not None and np.isinf(top).any()):
        raise BadAnswer(name, "gave scores that are not numbers, or no chance to any legal move")
    if fractions is None:
        return actions[(masks & (scores == top)).argmax(1)]
    totals = np.exp(scores.astype(float) - top).cumsum(1)
    return actions[(totals > fractions[:, None] * totals[:, -1:]).argmax(1)]
