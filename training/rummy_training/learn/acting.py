"""A network's probabilities while it plays, by the fastest means that suit it."""

from collections.abc import Callable

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from rummy_env import Rules, agents
from rummy_env.features.features_v1 import Positions
from rummy_training.models.network import Network
from rummy_training.models.reading_network import ReadingNetwork

Actor = Callable[[Array, Array, Array, Array], tuple[Positions, Array, Tensor]]
"""From observations, masks, history and rows: the positions, each move's chance, the contexts."""

# Above this the weights no longer fit in a core's cache, and torch's matrix products are faster.
_MOST_COMPILED_WEIGHTS = 400_000


def compiled(network: Network, rules: Rules) -> "agents.CompiledNetwork | None":
    """The network's weights as they are now, in compiled code, if that suits it."""
    weights = network.state_dict()
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise FloatingPointError("the weights are no longer numbers")
    is_small = sum(weight.numel() for weight in weights.values()) <= _MOST_COMPILED_WEIGHTS
    if not (type(network) in (Network, ReadingNetwork) and is_small and network.card.weight.is_cpu):
        return None
    kind = agents.CompiledReadingNetwork if network.reads_events else agents.CompiledNetwork
    return kind({name: weight.numpy() for name, weight in weights.items()}, rules)


def actor_for(network: Network) -> Actor:
    if agent := compiled(network, network.rules_played or Rules()):

        def in_compiled_code(*seen: Array) -> tuple[Positions, Array, Tensor]:
            positions, chances, contexts = agent.score(*seen)
            return positions, chances, torch.from_numpy(contexts)

        return in_compiled_code

    def in_torch(*seen: Array) -> tuple[Positions, Array, Tensor]:
        positions = network.describe(*seen)
        log_probs, contexts = network(positions)
        if not log_probs.isfinite().all():
            raise FloatingPointError("the policy's probabilities are no longer numbers")
        return positions, np.exp(log_probs.cpu().numpy()), contexts

    return in_torch
