"""The belief network as users call it: who holds the cards that a seat has not seen."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from rummy_env._support.checks import MAX_SEED, read_only, whole
from rummy_env._support.pickles import Pickled
from rummy_env.agents.base import check_turn
from rummy_env.agents.networks.forward_beliefs import WIDTH, deal_games, read_rivals, read_tables
from rummy_env.agents.networks.layers import Weights
from rummy_env.cards import CARD_TEXTS, FACES, face
from rummy_env.engine.house import house_of
from rummy_env.engine.state import STATE, Array
from rummy_env.features import clues_v1 as clues
from rummy_env.features import features_v2
from rummy_env.features.features_v1 import describing as v1
from rummy_env.features.features_v2.describing import rows_with_readings
from rummy_env.game import Game
from rummy_env.game.positions import full_deck
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import checked_history
from rummy_env.observation.planes_v0 import layout
from rummy_env.rules import Rules


class Beliefs(Pickled):
    """Reads the other hands, with the weights that torch names `beliefs.*`."""

    WIDTH = WIDTH  # of its layers
    reads_events = clues.EVENTS
    _public_name, _in_form = "rummy_env.agents:Beliefs", ("_weights", "_layers")

    def __init__(self, weights: Mapping[str, Array], name: str = "network") -> None:
        layer = Weights(weights, name).layer
        self._layers = (
            layer("beliefs.seat", len(clues.SEAT), WIDTH),
            layer("beliefs.shifts", WIDTH, 2 * WIDTH),
            layer("beliefs.first", len(clues.CARD), WIDTH, bias=""),
            layer("beliefs.second", WIDTH, WIDTH, bias=""),
            layer("beliefs.of_card", WIDTH, len(clues.OF_CARD)).T.copy(),  # too narrow for lanes
            layer("beliefs.of_hand", 2 * WIDTH, len(clues.OF_HAND)),
        )
        self._weights = {k: np.array(weights[k]) for k in weights if k.startswith("beliefs.")}

    def _form(self) -> dict[str, Any]:
        return {"weights": self._weights}

    def _restore(self, form: dict[str, Any]) -> None:
        Beliefs.__init__(self, form["weights"])

    def of(self, view: View) -> dict[int, dict[str, float]]:
        """For each other seat, the chance that it holds each unseen card, the likeliest first.

        Where several copies of a card are unseen, that is the chance for any given one.
        """
        history = _checked(view).recent_events(clues.EVENTS)
        if view.reshuffled:
            table = _by_count(view)
        else:
            (table,) = self._chances(view.observation[None], history[None], house_of(view.rules))
        seats = {(view.seat + place) % (len(table) + 1): row for place, row in enumerate(table, 1)}
        return {
            seat: {CARD_TEXTS[c]: float(row[c]) for c in np.argsort(-row, stable=True) if row[c]}
            for seat, row in sorted(seats.items())
        }

    def chances(self, observations: Any, history: Any, *, rules: Rules | None = None) -> Array:
        """The same for many games, (N, players - 1, 53), with seats clockwise from the observer.

        The planes do not show house rules, so under any of those give the `rules`.
        """
        house = v1.checked_house(rules)
        if rules and rules.reshuffles:
            raise ValueError("the planes do not show what reshuffles reveal: use of(view)")
        return self._chances(observations, history, house)

    def _chances(self, observations: Any, history: Any, house: int) -> Array:
        observations, history, _ = _checked_rows(observations, history, None)
        others = int(observations[:, layout.PLAYERS].max(initial=2)) - 1
        out = np.zeros((len(observations), others, FACES), np.float32)
        read_tables(observations, history, self._layers, out, house)
        return out

    def readings(
        self, observations: Any, history: Any, chosen: Any = None, *, rules: Rules | None = None
    ) -> Array:
        """All that `features_v2.describe` needs about the next seat, in the rows at `chosen`."""
        checked = _checked_rows(observations, history, chosen)
        return self._readings(*checked, v1.checked_house(rules), every_card=True)

    def rows(
        self, features: Any, observations: Any, masks: Any, history: Any, chosen: Any, rules: Any
    ) -> Any:
        """The rows at `chosen`, in version 2 of the features or a later one, given as a module."""
        observations, masks, chosen = v1.checked_with_masks(observations, masks, chosen)
        history, house = (
            checked_history(history, len(masks), features.EVENTS),
            v1.checked_house(rules),
        )
        read = self._readings(observations, history, chosen, house, every_card=False)
        rows = rows_with_readings(observations, masks, chosen, house, read, v1.widths_of(features))
        if features is not features_v2:
            features.fill_more(observations, history, chosen, rows, house)
        return rows

    def sample_game(self, view: View, seed: int) -> Game:
        """As `view.sample_game`, for the mover, with each hand as likely as it is believed."""
        check_turn(_checked(view), view.rules)
        games = self._sample(view, whole("seed", seed, 0, MAX_SEED), 0, 1)
        return view._game_from(games.tobytes())

    def _readings(
        self, observations: Array, history: Array, chosen: Array, house: int, every_card: bool
    ) -> Array:
        out = np.zeros((len(chosen), *features_v2.READING), np.float32)
        read_rivals(observations, history, chosen, self._layers, every_card, out, house)
        return out

    def _sample(self, view: View, stream: int, first: int, samples: int) -> Array:
        """Whole games' records: these numbers of the series that `stream` gives."""
        games = np.tile(view._state.view(np.uint8), samples).view(STATE)
        seen = read_only(view.observation), read_only(view.recent_events(clues.EVENTS))
        deal_games(*seen, view._state, stream, first, self._layers, games)
        return games


def _checked_rows(observations: Any, history: Any, chosen: Any) -> tuple[Array, Array, Array]:
    observations, chosen = v1.checked_planes(observations, chosen, state=False)
    return observations, checked_history(history, len(observations), clues.EVENTS), chosen


def _by_count(view: View) -> Array:
    """After a reshuffle, counting tells more than the network: other cards must be in a hand."""
    others = [(view.seat + place) % view.rules.players for place in range(1, view.rules.players)]
    seen = [*view.hand, *view.pile, *(card for meld in view.melds for card in meld.cards)]
    seen += [card for seat in others for card in view.known[seat]]
    unseen = Counter(full_deck(view.rules)) - Counter(map(face, seen))
    stocked = unseen & Counter(map(face, view.reshuffled))
    held, in_stock = np.zeros(FACES), view.stock_size / max(stocked.total(), 1)
    for card, copies in unseen.items():
        held[card] = 1 - in_stock * stocked[card] / copies
    hidden = np.array([view.hand_sizes[seat] - len(view.known[seat]) for seat in others])
    return np.outer(hidden / max(hidden.sum(), 1), held)


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise TypeError(f"beliefs need a View, from game.view(seat), not {type(view).__name__}")
    return view
