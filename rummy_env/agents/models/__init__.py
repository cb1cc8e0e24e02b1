"""Any model as an agent: an SB3 model, a torch module, an ONNX file or a function.

`as_agent` tells the kind of model and its encoding. Whoever made a module has imported torch
already, so only unpickling one imports it here.
"""

import copy
import inspect
import reprlib
from collections.abc import Callable
from typing import Any

from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env.agents.base import ArrayAgent
from rummy_env.agents.models import contract, modules, onnx, sb3
from rummy_env.agents.models.agent import PLANES, TABLES, ViewAgent, no_probabilities
from rummy_env.agents.models.agent import ModelAgent as ModelAgent
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.encoding import ENCODINGS
from rummy_env.encoding.specs import Spec, spec
from rummy_env.observation.history_v0 import MOST_EVENTS

_NAME_THE_ENCODING = "nothing shows what {} reads, so name its encoding: as_agent(model, 'menu')"
_SAY_THE_EVENTS = (
    "{} takes history, so say how many events it reads: set its attribute reads_events, or give "
    "as_agent(model, encoding, reads_events=...). With 0 it gets none"
)


def as_agent(
    model: Any,
    encoding: str | None = None,
    *,
    reads_events: int | None = None,
    normalize: Any = None,
    transform: Callable[[Any], Any] | None = None,
    sample: bool = False,
    seed: int = 0,
) -> Any:
    """An agent that plays a model as it was trained. An agent is returned as it is.

    A model takes observations, and by name any of `masks`, `history` and `state`. It returns
    logits, a distribution or actions, and last its next state if it takes one.

    Args:
        model: An SB3 or sb3-contrib model or policy; a torch module, also scripted, traced or
            exported; the path of an ONNX file; a function; an object with `act_batch`; or, with no
            `encoding`, a function of a `View`.
        encoding: What the model reads. By default it is the model's attribute `encoding`, or the
            one encoding that has the model's sizes. A function or an object reads the planes.
        reads_events: How many events `history` holds. By default it is the model's attribute.
        normalize: The `VecNormalize` that it was trained under, unless it still has it; the path of
            a saved one, which is unpickled; or an environment under `NormalizeObservation`.
        transform: Does to float32 rows of observations what its wrappers did, before `normalize`.
        sample: Draw each move from the model's probabilities, rather than play the likeliest.
        seed: Where those draws start, until an environment or an evaluation reseeds them.
    """
    sample, seed = switch("sample", sample), whole("seed", seed, 0, MAX_SEED)
    has_options = any(each is not None for each in (reads_events, normalize, transform))
    if isinstance(model, ModelAgent):
        if has_options or _versioned(spec(None, encoding or model.encoding)) != model.encoding:
            raise TypeError(f"{model!r} is an agent already: give as_agent the model itself")
        return copy.copy(model).start_sampling(seed) if sample else model
    given, model = model, modules.unwrapped(_owner(model))
    name = str(getattr(model, "name", getattr(model, "__name__", type(model).__name__)))
    named = encoding or getattr(model, "encoding", None)

    adapter: contract.Adapter | None
    gives_probabilities = sample and not has_options and hasattr(model, "evaluate_batch")
    if onnx.is_onnx(model):
        adapter = onnx.read_onnx(model)
        if not (named := encoding or adapter.encoding):
            raise ValueError(f"{adapter.name} names no encoding in its metadata, as export would")
    elif sb3.is_sb3(model):
        adapter = sb3.SB3Adapter(model, name)
        if normalize is None:
            normalize = getattr(model, "get_vec_normalize_env", lambda: None)()
    elif gives_probabilities and _versioned(spec(None, named or PLANES)) == PLANES:
        adapter = contract.ProbabilityAdapter(model, name)
    elif encoding is None and _is_agent(modules.unwrapped(given)):
        return _reading_views(given, name, has_options, sample)
    else:
        adapter = _adapter_of(model, name)
        if type(adapter) is contract.Adapter and named is None and not adapter.takes:
            if "observations" in inspect.signature(model).parameters:
                raise ValueError(_NAME_THE_ENCODING.format(name))
            return _reading_views(ViewAgent(model, name), name, has_options, sample)

    wrappers = Wrappers(transform, normalize)
    layout = _layout(adapter, named, wrappers)
    if isinstance(adapter, sb3.SB3Adapter):
        sb3.check_wrappers(model, layout, wrappers)
    events = adapter.reads_events if reads_events is None else reads_events
    if events is None and "history" in adapter.takes:
        raise ValueError(_SAY_THE_EVENTS.format(name))
    events = whole("reads_events", events or 0, 0, MOST_EVENTS)
    if events and "history" not in adapter.takes:
        raise ValueError(f"{name} reads {events} events, but has no parameter history")
    agent = ModelAgent(adapter, _versioned(layout), events, wrappers)
    return agent.start_sampling(seed) if sample else agent


def _owner(model: Any) -> Any:
    """`model.predict` and `module.forward` stand for the model, which says how to call them."""
    owner, method = getattr(model, "__self__", None), getattr(model, "__name__", None)
    is_sb3 = method == "predict" and sb3.is_sb3(owner)
    return owner if is_sb3 or (method == "forward" and contract.is_module(owner)) else model


def _is_agent(model: Any) -> bool:
    """Whether it has the method `act`. In a module that name may also be an activation's."""
    is_method = inspect.ismethod if contract.is_module(model) else callable
    return not isinstance(model, type) and bool(is_method(getattr(model, "act", None)))


def _adapter_of(model: Any, name: str) -> contract.Adapter:
    if not isinstance(model, type) and not inspect.isbuiltin(model):
        if callable(getattr(model, "act_batch", None)):
            return contract.BatchAdapter(model, name)
        if adapter := modules.module_adapter(model, name):
            return adapter
        if callable(model):
            adapter = contract.Adapter(model, name, contract.parameters_of(model))
            adapter.sizes = contract.FEW_SIZES
            return adapter
    raise TypeError(
        "an agent is a name, an object with act(view) or act_batch, an SB3 model, a torch module "
        f"or a function, not {reprlib.repr(model)}. Load a file first, as with load_agent, and "
        "put weights in their module with load_state_dict"
    )


def _reading_views(agent: Any, name: str, has_options: bool, sample: bool) -> Any:
    if sample:
        raise no_probabilities(name)
    if has_options:
        raise TypeError(f"these options need an encoding, or {name} is given a View")
    has_said = isinstance(agent, ArrayAgent) or hasattr(agent, "reads_events")
    act_batch = None if has_said else getattr(agent, "act_batch", None)
    if callable(act_batch) and "history" in inspect.signature(act_batch).parameters:
        raise ValueError(_SAY_THE_EVENTS.format(name))
    return agent


def _layout(adapter: contract.Adapter, encoding: str | None, wrappers: Wrappers) -> Spec:
    """The encoding that is named, or else the only one that has the model's sizes."""
    # A module's first weights need not read the whole observation, so a name overrules them.
    is_sized = isinstance(adapter, modules.ModuleAdapter) and encoding is None
    is_sized |= isinstance(adapter, onnx.OnnxAdapter) and adapter.input_size is not None
    if not is_sized and adapter.num_actions is None:
        return spec(None, encoding or PLANES)
    size = None if wrappers.transform else adapter.input_size
    if size is None and adapter.num_actions is None:
        raise ValueError(_NAME_THE_ENCODING.format(adapter.name))
    names = [encoding] if encoding else list(ENCODINGS)
    layouts = [spec(TABLES.get(size) if isinstance(size, int) else None, each) for each in names]
    fitting = [
        each
        for each in layouts
        if size in (None, each.observation_size) and adapter.num_actions in (None, each.num_actions)
    ]
    if len(fitting) == 1:
        return fitting[0]
    actions = f" and {adapter.num_actions} actions" if adapter.num_actions else ""
    sizes = (f"{e.encoding!r} has {e.observation_size} and {e.num_actions}" for e in layouts)
    raise ValueError(
        f"{adapter.name} has {adapter.input_size} inputs{actions}. Of inputs and actions, "
        f"{', '.join(sizes)}. Name the encoding that it reads, and if it was trained behind a "
        "wrapper, give a transform that does the same. Stacked frames need a memory: use state"
    )


def _versioned(layout: Spec) -> str:
    return f"{layout.encoding}-{layout.version}"
