"""A network's probabilities while it plays, by the fastest means that suit it."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from rummy_env import Rules
from rummy_env.agents.networks.agent import CompiledNetwork
from rummy_env.features.features_v1 import Positions
from rummy_training.models.network import Network
from rummy_training.models.reading_network import ReadingNetwork

# From observations, masks, history and rows: the positions, each move's probability, and the
# contexts, as an array or a tensor.
Actor = Callable[[Array, Array, Array, Array], tuple[Positions, Array, Any]]

# Above this the weights do not fit in a core's cache, and torch's matrix products are faster.
_MOST_COMPILED_WEIGHTS = 400_000


def compiled(network: Network, rules: Rules) -> CompiledNetwork | None:
    """The network's present weights in compiled code, if that suits it."""
    weights = network.state_dict()
    is_large = sum(weight.numel() for weight in weights.values()) > _MOST_COMPILED_WEIGHTS
    if is_large or type(network) not in (Network, ReadingNetwork):
        return None
    arrays = {name: weight.cpu().numpy() for name, weight in weights.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError("the weights are no longer numbers")
    return CompiledNetwork(arrays, rules)


def actor_for(network: Network) -> Actor:
    if network.card.weight.is_cpu and (agent := compiled(network, network.rules_played or Rules())):
        return agent.score

    # Beliefs are read in compiled code, so their weights leave the device once and not each step.
    reader = copy.deepcopy(network).cpu() if network.reads_events else network

    def in_torch(*seen: Array) -> tuple[Positions, Array, Any]:
        positions = reader.describe(*seen)
        log_probs, contexts = network(positions)
        probabilities = np.exp(log_probs.cpu().numpy())
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("the policy's probabilities are no longer numbers")
        return positions, probabilities, contexts

    return in_torch
