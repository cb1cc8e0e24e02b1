"""Scripted agents by name: `expert`, with its version `expert-v1`, with a budget `search@500`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, cast

from rummy_env.agents.models.identity import digest
from rummy_env.agents.recipes import with_recipe
from rummy_env.checks import MAX_SEED, checked_rules, whole
from rummy_env.rules import Rules

if TYPE_CHECKING:
    from rummy_env.agents.protocol import Agent, BatchAgent

SCRIPTED = ("random", "greedy", "expert", "search")

_MOST_ROLLOUTS = 10_000_000
_NAME = re.compile(rf"({'|'.join(SCRIPTED)}|champion)(?:-v([0-9]+))?(?:@(.*))?", re.DOTALL)


def is_scripted(name: str) -> bool:
    """Whether a name means a scripted agent, even if its version or budget is wrong."""
    return _NAME.fullmatch(name) is not None and not name.startswith("champion")


@with_recipe
def scripted_agent(
    name: str, rules: Rules, seed: int = 0, *, guide: BatchAgent | None = None
) -> Agent:
    """Make a scripted agent, or a champion. A name without a version means version 1, for good.

    `search@N` plays at most N rollouts a move. With a `guide`, search follows that agent in
    place of `expert`, or for `search-v2` in place of `champion-v2`.
    """
    if not isinstance(name, str):
        raise TypeError(f"an agent's name is text, not {type(name).__name__}")
    rules, seed = checked_rules(rules), whole("seed", seed, 0, MAX_SEED)
    match = _NAME.fullmatch(name)
    if match is None:
        raise ValueError(
            f"unknown agent {name[:80]!r}: the scripted ones are {', '.join(SCRIPTED)}"
        )
    kind, version, budget = match.groups()
    if kind not in ("champion", "search") and version not in (None, "1"):
        raise ValueError(f"unknown agent {name[:80]!r}: the only version is {kind}-v1")
    if version not in (None, "1", "2"):
        raise ValueError(f"unknown agent {name[:80]!r}: the versions are {kind}-v1 and {kind}-v2")
    if kind != "search" and (budget is not None or guide is not None):
        raise ValueError(f"{kind} takes no budget and no guide; only search does")

    agent = _make(kind, version, budget, rules, seed, guide)
    if kind != "champion" and guide is None:  # a network knows its own, and a guide may change
        chance = seed if kind in ("random", "search") else None
        unusual = rules.to_dict().items() - Rules().to_dict().items()
        agent.identity = f"{agent.name}:{digest((chance, unusual))}"
    return cast("Agent", agent)


def _make(
    kind: str, version: str | None, budget: str | None, rules: Rules, seed: int, guide: Any
) -> Any:
    # Each is imported when asked for, so that nobody loads kernels they do not use.
    if kind == "random":
        from rummy_env.agents.uniform import Random

        return Random(rules, seed)
    if kind == "greedy":
        from rummy_env.agents.greedy import Greedy

        return Greedy(rules)
    if kind == "expert":
        from rummy_env.agents.expert.agent import Expert

        return Expert(rules)
    if kind == "champion" and version == "2":
        from rummy_env.agents.network.agent_with_beliefs import champion_v2

        return champion_v2(rules)
    if kind == "champion":
        from rummy_env.agents.network.agent import champion

        return champion(rules)
    rollouts = None if budget is None else _checked_budget(budget)
    if version == "2":
        from rummy_env.agents.network.agent_with_beliefs import champion_v2
        from rummy_env.agents.search.believing import BeliefSearch

        return BeliefSearch(rules, seed, rollouts, champion_v2(rules) if guide is None else guide)
    if guide is None:
        from rummy_env.agents.search.plain import Search

        return Search(rules, seed, rollouts)
    from rummy_env.agents.search.guided import GuidedSearch

    return GuidedSearch(rules, seed, rollouts, guide)


def _checked_budget(text: str) -> int:
    if not re.fullmatch("[0-9]{1,8}", text) or not 1 <= int(text) <= _MOST_ROLLOUTS:
        raise ValueError(
            f"search's budget is a number of rollouts from 1 to {_MOST_ROLLOUTS}, "
            f"as in search@500; got {text[:40]!r}"
        )
    return int(text)
