"""The networks whose weights ship with the package: the champions, and those of the pools."""

import functools
import warnings
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from rummy_env.agents.base import in_brief
from rummy_env.agents.networks.agent import CompiledNetwork
from rummy_env.engine.state import Array
from rummy_env.rules import Rules

_FILES = {path.stem: path for path in Path(__file__).parent.glob("*.safetensors")}


def weights_file(name: str) -> Path | None:
    """The checkpoint of the shipped network that has this name, if there is one."""
    return _FILES.get("champion-v1" if name == "champion" else name)


def untrained_options(name: str, rules: Rules) -> dict[str, Any]:
    """The options of these rules that lie outside a shipped network's training."""
    if name == "champion-v1":
        known = Rules(players=min(rules.players, 4), target=rules.target, rounds=rules.rounds)
        return {key: own for key, own in rules.to_dict().items() if own != getattr(known, key)}
    return rules.house_rules if name in _FILES and name != "champion-v3" else {}


def shipped_network(name: str, rules: Rules) -> CompiledNetwork:
    if options := untrained_options(name, rules):
        warnings.warn(
            f"{name} has not trained with {in_brief(options)}; it will play legally, but perhaps "
            "not well. champion-v3 has trained under every rule",
            stacklevel=5,
        )
    return CompiledNetwork(_weights(name), rules, name)


@functools.cache
def _weights(name: str) -> dict[str, Array]:
    return load_file(_FILES[name])
