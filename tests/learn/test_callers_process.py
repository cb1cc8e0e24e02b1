"""A library call leaves its caller's process as it found it. A command may tune its own."""

import os
import random
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from unittest import mock

import matplotlib
import numpy as np
import pytest
import torch
from tiny_runs import both_trainers, command, train

import rummy_training
from rummy_training.runs import monitor, process


def settings():
    with ThreadPoolExecutor(1) as new_thread:
        threads = torch.get_num_threads(), new_thread.submit(torch.get_num_threads).result()
    return {
        "threads": threads,
        "python": random.getstate(),
        "numpy": np.random.get_state()[1].tolist(),
        "torch": torch.get_rng_state().tolist(),
        "checks": torch.distributions.Distribution._validate_args,
        "signals": [signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM)],
        "environment": dict(os.environ),
        "filters": list(warnings.filters),
        "matplotlib": dict(dict.items(matplotlib.rcParams)),  # reading "backend" would choose one
        "path": list(sys.path),
        "streams": (sys.stdout, sys.stderr),
    }


@pytest.fixture
def allocator(monkeypatch):
    libc = mock.Mock()
    monkeypatch.setattr(process, "ctypes", mock.Mock(CDLL=lambda _: libc))
    monkeypatch.setattr(process, "platform", mock.Mock(libc_ver=lambda: ("glibc", "2.36")))
    return libc.mallopt


@pytest.fixture
def three_threads():
    with process.torch_threads(3):
        yield


@both_trainers
@pytest.mark.usefixtures("three_threads")
def test_library_calls_change_nothing(tmp_path, allocator, trainer):
    train(trainer, tmp_path / "warm", steps=1)  # libraries change some of these when imported
    before, both_began = settings(), Barrier(2, timeout=60)

    def overlap(row):
        both_began.wait()
        assert torch.get_num_threads() == 1

    run = train(trainer, tmp_path / "run", steps=1)
    assert settings() == before
    with ThreadPoolExecutor(2) as threads:
        train(trainer, tmp_path / "group", steps=1, seeds=2, executor=threads, callback=overlap)
    assert settings() == before
    with pytest.raises(ZeroDivisionError):
        train(trainer, tmp_path / "failed", callback=lambda _: 1 / 0)
    rummy_training.write_dataset(run, tmp_path / "data", 1)
    assert settings() == before
    assert not allocator.called


@both_trainers
@pytest.mark.usefixtures("plain_curves")
def test_the_command_tunes_its_allocator(tmp_path, allocator, trainer):
    assert command(trainer, tmp_path, "--set=steps=1") == 0
    assert allocator.called


@pytest.mark.usefixtures("plain_curves")
def test_no_other_run_has_the_generators_while_one_loads_or_plays_agents(tmp_path, monkeypatch):
    were_free = []

    def is_free():
        if taken := process.RNG_LOCK.acquire(blocking=False):
            process.RNG_LOCK.release()
        return taken

    def watched(work):
        def call(*arguments):
            with ThreadPoolExecutor(1) as other:
                were_free.append(other.submit(is_free).result())
            return work(*arguments)

        return call

    monkeypatch.setattr(monitor, "load_agent", watched(monitor.load_agent))
    monkeypatch.setattr(monitor, "evaluate", watched(monitor.evaluate))
    train("selfplay", tmp_path, steps=1)
    assert were_free == [False] * 4
