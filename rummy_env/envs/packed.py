"""The vector environments' games with no memory: all of each one travels as a row of words.

Kernels check no bounds, so a row ends in a checksum, and none is unpacked unless that is right.
"""

import hashlib
import itertools
from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env.agents import Beliefs
from rummy_env.agents.pools import shares
from rummy_env.agents.registry import is_built_in
from rummy_env.agents.streams import Streams
from rummy_env.batch.kernels import REFRESH
from rummy_env.batch.logs import MoveLogs
from rummy_env.engine.state import Array, new_states
from rummy_env.envs import common, opponents
from rummy_env.envs.games import Games
from rummy_env.envs.kernels import EPISODE, LEARNER, MOVE
from rummy_env.game import Game

VERSION = 2  # of the row's layout. It seeds the checksum, so another release's rows are refused


class Step(NamedTuple):
    """The first three are of the next episode where one has ended, and the rest of that one."""

    observations: Array
    rows: Array
    masks: Array
    rewards: Array
    ended: Array
    final_observations: Array
    facts: Array  # the columns of FACTS, and then the scores


FACTS = "seat", "opponent", "forfeited", "invalid_state"
_EPISODE_WORDS = EPISODE.fields["reward"][1] // 4  # type: ignore[index]


@inline
def _checksum(row: Array, weights: Array) -> int:
    total = weights[-1]
    for k in range(len(row) - 2):
        total += np.int64(row[k]) * weights[k]
    return total


@kernel
def _seal(rows: Array, weights: Array) -> None:
    for row in rows:
        total = _checksum(row, weights)
        row[-2], row[-1] = total & 0xFFFFFFFF, total >> 32 & 0xFFFFFFFF


@kernel
def _compare(rows: Array, held: Array, weights: Array, changed: Array, invalid: Array) -> None:
    for i, row in enumerate(rows):
        differing = 0
        for k in range(len(row)):
            differing |= row[k] ^ held[i, k]
        changed[i] = differing != 0
        invalid[i] = changed[i] and _checksum(row, weights) != np.int64(row[-1]) << 32 | row[-2]


class PackedGames:
    """Steps `size` rows at a time. What it held before changes nothing but its speed."""

    def __init__(
        self,
        size: int,
        options: common.Options,
        opponent: opponents.Opponent,
        seat: int | None,
        partner: Any,
    ) -> None:
        self._games = games = Games(size, options)
        games.seat_players(opponent, seat, partner)
        entries = [entry for entry, share in shares(opponent) if share]
        players = [*games.lineup.drivers, *filter(None, [games.partner])]
        # A built-in opponent's random streams travel too, but not a partner's.
        for driver, entry in itertools.zip_longest(players, entries):
            if not (driver.is_thread_safe or (isinstance(entry, str) and is_built_in(entry))):
                raise TypeError(
                    f"{driver.name} may keep a memory, which cannot travel in the state; give a "
                    "network of `rummy train` from load_agent, or a built-in agent's name (for a "
                    "partner, that of one script or network)"
                )
            driver.begin(np.arange(size), 0)  # makes room for any random streams
        if games.batch.records:  # for a search, which reads views
            games.batch._keep_events(Beliefs.reads_events)
        self._parts()[0][:] = new_states(options.rules).view(np.uint32)
        for part in self._parts()[1:]:
            part[:] = 0
        blank = np.hstack([*self._parts(), np.zeros((size, 2), np.uint32)])
        self.width, self._blank, self.names = blank.shape[1], blank[0], games.names
        identities = [getattr(each.agent, "identity", "") for each in players]
        told = VERSION, options.keywords(), seat, identities, games.lineup.edges
        salt = hashlib.shake_256(repr(told).encode()).digest(8 * self.width)
        self._weights = np.frombuffer(salt, np.int64) | 1
        self.reset(np.zeros(size, np.int64))

    @property
    def skipped(self) -> tuple[Array, Array]:
        """How many episodes ended unseen in the latest deals, and what they paid."""
        columns = self._games.columns
        return columns["skipped"].astype(np.int32), columns["skipped_reward"].astype(np.float32)

    def reset(self, seeds: Array) -> tuple[Array, Array, Array]:
        """The observations, rows and masks of these deals."""
        self._unpack(np.tile(self._blank, (len(seeds), 1)), np.ones(len(seeds), np.bool_))
        self._games.deal(seeds, {})
        return self._packed(self._games.play_and_observe())

    def step(self, rows: Array, actions: Array, seeds: Array) -> Step:
        """An action out of range forfeits. A row that is not ours ends unpaid, and is flagged."""
        games, invalid = self._games, self._load(rows, seeds)
        is_known = (actions >= 0) & (actions < games.encoder.num_actions)
        games.accept(actions * is_known)
        if not is_known.all():
            games.actions[~is_known] = games.batch.masks[~is_known].argmin(axis=1)
            games.tasks[~is_known] = MOVE
            games.encoder.restart(~is_known)
        games.tasks[invalid] = LEARNER
        final = games.play_and_observe()
        rewards, ended = games.columns["reward"].astype(np.float32), games.is_over | invalid
        columns = games.columns | {"invalid_state": invalid}
        facts = np.column_stack([*(columns[name] for name in FACTS), games.scores])
        observations = final.copy()
        if len(dealt := ended.nonzero()[0]):
            games.deal(seeds, {}, ended)
            observations[dealt] = games.observe(dealt)
        return Step(*self._packed(observations), rewards, ended, final, facts.astype(np.int32))

    def game(self, row: Array) -> Game:
        if self._load(row[None], np.zeros(1, np.int64)).any():
            raise ValueError("this state did not come from an environment with these settings")
        return self._games.batch.game(0)

    def _parts(self) -> list[Array]:
        """Views of all that a game's future depends on, with a row of words for each game."""
        games, batch, encoder = self._games, self._games.batch, self._games.encoder
        streams = [each.agent for each in games.drivers if isinstance(each.agent, Streams)]
        parts = [batch._states, games.episodes, batch._rings, encoder._pages, encoder._actions]
        parts += [part for each in streams for part in (each._keys, each._drawn)]
        parts = [part.view(np.uint32).reshape(games.size, -1) for part in parts if len(part)]
        return [parts[0], parts[1][:, :_EPISODE_WORDS], *parts[2:]]

    def _packed(self, observations: Array) -> tuple[Array, Array, Array]:
        self._held = np.hstack([*self._parts(), np.empty((len(observations), 2), np.uint32)])
        _seal(self._held, self._weights)
        self._is_held = True
        return observations, self._held, self._games.masks.copy()

    def _load(self, rows: Array, seeds: Array) -> Array:
        """Hold these rows, with any game in place of each invalid one. Say which those are."""
        changed, invalid = np.empty((2, len(rows)), np.bool_)
        _compare(rows, self._held, self._weights, changed, invalid)
        changed |= not self._is_held
        self._is_held = False  # until `_packed`
        if changed.any():
            self._unpack(np.where(invalid[:, None], self._blank, rows), changed)
            self._refresh((changed & ~invalid).nonzero()[0])
        if invalid.any():
            self._games.deal(seeds, {}, invalid)
            self._games.observe(invalid.nonzero()[0])
        return invalid

    def _unpack(self, rows: Array, where: Array) -> None:
        start = 0
        for part in self._parts():
            part[where] = rows[where, start : start + part.shape[1]]
            start += part.shape[1]

    def _refresh(self, unpacked: Array) -> None:
        """Work out what the rows of these games leave out."""
        batch = self._games.batch
        counts = batch._rings[:, 0].copy()
        batch._run(unpacked, REFRESH, batch._to_play)
        batch._rings[:, 0], self._games.is_ready = counts, True
        if batch.records:  # the logs start again from here
            batch._logs = MoveLogs(batch.rules, len(batch), recording=False)
            batch.start_recording()
