"""Gives `Muon` the gradients of self-play, averaged over the ranks, and names its state."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.models.muon import Muon, is_matrix
from rummy_training.models.network import Network

# A `map` that may use several threads.
ThreadMap = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

_MAX_GRADIENT_NORM = 1.0


class Optimiser:
    def __init__(self, network: Network, config: Config, ranks: Ranks) -> None:
        self._config, self._ranks = config, ranks
        self._weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
        matrices = [w for w in self._weights.values() if config.matrix_rate and is_matrix(w)]
        others = [w for w in self._weights.values() if not (config.matrix_rate and is_matrix(w))]
        # Two groups, since either rate may be 0.
        groups = [{"params": matrices, "matrix_scale": 1}, {"params": others, "matrix_scale": 0}]
        self._muon = Muon(groups, matrix_decay=config.weight_decay)

    def set_rate_scale(self, scale: float) -> None:
        """Set both learning rates to this fraction of their settings."""
        matrices, others = self._muon.param_groups
        matrices["lr"] = self._config.matrix_rate * scale
        others["lr"] = self._config.learning_rate * scale

    def gradient(self, loss: Tensor) -> Tensor:
        """For all the weights, as one vector. Several threads may call it at once."""
        gradients = torch.autograd.grad(loss, [*self._weights.values()], materialize_grads=True)
        return torch.cat([part.reshape(-1) for part in gradients])

    def step(self, gradients: Sequence[Tensor], thread_map: ThreadMap) -> Tensor:
        """Step down their mean over the shards and ranks, and return its norm before clipping."""
        weights, flat = list(self._weights.values()), torch.stack([*gradients]).mean(0)
        norm = self._ranks.average(flat).norm()
        flat /= (norm / _MAX_GRADIENT_NORM).clamp(min=1)
        for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = part.view_as(weight)
        self._muon.step(apply=thread_map)
        return norm

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}.{key}": value
            for name, weight in self._weights.items()
            for key, value in self._muon.state[weight].items()
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for label, value in state.items():
            name, _, key = label.rpartition(".")
            weight = self._weights[name]
            self._muon.state[weight][key] = value.to(weight.device, copy=True)
