"""Pools of opponents by name, and how often each member of a mixture plays."""

import math
import numbers
import reprlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

POOLS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        # To learn against, from weak to strong.
        "training-v1": (
            "greedy-v1", "grabber-v1", "novice-net-v1", "expert-v2", "regular-net-v1",
            "veteran-net-v1",
        ),
        # To be scored against, and never to learn or to choose by.
        "test-v1": (
            "sprinter-v1", "hoarder-v1", "margin-net-v1", "win-net-v1", "match-net-v1",
            "table-net-v1", "pips-net-v1", "belief-net-v1",
        ),
        # Players with habits to find and punish, and sound ones who punish a wrong guess.
        "habits-v1": (
            *(f"habits-{seed}-v1" for seed in range(48)),
            *("veteran-net-v1", "veteran-net-v1", "regular-net-v1") * 4,
        ),
    }
)  # fmt: skip
"""The members of each frozen pool of opponents, by the pool's name."""


def shares(opponent: Any) -> list[tuple[Any, float]]:
    """The names and agents in an opponent, in order, with shares of the games that sum to 1.

    It is a name, an agent, a list, or a dict of weights. A pool's members split its share evenly.
    One that is given twice is listed twice, and a weight of 0 gives a share of 0.
    """
    if isinstance(opponent, Mapping):
        weighted = [(entry, _checked_weight(entry, weight)) for entry, weight in opponent.items()]
    else:
        entries = opponent if isinstance(opponent, list | tuple) else [opponent]
        weighted = [(entry, 1.0) for entry in entries]
    if not weighted:
        raise ValueError("the list of opponents is empty")
    most = max(weight for _, weight in weighted)
    if most == 0:
        raise ValueError("at least one opponent needs a weight above 0")
    total = sum(weight / most for _, weight in weighted)  # huge weights would overflow a plain sum
    members = []
    for entry, weight in weighted:
        pool = POOLS.get(entry, (entry,)) if isinstance(entry, str) else (entry,)
        members += [(member, weight / most / total / len(pool)) for member in pool]
    return members


def _checked_weight(entry: Any, weight: Any) -> float:
    name = reprlib.repr(getattr(entry, "name", entry))
    if getattr(weight, "shape", ()) != ():
        raise TypeError(f"{name} has an array as its weight. Give a model, not its state_dict")
    if isinstance(weight, bool) or not isinstance(weight, numbers.Real):
        raise TypeError(f"the weight of {name} must be a number, not {reprlib.repr(weight)}")
    if not 0 <= float(weight) < math.inf:
        raise ValueError(
            f"the weight of {name} must be finite and at least 0, not {reprlib.repr(weight)}"
        )
    return float(weight)
