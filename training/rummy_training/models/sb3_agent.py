"""An SB3 policy as an agent, from our safetensors checkpoint or from SB3's own zip."""

import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

import rummy_env
from rummy_env import Rules
from rummy_env.agents import Agent, PolicyValueAgent
from rummy_env.agents.identity import Identified, identity_of
from rummy_env.agents.models import ModelAgent
from rummy_training import checkpoint
from rummy_training.models.sb3_policies import CardsPolicy, policy_for

# What a saved model holds, beside its policy, that shows how it was trained.
_TRACES = "observation_space", "action_space", "_last_obs", "_last_original_obs"


class PolicyAgent(PolicyValueAgent, Identified):
    """Plays the legal move that a MaskablePPO policy thinks most likely."""

    name = "PolicyAgent"

    def __init__(self, policy: MaskableActorCriticPolicy, rules: Rules) -> None:
        super().__init__(rules)
        self.model = policy

    def _own_identity(self) -> str | None:
        return identity_of(rummy_env.as_agent(self.model))

    @torch.no_grad()
    def policy(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = torch.tensor(observations, device=self.model.device)
        distribution: Any = self.model.get_distribution(seen, masks).distribution
        values = self.model.predict_values(seen)[:, 0]
        return distribution.probs.cpu().numpy(), values.cpu().numpy()


def load_checkpoint_agent(path: Path, rules: Rules) -> Agent:
    """The agent in a checkpoint of `rummy train sb3`."""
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
        env = rummy_env.env(rules, encoding=network.get("encoding", "planes"), flat=True)
        spaces = env.observation_space("player_0"), env.action_space("player_0")
        # Building draws initial weights, which must not move the caller's generator.
        with torch.random.fork_rng(devices=[]):
            policy = kind(*spaces, lambda _: 0.0, **keywords)
        policy.load_state_dict(weights)
    except (AttributeError, KeyError, TypeError, RuntimeError) as error:
        raise misfit from error
    return _agent(policy, policy, rules, path)


def load_zip_agent(path: Path, statistics: Path | None, rules: Rules) -> Agent:
    """The agent in a file from any SB3 model's `save`. This unpickles it, which can run code.

    `statistics` is the file from `VecNormalize.save`, if the model was trained under that.
    """
    if not path.is_file():
        raise FileNotFoundError(f"no SB3 model at {path}")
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
    traces = {name: data[name] for name in _TRACES if name in data}
    name = type(policy).__name__
    model = SimpleNamespace(name=name, policy=policy, predict=policy.predict, **traces)
    return _agent(model, policy, rules, path, statistics)


def _agent(model: Any, policy: Any, rules: Rules, path: Path, normalize: Any = None) -> Agent:
    policy.eval()
    if isinstance(policy, CardsPolicy):
        policy.network = policy.network.under(rules)
    try:
        agent: ModelAgent = rummy_env.as_agent(model, normalize=normalize)
        agent.check_rules(rules)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    is_masked = isinstance(policy, MaskableActorCriticPolicy)
    if is_masked and normalize is None and agent.encoding == "planes-v0":
        return PolicyAgent(policy, rules)  # which also rates moves and values positions
    return agent
