"""Asking any Stable-Baselines3 or sb3-contrib model, without importing either."""

import copy
import inspect
import warnings
from contextlib import nullcontext
from typing import Any, Self

import numpy as np

from rummy_env.agents.models.identity import UNKNOWN, stated
from rummy_env.agents.models.inputs import Inputs
from rummy_env.agents.models.modules import evaluating, unwrapped
from rummy_env.agents.models.scorer import Distribution, Question, Scorer, plain
from rummy_env.agents.models.trial import duplicate
from rummy_env.encoding.specs import Spec
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array

_FOR_TRAINING = "optimizer", "optimizer_class", "optimizer_kwargs", "_last_obs"


def is_sb3(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("predict", "observation_space", "action_space"))


class SB3Scorer(Scorer):
    """A recurrent policy has a state for each slot."""

    def __init__(self, model: Any) -> None:
        super().__init__(unwrapped(getattr(model, "policy", model)))
        self._space, actions = model.observation_space, model.action_space
        if np.ndim(getattr(actions, "n", ())) or getattr(actions, "start", 0):
            raise ValueError(f"no encoding has the spaces {self._space} and {actions}")
        shape: Any = self._space.shape or ()
        self.inputs = shape[0] if len(shape) == 1 else str(shape or type(self._space).__name__)
        self.actions = int(actions.n)
        self._stated = stated(model) if model is not self.model else None
        # Its last observation gives it away: centred inputs fall below the space's bounds.
        last, low = getattr(model, "_last_obs", None), getattr(self._space, "low", None)
        self._was_centred = last is not None and low is not None and bool((last < low).any())
        self._is_masked = "action_masks" in inspect.signature(self.model.predict).parameters
        self._is_module = hasattr(self.model, "obs_to_tensor")
        self._states: dict[int, Array] = {}

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin._states = dict(self._states)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": self._bare()}

    def check_inputs(self, layout: Spec, inputs: Inputs) -> None:
        if self._was_centred and inputs.is_raw:
            problem = (
                "under VecNormalize, but will play on raw inputs. Give its statistics: "
                "as_agent(model, normalize=...), or sb3:MODEL.zip+STATISTICS.pkl"
            )
        elif not inputs.explains_a_space and not self._has_bounds_of(layout):
            problem = (
                f"behind a wrapper, as its space is not that of {layout.encoding!r}, but will play "
                "without it. Give as_agent(model, transform=...) a function that does the same, or "
                "for NormalizeObservation give normalize=env"
            )
        else:
            return
        warnings.warn(f"the model was trained {problem}", stacklevel=4)

    def prepared(self, observations: Array, inputs: Inputs) -> Any:
        seen = inputs.transformed(observations)
        if self._space.dtype is not None:  # as SB3's vector environments store them
            seen = np.asarray(seen, self._space.dtype)
        return inputs.normalized(seen)

    def stand_in(self) -> Scorer | None:
        try:
            return self.with_model(duplicate(self._bare())) if self._is_module else None
        except TypeError:
            return None

    def stated_identity(self) -> str | None:
        return self._stated or stated(self.model)

    def makeup(self) -> Any:
        if identity := self.stated_identity():
            return identity, list(getattr(self.model, "parameters", tuple)())
        return self._bare() if self._is_module else UNKNOWN

    def __call__(self, question: Question) -> Any:
        with evaluating(self.model) if self._is_module else nullcontext():
            return self._answer(question)

    def _answer(self, question: Question) -> Any:
        policy, (observations, masks, slots, first, _, sample) = self.model, question
        more: dict[str, Any] = {"action_masks": masks} if self._is_masked else {}
        is_recurrent = hasattr(policy, "lstm_hidden_state_shape")
        if is_recurrent:
            layers, _, width = policy.lstm_hidden_state_shape
            fresh = np.zeros((2, layers, width), np.float32)
            states = np.stack([self._states.get(slot, fresh) for slot in slots.tolist()], 2)
            more |= {"state": tuple(states), "episode_start": first}
        elif sample and hasattr(policy, "get_distribution"):
            return self._scores(observations, more)
        actions, after = policy.predict(observations, deterministic=True, **more)
        if is_recurrent:
            states = np.moveaxis(np.stack(after), 2, 0)
            self._states.update(zip(slots.tolist(), states, strict=True))
        if sample:
            return self._scores(observations, more) if is_recurrent else actions
        # On a menu any action is legal. On the planes, take the best of those that are.
        needs_mask = masks.shape[1] == ACTIONS and not self._is_masked
        return self._scores(observations, more) if needs_mask and self._is_module else actions

    def _scores(self, observations: Any, more: dict[str, Any]) -> Any:
        policy = self.model
        seen = policy.obs_to_tensor(observations)[0]
        if "state" in more:
            tensor = next(policy.parameters()).new_tensor
            states, starts = tuple(map(tensor, more["state"])), tensor(more["episode_start"])
            logits = policy.get_distribution(seen, states, starts)[0].distribution.logits
        elif hasattr(policy, "get_distribution"):
            logits = policy.get_distribution(seen, **more).distribution.logits
        elif hasattr(policy, "quantile_net"):
            return plain(policy.quantile_net(seen).mean(1))
        else:
            return plain(
                policy.q_net(seen) if hasattr(policy, "q_net") else policy.action_net(seen.float())
            )
        return Distribution(plain(logits))

    def _has_bounds_of(self, layout: Spec) -> bool:
        bounds: Any = (getattr(self._space, name, None) for name in ("low", "high"))
        return all(map(np.array_equal, bounds, layout.bounds()))

    def _bare(self) -> Any:
        """The policy without what only training needs. It shares the weights."""
        if not self._is_module:
            return self.model
        policy = copy.copy(self.model)
        for name in _FOR_TRAINING:
            vars(policy).pop(name, None)
        if hasattr(policy, "action_dist"):
            # SB3 leaves its last distribution here, and torch cannot copy one that has gradients.
            policy.action_dist = copy.copy(policy.action_dist)
            policy.action_dist.distribution = None
        return policy
