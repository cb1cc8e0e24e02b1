"""What is counted while games are played, beside their totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rummy_env import Batch, Ending, Rules, agents, spec
from rummy_training.measure.deals import derived_seed
from rummy_training.measure.entrants import Entrant


class StyleCounter:
    """Tallies what one seat of each game does. `seats` says which."""

    def __init__(self, rules: Rules, seats: np.ndarray) -> None:
        layout = spec(rules)
        self.tally: Counter[str] = Counter()
        self._seats = seats
        self._is_draw = layout.action_kinds == layout.kinds.index("draw")
        self._is_take = layout.action_kinds == layout.kinds.index("take")
        self._pile_size = layout.observation["pile_size"].slice.start

    def pile_sizes(self, observations: np.ndarray) -> np.ndarray:
        return observations[:, self._pile_size].astype(np.int64)

    def count_moves(self, actions: np.ndarray, taken: np.ndarray) -> None:
        """`taken` is by how much each of the seat's moves shrank the pile."""
        is_take = self._is_take[actions]
        self.tally["turns"] += int(np.count_nonzero(is_take | self._is_draw[actions]))
        self.tally["pickups"] += int(np.count_nonzero(is_take))
        self.tally["cards taken"] += int(taken[is_take].sum())

    def count_rounds(self, results: np.ndarray) -> None:
        games = np.flatnonzero(results["ended"] & (results["ending"] != Ending.FORFEIT))
        seats, endings = self._seats[games], results["ending"][games]
        self.tally["rounds"] += len(games)
        self.tally["went out"] += int(np.count_nonzero(results["went_out"][games] == seats))
        self.tally["capped"] += int(np.count_nonzero(endings == Ending.TURN_CAP))
        self.tally["melded"] += int(results["melded"][games, seats].sum())
        self.tally["caught"] += int(results["caught"][games, seats].sum())


class PriceCounter:
    """Adds up the prices of the agent's moves in each game. Without a guide, they have no column.

    If the opponent played every seat, the seats' margins on a deal would add up to nothing. So the
    agent's expected margin is the expected sum of what each of its moves gains on the opponent's
    choice there, when the opponent plays on from both: the performance difference lemma.
    """

    def __init__(self, guide: agents.Driver | None, seeds: np.ndarray) -> None:
        self._guide, self._seeds = guide, seeds
        self.totals = np.zeros((len(seeds), int(guide is not None)))

    def count(self, batch: Batch, actions: np.ndarray, own: np.ndarray, moves: np.ndarray) -> None:
        """Call it before the step in which the agent takes these actions in the games `own`."""
        if self._guide is not None:
            games = np.flatnonzero(own)
            seeds = [derived_seed("price", self._seeds[game], moves[game]) for game in games]
            gains = agents.gains_on_guide(self._guide, batch, games, actions[games], seeds)
            self.totals[games, 0] += gains


def check_can_price(rules: Rules, opponents: Sequence[Entrant], mixed: bool) -> None:
    if rules.target is not None:
        raise ValueError(
            f"moves are priced in single rounds, not in a match to {rules.target}; "
            "adjust for luck instead"
        )
    if mixed:
        raise ValueError("moves are priced against one opponent in every other seat, not mixed")
    for each in opponents:
        if not (each.is_built_in and each.batched):
            raise ValueError(
                f"moves cannot be priced against {each.name}: the opponent plays the rollouts, so "
                "give a built-in agent by name, and no search"
            )
