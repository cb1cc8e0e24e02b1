"""An SB3 policy as an agent, from our safetensors checkpoint or from SB3's own zip."""

import os
import zipfile
from typing import Any

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

import rummy_env
from rummy_env import Rules
from rummy_env.agents import PolicyValueAgent
from rummy_training import checkpoint
from rummy_training.models.sb3_policies import CardsPolicy, policy_for

__all__ = ["PolicyAgent", "load_checkpoint_agent", "load_zip_agent"]


class PolicyAgent(PolicyValueAgent):
    """Plays the legal move that a MaskablePPO policy thinks most likely."""

    name = "PolicyAgent"

    def __init__(self, policy: MaskableActorCriticPolicy, rules: Rules) -> None:
        super().__init__(rules)
        self._policy = policy

    @property
    def identity(self) -> str | None:
        """A digest of the policy's class and weights."""
        identity: str | None = rummy_env.as_agent(self._policy).identity
        return identity

    @torch.no_grad()
    def policy(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = torch.tensor(observations, device=self._policy.device)
        distribution: Any = self._policy.get_distribution(seen, masks).distribution
        return distribution.probs.cpu().numpy(), self._policy.predict_values(seen).cpu().numpy()[
            :, 0
        ]


def load_checkpoint_agent(path: str | os.PathLike[str], rules: Rules, seed: int = 0) -> Any:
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
            policy = kind(
                *_spaces(rules, network.get("encoding", "planes")), lambda _: 0.0, **keywords
            )
        policy.load_state_dict(weights)
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise misfit from error
    return _agent(policy.eval(), rules, str(path))


def load_zip_agent(
    path: str | os.PathLike[str],
    rules: Rules,
    seed: int = 0,
    *,
    statistics: str | os.PathLike[str] | None = None,
) -> Any:
    """The agent in a file from any SB3 model's `save`. This unpickles it, which can run code.

    `statistics` is the file from `VecNormalize.save`, if the model was trained under that.
    """
    path = os.path.expanduser(path)
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not a zip file from an SB3 model's save")
    try:
        # The policy alone: a whole model would reseed every global generator, and fill buffers.
        data: Any
        data, weights, _ = load_from_zip_file(path, device="cpu")
        keywords = {key: value for key, value in data["policy_kwargs"].items() if key != "device"}
        if not issubclass(data["policy_class"], ARSPolicy):  # which has no optimiser
            keywords["lr_schedule"] = lambda _: 0.0
        with torch.random.fork_rng(devices=[]):
            spaces = data["observation_space"], data["action_space"]
            policy = data["policy_class"](*spaces, **keywords)
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error}") from error
    vars(policy)["_last_obs"] = data.get("_last_obs")  # which shows whether it needs statistics
    return _agent(policy.eval(), rules, path, statistics)


def _agent(policy: Any, rules: Rules, name: str, normalize: Any = None) -> Any:
    if isinstance(policy, CardsPolicy):
        policy.network = policy.network.under(rules)
    try:
        agent = rummy_env.as_agent(policy, normalize=normalize)
        agent.check_rules(rules)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    is_masked = isinstance(policy, MaskableActorCriticPolicy)
    if is_masked and normalize is None and agent.encoding == "planes-v0":
        return PolicyAgent(policy, rules)  # which also rates moves and values positions
    return agent


def _spaces(rules: Rules, encoding: str) -> tuple[Any, Any]:
    env = rummy_env.env(rules, encoding=encoding, flat=True)
    return env.observation_space("player_0"), env.action_space("player_0")
