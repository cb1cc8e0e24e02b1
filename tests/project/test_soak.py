"""A short soak, and proof that its checks can fail."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rummy_env import Batch

soak = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "soak.py")))


def test_random_rules_break_no_invariant():
    assert sum(soak.soak_one(seed, games=16, steps=200) for seed in range(40)) > 0


def lose_a_card(batch):
    batch._states["cards"][0, -1] = (batch._states["cards"][0, -1] + 1) % 52


def spoil_an_observation(batch):
    batch._observations[0, 0] += 1


def spoil_a_mask(batch):
    batch._masks[0, -1] = True


@pytest.mark.parametrize("fault", [lose_a_card, spoil_an_observation, spoil_a_mask])
def test_an_inspection_finds(fault):
    batch = Batch(num_games=2)
    soak.inspect(batch)
    fault(batch)
    with pytest.raises(AssertionError):
        soak.inspect(batch)


def test_wrong_rewards_are_found():
    soak.check_returns(np.array([[0.3, -0.3]]), np.array([[40, 10]]), "margin", False)
    with pytest.raises(AssertionError):
        soak.check_returns(np.array([[-0.3, 0.3]]), np.array([[40, 10]]), "margin", False)
    with pytest.raises(AssertionError, match="partners"):
        soak.check_returns(np.array([[0.3, -0.3, 0, 0]]), np.array([[40, 10] * 2]), "margin", True)
