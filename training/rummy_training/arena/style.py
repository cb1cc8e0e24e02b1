"""How an agent plays, beside how well."""

from __future__ import annotations

from collections import Counter

import numpy as np

from rummy_env import Ending, Rules, spec
from rummy_training.reports.results import PlayStyle


def play_style(tally: Counter[str], games: int) -> PlayStyle:
    def ratio(part: str, whole: str) -> float | None:
        return tally[part] / tally[whole] if tally[whole] else None

    return PlayStyle(
        rounds=tally["rounds"] / games,
        goes_out=ratio("went out", "rounds"),
        pickup_rate=ratio("pickups", "turns"),
        pickup_depth=ratio("cards taken", "pickups"),
        melded=ratio("melded", "rounds"),
        caught=ratio("caught", "rounds"),
        turn_cap=ratio("capped", "rounds"),
    )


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
