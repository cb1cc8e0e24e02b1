"""A MaskablePPO policy as an agent, from our safetensors checkpoint or from SB3's own zip."""

import os
import zipfile

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import rummy_env
from rummy_env import Move, Rules, View
from rummy_env.agents.base import check_turn, checked_rows
from rummy_env.envs.common import action_space, observation_space
from rummy_training import checkpoint
from rummy_training.models.sb3_policies import policy_for

__all__ = ["PolicyAgent", "load_checkpoint_agent", "load_zip_agent"]

# Rows at a time: each takes several arrays as wide as the action space.
_CHUNK = 1024


class PolicyAgent:
    """Plays the legal move that a MaskablePPO policy thinks most likely."""

    def __init__(self, policy: MaskableActorCriticPolicy, rules: Rules) -> None:
        self._policy = policy
        self._rules = rules
        self._spec = rummy_env.spec(rules)

    def act(self, view: View) -> Move:
        preferences = self.preferences(view)
        return max(preferences, key=preferences.__getitem__)

    def preferences(self, view: View) -> dict[Move, float]:
        """The probability of each legal move."""
        check_turn(view, self._rules)
        chances = self.evaluate_batch(view.observation[None], view.action_mask[None])[0][0]
        legal = np.flatnonzero(view.action_mask).tolist()
        return {view.move(action): float(chances[action]) for action in legal}

    def act_batch(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        *,
        slots: np.ndarray | None = None,
        first: np.ndarray | None = None,
    ) -> np.ndarray:
        return self.evaluate_batch(observations, masks)[0].argmax(1)

    @torch.no_grad()
    def evaluate_batch(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, (N, actions), and the reward still to come for each mover, (N,)."""
        observations = checked_rows(observations, self._spec.observation_size, "observations")
        masks = checked_rows(masks, self._spec.num_actions, "masks") != 0
        if len(observations) != len(masks):
            raise ValueError(f"got {len(observations)} observations but {len(masks)} masks")
        if not (movable := masks.any(1)).all():
            raise ValueError(f"mask {movable.argmin()} allows no action: that seat is not to move")
        chances, values = np.empty(masks.shape, np.float32), np.empty(len(masks), np.float32)
        for start in range(0, len(masks), _CHUNK):
            part = slice(start, start + _CHUNK)
            seen = torch.tensor(observations[part], device=self._policy.device)
            distribution = self._policy.get_distribution(seen, masks[part]).distribution
            chances[part] = distribution.probs.cpu().numpy()  # type: ignore[union-attr]
            values[part] = self._policy.predict_values(seen).cpu().numpy()[:, 0]
        return chances, values


def load_checkpoint_agent(path: str | os.PathLike[str], rules: Rules, seed: int = 0) -> PolicyAgent:
    """The agent in a checkpoint of `rummy train sb3`. It plays without chance, so needs no seed."""
    header, weights = checkpoint.load(path)
    checkpoint.check_rules(header, rules, path)
    misfit = ValueError(f"{path} does not hold the network that its header names")
    try:
        network = header["network"]
        kind, keywords = policy_for(network)
        # A damaged header must not make us build a network far larger than the file.
        sizes = {size for tensor in weights.values() for size in tensor.shape}
        if not sizes.issuperset(network.get("hidden", network.get("shape", {}).values())):
            raise misfit
        # Building draws initial weights, which must not move the caller's generator.
        with torch.random.fork_rng(devices=[]):
            policy = kind(observation_space(rules), action_space(), lambda _: 0.0, **keywords)
        policy.load_state_dict(weights)
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise misfit from error
    return PolicyAgent(policy.eval(), rules)


def load_zip_agent(path: str | os.PathLike[str], rules: Rules, seed: int = 0) -> PolicyAgent:
    """The agent in a file from `MaskablePPO.save`. This unpickles it, which can run code."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not a zip file from MaskablePPO.save")
    # A saved seed would reseed every global generator, and a saved rollout size fill memory.
    unused = {"seed": None, "n_steps": 2, "n_envs": 1}
    try:
        with torch.random.fork_rng(devices=[]):
            model = MaskablePPO.load(os.fspath(path), device="cpu", custom_objects=unused)
    except Exception as error:
        raise ValueError(f"cannot load {path} as a MaskablePPO model: {error}") from error
    wanted = observation_space(rules).shape
    if model.observation_space.shape != wanted or model.action_space != action_space():
        raise ValueError(
            f"{path} takes observations of shape {model.observation_space.shape} and actions "
            f"{model.action_space}, but {rules.players} players give {wanted} and {action_space()}"
        )
    return PolicyAgent(model.policy.eval(), rules)
