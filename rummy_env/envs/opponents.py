"""Who fills the other seats of a one-seat environment."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from rummy_env.agents import Agent, Driver, scripted_agent
from rummy_env.agents.mixture import Mixture
from rummy_env.agents.models import ModelAgent
from rummy_env.agents.models.onnx import is_onnx
from rummy_env.agents.pools import shares
from rummy_env.envs.kernels import MOST_DEALS
from rummy_env.rules import Rules

Opponent = str | Agent | Sequence[str | Agent] | Mapping[Any, float]

_TICKETS = 1 << 22  # `draw_seating` overflows at twice as many
_LIVE: WeakSet["Slots"] = WeakSet()


class Lineup(NamedTuple):
    """The agents to draw from. One that is listed twice is one agent, drawn twice as often.

    An episode draws a ticket under the last of `edges`, and meets the first driver whose edge is
    above it. With equal shares each has one ticket.
    """

    given: Any
    drivers: Sequence[Driver]
    edges: Sequence[int]

    @classmethod
    def of(cls, opponent: Opponent, rules: Rules) -> "Lineup":
        made: dict[Any, Driver] = {}

        def driver_of(entry: Any) -> Driver:
            key = entry if isinstance(entry, str) else id(entry)
            if key not in made:
                made[key] = _driver(entry, rules)
            return made[key]

        def as_given(entry: Any) -> Any:
            """A model's agent stands for it, since the model itself may not pickle."""
            return entry if isinstance(entry, str) else driver_of(entry).agent

        members = [(driver_of(entry), share) for entry, share in shares(opponent)]
        drivers, weights = zip(*(member for member in members if member[1]), strict=True)
        tickets = len(weights) if len(set(weights)) == 1 else _TICKETS
        if isinstance(opponent, Mapping):
            given: Any = {as_given(entry): weight for entry, weight in opponent.items()}
        elif isinstance(opponent, list | tuple):
            given = list(map(as_given, opponent))
        else:
            given = as_given(opponent)
        return cls(given, drivers, np.rint(np.cumsum(weights) * tickets).astype(int).tolist())


class Slots:
    """The drivers that hold slots for one environment's games, until it is closed or dropped.

    An agent has other slots in each environment, or their games would share one memory.
    """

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


def _keeper(agent: Any) -> Any:
    """The object that keeps something for each slot."""
    model = agent.model if isinstance(agent, ModelAgent) else agent
    return model if hasattr(model, "act_batch") or hasattr(model, "reseed") else agent


def partner_driver(partner: Opponent | None, rules: Rules) -> Driver | None:
    """Who holds the other seats of the learner's side. Several become one `Mixture`."""
    if partner is None:
        return None
    if not rules.teams:
        raise ValueError("a partner needs rules with teams=True, such as rules='partners'")
    if not isinstance(partner, Mapping | list | tuple):
        return _driver(partner, rules, "partner")
    members = [
        (_driver(each, rules, "partner").agent, share) for each, share in shares(partner) if share
    ]
    return Driver(Mixture(members, "partners"), rules, "the partner")


def _driver(entry: Any, rules: Rules, role: str = "opponent") -> Driver:
    if not isinstance(entry, str) or is_onnx(entry):
        return Driver(entry, rules, f"the {role}")
    try:
        agent = scripted_agent(entry, rules)
    except ValueError as error:
        problem = str(error).replace("unknown agent", f"unknown {role}", 1)
        raise ValueError(
            f"{problem} (for any other agent, pass what rummy_training.load_agent returns)"
        ) from None
    driver = Driver(agent, rules, f"the {role}")
    driver.name = entry
    return driver


def no_first_move(stacked: bool) -> ValueError:
    why = "with these decks" if stacked else f"in {MOST_DEALS} deals running"
    return ValueError(f"{why}, the episode ended before the learner's seat had a move")
