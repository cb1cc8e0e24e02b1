"""Training as one of several processes under `torchrun`, or alone."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed

from rummy_training.loading import Snapshot
from rummy_training.runs.trainer import OneProcess, Value


class Ranks(OneProcess):
    """This process's place among the others, and its device."""

    def __init__(self, rank: int = 0, size: int = 1, scratch: str = "") -> None:
        self.rank, self.size, self.device = rank, size, torch.device("cpu")
        self._scratch = scratch  # a folder for files that rank 0 sends
        self._gpu_group: Any = None  # None is the default group, over gloo

    def average(self, tensor: Tensor) -> Tensor:
        """Replace a tensor by its mean over the ranks."""
        if self.size > 1:
            with _together():
                distributed.all_reduce(tensor, group=self._gpu_group if tensor.is_cuda else None)
            tensor /= self.size
        return tensor

    def mean(self, *values: float) -> list[float]:
        return self.average(torch.tensor(values, dtype=torch.float64)).tolist()

    def total(self, *counts: int) -> list[int]:
        """Each count's sum over the ranks."""
        return [round(mean * self.size) for mean in self.mean(*counts)]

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

    def agent_names(self, names: Sequence[str]) -> list[str]:
        """Names by which this rank can load the agents, whose files only rank 0 need have."""
        sent = self.from_first(lambda: list(map(Snapshot.of, names))) if self.size > 1 else []
        local = list(names)
        for place, snapshot in enumerate(sent):
            if self.rank:
                local[place] = snapshot.write(tempfile.mkdtemp(dir=self._scratch))
        return local

    def use_device(self, name: str) -> None:
        """`auto` is the CPU. Ranks share GPUs if there are too few."""
        gpus, local_rank = torch.cuda.device_count(), int(os.environ.get("LOCAL_RANK", 0))
        # NCCL refuses two ranks on one GPU, and some builds lack it. Gloo then does the work.
        has_own_gpu = name == "cuda" and local_rank < gpus
        if name == "auto":
            name = "cpu"
        if name == "cuda":
            name = f"cuda:{local_rank % max(gpus, 1)}"
        try:
            self.device = torch.zeros(1, device=name).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ValueError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None
        if self.size > 1 and self.mean(has_own_gpu and distributed.is_nccl_available()) == [1]:
            torch.cuda.set_device(self.device)
            self._gpu_group = distributed.new_group(backend="nccl")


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
    distributed.init_process_group("gloo")
    try:
        with tempfile.TemporaryDirectory(prefix="rummy-rank-") as scratch:
            yield Ranks(distributed.get_rank(), distributed.get_world_size(), scratch)
    finally:
        distributed.destroy_process_group()
