"""The one check that an agent's seeds are independent, which every interval over seeds assumes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Seed:
    """One of the agents that stand for a method. None is unknown."""

    agent: str
    identity: str | None
    sampled: bool
    inputs: str | None
    budget: int | None
    training_seed: int | str | None = None


def check_independent(name: str, seeds: Sequence[Seed], results: np.ndarray | None = None) -> None:
    """Refuse copies of one agent, and runs or checkpoints that share a seed.

    `results` has a row for each seed. They show copies that have no identity.
    """
    for (i, one), (j, other) in combinations(enumerate(seeds), 2):
        if one.identity and other.identity:
            is_copy = one.identity == other.identity
        else:
            is_copy = results is not None and np.array_equal(results[i], results[j])
        both = f"{one.agent} and {other.agent}"
        if is_copy:
            raise ValueError(f"{both} are the same agent, not two seeds of {name}")
        if one.training_seed is not None and one.training_seed == other.training_seed:
            raise ValueError(f"{both} trained from the same seed, so they are not independent")
