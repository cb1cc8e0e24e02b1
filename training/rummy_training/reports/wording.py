"""Figures and settings in words, the same in the terminal and on the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from rummy_env import Rules
from rummy_training.checkpoint import differing_rules
from rummy_training.terminal import printable as printable

Interval = tuple[float, float]

POINTS, PERCENT, ELO = "+.1f", ".1%", ".0f"


def span(interval: Interval, how: str) -> str:
    return f"{interval[0]:{how}} to {interval[1]:{how}}"


def rules_in_brief(rules: Rules) -> str:
    """The players, the length of a game, and whatever differs from the default."""
    usual = Rules(players=rules.players, target=rules.target)
    changes = [f"{rule}={value}" for rule, value in differing_rules(rules, usual).items()]
    length = "one round" if rules.target is None else f"match to {rules.target}"
    return ", ".join([f"{rules.players} players", length, *changes])


def versions_in_brief(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def usage_in_words(usage: dict[str, int]) -> str:
    tokens = f" with {usage['prompt_tokens']:,} tokens in and {usage['reply_tokens']:,} out"
    return (
        f"answered {usage['calls']:,} calls{tokens * bool(usage['prompt_tokens'])}; "
        f"answers refused: {usage['refused']:,}"
    )


def shared_notes(
    partial: bool, mismatches: dict[str, dict[str, Any]], sampled: Sequence[str]
) -> Iterator[str]:
    if partial:
        yield "Partial results: the run was interrupted, and only finished deals are counted."
    if sampled:
        names = printable(", ".join(sampled))
        yield f"Moves were sampled from the probabilities of {names}, not always the likeliest."
    for agent, trained in mismatches.items():
        rules = ", ".join(f"{rule}={value}" for rule, value in trained.items())
        yield f"{printable(agent)} trained on other rules: {rules}."
