"""`search`: tries expert's best few moves on the same sampled deals, with expert in every seat."""

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int, count, on_stack
from rummy_env.agents.scripts.expert.agent import rate
from rummy_env.agents.scripts.expert.ratings import expert_move
from rummy_env.agents.scripts.expert.weights import weights_for
from rummy_env.agents.search.likely_hands import align_stock, sample
from rummy_env.agents.search.racing import Searcher, race
from rummy_env.engine.actions import ACTIONS, DISCARD, KIND
from rummy_env.engine.house import are_partners
from rummy_env.engine.legal import WORDS, count_legal, find_legal, nth_legal, write_mask
from rummy_env.engine.play import play
from rummy_env.engine.rng import mix
from rummy_env.engine.score import leaders, side_size
from rummy_env.engine.state import OVER, RESULT, SEATS, STATE, Array, State, house_in, mover
from rummy_env.game.view import View
from rummy_env.observation.planes_v0.layout import observation_size
from rummy_env.observation.planes_v0.read import seat_at
from rummy_env.observation.planes_v0.write import observe
from rummy_env.rules import Rules

_BUDGET = 400
_CANDIDATES = 4
# Moves that expert rates further behind than this are not tried.
_WINDOW = 25.0
# Before any rollout, a move is believed to gain this share of its rating, minus a penalty for
# leaving expert's move. Long rollouts show that expert is surest between discards rated alike.
_SHARE, _DEVIATION_PENALTY = 0.6, 1.0
_SPREAD, _DISCARD_SPREAD, _SPREAD_A_POINT = 11.0, 3.0, 0.4
# What winning a match is worth beside a round's margin.
_MATCH_POINTS = 100

_new_legal, _new_mask = on_stack((WORDS,), np.int64), on_stack((ACTIONS,), np.int8)
_new_ratings, _new_result = on_stack((ACTIONS,), np.float64), on_stack((1,), RESULT)
_new_observation = on_stack((observation_size(SEATS),), np.int8)


@helper
def _outcome(game: State, seat: int, result: State) -> float:
    others, side = 0, side_size(game)
    for other in range(game.players):
        others += result.scores[other] * (not are_partners(seat, other, house_in(game)))
    margin = result.scores[seat] - others / (game.players - side)
    if game.target and game.phase == OVER:
        winners, _ = leaders(game)
        margin += _MATCH_POINTS * side * ((winners >> seat & 1) / count(winners) - 1 / game.players)
    return margin


@kernel
def _play_out(
    games: Array, actions: Array, stream: int, first: int, weights: Array, margins: Array
) -> None:
    """Play each action to the round's end in each sample. `games` holds two copies of the view."""
    legal, mask, ratings, results = _new_legal(), _new_mask(), _new_ratings(), _new_result()
    seat, observation = mover(games[0]), _new_observation()[: seat_at(as_int(games[0].players))]
    for k in range(margins.shape[1]):
        # Sampling starts by blanking the last sample, so its result depends on the seed alone.
        sample(games[0], mix(stream, first + k))
        for i in range(len(actions)):
            games[1] = games[0]
            game, action = games[1], actions[i]
            while True:
                align_stock(game, action)
                if play(game, action, results[0]):
                    break
                find_legal(game, legal)
                if count_legal(legal) == 1:
                    action = nth_legal(legal, 0)
                else:
                    write_mask(legal, mask, -1)
                    observe(game, mover(game), observation)
                    action = expert_move(observation, mask, weights[0], ratings, False, game.house)
            margins[i, k] = _outcome(game, seat, results[0])


def copies_of(view: View, games: int) -> Array:
    """Writable copies of a view's record."""
    return np.tile(view._state.view(np.uint8), games).view(STATE)


def expert_order(view: View, legal: Array) -> tuple[Array, Array]:
    """The legal actions as expert ranks them, and their ratings behind its own move."""
    best, ratings = rate(view)
    order = legal[np.lexsort((-ratings[legal], legal != best))]
    return order, ratings[order] - ratings[best]


class Search(Searcher):
    def __init__(self, rules: Rules, seed: int, budget: int | None) -> None:
        super().__init__(rules, seed, budget or _BUDGET)
        self.name = f"search-v1@{self._budget}"

    def _search(self, view: View, legal: Array, stream: int) -> tuple[Array, Array]:
        actions, ratings = expert_order(view, legal)
        gains = _SHARE * ratings - _DEVIATION_PENALTY
        gains[0] = 0
        games = copies_of(view, 2)

        def play_out(racing: Array, first: int, samples: int) -> Array:
            margins = np.empty((len(racing), samples))
            _play_out(games, racing, stream, first, weights_for(), margins)
            return margins

        tried = min(_CANDIDATES, int((ratings > -_WINDOW).sum()))
        discards = (KIND[actions] == DISCARD) & (KIND[actions[0]] == DISCARD)
        spreads = np.where(discards, _DISCARD_SPREAD - _SPREAD_A_POINT * ratings, _SPREAD)[:tried]
        gains[:tried] = race(actions[:tried], gains[:tried], spreads, self._budget, play_out)
        return actions, gains
