"""Muon for the weight matrices and Adam for the rest.

`torch.optim.Muon` works in bfloat16, which most CPUs emulate slowly; this one stays in float32.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rummy_training.models.critics import SEATS

_MOMENTUM, _TINY = 0.9, 1e-12


class Muon(torch.optim.Adam):
    """Matrices learn at `matrix_scale` times `lr`, so one schedule serves both. 0 is plain Adam.

    As in any torch optimiser, `weights` may be groups that have settings of their own.
    """

    def __init__(
        self,
        weights: Iterable[Tensor] | Iterable[dict[str, Any]],
        lr: float = 3e-3,
        matrix_scale: float = 5.0,
        matrix_decay: float = 0.05,
    ) -> None:
        super().__init__(weights, lr, betas=(0.9, 0.99), fused=True)
        own = {"matrix_scale": matrix_scale, "matrix_decay": matrix_decay}
        for settings in (self.defaults, *self.param_groups):
            settings.update(own | settings)

    @torch.no_grad()
    def step(self, closure: Any = None, apply: Callable[..., Iterable[Any]] = map) -> Any:
        """`apply` is a `map`, which may share the matrices among threads."""
        for group in self.param_groups:
            due = [w for w in group["params"] if is_matrix(w) and w.grad is not None]
            if due and group["matrix_scale"]:
                due.sort(key=lambda weight: -weight.numel())  # so that the threads end together
                list(apply(partial(self._step_matrix, group), due))
        return super().step(closure)

    @torch.no_grad()
    def _step_matrix(self, group: dict[str, Any], weight: Any) -> None:
        if not (state := self.state[weight]):  # Adam wants a step in all that it loads
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        # A dead unit's momentum decays into subnormal numbers, which make products crawl on Intel.
        state["momentum"] = state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM).hardshrink(_TINY)
        direction = _orthogonal(weight.grad.lerp(state["momentum"], _MOMENTUM))
        rate = group["lr"] * group["matrix_scale"]
        # Muon's steps never shrink, so without decay the weights would wander off.
        weight.mul_(1 - rate * group["matrix_decay"])
        weight.sub_(direction, alpha=rate * 0.2 * max(weight.shape) ** 0.5)
        weight.grad = None  # so that Adam passes it by


def is_matrix(weight: Tensor) -> bool:
    """Whether Muon suits a weight. Output layers, which have few rows, do better with Adam."""
    return weight.ndim == 2 and len(weight) > SEATS


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values pushed toward 1, by Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x
