"""Asking a function, a torch module or an `act_batch` for its scores."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from rummy_env.agents.models.agent import Scores
from rummy_env.engine.state import Array


class FunctionScores:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._arguments = function, wanted_arguments(function)

    def __call__(self, observations: Array, masks: Array, *_: Array) -> Any:
        answer = self._function(*(observations, masks)[: self._arguments])
        return answer.detach().cpu() if hasattr(answer, "detach") else answer


class ModuleScores:
    def __init__(self, module: Any) -> None:
        self._module, self._arguments = module, wanted_arguments(module.forward)

    def __call__(self, observations: Array, masks: Array, *_: Array) -> Any:
        torch, module = sys.modules["torch"], self._module
        like = next(module.parameters(), torch.zeros(0))
        given = torch.tensor(observations).to(like), torch.tensor(masks, device=like.device)
        modes = {each: each.training for each in module.modules()}
        try:
            with torch.no_grad():
                answer = module.eval()(*given[: self._arguments])
        finally:
            for each, mode in modes.items():
                each.training = mode
        answer = answer[0] if isinstance(answer, tuple | list) else answer  # beside a value
        answer = getattr(answer, "logits", answer).cpu()  # of a distribution
        return answer.double() if answer.is_floating_point() else answer


def batch_scores(act_batch: Callable[..., Any]) -> Scores:
    parameters = inspect.signature(act_batch).parameters
    if "slots" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return _WithMemory(act_batch)
    return FunctionScores(act_batch)


class _WithMemory(FunctionScores):
    def __call__(self, observations: Array, masks: Array, *memory: Array) -> Any:
        return self._function(observations, masks, slots=memory[0], first=memory[1])


def wanted_arguments(function: Callable[..., Any]) -> int:
    """2 if a function wants masks beside the observations, and otherwise 1."""
    second = [*inspect.signature(function).parameters.values()][1:2]
    return 1 + any(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and (p.default is p.empty or "mask" in p.name)
        for p in second
    )
