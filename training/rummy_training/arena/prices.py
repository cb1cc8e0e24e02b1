"""A margin from the prices of the agent's moves, in place of the games' results.

If the opponent played every seat, the seats' margins on a deal would add up to nothing. So the
agent's expected margin is the expected sum of what each of its moves gains on the opponent's choice
there, when the opponent plays on from both: the performance difference lemma.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rummy_env import Batch, Rules, agents
from rummy_training.arena.entrants import Entrant, derived_seed


def check_can_price(rules: Rules, opponents: Sequence[Entrant], mixed: bool) -> None:
    if rules.target is not None:
        raise ValueError(
            f"moves are priced in single rounds, not in a match to {rules.target}; "
            "adjust for luck instead"
        )
    if mixed:
        raise ValueError("moves are priced against one opponent in every other seat, not mixed")
    for each in opponents:
        is_ours = each.is_named and agents.is_built_in(each.source.prefix)
        if not (is_ours and each.batched):
            raise ValueError(
                f"moves cannot be priced against {each.name}: the opponent plays the rollouts, so "
                "give a built-in agent by name, and no search"
            )


class PriceCounter:
    """Adds up the agent's prices in each game of a batch. Without a guide, they have no column."""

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
