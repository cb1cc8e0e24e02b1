"""`search:GUIDE`, `search-v2` and `search-v3`, and the rollouts in which a guide plays.

The guide proposes the moves worth trying, and plays or values what follows.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.agents.driver import Driver
from rummy_env.agents.networks.beliefs import Beliefs
from rummy_env.agents.protocol import BatchAgent
from rummy_env.agents.search.likely_hands import align_stock, sample
from rummy_env.agents.search.plain import copies_of, expert_order
from rummy_env.agents.search.racing import Searcher, race
from rummy_env.batch import Batch
from rummy_env.engine.rng import mix
from rummy_env.engine.state import SEATS, STATE, Array
from rummy_env.features.features_v2 import match_bonus
from rummy_env.game.view import View
from rummy_env.observation import history_v0
from rummy_env.rules import Rules

# Beyond this the rollouts' errors are those of the guide and the sampled hands, not of luck.
_BUDGET = 1000
# Before any rollout, a move is believed to lose this much for each unit of log odds, and a penalty
# for leaving the guide's move, with the spread as its standard deviation.
_LOG_ODDS_POINTS, _DEVIATION_PENALTY, _SPREAD = 0.9, 0.3, 4.0
_CANDIDATES = 4
# Rollouts cost more the more cards are in hands. This many over those cards take under a second.
_CARD_ROLLOUTS = 5_600


@kernel
def _sample_games(games: Array, stream: int, first: int, samples: int) -> None:
    """Turn copies of a view into the same `samples` games, over and over."""
    for i in range(len(games)):
        if i < samples:
            sample(games[i], mix(stream, first + i))
        else:
            games[i] = games[i - samples]


@kernel
def _align_stocks(games: Array, actions: Array, playing: Array) -> None:
    for i in range(len(games)):
        if playing[i]:
            align_stock(games[i], actions[i])


def batch_of(rules: Rules, games: Array, events: int) -> Batch:
    """These trusted records, with room for so many events each."""
    batch = Batch(
        rules,
        len(games),
        dense=True,
        skip_forced=True,
        autoreset=False,
        on_illegal="forfeit",
        history=events,
    )
    batch._set_states(games)
    return batch


def play_out(
    guide: Driver,
    batch: Batch,
    actions: Array,
    turns: int | None = None,
    bonus: Callable[[Array], Array | float] = lambda ended: 0.0,
    opponent: Driver | None = None,
) -> Array:
    """The points of margin that each game's round brings its mover, from its action on.

    With `turns`, the guide's value stands for the rest at the mover's first move after so many.
    `bonus` is what the rounds that have just ended are worth beyond their margin. The guide plays
    every seat, or with an `opponent` only the mover's side.
    """
    seats, horizon = batch.to_play.copy(), batch._states["turns"] + (turns or 0)
    playing, margins = np.ones(len(batch), bool), np.zeros(len(batch))
    while playing.any():
        _align_stocks(batch._states, actions, playing)
        margins += batch.step(actions, where=playing)[0][np.arange(len(batch)), seats]
        ended = playing & batch.round_results["ended"]
        margins[ended] += bonus(ended)
        playing &= ~ended
        rows = np.flatnonzero(playing)
        if opponent:
            is_theirs = (batch.to_play - seats)[rows] % (2 if batch.rules.teams else SEATS) != 0
            actions[rows[is_theirs]] = opponent.actions(batch, rows[is_theirs])
            rows = rows[~is_theirs]
        if turns is None:
            actions[rows] = guide.actions(batch, rows)
        elif len(rows):
            chances, values = guide.evaluate(batch, rows)
            actions[rows] = chances.argmax(axis=1)
            due = ((batch.to_play == seats) & (batch._states["turns"] >= horizon))[rows]
            margins[rows[due]] += values[due]
            playing[rows[due]] = False
    return 100 * margins


class GuidedSearch(Searcher):
    """A guide needs `act_batch`. With `evaluate_batch` it also proposes, and values positions.

    Without that, its own move is tried against expert's best, and rollouts last the whole round.
    """

    # Moves that the guide finds this much less likely than its own are not tried. So where it is
    # sure, nothing is searched.
    _least_odds = 0.03
    # About this share of what rollouts find holds against the real hands, however many they are.
    _shrinkage = 0.5
    # A guide with values is asked for one at the searcher's first move after this many turns.
    _turns = 4
    # Whether that holds under house rules, where its values may be the points of another game.
    _values_any_rules = False
    opponent: Driver | None = None  # who plays the other side in rollouts, if not the guide

    def __init__(self, rules: Rules, seed: int, budget: int | None, guide: BatchAgent) -> None:
        self._guide = Driver(guide, rules, "the guide")
        if not self._guide.batched:
            raise TypeError(f"{self._guide.name} cannot guide search: it has no act_batch")
        super().__init__(rules, seed, budget or _BUDGET)
        self.name = f"search-v1@{self._budget}:{self._guide.name}"
        self._values = hasattr(guide, "evaluate_batch")

    def _search(self, view: View, legal: Array, stream: int) -> tuple[Array, Array]:
        actions, odds = self._propose(view, legal)
        gains = _LOG_ODDS_POINTS * np.log(np.maximum(odds, 1e-12)) - _DEVIATION_PENALTY
        gains[0] = 0

        tried = min(_CANDIDATES, int((odds >= self._least_odds).sum()))
        spreads = np.full(tried, _SPREAD)
        margins = partial(self._margins, view, stream)
        found = race(actions[:tried], gains[:tried], spreads, self._budget, margins)
        gains[:tried] += self._shrinkage * (found - gains[:tried])
        return actions, gains

    def _propose(self, view: View, legal: Array) -> tuple[Array, Array]:
        """The legal actions, the guide's first, and the odds of each against that one."""
        batch = self._batch_of(view, copies_of(view, 1))
        if self._values:
            chances = self._guide.evaluate(batch, np.arange(1))[0][0]
            actions = legal[np.argsort(-chances[legal], kind="stable")]
            return actions, chances[actions] / chances[actions[0]]
        self._guide.begin([0])
        own = self._guide.actions(batch, [0])
        ranked, _ = expert_order(view, legal)
        return np.concatenate([own, ranked[ranked != own[0]]]), 0.5 ** np.arange(len(legal))

    def _sample(self, view: View, stream: int, first: int, samples: int, times: int) -> Array:
        games = copies_of(view, times * samples)
        _sample_games(games, stream, first, samples)
        return games

    def _batch_of(self, view: View, games: Array) -> Batch:
        events = max(each.history for each in (self._guide, self.opponent) if each)
        batch = batch_of(self._rules, games, events)
        if events:
            history_v0.rewrite(batch._rings[0], view._latest_events(events))
            batch._rings[1:] = batch._rings[0]
        return batch

    def _bonus(self, view: View, batch: Batch, ended: Array) -> Array | float:
        """What the rounds that have just ended are worth beyond their margin."""
        return 0.0

    def _margins(self, view: View, stream: int, actions: Array, first: int, samples: int) -> Array:
        """(actions, samples): the points that each brings on these samples of the stream."""
        batch = self._batch_of(view, self._sample(view, stream, first, samples, len(actions)))
        games = np.arange(len(batch))
        self._guide.begin(games)
        if self.opponent:  # with the same chance after each move
            self.opponent.begin(games, stream // 2 + first + games % samples)
        is_valued = self._values and (self._values_any_rules or not self._rules.house_rules)
        how = self._turns if is_valued else None, partial(self._bonus, view, batch), self.opponent
        margins = play_out(self._guide, batch, np.repeat(actions, samples), *how)
        return margins.reshape(len(actions), samples)


class BeliefSearch(GuidedSearch):
    """Guided search on the hands that the guide's own beliefs deal.

    It values a round as the guide was taught to, so in a match it plays to win the match.
    """

    _least_odds, _shrinkage, _turns = 0.01, 0.8, 8

    def __init__(
        self, rules: Rules, seed: int, budget: int | None, guide: BatchAgent, version: int
    ) -> None:
        beliefs = getattr(guide, "beliefs", None)
        if not isinstance(beliefs, Beliefs):
            raise TypeError(
                f"{getattr(guide, 'name', type(guide).__name__)} cannot guide search-v{version}: "
                "it has no beliefs. Use search, or a later champion, or train with beliefs=true"
            )
        usual = _CARD_ROLLOUTS // max(rules.players * rules.hand_size, 14)
        super().__init__(rules, seed, budget or usual, guide)
        self.name, self.beliefs = f"search-v{version}@{self._budget}:{self._guide.name}", beliefs
        self._values_any_rules = version > 2

    def _sample(self, view: View, stream: int, first: int, samples: int, times: int) -> Array:
        games = self.beliefs._sample(view, stream, first, samples)
        return np.tile(games.view(np.uint8), times).view(STATE)

    def _bonus(self, view: View, batch: Batch, ended: Array) -> Array | float:
        if not self._rules.target:
            return 0.0
        after = batch.scores[ended]
        before = np.broadcast_to(view.scores, after.shape)
        return match_bonus(self._rules, before, after, batch.is_over[ended])[:, view.seat]
