"""Muon for the weight matrices and Adam for the rest.

`torch.optim.Muon` works in bfloat16, which most CPUs emulate slowly; this one stays in float32.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from rummy_training.models.critics import SEATS

_MOMENTUM = 0.9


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
                # A CPU pays for the padding of a stack, and a GPU for the number of operations.
                stacks = [[weight] for weight in due] if due[0].is_cpu else [due]
                list(apply(partial(self._step_matrices, group), stacks))
        return super().step(closure)

    @torch.no_grad()
    def _step_matrices(self, group: dict[str, Any], weights: list[Any]) -> None:
        updates, rate = [], group["lr"] * group["matrix_scale"]
        for weight in weights:
            if not (state := self.state[weight]):  # Adam wants a step in all that it loads
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            updates.append(weight.grad.lerp(state["momentum"], _MOMENTUM))
        for weight, direction in zip(weights, _orthogonal(updates), strict=True):
            # Muon's steps never shrink, so without decay the weights would wander off.
            weight.mul_(1 - rate * group["matrix_decay"])
            weight.sub_(direction, alpha=rate * 0.2 * max(weight.shape) ** 0.5)
            weight.grad = None  # so that Adam passes it by


def is_matrix(weight: Tensor) -> bool:
    """Whether Muon suits a weight. Output layers, which have few rows, do better with Adam."""
    return weight.ndim == 2 and len(weight) > SEATS


def _orthogonal(matrices: Sequence[Tensor]) -> list[Tensor]:
    """The matrices with their singular values pushed toward 1, by Newton-Schulz steps."""
    wide = [m.T if len(m) > m.shape[1] else m for m in matrices]
    x, add_product = wide[0], torch.addmm
    if len(wide) > 1:  # padded with zeros, which change nothing
        x = x.new_zeros(len(wide), max(map(len, wide)), max(m.shape[1] for m in wide))
        add_product = torch.baddbmm  # type: ignore[assignment]
        for padded, m in zip(x, wide, strict=True):
            padded[: len(m), : m.shape[1]] = m
    x = x / (x.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = x @ x.mT
        x = add_product(x, add_product(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    pairs = zip(x if len(wide) > 1 else [x], matrices, strict=True)
    return [(y.T if len(m) > m.shape[1] else y)[: len(m), : m.shape[1]] for y, m in pairs]
