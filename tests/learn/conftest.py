import os

import pytest

from rummy_env._support import files
from rummy_training.learn import exploit
from rummy_training.learn.config import Config
from rummy_training.runs import monitor


@pytest.fixture
def plain_curves(monkeypatch):
    """Drawing the curve would take most of a tiny run's time."""
    monkeypatch.setattr(monitor, "draw_curve", lambda rows, path: files.write_atomic(path, b"png"))


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def small_attacks(monkeypatch, plain_curves):
    small = {"games": 16, "rollout": 4, "evaluation_deals": 2}
    monkeypatch.setattr(exploit, "Config", lambda **given: Config(**given | small))
