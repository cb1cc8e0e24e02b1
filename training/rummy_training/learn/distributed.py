"""Training as one of several processes under `torchrun`, or alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed

from rummy_training.runs.trainer import OneProcess, Value


class Ranks(OneProcess):
    """This process's place among the others, and its device."""

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size, self.device = rank, size, torch.device("cpu")

    def average(self, tensor: Tensor) -> Tensor:
        """Replace a tensor by its mean over the ranks."""
        if self.size > 1:
            with _together():
                distributed.all_reduce(tensor)
            tensor /= self.size
        return tensor

    def mean(self, *values: float) -> list[float]:
        return self.average(torch.tensor(values, dtype=torch.float64)).tolist()

    def from_first(self, work: Callable[[], Value]) -> Value:
        if self.size == 1:
            return work()
        box: list[Any] = [None, None]
        if self.rank == 0:
            try:
                box[0] = work()
            except (ValueError, TypeError, OSError) as error:
                box[1] = error
        with _together():
            distributed.broadcast_object_list(box, device=torch.device("cpu"))
        if box[1] is not None:
            raise box[1]
        return box[0]

    def use_device(self, name: str) -> None:
        """`auto` is this rank's GPU if there is one, else the CPU."""
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cuda":
            name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        try:
            self.device = torch.zeros(1, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ValueError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(f"another rank has stopped; go on with --resume ({error})") from None


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Join the group that `torchrun` describes in the environment, if it does."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks()
        return
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
