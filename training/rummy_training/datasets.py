"""Plays games in blocks, and writes each seat's trajectories as shards with a dataset.json."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from rummy_env import Batch, Rules
from rummy_env._support.checks import MAX_SEED, switch, whole
from rummy_env._support.files import write_atomic
from rummy_env.agents import Driver
from rummy_env.encoding import NO_MOVE, Encoder, find_encoding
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
_READ_BYTES = 2**19

Arrays = dict[str, np.ndarray]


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
    size = _MATCHES_A_BLOCK if rules.is_match else _ROUNDS_A_BLOCK
    with claim(out, folder=True) as folder:
        if not is_empty(folder):
            raise FileExistsError(f"{folder} is not empty; a dataset needs a new folder")
        for first in range(0, games, size):
            numbers = range(first, min(first + size, games))
            seeds = np.array([derived_seed("dataset", seed, number) for number in numbers])
            with TemporaryFile(dir=folder) as file:
                block = _Block(Batch(rules, len(seeds), seeds, **options), first, seeds, file)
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


class _Block:
    """The games of a batch, which are numbered from `first` and were dealt from these `seeds`.

    Long games outgrow memory, so their rows wait in a temporary `file`, in the order of play.
    """

    def __init__(self, batch: Batch, first: int, seeds: np.ndarray, file: IO[bytes]) -> None:
        self._batch, self._first, self._seeds, self._file = batch, first, seeds, file
        self._paid = np.zeros((len(batch), batch.rules.players))  # to each seat so far
        self._lengths = np.zeros(len(batch), np.int32)  # each game's rows so far
        self._owners: list[np.ndarray] = []  # each row's game and seat, as one number

    def play(self, drivers: Sequence[Driver], encoder: Encoder, hidden: bool) -> None:
        """Add a row for each decision, until every game is over."""
        batch, games = self._batch, np.arange(len(self._batch))
        moves = np.zeros(len(batch), np.int64)
        for driver in drivers:
            driver.begin(games, self._seeds)
        while (playing := ~batch.is_over).any():
            seats = batch.to_play
            agents = (self._first + games + seats) % len(drivers)
            for place, driver in enumerate(drivers):
                theirs = games[playing & (agents == place)]
                moves[theirs] = driver.actions(batch, theirs)
            # A move on a later page of a menu takes a row for each page.
            choosing = playing.copy()
            while len(rows := games[choosing]):
                seen = encoder.observations(batch.observations[rows], batch.masks[rows], rows)
                masks, actions = encoder.masks(batch.masks)[rows], encoder.actions_for(moves)
                decoded = encoder.decode(actions, choosing)
                self._add(
                    observations=seen,
                    masks=masks,
                    actions=actions[rows].astype(np.int16),
                    moves=decoded[rows].astype(np.int16),
                    seats=seats[rows].astype(np.int8),
                    agents=agents[rows].astype(np.int16),
                    episodes=self._first + rows,
                    steps=self._lengths[rows],
                    paid_before=self._paid[rows, seats[rows]],
                    **{"states": batch.states[rows]} if hidden else {},
                )
                self._owners.append(rows * batch.rules.players + seats[rows])
                self._lengths[rows] += 1
                choosing &= decoded == NO_MOVE
            self._paid += batch.step(moves, where=playing)[0]

    def _add(self, **columns: np.ndarray) -> None:
        self._row = np.dtype([(name, each.dtype, each.shape[1:]) for name, each in columns.items()])
        self._file.write(np.rec.fromarrays(list(columns.values()), self._row).data)

    def shards(self, most_bytes: int) -> Iterator[Arrays]:
        """As many whole games as fit in `most_bytes`, but at least one."""
        # Each row's place by game and seat. The sort is stable, so a seat's rows stay in order.
        places = np.concatenate(self._owners).argsort(kind="stable").argsort()
        starts, first = np.append(0, self._lengths.cumsum()), 0
        while first < len(self._seeds):
            most = starts[first] + most_bytes // self._row.itemsize
            games = slice(first, max(int(np.searchsorted(starts, most, "right")) - 1, first + 1))
            arrays = self._read(places - starts[first], starts[games.stop] - starts[first])
            arrays |= {"game_seeds": self._seeds[games], "game_scores": self._batch.scores[games]}
            yield arrays
            arrays.clear()  # or two shards would be in memory while the next is made
            first = games.stop

    def _read(self, places: np.ndarray, count: int) -> Arrays:
        """The rows whose places are from 0 to `count`, each paid what came before the next."""
        arrays = {name: np.empty(count, self._row[name]) for name in self._row.names or ()}
        step = max(1, _READ_BYTES // self._row.itemsize)
        self._file.seek(0)
        for targets in np.split(places, range(step, len(places), step)):
            rows = np.frombuffer(self._file.read(step * self._row.itemsize), self._row)
            wanted = (targets >= 0) & (targets < count)
            for name, column in arrays.items():
                column[targets[wanted]] = rows[name][wanted]
        episodes, seats, before = arrays["episodes"], arrays["seats"], arrays.pop("paid_before")
        terminals = np.append((np.diff(episodes) != 0) | (np.diff(seats) != 0), True)
        after = np.where(terminals, self._paid[episodes - self._first, seats], np.roll(before, -1))
        # A seat's first row also has what it was paid earlier, so that its rows sum to its due.
        before[np.roll(terminals, 1)] = 0
        return arrays | {"rewards": (after - before).astype(np.float32), "terminals": terminals}
