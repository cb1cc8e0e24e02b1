"""What moves are worth in points, from rollouts of a guide on the same cards for each move."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env._support.checks import MAX_SEED, whole
from rummy_env.agents.base import check_turn
from rummy_env.agents.driver import Driver
from rummy_env.agents.registry import scripted_agent
from rummy_env.agents.search.guided import BeliefSearch, GuidedSearch, batch_of, play_out
from rummy_env.agents.search.racing import SQUARES, race, stream_of
from rummy_env.batch import Batch
from rummy_env.engine.deal import shuffle_between
from rummy_env.engine.rng import mix
from rummy_env.engine.state import CARDS, STATE, Array
from rummy_env.game import Game
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules

GUIDE = "champion-v3"
_ROLLOUTS_AT_ONCE = 2048
_MOST_SAMPLES = 1_000_000
# Before any rollout, a move is believed to lose a point for each unit of log odds, give or take.
_CANDIDATES, _LEAST_ODDS, _SPREAD = 12, 1e-3, 6.0
# The race that finds the better move has the seed itself, so the prices get other cards.
_FRESH = b"prices"


class Price(NamedTuple):
    """The points that a move loses to `best`, with a 95% interval for the rollouts' luck."""

    move: Move
    best: Move
    loss: float
    loss_ci: tuple[float, float]

    @property
    def is_mistake(self) -> bool:
        """Whether the loss is beyond the noise."""
        return self.loss_ci[0] > 0


class Pricer:
    """Values moves from a view alone, by rollouts of a guide. Threads may share one.

    Args:
        samples: Deals of the unseen cards on which each move is played out. By default 512 for
            two hands of seven, and fewer with more cards dealt.
        seed: With the position, it decides those deals.
        guide: "champion-v3", or "champion-v2", which priced the task `positions`.
    """

    def __init__(
        self, rules: Rules, samples: int | None = None, seed: int = 0, guide: str = GUIDE
    ) -> None:
        if guide not in ("champion-v2", GUIDE):
            raise ValueError(f"guide must be 'champion-v2' or {GUIDE!r}, not {guide!r}")
        self.guide, self._version = scripted_agent(guide, rules), int(guide[-1])
        usual = max(512 * 14 // max(rules.players * rules.hand_size, 14), 128)
        self.samples = usual if samples is None else whole("samples", samples, 2, _MOST_SAMPLES)
        self._rules, self._seed = rules, whole("seed", seed, 0, MAX_SEED)
        self._rollouts_at_once, self._is_cancelled = 2 * usual, False

    def cancel(self) -> None:
        """Make all pricing, on every thread, raise `concurrent.futures.CancelledError` soon."""
        self._is_cancelled = True

    def deals(self, view: View, count: int) -> list[Game]:
        """Games at this position, with the unseen cards dealt as they are for the rollouts."""
        states = self._search(view)._sample(view, stream_of(view, self._seed), 0, count, 1)
        return [view._game_from(row.tobytes()) for row in states.view(np.uint8).reshape(count, -1)]

    def margins(self, view: View, moves: Sequence[Move | str]) -> Array:
        """(moves, samples): the points of margin still to come after each move, on common cards."""
        search = self._search(view)
        actions = np.array([view._legal_id(move) for move in moves], np.int64)
        stream = stream_of(view, self._seed, _FRESH)
        return self._play_out(search, view, stream, actions, 0, self.samples)

    def prices(self, view: View, moves: Sequence[Move | str] | None = None) -> list[Price]:
        """These moves, or all the legal ones, each against the best that rollouts find.

        That move is chosen on other deals than it is measured on, so its luck does not count as
        the others' loss. A move may therefore prove a little better than it.
        """
        best = self._best(view)
        asked = view.legal_moves() if moves is None else [view.parse(str(move)) for move in moves]
        found = {best: Price(best, best, 0.0, (0.0, 0.0))}
        if others := [move for move in dict.fromkeys(asked) if move != best]:
            margins = self.margins(view, [best, *others])
            for move, losses in zip(others, margins[0] - margins[1:], strict=True):
                loss, squares = float(losses.mean()), float(losses.var()) * self.samples
                half_width = 1.96 * (squares + SQUARES) ** 0.5 / self.samples
                found[move] = Price(move, best, loss, (loss - half_width, loss + half_width))
        return [found[move] for move in asked]

    def _best(self, view: View) -> Move:
        """Unlike search, this also tries moves that the guide thinks poor, in case it is wrong."""
        search = self._search(view)
        ranked = search._propose(view, np.flatnonzero(view.action_mask))
        actions, odds = (each[:_CANDIDATES] for each in ranked)
        expected, spreads = np.log(np.maximum(odds, _LEAST_ODDS)), np.full(len(odds), _SPREAD)
        margins = partial(self._play_out, search, view, stream_of(view, self._seed))
        gains = race(actions, expected, spreads, 2 * self.samples, margins)
        return view.move(int(actions[gains.argmax()]))

    def _play_out(
        self, search: GuidedSearch, view: View, stream: int, actions: Array, first: int, count: int
    ) -> Array:
        """In parts, which bound the memory and the wait after `cancel`."""
        margins = np.empty((len(actions), count))
        step = max(self._rollouts_at_once // max(len(actions), 1), 1)
        for start in range(0, count if len(actions) else 0, step):
            if self._is_cancelled:
                raise CancelledError
            part = margins[:, start : start + step]
            part[:] = search._margins(view, stream, actions, first + start, part.shape[1])
        return margins

    def _search(self, view: View) -> GuidedSearch:
        check_turn(view, self._rules)
        if view.rules != self._rules:
            raise ValueError(f"the view has {view.rules}, but the pricer has {self._rules}")
        return BeliefSearch(self._rules, self._seed, None, cast(Any, self.guide), self._version)


@kernel
def _shuffle_stocks(games: Array, seeds: Array, samples: int) -> None:
    """Each position is there `2 * samples` times. Its two halves get the same orders."""
    for i in range(len(games)):
        stream = mix(seeds[i // (2 * samples)], i % samples)
        shuffle_between(games[i], CARDS - games[i].stock_size, CARDS, stream)
        games[i].seed = stream


def gains_on_guide(
    guide: Driver,
    batch: Batch,
    games: Any,
    actions: Any,
    seeds: Any,
    samples: int = 128,
    opponent: Driver | None = None,
) -> Array:
    """The points that each of these games' actions gains on the guide's own move there.

    Both are played to the round's end by a guide without memory, with the real hands, on `samples`
    orders of the stock that the game's seed decides. An illegal action counts as a forfeit. Any
    `opponent` plays the other side.
    """
    games, actions, seeds = (np.asarray(each, np.int64) for each in (games, actions, seeds))
    if games.ndim != 1 or not games.shape == actions.shape == seeds.shape:
        raise ValueError("give one action and one seed for each game")
    samples = whole("samples", samples, 1, _MOST_SAMPLES)
    guide.begin(games, seeds)
    usual = guide.actions(batch, games)
    gains, differing = np.zeros(len(games)), np.flatnonzero(actions != usual)
    step = max(_ROLLOUTS_AT_ONCE // (2 * samples), 1)
    for some in (differing[first : first + step] for first in range(0, len(differing), step)):
        rows = games[some].repeat(2 * samples)
        states = batch._states.view(np.uint8).reshape(len(batch), -1)[rows].ravel().view(STATE)
        _shuffle_stocks(states, seeds[some], samples)
        trial = batch_of(batch.rules, states, batch._kept_events)
        if batch._kept_events:
            trial._rings[:] = batch._rings[rows]
        for driver in filter(None, [guide, opponent]):
            driver.begin(np.arange(len(trial)), states["seed"])
        first_moves = np.column_stack([actions[some], usual[some]]).repeat(samples)
        margins = play_out(guide, trial, first_moves, opponent=opponent).reshape(-1, 2, samples)
        gains[some] = (margins[:, 0] - margins[:, 1]).mean(axis=1)
    return gains
