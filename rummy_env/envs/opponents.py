"""Who fills the other seats of a one-seat environment."""

import reprlib
import warnings
from collections.abc import Sequence

from rummy_env.agents import SCRIPTED, Agent, Driver, is_scripted, scripted_agent
from rummy_env.checks import whole
from rummy_env.engine.state import NONE
from rummy_env.files import nearest
from rummy_env.rules import Rules

Opponent = str | Agent | Sequence[str | Agent]

# An episode that ends before the learner's first move is dealt again, but not for ever.
MOST_DEALS = 1000
_NAMES = *SCRIPTED, "champion", "champion-v2"


def checked_opponents(opponent: Opponent, rules: Rules) -> tuple[Driver, ...]:
    """The agents to draw from. One that is listed twice is one agent, drawn twice as often."""
    listed = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
    if not listed:
        raise ValueError("the list of opponents is empty")
    keys = [entry if isinstance(entry, str) else id(entry) for entry in listed]
    drivers = {}
    for key, entry in dict(zip(keys, listed, strict=True)).items():
        if isinstance(entry, str) and not (is_scripted(entry) or entry.startswith("champion")):
            raise ValueError(
                f"unknown opponent {reprlib.repr(entry)}; {nearest(entry, _NAMES)} "
                "(for any other agent, pass what rummy_training.load_agent returns)"
            )
        agent = scripted_agent(entry, rules) if isinstance(entry, str) else entry
        drivers[key] = Driver(agent, rules, "the opponent")
    return tuple(drivers[key] for key in keys)


def checked_seat(seat: int | None, rules: Rules) -> int:
    return NONE if seat is None else whole("seat", seat, 0, rules.players - 1)


def no_first_move(stacked: bool) -> ValueError:
    why = "with these decks" if stacked else f"in {MOST_DEALS} deals running"
    return ValueError(f"{why}, the episode ended before the learner's seat had a move")


def warn_of_forfeit() -> None:
    warnings.warn(
        "an illegal action forfeited the episode. Choose among action_masks(), or pass "
        "on_illegal='raise' to find the cause. This is said once",
        stacklevel=4,
    )
