"""The optimiser of self-play: Muon and Adam, on gradients averaged over the ranks."""

import torch
from torch import Tensor

from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.models.muon import is_matrix, step_matrix
from rummy_training.models.network import Network

_MOST_NORM = 1.0


class Optimiser:
    def __init__(self, network: Network, config: Config, ranks: Ranks) -> None:
        self._config, self.ranks = config, ranks
        self._weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
        self._momenta = {
            name: torch.zeros_like(weight)
            for name, weight in self._weights.items()
            if config.matrix_rate and is_matrix(weight)
        }
        self._others = {n: w for n, w in self._weights.items() if n not in self._momenta}
        self._adam = torch.optim.Adam(self._others.values(), betas=(0.9, 0.99), fused=True)
        self.slow_to(1.0)

    def slow_to(self, share: float) -> float:
        """Set both learning rates to a share of their settings, and return Adam's."""
        self._matrix_rate = self._config.matrix_rate * share
        self._adam.param_groups[0]["lr"] = rate = self._config.learning_rate * share
        return rate

    def step(self, loss: Tensor) -> None:
        """Step down the gradient, averaged over the ranks. One that is not finite is refused."""
        weights = list(self._weights.values())
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        flat = torch.cat([part.reshape(-1) for part in gradients])
        norm = self.ranks.average(flat).norm()
        if not norm.isfinite():
            raise FloatingPointError("the loss is no longer a number")
        flat /= max(1.0, norm.item() / _MOST_NORM)
        for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = part.view_as(weight)
        self._adam.step()
        for name, momentum in self._momenta.items():
            step_matrix(self._weights[name], momentum, self._matrix_rate, self._config.weight_decay)

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"{name}.momentum": momentum for name, momentum in self._momenta.items()}
        for name, weight in self._others.items():
            state |= {f"{name}.{key}": value for key, value in self._adam.state[weight].items()}
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for label, value in state.items():
            name, _, key = label.rpartition(".")
            weight = self._weights[name]
            if key == "momentum":
                self._momenta[name].copy_(value)
            else:
                self._adam.state[weight][key] = value.to(weight.device)
