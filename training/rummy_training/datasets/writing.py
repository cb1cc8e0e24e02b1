"""A dataset's folder: its shards, and dataset.json, which describes them."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Batch, Rules
from rummy_env.checks import MAX_SEED, switch, whole
from rummy_env.encoding import find_encoding
from rummy_env.files import write_atomic
from rummy_training.arena.entrants import AgentOrName, Entrant, choose_rules, derived_seed
from rummy_training.arena.schedule import Progress
from rummy_training.datasets.playing import play_block
from rummy_training.outputs import check_folder
from rummy_training.reports.summary import exact

FORMAT = 1
MAX_GAMES = 10**9
# A shard is all that is held in memory. A match is about eight rounds.
_ROUNDS_A_SHARD, _MATCHES_A_SHARD = 256, 32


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
        progress: Called with a label, the games written and the games wanted.
    """
    listed: list[Any] = list(agents) if isinstance(agents, list | tuple) else [agents]
    if not listed:
        raise ValueError("name at least one agent")
    games, seed = whole("games", games, 1, MAX_GAMES), whole("seed", seed, 0, MAX_SEED)
    dense, hidden = switch("dense", dense), switch("hidden", hidden)
    folder = check_folder(out)
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty; a dataset needs a new folder")
    rules = choose_rules(rules, listed)
    encoder = find_encoding(encoding)
    entrants = [Entrant.of(agent, rules) for agent in listed]
    drivers = [
        each.driver(rules, derived_seed("agent", seed, k)) for k, each in enumerate(entrants)
    ]
    kept: dict[str, Any] = {"record": not all(driver.batched for driver in drivers)}
    kept["history"] = max(driver.history for driver in drivers)
    description: dict[str, Any] = {
        "format": FORMAT,
        "agents": [{"name": each.name, "version": each.version} for each in entrants],
        "rules": rules.to_dict(),
        "encoding": f"{encoder.name}-{encoder.version}",
        "reward": reward,
        "dense": dense,
        "hidden": hidden,
        "seed": exact(seed),
        "versions": {package: version(package) for package in ("rummy-env", "numpy")},
    }

    size, rows = _ROUNDS_A_SHARD if rules.target is None else _MATCHES_A_SHARD, 0
    for shard, first in enumerate(range(0, games, size)):
        numbers = np.arange(first, min(first + size, games))
        seeds = np.array([derived_seed("dataset", seed, number) for number in numbers.tolist()])
        seating = (numbers[:, None] + np.arange(rules.players)) % len(drivers)
        batch = Batch(rules, len(seeds), seeds, reward=reward, dense=dense, autoreset=False, **kept)
        for driver in drivers:
            driver.begin(np.arange(len(seeds)), seeds)
        arrays = play_block(batch, encoder(rules, len(seeds)), drivers, seating, hidden)
        arrays["agents"] = seating[arrays["episodes"], arrays["seats"]].astype(np.int16)
        arrays["episodes"] += first
        arrays |= {"format": np.array(FORMAT), "game_seeds": seeds, "game_scores": batch.scores}
        rows += len(arrays["actions"])
        folder.mkdir(parents=True, exist_ok=True)
        _write_shard(folder / f"shard-{shard:08}.npz", arrays)
        del arrays  # or two shards would be in memory while the next is played
        written = first + len(seeds)
        counts = {"shards": shard + 1, "games": written, "rows": rows, "complete": written == games}
        text = json.dumps(description | counts, indent=2) + "\n"
        write_atomic(folder / "dataset.json", text.encode())
        if progress is not None:
            progress("writing", written, games)
    return folder


def _write_shard(path: Path, arrays: dict[str, Any]) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    write_atomic(path, content.getvalue())
