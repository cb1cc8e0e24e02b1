import pytest

from rummy_env import files
from rummy_training.runs import monitor


@pytest.fixture
def plain_curves(monkeypatch):
    """Drawing the curve would take most of a tiny run's time."""
    monkeypatch.setattr(monitor, "draw_curve", lambda rows, path: files.write_atomic(path, b"png"))
