"""Any model as an agent: an SB3 model, a torch module or a function.

Torch is never imported here: whoever made a module has imported it already.
"""

import inspect
import reprlib
import sys
from collections.abc import Callable
from typing import Any

from rummy_env.agents.models.agent import ModelAgent
from rummy_env.agents.models.callables import (
    FunctionScores,
    ModuleScores,
    batch_scores,
    wanted_arguments,
)
from rummy_env.agents.models.sb3 import SB3Scores, is_sb3
from rummy_env.view import View


def as_agent(model: Any, encoding: str | None = None, *, normalize: Any = None) -> Any:
    """An agent that plays a model's best action. An agent is returned as it is.

    Args:
        model: An SB3 or sb3-contrib model or policy; a torch module or a function from
            observations, and masks if it takes two arguments, to scores or actions; an object with
            `act_batch`; or, with no `encoding`, a function of a `View`.
        encoding: What the model reads. By default it follows from the model's spaces, its
            `encoding` attribute or its first layer, and is otherwise the planes.
        normalize: The `VecNormalize` that an SB3 model was trained under, unless it still has it.
    """
    torch = sys.modules.get("torch")
    is_module = torch is not None and isinstance(model, torch.nn.Module)
    name = str(getattr(model, "name", getattr(model, "__name__", type(model).__name__)))
    if isinstance(model, type) or inspect.isbuiltin(model):
        raise _no_agent(model)
    if is_sb3(model):
        sizes = _sizes(model.observation_space, model.action_space)
        return ModelAgent(SB3Scores(model, normalize), name, encoding, *sizes)
    if normalize is not None:
        raise TypeError(f"normalize is for SB3 models, and {name} is not one")
    if callable(getattr(model, "act", None)) and encoding is None:
        return model
    encoding = encoding or getattr(model, "encoding", None)
    if callable(getattr(model, "act_batch", None)):
        if getattr(model, "reads_events", 0):
            raise TypeError(f"{name} sets reads_events, so it needs act(view) and no encoding")
        agent = ModelAgent(batch_scores(model.act_batch), name, encoding)
        for method in ("reseed", "evaluate_batch")[: 1 + (agent.encoding == "planes-v0")]:
            if hasattr(model, method):
                setattr(agent, method, getattr(model, method))
        return agent
    if is_module:
        layer = next((m for m in model.modules() if hasattr(m, "in_features")), None)
        inputs = getattr(layer, "in_features", None) if encoding is None else None
        return ModelAgent(ModuleScores(model), name, encoding, inputs)
    if not callable(model):
        raise _no_agent(model)
    if encoding is None and wanted_arguments(model) == 1:
        return _FunctionAgent(model, name)
    return ModelAgent(FunctionScores(model), name, encoding)


class _FunctionAgent:
    def __init__(self, act: Callable[[View], Any], name: str) -> None:
        self.act, self.name = act, name


def _sizes(observations: Any, actions: Any) -> tuple[int, int]:
    if len(observations.shape or ()) != 1 or not hasattr(actions, "n"):
        raise ValueError(f"no encoding has the spaces {observations} and {actions}")
    return int(observations.shape[0]), int(actions.n)


def _no_agent(model: Any) -> TypeError:
    return TypeError(
        "an agent is a name, an object with act(view) or act_batch, an SB3 model, a torch module "
        f"or a function, not {reprlib.repr(model)}"
    )
