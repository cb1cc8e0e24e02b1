"""What a release does, in forms that can be stored and compared.

Run at a release, `python pins.py FOLDER` writes its pins. Stored pins are never rewritten.
"""

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import io
import json
import os
import pkgutil
import re
import sys
import warnings
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np

import rummy_env
import rummy_training
from rummy_env import Batch, Game, Rules
from rummy_training import cli, evaluate, load_agent

TABLES = {name: Rules.load(name) for name in ("round", "match300", "match500", "pagat", "bicycle")}
TABLES["three"] = Rules(players=3, layoffs="none", empty_stock="stop", rediscard=True)
TABLES["six"] = Rules(players=6, target=200, max_turns=60)
# Positions at each table.
POSITIONS = {"greedy": 1000, "expert": 1000, "search@40": 300, "champion": 600}
COMMANDS = [
    "train",
    "train sb3",
    "eval",
    "tournament",
    "exploit",
    "play",
    "replay",
    "hint",
    "bench",
]


def features():
    moved = importlib.util.find_spec("rummy_env.encoding")
    home = "rummy_env.encoding.features_v1" if moved else "rummy_training.learn.features"
    return importlib.import_module(home)


def parameters(function):
    def default(value):
        plain = isinstance(value, int | float | str | tuple | None)
        return repr(value) if plain else "required" if value is inspect.Parameter.empty else "given"

    listed = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each.default)] for each in listed]


def find(name):
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def public_names():
    """Every name in an `__all__` and each class's members, with parameters where it is callable."""
    names = [
        "rummy_env.envs.one_seat:RummyEnv",
        "rummy_env.envs.vector:RummyVectorEnv",
        "rummy_env.envs.sb3:RummyVecEnv",
        "rummy_env.cards:CARD_TEXTS",
        "rummy_training.sb3.policies:CardsPolicy",
        "rummy_training.sb3.policies:Scaled",
        "rummy_training.sb3.config:Config",
        "rummy_training.learn.network:Shape",
        "rummy_training.learn.config:Config",
    ]
    exported = []
    for package in (rummy_env, rummy_training):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in [package.__name__, *(m.name for m in found if "__main__" not in m.name)]:
            listed = getattr(importlib.import_module(module), "__all__", ())
            exported += [f"{module}:{name}" for name in listed]
    pinned = dict.fromkeys(names)
    for name in exported + names[:3]:
        value = find(name)
        is_error = isinstance(value, type) and issubclass(value, Exception)
        pinned[name] = parameters(value) if callable(value) and not is_error else None
        for base in value.__mro__ if isinstance(value, type) else ():
            for member in vars(base) if base.__module__.startswith("rummy_") else ():
                if not member.startswith("_"):
                    found = getattr(value, member)
                    pinned[f"{name}.{member}"] = parameters(found) if callable(found) else None
    return pinned


def flags(command):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        mock.patch.dict(os.environ, COLUMNS="200"),
    ):
        cli.main([*command.split(), "--help"])
    return sorted(set(re.findall(r"--[a-z][a-z-]+", out.getvalue())))


def digest(arrays):
    total = hashlib.sha256()
    for array in map(np.asarray, arrays):
        total.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return total.hexdigest()[:20]


def choose(masks, step):
    """A legal action for each row, which depends on no library's generator."""
    return np.array(
        [(a := np.flatnonzero(m))[(step * 7 + 3 * i) % len(a)] for i, m in enumerate(masks)]
    )


def in_batches(rules):
    for options in ({}, {"reward": "score", "dense": True}, {"reward": "win", "skip_forced": True}):
        batch = Batch(rules, 8, 5, **options)
        for _ in range(500):
            yield from (batch.observations, batch.masks, batch.states, batch.to_play)
            yield from batch.step(batch.sample_actions())
        yield batch.final_scores


def in_aec(rules):
    env = rummy_env.env(rules, dense=True)
    env.reset(seed=3)
    for step in range(400):
        if not env.agents:
            env.reset()
        seen, reward, over, _, _ = env.last()
        yield from (seen["observation"], seen["action_mask"], env.state(), reward, over)
        env.step(None if over else choose([seen["action_mask"]], step)[0])


def in_one_seat(rules):
    env = gymnasium.make("rummy_env/Rummy-v0", rules=rules, opponent=["greedy", "random", "expert"])
    seen, info = env.reset(seed=4)
    for step in range(300):
        yield from (seen, info["action_mask"], info["seat"], info["scores"])
        seen, reward, over, _, info = env.step(choose([info["action_mask"]], step)[0])
        yield from (reward, over)
        if over:
            yield seen
            seen, info = env.reset()


def in_vectors(rules):
    for opponent in ("greedy", ["random", "expert"]):
        envs = rummy_env.sb3_vec_env(4, rules=rules, opponent=opponent, dense=True)
        envs.seed(6)
        yield envs.reset()
        for step in range(150):
            yield from envs.step(choose(envs.action_masks(), step))[:3]


PLAYS = {"batch": in_batches, "aec": in_aec, "one seat": in_one_seat, "vector": in_vectors}


def positions(rules, count):
    """Views with a choice, from games in which expert's moves alternate with arbitrary ones."""
    expert, seed, made = load_agent("expert", rules), 0, 0
    while True:
        game, seed = Game(rules, seed), seed + 1
        for step in range(120):
            if game.is_over:
                break
            view = game.view(game.to_play)
            legal = view.legal_moves()
            if len(legal) > 1:
                yield view
                if (made := made + 1) == count:
                    return
            game.play(expert.act(view) if step % 5 else legal[step // 5 % len(legal)])


def moves(name, rules):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        agent = load_agent(name, rules, 1)
    views = list(positions(rules, POSITIONS[name]))
    return agent, views, [view.action_id(agent.act(view)) for view in views]


def feature_arrays(rules):
    batch, expert = Batch(rules, 24, 8), load_agent("expert", rules)
    for step in range(70):
        best = expert.act_batch(batch.observations, batch.masks)
        batch.step(best if step % 3 else batch.sample_actions(), where=np.arange(24) * 3 > step)
    states, stock = batch.states, rummy_env.spec(rules).state["stock_size"].slice.start
    module = features()
    rows = module.describe(batch.observations, batch.masks)._asdict()
    draws = module.describe_draws(states, np.flatnonzero(states[:, stock])[::4])._asdict()
    hidden = module.describe_hidden(states, np.arange(24))
    return rows | {f"draws.{name}": array for name, array in draws.items()} | {"hidden": hidden}


def evaluations():
    pairs = [
        ("expert", "greedy", "round"),
        ("random", "greedy", "six"),
        ("search@8", "random", "three"),
    ]
    results = [evaluate(a, b, TABLES[rules], 6, 2)[0] for a, b, rules in pairs]
    return [[*result.margins.tolist(), *result.wins.tolist()] for result in results]


def zip_inputs():
    views = list(positions(Rules(), 40))
    return np.array([v.observation for v in views]), np.array([v.action_mask for v in views]) != 0


def write(folder):
    from sb3_contrib import MaskablePPO

    from rummy_training.learn.network import Shape
    from rummy_training.sb3.policies import CardsPolicy

    pins = {"names": public_names(), "flags": {command: flags(command) for command in COMMANDS}}
    pins["evaluations"] = evaluations()
    pins["digests"] = {f"{p}/{t}": digest(PLAYS[p](TABLES[t])) for p in PLAYS for t in TABLES}
    samples = Path(__file__).parents[1] / "samples"
    pins["samples"] = {
        path.relative_to(samples).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(samples.rglob("*"))
        if path.is_file()
    }
    arrays = {f"features/{t}/{n}": a for t in TABLES for n, a in feature_arrays(TABLES[t]).items()}
    for name, table in ((name, table) for name in POSITIONS for table in TABLES):
        agent, views, actions = moves(name, TABLES[table])
        arrays[f"moves/{name}/{table}"] = np.array(actions, np.int16)
        if name == "champion":  # rounding may settle these either way on another processor
            tops = np.array([sorted(agent.preferences(view).values())[-2:] for view in views])
            arrays[f"ties/{table}"] = tops[:, 1] - tops[:, 0] < 1e-5
    keywords = {"policy_kwargs": {"shape": Shape(8, 16, 8), "net_arch": []}, "n_steps": 32}
    model = MaskablePPO(CardsPolicy, rummy_env.sb3_vec_env(4), seed=0, **keywords).learn(256)
    model.save(folder / "cards.zip")
    agent = load_agent(f"sb3:{folder / 'cards.zip'}")
    arrays["zip/chances"], arrays["zip/values"] = agent.evaluate_batch(*zip_inputs())
    np.savez_compressed(folder / "arrays.npz", **arrays)
    lines = [
        f' "{part}": {{\n'
        + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in table.items())
        + "\n }"
        if isinstance(table, dict)
        else f' "{part}": {json.dumps(table)}'
        for part, table in pins.items()
    ]
    (folder / "pins.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
