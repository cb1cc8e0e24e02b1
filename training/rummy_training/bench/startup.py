"""Start-up times, each from the launch of a new interpreter to its exit."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

AEC = """
import rummy_env
env = rummy_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""

BATCH = """
import rummy_env
batch = rummy_env.Batch(rummy_env.Rules(), num_games=1024, seed=0)
batch.step(batch.sample_actions())
"""

TRAIN = """
import tempfile
import rummy_training
with tempfile.TemporaryDirectory() as folder:
    rummy_training.train(folder, steps=1, games=16, evaluation_deals=2, threads=1, quiet=True)
"""

# The least that any PettingZoo environment on Numba could cost.
YARDSTICK = """
import numba
import pettingzoo

@numba.njit(cache=True)
def successor(number):
    return number + 1

successor(1)
"""


def warm(scripts: Mapping[str, str], repeats: int) -> dict[str, list[float]]:
    """Seconds for each run of each script, in turns, after a round that fills the cache."""
    with TemporaryDirectory() as folder:
        paths = {name: _saved(script, folder, name) for name, script in scripts.items()}
        rounds = [{name: _seconds(paths[name]) for name in paths} for _ in range(repeats + 1)]
    return {name: [seconds[name] for seconds in rounds[1:]] for name in paths}


def cold(script: str) -> tuple[float, ...]:
    """Seconds for one run with an empty compile cache."""
    with TemporaryDirectory() as folder:
        return (_seconds(_saved(script, folder, "cold"), NUMBA_CACHE_DIR=folder),)


def _saved(script: str, folder: str, name: str) -> Path:
    path = Path(folder, f"start_{name}.py")
    path.write_text(script)
    return path


def _seconds(path: Path, **variables: str) -> float:
    start = perf_counter()
    run = subprocess.run(
        [sys.executable, path], env=os.environ | variables, capture_output=True, text=True
    )
    if run.returncode:
        raise OSError(f"a start-up script failed: {run.stderr.strip()[-500:]}")
    return perf_counter() - start
