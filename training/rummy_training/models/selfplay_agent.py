"""A network from self-play as an agent, and its checkpoints."""

import dataclasses
import os
from typing import Any

import numpy as np
import torch

from rummy_env import Rules
from rummy_env.agents import PolicyValueAgent
from rummy_env.agents.identity import Identified, digest
from rummy_training import checkpoint
from rummy_training.models.classes import find_class
from rummy_training.models.grid_network import GridNetwork
from rummy_training.models.network import Network, Shape
from rummy_training.models.reading_network import AdaptiveNetwork, ReadingNetwork, RulesNetwork

KIND = "selfplay"
NETWORKS: dict[str, type[Network]] = {
    "beliefs=false": Network,
    "beliefs=true": ReadingNetwork,
    "network=grid": GridNetwork,
    "network=rules": RulesNetwork,
    "network=adaptive": AdaptiveNetwork,
}
"""Our networks, by the setting that trains each."""


class NetworkAgent(PolicyValueAgent, Identified):
    """Plays the move that its network thinks likeliest, so its play repeats."""

    def __init__(self, network: Network, rules: Rules, name: str = "network") -> None:
        super().__init__(rules)
        self.network, self.name = network.under(rules), name
        self.reads_events = network.reads_events

    def _own_identity(self) -> str | None:
        return digest(self.network)

    @torch.inference_mode()
    def policy(
        self, observations: np.ndarray, masks: np.ndarray, history: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        positions = self.network.describe(observations, masks, history)
        log_probs, context = self.network(positions)
        if not log_probs.isfinite().all():
            raise FloatingPointError(f"the probabilities of {self.name} are not numbers")
        chances = np.zeros(masks.shape, np.float32)
        chances[positions.move_positions, positions.actions] = np.exp(log_probs.cpu().numpy())
        return chances, self.network.value(context).cpu().numpy()


def header_for(network: Network) -> dict[str, Any]:
    """What `load_network` needs in a checkpoint's header."""
    shape = dataclasses.asdict(network.shape)
    return {"kind": KIND, "features": network.feature_set.VERSION, "shape": shape}


def load_network(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Network]:
    """The header and the network of a self-play checkpoint or run folder."""
    header, tensors = checkpoint.load(path)
    if header["kind"] != KIND:
        raise ValueError(f"{path} holds {header['kind']!r} data, not a self-play network")
    kinds = [
        kind for kind in NETWORKS.values() if header.get("features") == kind.feature_set.VERSION
    ]
    if not kinds:
        raise ValueError(
            f"{path} needs version {header.get('features')!r} of the network's inputs, "
            "but this release makes versions 1 to 4 and grid-v1"
        )
    own = "class" in header and find_class(str(header["class"]), Network, may_import=False)
    try:
        # Ours is built without storage, so that a damaged shape cannot ask for much memory.
        with torch.device("cpu" if own else "meta"), torch.random.fork_rng(devices=[]):
            network = (own or kinds[0])(Shape(**header["shape"])).eval()
        weights = tensors if own else {name: t.float() for name, t in tensors.items()}
        network.load_state_dict(weights, assign=True)
    except (KeyError, TypeError, RuntimeError):
        raise ValueError(f"the weights in {path} do not fit the shape in its header") from None
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise ValueError(f"{path} holds weights that are not numbers")
    return header, network
