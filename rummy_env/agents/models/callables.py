"""Asking a function, an `act_batch` or an `evaluate_batch`."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rummy_env.agents.models.scorer import Distribution, Question, Scorer, in_size, plain
from rummy_env.agents.models.trial import duplicate
from rummy_env.engine.state import Array

# A jitted function is compiled for each size that it meets. Powers of two follow these.
_SIZES = 1, 8, 32, 128, 512


class FunctionScorer(Scorer):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._arguments = wanted_arguments(function)

    def __call__(self, question: Question) -> Any:
        rows = len(question.masks)
        size = next((size for size in _SIZES if size >= rows), 1 << (rows - 1).bit_length())
        return in_size(size, self._ask, *(question.observations, question.masks)[: self._arguments])

    def _ask(self, *arrays: Array) -> Any:
        answer = self.model(*arrays)
        first = answer[0] if isinstance(answer, tuple) and answer else None
        is_beside_a_value = hasattr(first, "logits") or getattr(first, "ndim", 0) == 2
        return plain(first if is_beside_a_value else answer)


class BatchScorer(Scorer):
    """A user's object with `act_batch`. It may keep a memory, so it is shown real rows alone."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        taken = inspect.signature(model.act_batch).parameters
        self._has_memory = "slots" in taken or any(p.kind is p.VAR_KEYWORD for p in taken.values())
        self._arguments = 2 if self._has_memory else wanted_arguments(model.act_batch)

    def __call__(self, question: Question) -> Any:
        memory = {"slots": question.slots, "first": question.first} if self._has_memory else {}
        return plain(self.model.act_batch(*question[: self._arguments], **memory))

    def __copy__(self) -> Self:
        twin = super().__copy__()
        if self._has_memory or hasattr(self.model, "reseed"):
            twin.model = (copy.copy if hasattr(self.model, "__copy__") else duplicate)(self.model)
        return twin


class ChanceScorer(Scorer):
    """An agent that gives probabilities on the planes."""

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.reads_events = getattr(agent, "reads_events", 0)

    def __call__(self, question: Question) -> Any:
        events = {"history": question.history} if self.reads_events else {}
        chances, _ = self.model.evaluate_batch(question.observations, question.masks, **events)
        with np.errstate(divide="ignore", invalid="ignore"):
            return Distribution(np.log(plain(chances), dtype=float))

    def stand_in(self) -> Scorer:
        return self  # rating a position is no move, and is given no slots to remember


def wanted_arguments(function: Any) -> int:
    """2 if a function wants masks beside the observations, and otherwise 1."""
    if schema := getattr(function, "schema", None):  # TorchScript's kind of signature
        second = [each for each in schema.arguments if each.name != "self"][1:2]
        return 1 + any(not p.has_default_value() or "mask" in p.name for p in second)
    try:
        second = [*inspect.signature(function).parameters.values()][1:2]
    except ValueError:
        raise TypeError(f"cannot tell what {function!r} takes: call it from a lambda") from None
    return 1 + any(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and (p.default is p.empty or "mask" in p.name)
        for p in second
    )
