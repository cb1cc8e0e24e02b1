"""The vector environments' games with no memory: all of each one travels as a row of words.

Kernels check no bounds, so a row ends in a checksum, and none is unpacked unless that is right.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env.agents import Beliefs, is_built_in, shares
from rummy_env.agents.streams import Streams
from rummy_env.batch import kernels
from rummy_env.batch.logs import MoveLogs
from rummy_env.encoding import NO_MOVE
from rummy_env.engine.state import Array, new_states
from rummy_env.envs import common, opponents
from rummy_env.envs.one_seat_batch import OneSeatBatch
from rummy_env.game import Game

VERSION = 1  # of the row's layout. It seeds the checksum, so another release's rows are refused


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
        self._seated = seated = OneSeatBatch(size, options, opponent, seat, partner=partner)
        if seated.partner and not seated.partner.is_thread_safe:
            raise TypeError(
                f"the partner {seated.partner.name} draws lots or keeps a memory, which cannot "
                "travel in the state; give one script or network, such as 'expert-v2'"
            )
        seated._warned = True  # `forfeited` says it
        for (entry, _), driver in zip(
            (each for each in shares(opponent) if each[1]), seated.lineup.drivers, strict=True
        ):
            if not (driver.is_thread_safe or (isinstance(entry, str) and is_built_in(entry))):
                raise TypeError(
                    f"{driver.name} may keep a memory, which cannot travel in the state; give a "
                    "built-in opponent by name, or a network of `rummy train` from load_agent"
                )
            driver.begin(np.arange(size), 0)  # makes room for any random streams
        if seated._batch.records:  # for a search, which reads views
            seated._batch._keep_events(Beliefs.reads_events)
        self._parts()[0][:] = new_states(options.rules).view(np.uint32)
        for part in self._parts()[1:]:
            part[:] = 0
        blank = np.hstack([*self._parts(), np.zeros((size, 2), np.uint32)])
        self.width, self._blank = blank.shape[1], blank[0]
        lineup = [getattr(each.agent, "identity", "") for each in seated.lineup.drivers]
        lineup += [getattr(seated.partner.agent, "identity", "")] if seated.partner else []
        told = VERSION, options.keywords(), seat, lineup, seated.lineup.edges.tolist()
        salt = hashlib.shake_256(repr(told).encode()).digest(8 * self.width)
        self._weights = np.frombuffer(salt, np.int64) | 1
        self.reset(np.zeros(size, np.int64))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._seated.names)

    def reset(self, seeds: Array) -> tuple[Array, Array, Array]:
        """The observations, rows and masks of these deals."""
        everywhere = np.ones(len(seeds), np.bool_)
        self._unpack(np.tile(self._blank, (len(seeds), 1)), everywhere)
        self._deal(seeds, everywhere)
        return self._packed()

    def step(self, rows: Array, actions: Array, seeds: Array) -> Step:
        """An action out of range forfeits. A row that is not ours ends unpaid, and is flagged."""
        seated, invalid = self._seated, self._load(rows, seeds)
        decoded = self._decoded(actions)
        rewards = seated.play(decoded, ~invalid & (decoded != NO_MOVE))
        ended = seated.is_over | invalid
        infos = seated.infos(seated._every_game) | {"invalid_state": invalid}
        facts = np.column_stack([*(infos[name] for name in FACTS), infos["scores"]])
        games = ended.nonzero()[0]
        last = seated.last_observations(games)
        if len(games):
            self._deal(seeds, ended)
        observations, rows, masks = self._packed()
        final = observations.copy()
        final[games] = last
        rewards[invalid] = 0
        return Step(observations, rows, masks, rewards, ended, final, facts.astype(np.int32))

    def game(self, row: Array) -> Game:
        if self._load(row[None], np.zeros(1, np.int64)).any():
            raise ValueError("this state did not come from an environment with these settings")
        return self._seated._batch.game(0)

    def _decoded(self, actions: Array) -> Array:
        """The game's actions. One out of range becomes an illegal one, which forfeits."""
        seated = self._seated
        is_known = (actions >= 0) & (actions < seated.options.spec.num_actions)
        decoded = np.array(seated._encoder.decode(actions * is_known))
        if not is_known.all():
            decoded[~is_known] = seated._batch.masks[~is_known].argmin(axis=1)
            seated._encoder.restart(~is_known)
        return decoded

    def _parts(self) -> list[Array]:
        """Views of all that a game's future depends on, with a row of words for each game."""
        seated, batch = self._seated, self._seated._batch
        streams = [each.agent for each in seated._agents if isinstance(each.agent, Streams)]
        parts: list[Any] = [batch._states, seated.seats, seated._agent_at, seated._unpaid]
        parts += [batch._rings, seated._encoder._pages, getattr(seated._encoder, "_actions", ())]
        parts += [part for each in streams for part in (each._keys, each._drawn)]
        return [part.view(np.uint32).reshape(seated.size, -1) for part in parts if len(part)]

    def _packed(self) -> tuple[Array, Array, Array]:
        observations = self._seated.observations()
        self._held = np.hstack([*self._parts(), np.empty((len(observations), 2), np.uint32)])
        _seal(self._held, self._weights)
        self._is_held = True
        return observations, self._held, self._seated.masks()

    def _load(self, rows: Array, seeds: Array) -> Array:
        """Hold these rows, with any game in place of each invalid one. Say which those are."""
        changed, invalid = np.empty((2, len(rows)), np.bool_)
        _compare(rows, self._held, self._weights, changed, invalid)
        changed |= not self._is_held
        self._is_held = False  # until `_packed`
        if changed.any():
            self._unpack(np.where(invalid[:, None], self._blank, rows), changed, changed & ~invalid)
        if invalid.any():
            self._deal(seeds, invalid)
            self._seated.observations()
        return invalid

    def _unpack(self, rows: Array, where: Array, in_play: Array | None = None) -> None:
        seated, batch, start = self._seated, self._seated._batch, 0
        for part in self._parts():
            part[where] = rows[where, start : start + part.shape[1]]
            start += part.shape[1]
        if in_play is None:
            return
        counts = batch._rings[:, 0].copy()
        batch._run(kernels.REFRESH, batch._to_play, in_play)
        batch._rings[:, 0], seated.is_over[where], seated._ready = counts, False, True
        if batch.records:  # the logs start again from here
            batch._logs = MoveLogs(batch.rules, seated.size, recording=False)
            batch._buffers_changed()
            batch.start_recording()

    def _deal(self, seeds: Array, where: Array) -> None:
        self._seated._batch.reset(seeds, where)
        self._seated._begin(where, {})
