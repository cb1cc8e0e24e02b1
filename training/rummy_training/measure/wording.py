"""Figures and settings as text, the same in the terminal, on a page and in JSON."""

from typing import Any

from rummy_env import Rules
from rummy_training.checkpoint import differing_rules

Interval = tuple[float, float]

POINTS, PERCENT, ELO = "+.1f", ".1%", ".0f"


def span(interval: Interval, how: str) -> str:
    return f"{interval[0]:{how}} to {interval[1]:{how}}"


def listed(settings: dict[str, Any], between: str = "=") -> str:
    return ", ".join(f"{name}{between}{value}" for name, value in settings.items())


def rules_in_brief(rules: Rules) -> str:
    """The players, the length of a game, and whatever differs from the default."""
    usual = Rules(players=rules.players, target=rules.target, rounds=rules.rounds)
    changes, rounds = differing_rules(rules, usual), rules.most_rounds
    length = "one round" if rounds == 1 else f"{rounds} rounds"
    length = f"match to {rules.target}" if rules.target else length
    return ", ".join(filter(None, [f"{rules.players} players", length, listed(changes)]))


def exact(value: Any) -> Any:
    """A whole number that a double would round becomes text, which every JSON reader keeps."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def version_of(found: Any, name: object, kind: str, format: str, latest: int) -> int:
    """The version in a file's JSON. Any other kind of file is refused, and so is a later one."""
    if not isinstance(found, dict) or found.get("format") != format:
        raise ValueError(f'{name} is not {kind}, which has "format": "{format}"')
    if (version := found.get("version")) not in range(1, latest + 1):
        raise ValueError(f"{name} has version {version!r}, and this release reads up to {latest}")
    return int(found["version"])
