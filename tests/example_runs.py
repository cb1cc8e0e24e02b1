"""Running the files in examples/ as a user would."""

import runpy
import sys
from pathlib import Path

import rummy_training

EXAMPLES = Path(__file__).parents[1] / "examples"


def run_example(name, arguments, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def margin_after(name, arguments, monkeypatch):
    """What a learner's example has trained, against greedy. It is good to about ±3.5."""
    names = run_example(name, f"{arguments} --deals 2", monkeypatch)
    trained = names.get("agent") or names["model"]
    return rummy_training.evaluate(trained, against="greedy", deals=500)[0].margin
