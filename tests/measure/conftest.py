import sys

import pytest

from rummy_training import cli
from rummy_training.measure.play import job
from rummy_training.measure.statistics import ratings


@pytest.fixture
def played(monkeypatch):
    """The deals that are really played."""
    deals, play = [], job.play_block
    monkeypatch.setattr(job, "play_block", lambda b, *a: deals.extend(b.part) or play(b, *a))
    return deals


@pytest.fixture
def rummy(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(ratings, "_RESAMPLES", 50)
    monkeypatch.setenv("COLUMNS", "80")
    return lambda words: (cli.main(words.split()), *capsys.readouterr())
