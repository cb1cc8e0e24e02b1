"""What both searches share: spending rollouts on the close moves, and deciding on evidence."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from rummy_env.agents.base import check_turn
from rummy_env.engine.state import Array
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules

PlayOut = Callable[[Array, int, int], Array]
"""Given actions, a first sample and a count: the margins in points, (actions, samples)."""

_FIRST_SAMPLES = 16
_MOST_SAMPLES = 1024  # at a time, which bounds memory
# A move stays in the race while it is within this many standard deviations of the leader.
_DEVIATIONS = 1.2
# Added to each sum of squares, so that a few samples that happen to agree prove little.
SQUARES = 80.0**2


def race(actions: Array, expected: Array, spreads: Array, budget: int, play_out: PlayOut) -> Array:
    """Estimate each action's gain over the first, in at most `budget` rollouts.

    Each gain has a normal prior, with mean `expected` and standard deviation `spreads`. The
    estimate is its posterior mean, so luck alone rarely changes the move.
    """
    gains = expected.astype(np.float64)
    sums, squares = np.zeros((2, len(actions)))
    racing, samples = np.arange(len(actions)), 0
    while len(racing) > 1:
        more = min(max(_FIRST_SAMPLES, samples // 2), _MOST_SAMPLES, budget // len(racing))
        if more == 0:
            break
        margins = play_out(actions[racing], samples, more)
        budget -= margins.size
        samples += more
        # Sixteenths of a point add up exactly, in any order, so every machine agrees.
        differences = np.round((margins - margins[0]) * 16) / 16
        sums[racing] += differences.sum(axis=1)
        squares[racing] += (differences * differences).sum(axis=1)

        others = racing[1:]
        means = sums[others] / samples
        noise = (squares[others] - means * sums[others] + SQUARES) / (samples * samples)
        variance = spreads[others] * spreads[others]
        weight = variance / (variance + noise)
        gains[others] = expected[others] + weight * (means - expected[others])
        half_width = _DEVIATIONS * np.sqrt(weight * noise)
        # A move that never changes the result is the same turn in another order.
        close = (gains[others] + half_width > gains.max()) & (squares[others] > 0)
        if close.sum() == 1 and (gains[others] > half_width)[close].all():
            break
        racing = np.concatenate([racing[:1], others[close]])
    return gains


def stream_of(view: View, seed: int, purpose: bytes = b"") -> int:
    """Seeded by the position, so that no result depends on which games were played before."""
    key = seed.to_bytes(8, "little") + view.observation.tobytes() + purpose
    return int.from_bytes(hashlib.sha256(key).digest()[:8], "little") >> 1


class Searcher(ABC):
    """An agent that rates its moves by rollouts. It keeps nothing from one move to the next."""

    name: str

    def __init__(self, rules: Rules, seed: int, budget: int) -> None:
        self._rules = rules
        self._seed = seed
        self._budget = budget

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def act(self, view: View) -> Move:
        actions, gains = self._rated(view)
        return view.move(int(actions[gains.argmax()]))

    def preferences(self, view: View) -> dict[Move, float]:
        """Each legal move's estimated gain in points over the move that it started from."""
        actions, gains = self._rated(view)
        return dict(zip(map(view.move, actions.tolist()), gains.tolist(), strict=True))

    def _rated(self, view: View) -> tuple[Array, Array]:
        check_turn(view, self._rules)
        legal = np.flatnonzero(view.action_mask)
        if len(legal) == 1:
            return legal, np.zeros(1)
        return self._search(view, legal, stream_of(view, self._seed))

    @abstractmethod
    def _search(self, view: View, legal: Array, stream: int) -> tuple[Array, Array]:
        """The `legal` actions, the one to beat first, and their gains over it."""
