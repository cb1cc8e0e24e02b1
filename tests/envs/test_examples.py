"""Each example runs. Those for TorchRL, Tianshou and RLlib run in other_libraries.py."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNS = {
    "aec_loop": ("", "player_2 scored"),
    "batch_search": ("", "take 4"),
    "house_rules": ("", "totals"),
    "maskable_ppo": ("--steps 1 --deals 10", "points a round against random"),
    "own_agent": ("--deals 5", "against greedy"),
    "self_play": ("--updates 2 --games 16", "update 2"),
    "text_agent": ("", "scores:"),
}


def test_none_is_left_out():
    elsewhere = Path(__file__).with_name("other_libraries.py").read_text()
    assert all(path.stem in RUNS or path.name in elsewhere for path in EXAMPLES.glob("*.py"))


@pytest.mark.parametrize("name", RUNS)
def test_example(name, tmp_path, monkeypatch, capsys):
    arguments, expected = RUNS[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out
