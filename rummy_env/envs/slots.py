"""An agent that plays in several environments at once has other slots in each.

Otherwise all their games would share one memory and one random stream.
"""

from typing import Any
from weakref import WeakSet

from rummy_env.agents import Driver
from rummy_env.agents.models import ModelAgent

_LIVE: WeakSet["Slots"] = WeakSet()


def _keeper(agent: Any) -> Any:
    """The object that keeps something for each slot."""
    model = agent.model if isinstance(agent, ModelAgent) else agent
    return model if hasattr(model, "act_batch") or hasattr(model, "reseed") else agent


class Slots:
    """The drivers that hold slots for one environment's games, until it is closed or dropped."""

    def __init__(self, games: int) -> None:
        self._games, self.holding = games, WeakSet[Driver]()
        _LIVE.add(self)

    def claim(self, driver: Driver) -> None:
        """Give a driver this environment's range of its agent's slots: the lowest that is free."""
        if driver in self.holding or not driver.batched:
            return
        keeper = _keeper(driver.agent)
        held = [
            (slots, other._first_game)
            for slots in list(_LIVE)
            for other in list(slots.holding)
            if _keeper(other.agent) is keeper
        ]
        first = 0
        for start, games in sorted((start, slots._games) for slots, start in held):
            if start < first + self._games:
                first = max(first, start + games)
        driver._first_game = next((start for slots, start in held if slots is self), first)
        self.holding.add(driver)
