"""Asking any Stable-Baselines3 or sb3-contrib model for its actions, without importing either."""

import inspect
import sys
import warnings
from typing import Any

import numpy as np

from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array


def is_sb3(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("predict", "observation_space", "action_space"))


class SB3Scores:
    """A model's deterministic actions. A recurrent one has a state for each slot."""

    def __init__(self, model: Any, normalize: Any) -> None:
        self._policy = getattr(model, "policy", model)
        self._normalize = normalize or getattr(model, "get_vec_normalize_env", lambda: None)()
        # Its last observation gives it away: centred inputs fall below the space's bounds.
        last = getattr(model, "_last_obs", None)
        was_centred = last is not None and (last < model.observation_space.low).any()
        if was_centred and self._normalize is None:
            warnings.warn(
                "the model was trained under VecNormalize, but will play on raw inputs. Give its "
                "statistics: as_agent(model, normalize=...), or sb3:MODEL.zip+STATISTICS.pkl",
                stacklevel=3,
            )
        self._is_masked = "action_masks" in inspect.signature(self._policy.predict).parameters
        self._states: dict[int, Array] = {}

    def __getstate__(self) -> dict[str, Any]:
        # SB3 leaves its last distribution here, and torch cannot copy one that has gradients.
        if hasattr(self._policy, "action_dist"):
            self._policy.action_dist.distribution = None
        return vars(self)

    def __call__(self, observations: Array, masks: Array, slots: Array, first: Array) -> Any:
        policy = self._policy
        if self._normalize is not None:
            observations = self._normalize.normalize_obs(observations)
        was_training = getattr(policy, "training", None)
        try:
            return self._choose(observations, masks, slots, first)
        finally:
            if was_training:  # `predict` turns it off, and the model may be in mid-training
                policy.set_training_mode(True)

    def _choose(self, observations: Array, masks: Array, slots: Array, first: Array) -> Any:
        policy, memory = self._policy, {}
        if self._is_masked:
            return policy.predict(observations, deterministic=True, action_masks=masks)[0]
        if hasattr(policy, "lstm_hidden_state_shape"):
            layers, _, width = policy.lstm_hidden_state_shape
            fresh = np.zeros((2, layers, width), np.float32)
            states = np.stack([self._states.get(slot, fresh) for slot in slots.tolist()], 2)
            memory = {"state": tuple(states), "episode_start": first}
        actions, after = policy.predict(observations, deterministic=True, **memory)
        if memory:
            self._states.update(
                zip(slots.tolist(), np.moveaxis(np.stack(after), 2, 0), strict=True)
            )
        # On a menu any action is legal. On the planes, take the best of those that are.
        return self._scores(observations, memory, actions) if masks.shape[1] == ACTIONS else actions

    def _scores(self, observations: Array, memory: dict[str, Any], actions: Array) -> Any:
        policy = self._policy
        if not hasattr(policy, "obs_to_tensor"):
            return actions
        with sys.modules["torch"].no_grad():
            seen = policy.obs_to_tensor(observations)[0].float()
            if memory:
                states = tuple(map(seen.new_tensor, memory["state"]))
                starts = seen.new_tensor(memory["episode_start"])
                scores = policy.get_distribution(seen, states, starts)[0].distribution.logits
            elif hasattr(policy, "get_distribution"):
                scores = policy.get_distribution(seen).distribution.logits
            elif hasattr(policy, "quantile_net"):
                scores = policy.quantile_net(seen).mean(1)
            else:
                scores = (policy.q_net if hasattr(policy, "q_net") else policy.action_net)(seen)
        return scores.cpu().numpy()
