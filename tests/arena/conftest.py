import pytest

from rummy_training.arena import workers


@pytest.fixture
def played(monkeypatch):
    """The deals that are really played."""
    deals, play = [], workers.play_block
    monkeypatch.setattr(workers, "play_block", lambda b, *a: deals.extend(b.part) or play(b, *a))
    return deals
