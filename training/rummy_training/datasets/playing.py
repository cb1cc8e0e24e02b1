"""Plays a block of games and lays them out as a trajectory for each seat."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from rummy_env import Batch
from rummy_env.agents import Driver
from rummy_env.encoding import NO_MOVE, Encoder

Arrays = dict[str, np.ndarray]
_READ_BYTES = 2**19


class Block(ExitStack):
    """The games of a batch, which are numbered from `first` and were dealt from these `seeds`.

    Long games outgrow memory, so wide columns wait in temporary files in `folder`.
    """

    def __init__(self, batch: Batch, first: int, seeds: np.ndarray, folder: Path) -> None:
        super().__init__()
        self._batch, self._first, self._seeds, self._folder = batch, first, seeds, folder
        self._paid = np.zeros((len(batch), batch.rules.players))  # to each seat so far
        self._wide: dict[str, tuple[IO[bytes], np.dtype]] = {}  # with the type of a whole row
        self._narrow: dict[str, list[np.ndarray]] = defaultdict(list)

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
                self._add(observations=seen, masks=encoder.masks(batch.masks)[rows])
                actions = encoder.actions_for(moves)
                decoded = encoder.decode(actions, choosing)
                self._add(
                    actions=actions[rows].astype(np.int16),
                    moves=decoded[rows].astype(np.int16),
                    seats=seats[rows].astype(np.int8),
                    agents=agents[rows].astype(np.int16),
                    episodes=rows,
                    paid_before=self._paid[rows, seats[rows]],
                )
                if hidden:
                    self._add(states=batch.states[rows])
                choosing &= decoded == NO_MOVE
            self._paid += batch.step(moves, where=playing)[0]

    def shards(self, most_bytes: int) -> Iterator[Arrays]:
        """As many whole games as fit in `most_bytes`, but at least one."""
        rows, order = _trajectories(self._narrow, self._paid)
        places, first = order.argsort(), 0
        width = sum(each.itemsize for each in rows.values())
        width += sum(row.itemsize for _, row in self._wide.values())
        starts = np.searchsorted(rows["episodes"], np.arange(len(self._seeds) + 1))
        rows["episodes"] += self._first
        while first < len(self._seeds):
            fitting = np.searchsorted(starts, starts[first] + most_bytes // width, "right") - 1
            games = slice(first, max(int(fitting), first + 1))
            part, first = slice(starts[games.start], starts[games.stop]), games.stop
            arrays = {name: self._read(name, places, part) for name in self._wide}
            arrays |= {name: values[part] for name, values in rows.items()}
            arrays |= {"game_seeds": self._seeds[games], "game_scores": self._batch.scores[games]}
            yield arrays
            arrays.clear()  # or two shards would be in memory while the next is made

    def _add(self, **columns: np.ndarray) -> None:
        for name, values in columns.items():
            if values.ndim == 1:
                self._narrow[name].append(values)
                continue
            if name not in self._wide:
                file = self.enter_context(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
                self._wide[name] = file, np.dtype((values.dtype, values.shape[1:]))
            self._wide[name][0].write(np.ascontiguousarray(values).data)

    def _read(self, name: str, places: np.ndarray, part: slice) -> np.ndarray:
        """A `part` of a wide column, once each row has been moved to its place."""
        file, row = self._wide[name]
        rows, step = np.empty(part.stop - part.start, row), max(1, _READ_BYTES // row.itemsize)
        file.seek(0)
        for start in range(0, len(places), step):
            read = np.frombuffer(file.read(step * row.itemsize), row)
            targets = places[start : start + step] - part.start
            wanted = (targets >= 0) & (targets < len(rows))
            rows[targets[wanted]] = read[wanted]
        return rows


def _trajectories(
    columns: dict[str, list[np.ndarray]], paid: np.ndarray
) -> tuple[Arrays, np.ndarray]:
    """Sort the rows by game, seat and time, and pay each what its seat got until its next row.

    Also returns where each row stood before.
    """
    episodes, seats = (np.concatenate(columns[name]) for name in ("episodes", "seats"))
    order = np.lexsort((seats, episodes))  # stable, so each seat's rows stay in order
    rows = {name: np.concatenate(columns.pop(name))[order] for name in list(columns)}

    in_play_order = np.argsort(episodes, kind="stable")
    steps = np.empty(len(order), np.int32)
    sorted_episodes = episodes[in_play_order]
    steps[in_play_order] = np.arange(len(order)) - np.searchsorted(sorted_episodes, sorted_episodes)

    episodes, seats, before = rows["episodes"], rows["seats"], rows.pop("paid_before")
    terminals = np.append((np.diff(episodes) != 0) | (np.diff(seats) != 0), True)
    after = np.where(terminals, paid[episodes, seats], np.roll(before, -1))
    # What a seat was paid before it first moved goes to its first row, so its rows sum to its due.
    before[np.roll(terminals, 1)] = 0
    rewards = (after - before).astype(np.float32)
    return rows | {"rewards": rewards, "terminals": terminals, "steps": steps[order]}, order
