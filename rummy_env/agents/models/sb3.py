"""Calling any Stable-Baselines3 or sb3-contrib model, without importing either."""

import copy
from typing import Any

import numpy as np

from rummy_env.agents.identity import identity_of
from rummy_env.agents.models.contract import Adapter, Distribution, is_module, parameters_of
from rummy_env.agents.models.modules import as_tensors, in_eval_mode, unwrapped
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.encoding.specs import Spec
from rummy_env.engine.actions import ACTIONS


def is_sb3(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("predict", "observation_space", "action_space"))


def check_wrappers(model: Any, layout: Spec, wrappers: Wrappers) -> None:
    """Refuse a model whose space or last observation shows other wrappers than those given."""
    is_normalized = wrappers.moments is not None
    if wrappers.transform is not None or (is_normalized and wrappers.clip is None):
        return  # of all wrappers, only VecNormalize is sure to keep the space
    space, last = model.observation_space, getattr(model, "_last_obs", None)
    bounds: Any = getattr(space, "low", None), getattr(space, "high", None)
    if not all(map(np.array_equal, bounds, (each.astype(space.dtype) for each in layout.bounds()))):
        raise ValueError(
            f"the model was trained behind a wrapper, as its space is not that of "
            f"{layout.encoding!r}. Give as_agent(model, transform=...) a function that does the "
            "same, or for NormalizeObservation give normalize=env"
        )
    # An on-policy model keeps an original observation under VecNormalize, and others always do.
    has_original = getattr(model, "_last_original_obs", None) is not None
    if last is None:
        if has_original and not wrappers.are_given:
            raise ValueError(
                "the model may have been trained under VecNormalize, and loading it with an env "
                "has erased the sign of that. Load it with no env, or give normalize= to as_agent"
            )
        return
    is_scaled = layout.encoding == "planes" and (last % 1).any()
    is_raw = not is_scaled and np.allclose(last, last.clip(*layout.bounds()), 0, 1e-3)
    if is_normalized and is_raw and not has_original:
        raise ValueError("the model was not trained under VecNormalize: give it no statistics")
    if not is_normalized and not is_raw:
        raise ValueError(
            "the model was trained under VecNormalize or another wrapper. Give the statistics, as "
            "as_agent(model, normalize=...) or sb3:MODEL.zip+STATISTICS.pkl, or give a transform"
        )


class SB3Adapter(Adapter):
    """Holds a model's policy, and shares its weights."""

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(unwrapped(getattr(model, "policy", model)), name)
        space, actions = model.observation_space, model.action_space
        if np.ndim(getattr(actions, "n", ())) or getattr(actions, "start", 0):
            raise ValueError(f"no encoding has the spaces {space} and {actions}")
        shape: Any = space.shape or ()
        self.input_size = shape[0] if len(shape) == 1 else str(shape or type(space).__name__)
        self.num_actions, self.dtype, self.reads_events = int(actions.n), space.dtype, 0
        self.can_sample = hasattr(self.model, "get_distribution")
        if any(each.name == "action_masks" for each in parameters_of(self.model.predict)):
            self.takes.add("masks")
        if hasattr(self.model, "lstm_hidden_state_shape"):
            self.takes.add("state")
        self.has_weights, self._stated = is_module(self.model), identity_of(model)

    def __getstate__(self) -> dict[str, Any]:
        """The policy without what only training needs."""
        if not is_module(self.model):
            return vars(self)
        policy = copy.copy(self.model)
        for name in ("optimizer", "optimizer_class", "optimizer_kwargs"):
            vars(policy).pop(name, None)
        if hasattr(policy, "action_dist"):
            # SB3 leaves its last distribution here, and torch cannot copy one that has gradients.
            policy.action_dist = copy.copy(policy.action_dist)
            policy.action_dist.distribution = None
        return vars(self) | {"model": policy}

    def __call__(self, observations: Any, inputs: dict[str, Any], sample: bool) -> tuple[Any, Any]:
        masks = {"action_masks": inputs["masks"]} if "masks" in self.takes else {}
        state = inputs.get("state")
        # On a menu any action is legal. On the planes, only scores let us choose among the legal.
        needs_scores = sample or (self.num_actions == ACTIONS and not masks)
        work = self._scores if needs_scores and is_module(self.model) else self._actions
        return in_eval_mode(self.model, lambda: work(observations, masks, state))

    def stated_identity(self) -> str | None:
        return identity_of(self.model) or self._stated

    def _actions(self, observations: Any, masks: dict[str, Any], state: Any) -> tuple[Any, Any]:
        policy = self.model
        if "state" in self.takes:
            return policy.predict(observations, state, deterministic=True)
        if not str(policy.predict.__module__).startswith(("stable_baselines3.", "sb3_contrib.")):
            return policy.predict(observations, deterministic=True, **masks)[0], None
        # This is all that SB3's `predict` does, but for setting the mode, which doubles its cost.
        seen = policy.obs_to_tensor(observations)[0]
        return policy._predict(seen, deterministic=True, **masks), None

    def _scores(self, observations: Any, masks: dict[str, Any], state: Any) -> tuple[Any, Any]:
        policy = self.model
        seen = policy.obs_to_tensor(observations)[0]
        if "state" in self.takes:
            weight, rows = next(policy.parameters()), len(observations)
            layers, _, width = policy.lstm_hidden_state_shape
            state = as_tensors(state, weight) or (weight.new_zeros(layers, rows, width),) * 2
            found, state = policy.get_distribution(seen, state, weight.new_zeros(rows))
            return Distribution(found.distribution.logits), state
        if hasattr(policy, "get_distribution"):
            return Distribution(policy.get_distribution(seen, **masks).distribution.logits), None
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(seen).mean(1), None
        if hasattr(policy, "q_net"):
            return policy.q_net(seen), None
        return policy.action_net(seen.float()), None
