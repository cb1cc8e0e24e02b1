"""Train the networks of the two pools, each from nothing, and write their weights to a folder.

    python scripts/make_pools.py runs/pools

It goes on where it stopped. The shipped weights, in rummy_env/agents/networks/, are frozen, and
another processor rounds differently, so a repeat gives players of the same kind and not the same.
"""

import re
from pathlib import Path

import cyclopts
import torch
from safetensors.numpy import load_file, save_file

from rummy_env.features import features_v1
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.runs import harness
from rummy_training.runs.config import build_config
from rummy_training.runs.monitor import Watch

# A share of every network's games has other rules, so that no option or table is new to it.
OTHER_RULES = [
    {"share": 0.05, "rules": "round", "final_discard": False},
    {"share": 0.03, "rules": "match500"},
    {"share": 0.04, "rules": "pagat"},
    {"share": 0.03, "rules": "bicycle"},
    {"share": 0.02, "rules": "round", "players": 3, "layoffs": "none", "empty_stock": "stop"},
    {"share": 0.07, "rules": "round", "players": 4},
    {"share": 0.03, "rules": "round", "players": 6, "target": 300, "max_turns": 60},
    {"share": 0.01, "rules": "round", "players": 8, "hand_size": 5, "rediscard": True},
    {"share": 0.01, "rules": "round", "hand_size": 4, "jokers": 1, "packs": 2, "layoffs": "none"},
]
# They play only themselves, and the last weights are kept, so no other player shapes them.
COMMON = {
    "mix": OTHER_RULES,
    "opponents": [],
    "opponent_share": 0.0,
    "baselines": ["random"],
    "evaluations": 1,
    "evaluation_deals": 2,
    "threads": 1,
    "games": 1280,
    **{"shards": 1, "rollout": 24, "clip": 0.2, "averaging": 0.9, "snapshot_every": 25},
    **{"entropy": 0.08, "gae_lambda": 0.88, "others_gae_lambda": 0.88, "value_weight": 2.0},
}
RECIPES = {
    "margin-net-v1": {"seed": 1001, "steps": 3_000_000},
    "win-net-v1": {"seed": 1002, "steps": 3_000_000, "reward": "win"},
    "novice-net-v1": {"seed": 2001, "steps": 200_000, "games": 512},
    "regular-net-v1": {"seed": 2002, "steps": 700_000},
    "veteran-net-v1": {"seed": 2003, "steps": 3_000_000},
    "table-net-v1": {"seed": 1003, "steps": 2_500_000, "tables": [2, 3, 4], "move_width": 48},
    "pips-net-v1": {"seed": 1004, "steps": 2_500_000, "scoring": "pips", "hand_size": 8},
    "match-net-v1": {"seed": 1005, "steps": 2_500_000, "reward": "match", "target": 200},
    "belief-net-v1": {"seed": 1006, "steps": 2_500_000, "beliefs": True},
}
# Good networks play much alike, whatever they were paid for. So these lose the features whose names
# match, and then learn to play without them.
BLIND_TO = {
    "margin-net-v1": "key|pickup|pile",
    "match-net-v1": "risk|rival",
    "pips-net-v1": "draw[s_]|two_off|outs|lonely|unseen",
}
RELEARNING = {"steps": 500_000, "matrix_rate": 0.006, "learning_rate": 0.0015, "entropy": 0.03}


def blind_learner(pattern: str) -> type[Learner]:
    class Blind(Learner):
        def restore(self, parts):
            for layer in ("card", "table", "move"):
                weight = getattr(self.network, layer).weight
                seen = torch.ones(weight.shape[1])
                for column, entry in enumerate(getattr(features_v1, layer.upper())):
                    seen[column] = not re.search(pattern, entry.name)
                weight.register_hook(seen.mul)
                for weights in parts.values():
                    weights.get(f"{layer}.weight", seen).mul_(seen)
            super().restore(parts)

    return Blind


def trained(learner: type[Learner], run: Path, settings: dict) -> Path:
    """The last checkpoint of a run, which goes on if it was stopped."""
    begun = (run / "resume.safetensors").exists()
    config = build_config(Config, "selfplay", COMMON | settings)
    return harness.run(learner, config, run, begun, not begun, Watch(), None) / "latest.safetensors"


def make(out: Path, *names: str) -> None:
    """Write NAME.safetensors to OUT for these networks, or for all."""
    for name in names or RECIPES:
        last = trained(Learner, out / name, RECIPES[name])
        if name in BLIND_TO:
            settings = RECIPES[name] | RELEARNING | {"start_from": str(last)}
            last = trained(blind_learner(BLIND_TO[name]), out / f"{name}-blind", settings)
        weights = load_file(last)
        playing = {k: v for k, v in weights.items() if not k.startswith(("critic.", "luck."))}
        save_file(playing, out / f"{name}.safetensors")


if __name__ == "__main__":
    cyclopts.run(make)
