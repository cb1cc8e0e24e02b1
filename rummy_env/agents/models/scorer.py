"""What every kind of model must offer to be played."""

import copy
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.models.identity import UNKNOWN, stated
from rummy_env.agents.models.inputs import Inputs
from rummy_env.encoding.specs import Spec
from rummy_env.engine.state import Array

USE_A_FUNCTION = (
    "Give as_agent a function from observations to the model's scores, and name the encoding"
)


class Question(NamedTuple):
    """One row for each decision."""

    observations: Any
    masks: Array
    slots: Array
    first: Array
    history: Array | None = None
    sample: bool = False  # whether the answer is to be drawn from


class Distribution(NamedTuple):
    """An answer that is known to be a whole policy, rather than scores that a mask completes."""

    logits: Array


class Scorer(ABC):
    """Asks one kind of model for a score for each action, a `Distribution`, or actions."""

    # What the model is known to take and give, before it is tried.
    inputs: int | str | None = None  # words, if they are not one row
    actions: int | None = None
    first_layer: int | None = None  # its inputs, which count only if no encoding is named
    reads_events = 0
    # Whether it is a recorded graph, which may have recorded more than was meant.
    is_recorded = False

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def __call__(self, question: Question) -> Any: ...

    def __copy__(self) -> Self:
        """The same model, with a memory of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def check_inputs(self, layout: Spec, inputs: Inputs) -> None:  # noqa: B027
        """Warn if the model shows that it learned on other inputs than it will get."""

    def prepared(self, observations: Array, inputs: Inputs) -> Any:
        return inputs.normalized(inputs.transformed(observations))

    def stand_in(self) -> "Scorer | None":
        """A scorer that can be tried with no effect on this one, if there can be one."""
        return None

    def stated_identity(self) -> str | None:
        return stated(self.model)

    def makeup(self) -> Any:
        """All that decides the answers, for `digest`."""
        return self.stated_identity() or UNKNOWN

    def with_model(self, model: Any) -> Self:
        twin = copy.copy(self)
        twin.model = model
        return twin


def plain(answer: Any) -> Any:
    """An array or a `Distribution`, from any library's tensor or distribution."""
    if hasattr(answer, "logits"):
        logits = np.asarray(plain(answer.logits))
        return Distribution(logits) if hasattr(answer, "sample") else logits
    if hasattr(answer, "detach"):
        answer = answer.detach().cpu()
        answer = answer.double() if answer.is_floating_point() else answer  # NumPy has no bfloat16
    return np.asarray(answer)


def in_size(size: int, ask: Any, *arrays: Array) -> Any:
    """Ask about exactly `size` rows at a time, repeating rows to fill a batch."""
    rows, parts = len(arrays[0]), []
    for start in range(0, rows, size):
        chosen = np.arange(start, start + size) % rows
        answer = ask(*(each if size == rows else each[chosen] for each in arrays))
        parts.append(answer.logits if isinstance(answer, Distribution) else answer)
        if parts[-1].shape[:1] != (size,):
            shape = parts[-1].shape
            raise BadAnswer("the model", f"returned shape {shape} for {size} observations")
    joined = np.concatenate(parts)[:rows]
    return Distribution(joined) if isinstance(answer, Distribution) else joined


def no_probabilities(name: str, why: str) -> ValueError:
    return ValueError(
        f"{name} has no probabilities to sample from: {why}. That takes a stochastic policy, "
        "evaluate_batch, or logits or a distribution on a named encoding"
    )
