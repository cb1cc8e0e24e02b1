"""`as_agent`: telling the kinds of model apart."""

import inspect
import os
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env.agents.models.agent import ModelAgent, ViewAgent
from rummy_env.agents.models.callables import (
    BatchScorer,
    ChanceScorer,
    FunctionScorer,
    wanted_arguments,
)
from rummy_env.agents.models.inputs import Inputs
from rummy_env.agents.models.modules import module_scorer, unwrapped
from rummy_env.agents.models.sb3 import SB3Scorer, is_sb3
from rummy_env.agents.models.scorer import Scorer, no_probabilities
from rummy_env.agents.models.trial import check_act
from rummy_env.encoding import find_encoding


def as_agent(
    model: Any,
    encoding: str | None = None,
    *,
    normalize: Any = None,
    transform: Callable[[Any], Any] | None = None,
    sample: bool = False,
    seed: int = 0,
) -> Any:
    """An agent that plays a model as it was trained. An agent is returned as it is.

    A copy of a model is tried at once, and one that cannot play is refused.

    Args:
        model: An SB3 or sb3-contrib model or policy; a torch module, also scripted, traced or
            exported; a function from observations, and masks if it takes two arguments, to scores
            or actions; an object with `act_batch`; or, with no `encoding`, a function of a `View`.
        encoding: What the model reads. By default it follows from the model's spaces, its
            `encoding` attribute or its sizes, and is otherwise the planes.
        normalize: The `VecNormalize` that it was trained under, unless it still has it; the path of
            a saved one, which is unpickled; or an environment under `NormalizeObservation`.
        transform: Does to float32 rows of observations what its wrappers did, before `normalize`.
        sample: Draw each move from the model's probabilities, rather than play the likeliest.
        seed: Where those draws start, until an environment or an evaluation reseeds them.
    """
    sample, seed = switch("sample", sample), whole("seed", seed, 0, MAX_SEED)
    is_raw = normalize is None and transform is None
    if isinstance(model, ModelAgent):
        if not is_raw or find_encoding(encoding or model.encoding) != find_encoding(model.encoding):
            raise TypeError(f"{model!r} is an agent already: give as_agent the model itself")
        return model.sampling(seed) if sample else model
    given, model = model, unwrapped(model)
    name = str(getattr(model, "name", getattr(model, "__name__", type(model).__name__)))
    if isinstance(model, type) or inspect.isbuiltin(model):
        raise _no_agent(model)

    scorer: Scorer
    if is_sb3(model):
        scorer = SB3Scorer(model)
        if normalize is None:
            normalize = getattr(model, "get_vec_normalize_env", lambda: None)()
    elif sample and is_raw and _rates_planes(model, encoding):
        scorer, encoding = ChanceScorer(model), "planes"
    elif _has_act(model) and encoding is None:
        check_act(model, name)
        _check_plays_views(name, is_raw, sample)
        return given
    else:
        encoding = encoding or getattr(model, "encoding", None)
        scorer = _scorer(model, name)
        if encoding is None and isinstance(scorer, FunctionScorer) and wanted_arguments(model) == 1:
            _check_plays_views(name, is_raw, sample)
            return ViewAgent(model, name)
    return ModelAgent(scorer, name, encoding, Inputs(transform, normalize), sample, seed)


def _scorer(model: Any, name: str) -> Scorer:
    if callable(getattr(model, "act_batch", None)):
        if getattr(model, "reads_events", 0):
            raise TypeError(f"{name} sets reads_events, so it needs act(view) and no encoding")
        return BatchScorer(model)
    if scorer := module_scorer(model):
        return scorer
    if not callable(model):
        raise _no_agent(model)
    return FunctionScorer(model)


def _has_act(model: Any) -> bool:
    """A module's activation is often called `act` too."""
    act = getattr(model, "act", None)
    is_torchs = hasattr(act, "forward") or str(getattr(act, "__module__", "")).startswith("torch")
    return callable(act) and not (is_torchs and hasattr(model, "forward"))


def _rates_planes(model: Any, encoding: str | None) -> bool:
    encoding = encoding or getattr(model, "encoding", None) or "planes"
    return hasattr(model, "evaluate_batch") and find_encoding(encoding).name == "planes"


def _check_plays_views(name: str, is_raw: bool, sample: bool) -> None:
    if sample:
        raise no_probabilities(name, "it answers a View with a move")
    if not is_raw:
        raise TypeError(f"normalize and transform need an encoding, or {name} is given a View")


def _no_agent(model: Any) -> TypeError:
    if isinstance(model, Mapping) and any(hasattr(each, "shape") for each in model.values()):
        way = ". Weights alone do not play: give the module, after its load_state_dict"
    elif isinstance(model, str | os.PathLike):
        way = ". Load it first: with rummy_training.load_agent, or the library that saved it"
    elif hasattr(model, "get_inputs"):
        way = ". For ONNX, give a function that calls the session's run, and name the encoding"
    else:
        way = ""
    return TypeError(
        "an agent is a name, an object with act(view) or act_batch, an SB3 model, a torch module "
        f"or a function, not {reprlib.repr(model)}{way}"
    )
