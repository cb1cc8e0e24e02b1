"""A small sample of every kind of file that a release writes. Paths are in the working folder."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pinned_play import TABLES, midgames, outputs
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import rummy_env
import rummy_training
from rummy_env import Game, Rules
from rummy_env.agents import Driver
from rummy_env.record import save_game
from rummy_training import cli
from rummy_training.models import Network, Shape
from rummy_training.sb3 import CardsPolicy, MenuPolicy

SHORT = Rules(max_turns=12)
_SHARED = {"max_turns": SHORT.max_turns, "threads": 1, "baselines": ["greedy"], "quiet": True}
_SELF_PLAY = _SHARED | {"steps": 150, "games": 16, "rollout": 4, "opponents": ["greedy"]}
_SELF_PLAY |= {"card_width": 4, "table_width": 4, "move_width": 4}
_SELF_PLAY |= {"evaluations": 1, "evaluation_deals": 2}
_SB3 = _SHARED | {"trainer": "sb3", "steps": 96, "num_envs": 8, "n_steps": 4, "batch_size": 32}
_SB3 |= {"opponent": "greedy", "hidden": [4], "eval_every": 1e6, "eval_deals": 2}


class OwnNetwork(Network):
    """A user's class. A stored checkpoint names it and this module."""


RUNS = {
    "run-selfplay": _SELF_PLAY | {"snapshot_every": 1, "mix": [{"share": 0.25, "players": 3}]},
    "run-beliefs": _SELF_PLAY | {"beliefs": True, "averaging": 0.0, "snapshot_share": 0.0},
    "run-sb3": _SB3,
    "seeds": _SELF_PLAY | {"seeds": 2, "snapshot_share": 0.0},
}
CHECKPOINTS = {
    "own-class": _SELF_PLAY | {"network": OwnNetwork},
    "sb3-mlp": _SB3 | {"network": "mlp", "encoding": "menu"},
    "sb3-cards": _SB3 | {"network": "cards"},
}
ZIPS = {
    "menu.zip": (PPO, MenuPolicy, "menu", {"net_arch": [8]}),
    "cards.zip": (MaskablePPO, CardsPolicy, "planes", {"shape": Shape(4, 4, 4)}),
}
# Each keeps its deals in the journal that it is given.
RESULTS = {
    "evaluation": lambda journal: rummy_training.evaluate(
        "run-selfplay", ["greedy", "random"], SHORT, 4, 1, compare="expert", adjust_luck=True,
        keep_games=1, resume=journal,
    ),
    "tournament": lambda journal: rummy_training.tournament(
        ["greedy", "champion-v2", "sb3:menu.zip"], SHORT, 4, 2, resume=journal
    ),
    "comparison": lambda journal: rummy_training.compare(
        "seeds", "run-sb3", against="greedy", deals=4, seed=3, resume=journal
    ),
}  # fmt: skip


def train(folder, **settings):
    with ThreadPoolExecutor(1) as pool:
        rummy_training.train(folder, executor=pool if "seeds" in settings else None, **settings)


def write_dataset(folder):
    options = {"rules": SHORT.replace(players=3), "dense": True, "hidden": True, "seed": 4}
    return rummy_training.write_dataset(["expert", "greedy"], folder, 2, **options)


def score_card(journals):
    return rummy_training.score("seeds", deals=2, resume=journals)


def review():
    game = Game.from_position(Rules(), ["AS 2H 2S", 2], "KD AH 5D 4H AD", phase="play", seed=1)
    game.play("discard AS")
    return rummy_training.review(game, seat=0, samples=64)


def write_bench(folder):
    words = ["bench", "--only=players", "--seconds=0.001", "--repeats=2", f"--report={folder}"]
    assert cli.main(words) == 0


def network_outputs():
    """What each checkpoint and zip makes of some positions: chances and values, or moves."""
    names = [path.as_posix() for path in Path().rglob("*.safetensors") if path.stem != "resume"]
    arrays = {}
    for name in [*names, *(f"sb3:{name}" for name in ZIPS)]:
        agent = rummy_training.load_agent(name, SHORT)
        if name.endswith(("menu.zip", "sb3-mlp.safetensors")) or name.startswith("run-sb3"):
            found = {"moves": Driver(agent, SHORT).actions(midgames(SHORT, 24), np.arange(24))}
        else:
            found = outputs(agent, SHORT, 8)
        arrays |= {f"{name}/{part}": array for part, array in found.items()}
    return arrays


def hashes(folder):
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def write_files():
    for name, settings in (RUNS | CHECKPOINTS).items():
        train(name, **settings)
    for name in CHECKPOINTS:
        Path(name, "latest.safetensors").rename(f"{name}.safetensors")
        shutil.rmtree(name)
    for name, (algorithm, policy, encoding, keywords) in ZIPS.items():
        env = rummy_env.sb3_vec_env(4, encoding=encoding)
        algorithm(policy, env, seed=0, n_steps=16, policy_kwargs=keywords).learn(64).save(name)
    for name, results in RESULTS.items():
        Path(f"{name}.json").write_text(results(f"{name}.jsonl").to_json())
    Path("card.json").write_text(score_card("card-journals").to_json())
    Path("positions-card.json").write_text(rummy_training.score("greedy", "positions", 5).to_json())
    assert cli.main(["positions", "--seed=3", "--count=1", "--out=positions.json"]) == 0
    write_dataset("dataset")
    write_bench("bench")
    game, expert = Game(TABLES["match300"], 14), rummy_training.load_agent("expert")
    while game.round_number < 2:
        game.play(expert.act(game.view(game.to_play)))
    game.forfeit()
    save_game(game, "record.json")
    Path("review.json").write_text(review().to_json())

    # Nothing reads these again, or they are large and repeat another file.
    unread = "**/tensorboard", "**/*.png", "**/.lock", "**/*.lock", "bench/*.md"
    for pattern in (
        *unread,
        "run-beliefs/best.*",
        "run-beliefs/checkpoints",
        "seeds/*/checkpoints",
    ):
        for path in list(Path().glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
