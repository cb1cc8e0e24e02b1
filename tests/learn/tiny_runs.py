"""Runs of either trainer that take a fraction of a second."""

import pytest

import rummy_training
from rummy_training import checkpoint
from rummy_training.cli import main

_SHARED = {"max_turns": 6, "threads": 1, "baselines": ["greedy"]}
TINY = {
    "selfplay": _SHARED
    | {"steps": 150, "games": 16, "rollout": 4, "opponents": ["greedy"], "evaluations": 2}
    | {"card_width": 4, "table_width": 4, "move_width": 4, "evaluation_deals": 2},
    "sb3": _SHARED
    | {"steps": 96, "num_envs": 8, "n_steps": 4, "batch_size": 32, "opponent": "greedy"}
    | {"hidden": [4], "eval_every": 1e6, "eval_deals": 2},
}
both_trainers = pytest.mark.parametrize("trainer", TINY)


def train(trainer, out, **changes):
    return rummy_training.train(out, trainer=trainer, quiet=True, **TINY[trainer] | changes)


def resume(trainer, out, **changes):
    return rummy_training.train(out, trainer=trainer, quiet=True, resume=True, **changes)


def command(trainer, out, *words, tiny=True):
    changes = [f"--set={key}={value}" for key, value in TINY[trainer].items() if tiny]
    return main(["train", *["sb3"] * (trainer == "sb3"), f"--out={out}", *changes, *words])


def header(folder):
    return checkpoint.read_header(folder / "latest.safetensors")


def weights(folder):
    tensors = checkpoint.load(folder / "latest.safetensors")[1]
    return {name: tensor.tolist() for name, tensor in tensors.items()}


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
