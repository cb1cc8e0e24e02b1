"""A MaskablePPO policy as an agent, from our safetensors checkpoint or from SB3's own zip."""

import os
import zipfile
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

import rummy_env
from rummy_env import Rules
from rummy_env.agents import PolicyValueAgent
from rummy_training import checkpoint
from rummy_training.models.sb3_policies import policy_for

__all__ = ["PolicyAgent", "load_checkpoint_agent", "load_zip_agent"]


class PolicyAgent(PolicyValueAgent):
    """Plays the legal move that a MaskablePPO policy thinks most likely."""

    name = "PolicyAgent"

    def __init__(self, policy: MaskableActorCriticPolicy, rules: Rules) -> None:
        super().__init__(rules)
        self._policy = policy

    @torch.no_grad()
    def policy(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = torch.tensor(observations, device=self._policy.device)
        distribution: Any = self._policy.get_distribution(seen, masks).distribution
        return distribution.probs.cpu().numpy(), self._policy.predict_values(seen).cpu().numpy()[
            :, 0
        ]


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
            policy = kind(*_spaces(rules), lambda _: 0.0, **keywords)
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
    seen, actions = _spaces(rules)
    wanted = seen.shape
    if model.observation_space.shape != wanted or model.action_space != actions:
        raise ValueError(
            f"{path} takes observations of shape {model.observation_space.shape} and actions "
            f"{model.action_space}, but {rules.players} players give {wanted} and {actions}"
        )
    return PolicyAgent(model.policy.eval(), rules)


def _spaces(rules: Rules) -> tuple[Any, Any]:
    env = rummy_env.env(rules)
    return env.observation_space("player_0")["observation"], env.action_space("player_0")
