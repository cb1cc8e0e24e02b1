"""A dataset's folder: its shards, and dataset.json, which describes them."""

import io
import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from rummy_env import Batch, Rules
from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env._support.files import write_atomic
from rummy_env.encoding import find_encoding
from rummy_training.datasets.playing import Arrays, Block
from rummy_training.measure.deals import Progress, derived_seed
from rummy_training.measure.entrants import AgentOrName, choose_rules, enter
from rummy_training.measure.wording import exact
from rummy_training.outputs import claim, is_empty, package_versions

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
    options: dict[str, Any] = {"reward": reward, "dense": dense, "autoreset": False}
    options["record"] = not all(driver.batched for driver in drivers)
    options["history"] = max(driver.history for driver in drivers)
    facts: dict[str, Any] = {
        "format": FORMAT,
        "agents": [{key: getattr(each, key) for key in _OF_AN_AGENT} for each in entrants],
        "rules": rules.to_dict(),
        "encoding": f"{encoder.name}-{encoder.version}",
        "reward": reward,
        "dense": dense,
        "hidden": hidden,
        "seed": exact(seed),
        "versions": package_versions(),
    } | dict.fromkeys(("shards", "games", "rows"), 0)
    size = _ROUNDS_A_BLOCK if rules.target is None else _MATCHES_A_BLOCK
    with claim(out, folder=True) as folder:
        if not is_empty(folder):
            raise FileExistsError(f"{folder} is not empty; a dataset needs a new folder")
        for first in range(0, games, size):
            numbers = range(first, min(first + size, games))
            seeds = np.array([derived_seed("dataset", seed, number) for number in numbers])
            with TemporaryFile(dir=folder) as file:
                block = Block(Batch(rules, len(seeds), seeds, **options), first, seeds, file)
                block.play(drivers, encoder(rules, len(seeds)), hidden)
                for arrays in block.shards(_SHARD_BYTES):
                    _write_shard(folder, arrays, facts, games)
                    if progress is not None:
                        progress("writing", facts["games"], games)
    return folder


def _write_shard(folder: Path, arrays: Arrays, facts: dict[str, Any], games: int) -> None:
    """Write and count the next shard, as `np.savez_compressed` would but at a faster level."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as shard:
        for name, array in ({"format": np.array(FORMAT)} | arrays).items():
            with shard.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    write_atomic(folder / f"shard-{facts['shards']:08}.npz", content.getvalue())
    facts["shards"] += 1
    facts["games"] += len(arrays["game_seeds"])
    facts["rows"] += len(arrays["actions"])
    text = json.dumps(facts | {"complete": facts["games"] == games}, indent=2) + "\n"
    write_atomic(folder / "dataset.json", text.encode())
