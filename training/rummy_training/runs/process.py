"""Settings of the whole process that a run borrows and gives back: threads, generators, signals."""

import ctypes
import platform
import random
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from rummy_env._support.threads import usable_cores

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# Held by a run while it uses the global generators, or loads or plays an agent, which saves and
# restores them. A run in another thread would otherwise have them changed under it.
RNG_LOCK = threading.RLock()


def tune_allocator() -> None:
    """Make training faster. It cannot be undone, so only a process of our own may call this."""
    if platform.libc_ver()[0] == "glibc":
        # Tensors change size at every step, and glibc would map and unmap each one.
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 2**25)
        libc.mallopt(_TRIM_THRESHOLD, 2**28)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Use this many torch threads, or with 0 up to two: the layers are too small for more."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or min(2, before, usable_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(*stream: int) -> Iterator[None]:
    """Seed the global generators and then put them back. Runs in other threads wait meanwhile."""
    seed = int(np.random.SeedSequence(stream).generate_state(1)[0]) if stream[1:] else stream[0]
    with RNG_LOCK, torch.random.fork_rng(devices=[]):
        before = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])


@contextmanager
def out_of_memory(config: object, *names: str) -> Iterator[None]:
    """Turn a failed allocation into one line that names the settings which need the memory."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_torchs = isinstance(error, torch.OutOfMemoryError) or "allocate memory" in str(error)
        if not isinstance(error, MemoryError) and not is_torchs:
            raise
        sizes = ", ".join(f"{name}={getattr(config, name)}" for name in names)
        raise MemoryError(f"out of memory with {sizes}; lower one of them") from None


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Hold back the first Ctrl-C or SIGTERM, so that a run can stop between two iterations."""
    asked = threading.Event()

    def note(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    in_main = threading.current_thread() is threading.main_thread()
    kinds = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    # A handler that Python did not install reads as None, and could not be put back.
    before = {k: signal.signal(k, note) for k in kinds if signal.getsignal(k) is not None}
    try:
        yield asked.is_set
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)
