"""One seat at each of many tables: what the two vector environments share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env.agents.greedy import Greedy
from rummy_env.agents.turns import play_greedy_turns
from rummy_env.batch import MAX_GAMES, Batch, kernels
from rummy_env.checks import MAX_SEED, listed, whole
from rummy_env.encoding.planes_v0.write import observe
from rummy_env.engine.compiled import kernel
from rummy_env.engine.legal import write_mask
from rummy_env.engine.state import NONE, Array
from rummy_env.envs import common, opponents
from rummy_env.game import Game


class Endings(NamedTuple):
    """The games that are over, and for each the learner's last view and the outcome."""

    games: Array
    observations: Array
    scores: Array
    forfeited: Array


@kernel
def _read_endings(
    states: Array, seats: Array, games: Array, observations: Array, scores: Array, forfeited: Array
) -> None:
    for k, i in enumerate(games):
        observe(states[i], seats[i], observations[k])
        for seat in range(scores.shape[1]):
            scores[k, seat] = states[i].totals[seat]
        forfeited[k] = states[i].forfeited != NONE


@kernel
def _write_masks(legal: Array, masks: Array) -> None:
    """Faster than copying the batch's masks, since the bits are an eighth of the size."""
    for i in range(len(legal)):
        write_mask(legal[i], masks[i], -1)


@kernel
def _take_seats(
    games: Array,
    states: Array,
    fixed_seat: int,
    offered: Array,
    seats: Array,
    agent_at: Array,
    is_over: Array,
    yet_to_move: Array,
    unpaid: Array,
) -> None:
    players = unpaid.shape[1]
    for i in games:
        seats[i], choice = opponents.draw_company(states[i].seed, fixed_seat, players, len(offered))
        agent_at[i] = offered[choice]
        is_over[i] = False
        for seat in range(players):
            yet_to_move[i, seat] = True
            unpaid[i, seat] = 0


class Tables:
    """A `Batch` in which every unfinished game waits for the learner. It never deals unasked.

    Game `i` goes exactly as the one-seat environment would from the same seed.
    """

    def __init__(
        self, size: int, settings: common.Settings, opponent: opponents.Opponent, seat: int | None
    ) -> None:
        self.size = size = whole("num_envs", size, 1, MAX_GAMES)
        self.rules = rules = settings.rules
        self._fixed_seat = opponents.checked_seat(seat, rules)
        choices = opponents.checked_opponents(opponent, rules)
        self._batch = Batch(
            rules,
            size,
            common.fresh_seed(),
            reward=settings.reward,
            dense=settings.dense,
            autoreset=False,
            on_illegal=settings.on_illegal,
        )
        self.seats = np.zeros(size, np.int64)
        self.is_over = np.zeros(size, np.bool_)
        # Every agent that is on offer or still in a game, and each game's place in that list.
        self._agents: list[Any] = []
        self._agent_at = np.zeros(size, np.int64)
        self._offer(choices)
        self._yet_to_move = np.zeros((size, rules.players), np.bool_)
        # An agent with only `act` needs views with their history, which a Game keeps.
        self._games: dict[int, Game] = {}
        self._unpaid = np.zeros((size, rules.players), np.float32)
        self._every_game = np.arange(size)
        self._ready = self._warned = False
        # glibc keeps as much freed memory as twice the largest block (to 32 MB) that it has seen
        # freed. Without this it gives back each step's fresh arrays, and faults them in anew.
        np.empty(min(4 * self._batch._observations.nbytes, 30_000_000), np.int8)

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        self._offer(opponents.checked_opponents(opponent, self.rules))

    def reset(
        self,
        seeds: int | Sequence[int | None] | None,
        decks: Mapping[int, Any],
        where: Array | None = None,
    ) -> None:
        """Start episodes. One seed gives game `i` that plus `i`; None goes on from the last."""
        if where is not None:
            self.check_ready()
        where = np.ones(self.size, np.bool_) if where is None else where
        given = self._checked_seeds(seeds)
        for stacked in decks.values():
            Game(self.rules, 0, stacked)  # a bad deck is refused before any game changes
        self._ready = False
        self._batch.reset(None, where & (given == NONE))
        self._batch.reset(np.maximum(given, 0), where & (given != NONE))
        self._begin(where, {i: stacked for i, stacked in decks.items() if where[i]})

    def deal_next(self, where: Array) -> None:
        """Start the next episode in these games."""
        self._ready = False
        self._batch.reset(None, where)
        self._begin(where, {})

    def step(self, actions: Any, where: Array | None = None) -> Array:
        """Play the learner's actions and the replies to them. Return the learner's rewards."""
        self.check_ready()
        ids, chosen = self._batch._accepted(actions, where)
        self._ready = False  # stays so if an opponent raises
        if all(type(agent) is Greedy for agent in self._agents):
            # In one pass, while each game is still in the processor's cache.
            self._play_greedy(chosen, ids, chosen.copy())
        else:
            rewards, done = self._batch._run(kernels.STEP, ids, chosen)
            if self._games:
                self._follow(ids, ~self.is_over, done)
            self.is_over |= done
            self._unpaid += rewards
            self._let_opponents_play()
        self._ready = True
        paid = self._unpaid[self._every_game, self.seats]
        self._unpaid.fill(0)
        if not self._warned and (self._batch._states["forfeited"][self.is_over] != NONE).any():
            self._warned = True
            opponents.warn_of_forfeit()
        return paid

    def observations(self) -> Array:
        """A fresh array of what the learner sees."""
        observations = self._batch._observations.copy()
        if np.count_nonzero(self.is_over):  # there the batch shows the last mover's view
            endings = self.endings()
            observations[endings.games] = endings.observations
        return observations

    def endings(self) -> Endings:
        games = self.is_over.nonzero()[0]
        endings = Endings(
            games,
            np.empty((len(games), self._batch._observations.shape[1]), np.int8),
            np.empty((len(games), self.rules.players), np.int32),
            np.empty(len(games), np.bool_),
        )
        _read_endings(self._batch._states, self.seats, *endings)
        return endings

    def masks(self) -> Array:
        self.check_ready()
        masks = np.empty_like(self._batch._masks)
        _write_masks(self._batch._legal, masks.view(np.int8))
        return masks

    def scores(self) -> Array:
        return self._batch.scores

    def forfeited(self) -> Array:
        return self._batch._states["forfeited"] != NONE

    def render(self, index: int, mode: str | None) -> Any:
        self.check_ready()
        game = self._games.get(index) or self._batch.game(index)
        return common.render(game, int(self.seats[index]), mode)

    def check_ready(self) -> None:
        if not self._ready:
            raise ResetNeeded("there are no games in progress: call reset() first")

    def _checked_seeds(self, seeds: Any) -> Array:
        if seeds is None:
            return np.full(self.size, NONE)
        if np.ndim(seeds) == 0:
            return whole("seed", seeds, 0, MAX_SEED - self.size + 1) + self._every_game
        each = listed("seed", seeds, self.size)
        if len(each) != self.size:
            raise ValueError(f"a list of seeds needs {self.size} entries, not {len(each)}")
        return np.array([NONE if s is None else whole("seed", s, 0, MAX_SEED) for s in each])

    def _offer(self, choices: tuple[Any, ...]) -> None:
        """Draw from these agents from now on, and let go of those that no game needs."""
        seated = np.unique(self._agent_at).tolist() if self._agents else []
        needed = {id(agent): agent for agent in [*(self._agents[k] for k in seated), *choices]}
        places = {key: place for place, key in enumerate(needed)}
        if seated:
            self._agent_at = np.searchsorted(seated, self._agent_at)
        self._agents = list(needed.values())
        self._offered = np.array([places[id(agent)] for agent in choices])

    def _begin(self, where: Array, decks: Mapping[int, Any]) -> None:
        """Seat the players at games just dealt, and play up to the learner's first move."""
        for _ in range(opponents.MOST_DEALS):
            self._seat_players(where.nonzero()[0], decks)
            self._let_opponents_play()
            where = where & self.is_over
            if not np.count_nonzero(where):
                self._ready = True
                return
            if any(where[i] for i in decks):
                raise opponents.no_first_move(stacked=True)
            decks = {}
            self._batch.reset(None, where)
        raise opponents.no_first_move(stacked=False)

    def _seat_players(self, games: Array, decks: Mapping[int, Any]) -> None:
        states, players = self._batch._states, self.rules.players
        by_game = self.seats, self._agent_at, self.is_over, self._yet_to_move, self._unpaid
        _take_seats(games, states, self._fixed_seat, self._offered, *by_game)
        for i, stacked in decks.items():
            self._batch.set_game(i, Game(self.rules, states["seed"][i], stacked))
        if self._games:
            for i in games.tolist():
                self._games.pop(i, None)
        for place, agent in enumerate(self._agents):
            if type(agent) is Greedy or not len(own := games[self._agent_at[games] == place]):
                continue
            seeds = states["seed"][own]
            opponents.restart_streams(agent, own, seeds, players)
            if not opponents.is_batched(agent):
                for i, seed in zip(own.tolist(), seeds.tolist(), strict=True):
                    self._games[i] = Game(self.rules, seed, decks.get(i))

    def _let_opponents_play(self) -> None:
        for place, agent in enumerate(self._agents):
            if type(agent) is Greedy:
                idle = np.zeros(self.size, np.int64), np.zeros(self.size, np.bool_)
                self._play_greedy(self._agent_at == place, *idle)
            else:
                self._play_agent(agent, self._agent_at == place)

    def _play_greedy(self, playing: Array, actions: Array, moving: Array) -> None:
        batch = self._batch
        seen = batch._observations, batch._masks.view(np.int8), batch._to_play
        outcome = self._unpaid, self.is_over
        play_greedy_turns(playing, self.seats, *seen, actions, moving, *outcome, batch._buffers())

    def _play_agent(self, agent: Any, playing: Array) -> None:
        batch, actions = self._batch, np.zeros(self.size, np.int64)
        yet_to_move = self._yet_to_move.reshape(-1)
        while True:
            moving = playing & (batch._to_play != self.seats) & ~self.is_over
            if not len(games := moving.nonzero()[0]):
                return
            if opponents.is_batched(agent):
                slots = games * self.rules.players + batch._to_play[games]
                first, yet_to_move[slots] = yet_to_move[slots], False
                seen = batch._observations.take(games, 0), batch._masks.take(games, 0)
                actions[games] = opponents.ask_batch(agent, *seen, slots, first)
            else:
                for i in games.tolist():
                    actions[i] = action = opponents.ask(agent, self._games[i])
                    self._games[i]._play(action)
            rewards, done = batch._run(kernels.STEP, actions, moving)
            self._unpaid += rewards
            self.is_over |= done

    def _follow(self, actions: Array, stepped: Array, done: Array) -> None:
        """Make the learner's moves in the games that are kept for views too."""
        for i, game in self._games.items():
            if stepped[i] and game._allows(int(actions[i])):
                game._play(int(actions[i]))
            elif done[i]:
                game.forfeit()
