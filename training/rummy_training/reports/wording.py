"""Figures and settings in words, the same in the terminal and on the page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rummy_env import Rules

if TYPE_CHECKING:
    from rummy_training.arena.intervals import Interval
    from rummy_training.arena.round_robin import Rating

POINTS, PERCENT, ELO = "+.1f", ".1%", ".0f"


def span(interval: Interval, how: str) -> str:
    return f"{interval[0]:{how}} to {interval[1]:{how}}"


def label(agent: Rating) -> str:
    """A checkpoint's place in its run says more than its long path."""
    return printable(agent.agent if agent.run is None else f"{agent.run} at {agent.steps:,}")


def rules_in_brief(rules: Rules) -> str:
    """The players, the length of a game, and whatever differs from the default."""
    usual = Rules(players=rules.players, target=rules.target).to_dict()
    changes = [f"{key}={value}" for key, value in rules.to_dict().items() if usual[key] != value]
    length = "one round" if rules.target is None else f"match to {rules.target}"
    return ", ".join([f"{rules.players} players", length, *changes])


def versions_in_brief(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def printable(name: str) -> str:
    """A user's text, with control characters spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)
