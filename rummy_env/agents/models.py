"""Any model as an agent: an SB3 model, a torch module or a function.

Torch is never imported here: whoever made a module has imported it already.
"""

import inspect
import reprlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rummy_env.agents.base import BadAnswer, check_turn
from rummy_env.agents.sb3_models import SB3Scores, is_sb3
from rummy_env.checks import checked_rows
from rummy_env.encoding import ENCODINGS, NO_MOVE, find_encoding
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.moves import Move
from rummy_env.rules import Rules
from rummy_env.specs import Spec, spec
from rummy_env.view import View

Scores = Callable[[Array, Array, Array, Array], Any]
"""From observations, masks, slots and first flags to a score for each action, or to actions."""

_TABLES = [Rules(players=players) for players in range(2, 9)]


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
        agent = ModelAgent(_batch_scores(model.act_batch), name, encoding)
        for method in ("reseed", "evaluate_batch")[: 1 + (agent.encoding == "planes-v0")]:
            if hasattr(model, method):
                setattr(agent, method, getattr(model, method))
        return agent
    if is_module:
        layer = next((m for m in model.modules() if hasattr(m, "in_features")), None)
        inputs = getattr(layer, "in_features", None) if encoding is None else None
        return ModelAgent(_ModuleScores(model), name, encoding, inputs)
    if not callable(model):
        raise _no_agent(model)
    if encoding is None and _arguments(model) == 1:
        return _FunctionAgent(model, name)
    return ModelAgent(_FunctionScores(model), name, encoding)


class ModelAgent:
    """Shows a model its encoding, turning a menu's pages until it chooses a move."""

    def __init__(
        self,
        scores: Scores,
        name: str,
        encoding: str | None,
        inputs: int | None = None,
        actions: int | None = None,
    ) -> None:
        self.name, self._scores, self._inputs = name, scores, inputs
        if encoding is not None:
            find_encoding(encoding)
        names = list(ENCODINGS) if encoding is None else [encoding]
        fitting = [
            f"{each.encoding}-{each.version}"
            for each in (spec(rules, name) for name in names for rules in _TABLES)
            if inputs in (None, each.observation_size) and actions in (None, each.num_actions)
        ]
        if not fitting:
            sizes = "; ".join(_described(spec(None, name)) for name in names)
            given = f"{inputs} inputs" + (f" and {actions} actions" if actions else "")
            raise ValueError(
                f"{name} has {given}, but for two players {sizes}. If it was trained behind a "
                "wrapper, give as_agent a function that does the same, and name the encoding"
            )
        self.encoding = fitting[0]

    def __repr__(self) -> str:
        return f"<{self.name} on {self.encoding}>"

    def check_rules(self, rules: Rules) -> None:
        """Refuse a number of players whose observations the model cannot read."""
        if self._inputs not in (None, (wanted := spec(rules, self.encoding)).observation_size):
            raise ValueError(
                f"{self.name} takes observations of shape ({self._inputs},), "
                f"but with {rules.players} players {_described(wanted)}"
            )

    def act(self, view: View) -> Move:
        check_turn(view, getattr(view, "rules", None) or Rules())
        moved = any(event.move and event.seat == view.seat for event in view.history)
        seen = view.observation[None], view.action_mask[None] != 0
        slots, first = np.array([view.seat]), np.array([not moved])
        return view.move(self.act_batch(*seen, slots=slots, first=first)[0])

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
    ) -> Array:
        planes = checked_rows(observations, None, "observations")
        masks = checked_rows(masks, ACTIONS, "masks") != 0
        rules = next((r for r in _TABLES if spec(r).observation_size == planes.shape[1]), None)
        if rules is None or len(planes) != len(masks):
            raise ValueError(f"{planes.shape} and {masks.shape} are not the shapes of the planes")
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        self.check_rules(rules)
        rows, out = np.arange(len(masks)), np.full(len(masks), NO_MOVE)
        slots = rows if slots is None else np.asarray(slots)
        first = np.zeros(len(rows), np.bool_) if first is None else np.asarray(first)
        encoder = find_encoding(self.encoding)(rules, len(rows))
        while len(rows):
            seen = encoder.observations(planes[rows], masks[rows], rows)
            chosen = np.zeros(len(out), np.int64)
            chosen[rows] = self._choose(seen, encoder.masks(masks)[rows], slots[rows], first[rows])
            out[rows] = encoder.decode(chosen, out == NO_MOVE)[rows]
            # Only a menu gives no move for an action in its range.
            rows = rows[(out[rows] == NO_MOVE) & (chosen[rows] >= 0)]
            first = np.zeros_like(first)
        return out

    def _choose(self, seen: Array, masks: Array, slots: Array, first: Array) -> Array:
        answer = np.asarray(self._scores(seen, masks.copy(), slots, first))
        if answer.shape == masks.shape[:1] and answer.dtype.kind in "iu":
            return answer
        if answer.shape != masks.shape or answer.dtype.kind not in "biuf":
            raise BadAnswer(
                self.name,
                f"returned {answer.dtype} of shape {answer.shape}, not {len(masks)} whole action "
                f"ids or scores of shape {masks.shape} for {self.encoding}",
            )
        if np.isnan(answer[masks]).any():
            raise BadAnswer(self.name, "gave scores that are not numbers")
        return np.where(masks, np.maximum(answer, -1e300, dtype=float), -np.inf).argmax(1)


class _FunctionAgent:
    def __init__(self, act: Callable[[View], Any], name: str) -> None:
        self.act, self.name = act, name


class _FunctionScores:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._arguments = function, _arguments(function)

    def __call__(self, observations: Array, masks: Array, *_: Array) -> Any:
        answer = self._function(*(observations, masks)[: self._arguments])
        return answer.detach().cpu() if hasattr(answer, "detach") else answer


class _ModuleScores:
    def __init__(self, module: Any) -> None:
        self._module, self._arguments = module, _arguments(module.forward)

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


def _batch_scores(act_batch: Callable[..., Any]) -> Scores:
    parameters = inspect.signature(act_batch).parameters
    if "slots" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return _WithMemory(act_batch)
    return _FunctionScores(act_batch)


class _WithMemory(_FunctionScores):
    def __call__(self, observations: Array, masks: Array, *memory: Array) -> Any:
        return self._function(observations, masks, slots=memory[0], first=memory[1])


def _arguments(function: Callable[..., Any]) -> int:
    """2 if a function wants masks beside the observations, and otherwise 1."""
    second = [*inspect.signature(function).parameters.values()][1:2]
    return 1 + any(
        p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        and (p.default is p.empty or "mask" in p.name)
        for p in second
    )


def _sizes(observations: Any, actions: Any) -> tuple[int, int]:
    if len(observations.shape or ()) != 1 or not hasattr(actions, "n"):
        raise ValueError(f"no encoding has the spaces {observations} and {actions}")
    return int(observations.shape[0]), int(actions.n)


def _described(each: Spec) -> str:
    return f"{each.encoding!r} has {each.observation_size} inputs and {each.num_actions} actions"


def _no_agent(model: Any) -> TypeError:
    return TypeError(
        "an agent is a name, an object with act(view) or act_batch, an SB3 model, a torch module "
        f"or a function, not {reprlib.repr(model)}"
    )
