"""`as_agent`: which kind of model this is, and which encoding it reads."""

import copy
import inspect
import os
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env.agents.base import ArrayAgent
from rummy_env.agents.models.agent import PLANES, TABLES, ModelAgent, ViewAgent
from rummy_env.agents.models.contract import (
    Adapter,
    BatchAdapter,
    ProbabilityAdapter,
    parameters_of,
)
from rummy_env.agents.models.modules import ModuleAdapter, is_module, module_adapter, unwrapped
from rummy_env.agents.models.outputs import no_probabilities
from rummy_env.agents.models.sb3 import SB3Adapter, check_wrappers, is_sb3
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.encoding import ENCODINGS
from rummy_env.encoding.specs import Spec, spec
from rummy_env.observation.history_v0 import MOST_EVENTS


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
            exported; a function; an object with `act_batch`; or, with no `encoding`, a function
            of a `View`.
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
        if has_options or _versioned(encoding or model.encoding) != model.encoding:
            raise TypeError(f"{model!r} is an agent already: give as_agent the model itself")
        return copy.copy(model).start_sampling(seed) if sample else model
    given, model = model, unwrapped(model)
    name = str(getattr(model, "name", getattr(model, "__name__", type(model).__name__)))
    if isinstance(model, type) or inspect.isbuiltin(model):
        raise _no_agent(model)

    named = encoding or getattr(model, "encoding", None)
    adapter: Adapter | None
    gives_probabilities = sample and not has_options and hasattr(model, "evaluate_batch")
    if is_sb3(model):
        adapter = SB3Adapter(model, name)
        if normalize is None:
            normalize = getattr(model, "get_vec_normalize_env", lambda: None)()
    elif gives_probabilities and _versioned(named or PLANES) == PLANES:
        adapter = ProbabilityAdapter(model, name)
    elif encoding is None and _has_act(model, name):
        _check_view_options(name, has_options, sample)
        if _wants_uncounted_events(model):
            raise _say_the_events(name)
        return given
    elif callable(getattr(model, "act_batch", None)):
        adapter = BatchAdapter(model, name)
    elif (adapter := module_adapter(model, name)) is None:
        if not callable(model):
            raise _no_agent(model)
        adapter = Adapter(model, name)
        if named is None and not adapter.takes:
            if "observations" in inspect.signature(model).parameters:
                raise _name_the_encoding(f"{name} takes only observations")
            _check_view_options(name, has_options, sample)
            return ViewAgent(model, name)

    wrappers = Wrappers(transform, normalize)
    layout = _layout(adapter, named, wrappers)
    if isinstance(adapter, SB3Adapter):
        check_wrappers(model, layout, wrappers)
    encoding = f"{layout.encoding}-{layout.version}"
    agent = ModelAgent(adapter, encoding, _events(adapter, reads_events), wrappers)
    return agent.start_sampling(seed) if sample else agent


def _layout(adapter: Adapter, encoding: str | None, wrappers: Wrappers) -> Spec:
    """The encoding that is named, or else the only one that has the model's sizes."""
    if not isinstance(adapter, SB3Adapter | ModuleAdapter):
        return spec(None, encoding or PLANES)
    if encoding is not None and isinstance(adapter, ModuleAdapter):
        return spec(None, encoding)  # its first weights need not read the whole observation
    size = None if wrappers.transform else adapter.input_size
    if size is None and adapter.num_actions is None:
        raise _name_the_encoding(f"nothing shows the size of {adapter.name}'s observations")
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


def _events(adapter: Adapter, reads_events: int | None) -> int:
    events = adapter.reads_events if reads_events is None else reads_events
    takes_history = "history" in adapter.takes
    if events is None and takes_history:
        raise _say_the_events(adapter.name)
    events = whole("reads_events", events or 0, 0, MOST_EVENTS)
    if events and not (takes_history or adapter.takes_any_keyword):
        raise ValueError(f"{adapter.name} reads {events} events, but has no parameter history")
    return events


def _has_act(model: Any, name: str) -> bool:
    """Whether it has `act(view)`. A module's `act` may be an activation, or another library's."""
    act = getattr(model, "act", None)
    if not callable(act) or not is_module(model) or hasattr(model, "act_batch"):
        return callable(act)
    if is_module(act) or str(getattr(act, "__module__", "")).startswith("torch"):
        return False
    names = [each.name for each in parameters_of(act)]
    if names[:1] != ["view"] and (len(names) != 1 or names == ["observations"]):
        raise TypeError(
            f"{name}'s act does not take a View. Name the encoding to play its forward, or give "
            "as_agent a function from observations to its scores"
        )
    return True


def _wants_uncounted_events(agent: Any) -> bool:
    if isinstance(agent, ArrayAgent) or hasattr(agent, "reads_events"):
        return False
    act_batch = getattr(agent, "act_batch", None)
    return callable(act_batch) and "history" in inspect.signature(act_batch).parameters


def _versioned(encoding: str) -> str:
    layout = spec(None, encoding)
    return f"{layout.encoding}-{layout.version}"


def _check_view_options(name: str, has_options: bool, sample: bool) -> None:
    if sample:
        raise no_probabilities(name, "it answers a View with a move")
    if has_options:
        raise TypeError(f"these options need an encoding, or {name} is given a View")


def _name_the_encoding(why: str) -> ValueError:
    return ValueError(f"{why}, so name its encoding, as in as_agent(model, 'menu')")


def _say_the_events(name: str) -> ValueError:
    return ValueError(
        f"{name} takes history, so say how many events it reads: set its attribute reads_events, "
        "or give as_agent(model, encoding, reads_events=...). With 0 it gets none"
    )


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
