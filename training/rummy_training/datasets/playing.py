"""Plays a block of games and lays them out as a trajectory for each seat."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np

from rummy_env import Batch
from rummy_env.agents import Driver
from rummy_env.encoding import NO_MOVE, Encoder

Arrays = dict[str, np.ndarray]
_READ_BYTES = 2**19


class Block:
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
