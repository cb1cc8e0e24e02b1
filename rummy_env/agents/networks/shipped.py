"""The networks whose weights ship with the package: the champions, and those of the pools."""

import functools
import warnings
from pathlib import Path

from safetensors.numpy import load_file

from rummy_env.agents.base import in_brief
from rummy_env.agents.networks.agent import CompiledNetwork
from rummy_env.engine.state import Array
from rummy_env.rules import Rules

_FOLDER = Path(__file__).parent
CHAMPION = _FOLDER / "champion-v1.safetensors"
"""The file of `champion-v1`'s weights."""
CHAMPION_V2 = _FOLDER / "champion-v2.safetensors"
"""The file of `champion-v2`'s weights."""


def is_champions_game(rules: Rules) -> bool:
    """Whether `champion` was trained on these rules."""
    return rules.players <= 4 and rules == Rules(players=rules.players, target=rules.target)


def shipped_network(name: str, rules: Rules) -> CompiledNetwork:
    if name == "champion-v1" and not is_champions_game(rules):
        warnings.warn(
            "champion is outside its training, which was the default rules for 2-4 players; "
            "it will play legally, but perhaps not well",
            stacklevel=5,
        )
    elif rules.house_rules:
        warnings.warn(
            f"{name} has not trained with {in_brief(rules.house_rules)}; it will play legally, but "
            "perhaps not well",
            stacklevel=5,
        )
    return CompiledNetwork(_weights(name), rules, name)


@functools.cache
def _weights(name: str) -> dict[str, Array]:
    return load_file(_FOLDER / f"{name}.safetensors")
