"""A dataset's folder: its shards, and dataset.json, which describes them."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Batch, Rules
from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env._support.files import write_atomic
from rummy_env.agents import Driver
from rummy_env.encoding import Encoder, find_encoding
from rummy_training.datasets.playing import Arrays, Block, play_block
from rummy_training.measure.play.deals import Progress, derived_seed
from rummy_training.measure.play.entrants import AgentOrName, choose_rules, enter
from rummy_training.measure.wording import exact
from rummy_training.outputs import claim, is_empty

FORMAT = 1
MAX_GAMES = 10**9
_OF_AN_AGENT = "name", "version", "identity", "sampled"
# Games that are played together. A match is about eight rounds.
_ROUNDS_A_BLOCK, _MATCHES_A_BLOCK = 256, 32
_SHARD_BYTES = 128 * 2**20  # before compression; a shard is all that is held in memory


def write_dataset(
    agents: AgentOrName | Sequence[AgentOrName],
    out: str | os.PathLike[str],
    games: int = 1000,
    *,
    rules: Rules | str | None = None,
    encoding: str = "planes",
    reward: str = "margin",
    dense: bool = False,
    hidden: bool = False,
    seed: int = 0,
    sample: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Play games and write every seat's decisions to the new folder `out`, which is returned.

    Args:
        agents: One agent for all seats, or a list. Seat `s` of game `g` goes to agent `g + s`,
            counted round the list.
        rules: The rules, or a preset's name or file; by default a checkpoint's own.
        encoding: That of the observations, masks and actions, whatever the agents read.
        reward: "margin", "score" or "win".
        dense: Pay points as they are melded.
        hidden: Add each decision's state, which holds every hand and the stock.
        seed: Fixes the deals, which are not those of an evaluation, and the agents' choices.
        sample: Networks and models draw each move from their probabilities.
        progress: Called with a label, the games written and the games wanted.
    """
    listed: list[Any] = list(agents) if isinstance(agents, list | tuple) else [agents]
    if not listed:
        raise ValueError("name at least one agent")
    games, seed = whole("games", games, 1, MAX_GAMES), whole("seed", seed, 0, MAX_SEED)
    dense, hidden = switch("dense", dense), switch("hidden", hidden)
    rules = choose_rules(rules, listed)
    encoder = find_encoding(encoding)
    entrants = enter(listed, rules, sample)
    drivers = [
        each.driver(rules, derived_seed("agent", seed, k)) for k, each in enumerate(entrants)
    ]
    kept: dict[str, Any] = {"record": not all(driver.batched for driver in drivers)}
    kept["history"] = max(driver.history for driver in drivers)
    description: dict[str, Any] = {
        "format": FORMAT,
        "agents": [{key: getattr(each, key) for key in _OF_AN_AGENT} for each in entrants],
        "rules": rules.to_dict(),
        "encoding": f"{encoder.name}-{encoder.version}",
        "reward": reward,
        "dense": dense,
        "hidden": hidden,
        "seed": exact(seed),
        "versions": {package: version(package) for package in ("rummy-env", "numpy")},
    }

    deal = partial(Batch, rules, reward=reward, dense=dense, autoreset=False, **kept)
    counts = {"shards": 0, "games": 0, "rows": 0}
    with claim(out, folder=True) as folder:
        if not is_empty(folder):
            raise FileExistsError(f"{folder} is not empty; a dataset needs a new folder")
        played = _shards(rules, deal, encoder, drivers, games, seed, hidden, folder)
        with closing(played):
            for arrays in played:
                _write_shard(folder / f"shard-{counts['shards']:08}.npz", arrays)
                counts["shards"] += 1
                counts["games"] += len(arrays["game_seeds"])
                counts["rows"] += len(arrays["actions"])
                arrays.clear()  # or two shards would be in memory while the next is made
                facts = description | counts | {"complete": counts["games"] == games}
                write_atomic(folder / "dataset.json", f"{json.dumps(facts, indent=2)}\n".encode())
                if progress is not None:
                    progress("writing", counts["games"], games)
    return folder


def _shards(
    rules: Rules,
    deal: Callable[..., Batch],
    encoder: type[Encoder],
    drivers: Sequence[Driver],
    games: int,
    seed: int,
    hidden: bool,
    folder: Path,
) -> Generator[Arrays, None, None]:
    size = _ROUNDS_A_BLOCK if rules.target is None else _MATCHES_A_BLOCK
    for first in range(0, games, size):
        numbers = np.arange(first, min(first + size, games))
        seeds = np.array([derived_seed("dataset", seed, number) for number in numbers.tolist()])
        seating = (numbers[:, None] + np.arange(rules.players)) % len(drivers)
        batch = deal(len(seeds), seeds)
        for driver in drivers:
            driver.begin(np.arange(len(seeds)), seeds)
        with Block(folder) as block:
            paid = play_block(batch, encoder(rules, len(seeds)), drivers, seating, hidden, block)
            for own, arrays in block.shards(paid, _SHARD_BYTES):
                arrays["episodes"] = arrays["episodes"] + first
                arrays |= {"game_seeds": seeds[own], "game_scores": batch.scores[own]}
                yield arrays


def _write_shard(path: Path, arrays: Arrays) -> None:
    """As `np.savez_compressed` does, but with zlib's level 3, which is three times as fast."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as shard:
        for name, array in ({"format": np.array(FORMAT)} | arrays).items():
            with shard.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    write_atomic(path, content.getvalue())
