"""The built-in agents by name: `expert`, with a version `expert-v1`, with a budget `search@500`."""

import copyreg
import re
from typing import Any, cast

from rummy_env._support.checks import MAX_SEED, whole
from rummy_env._support.files import nearest
from rummy_env._support.pickles import forms
from rummy_env.agents.identity import parts_of, with_seed
from rummy_env.agents.mixture import Mixture
from rummy_env.agents.pools import POOLS, shares
from rummy_env.agents.protocol import Agent, BatchAgent
from rummy_env.rules import Rules, checked_rules

_LATEST = {"random": 1, "greedy": 1, "expert": 2, "search": 3, "champion": 3}
# These are named only with their version, so that they hide no folder of a user's.
_STYLES = "sprinter-v1", "hoarder-v1", "grabber-v1", "skimmer-v1", "spender-v1", "miser-v1"
_POOLED = (name for pool in ("training-v1", "test-v1") for name in POOLS[pool])
_NETWORKS = *(name for name in _POOLED if name.endswith("-net-v1")), "adaptive-net-v1"
_LATER = (f"{kind}-v{k}" for kind, latest in _LATEST.items() for k in range(2, latest + 1))
NAMES = *_LATEST, *_LATER, *POOLS, *_STYLES, *_NETWORKS

_MOST_ROLLOUTS = 10_000_000
_NAME = re.compile(rf"({'|'.join(_LATEST)})(?:-v([0-9]+))?(?:@(.*))?", re.DOTALL)
_HABITS = re.compile(r"habits-(0|[1-9][0-9]{0,17})-v1")


def is_scripted(name: str) -> bool:
    """Whether a name means a scripted agent, even if its version or budget is wrong."""
    return _is_style(name) or (bool(_NAME.fullmatch(name)) and not name.startswith("champion"))


def _is_style(name: str) -> bool:
    """Whether it is `expert` with other weights."""
    return name in _STYLES or bool(_HABITS.fullmatch(name))


def is_built_in(name: str) -> bool:
    """Whether a name means one of the agents that `scripted_agent` makes, networks included."""
    return (":" not in name and is_scripted(name)) or name in (*NAMES, "champion-v1")


def suggestion(name: str) -> str:
    """The end of a message about an unknown name. It may only lack its version."""
    return f"did you mean '{name}-v1'?" if is_built_in(f"{name}-v1") else nearest(name, NAMES)


def scripted_agent(
    name: str, rules: Rules, seed: int = 0, *, guide: BatchAgent | None = None
) -> Agent:
    """Make a built-in agent, or a pool's `Mixture`. A name without a version means version 1.

    `search@N` plays at most N rollouts a move. With a `guide`, search follows that agent in
    place of `expert`, or for a later version in place of the champion of that number.
    """
    if not isinstance(name, str):
        raise TypeError(f"an agent's name is text, not {type(name).__name__}")
    rules, seed = checked_rules(rules), whole("seed", seed, 0, MAX_SEED)
    agent = _made(name, rules, seed, guide)
    has_chance = name in POOLS or name.startswith(("random", "search"))
    # A guide that the caller holds may go on learning, so nothing is known of its search.
    agent.identity = with_seed(agent.name, seed * has_chance) if guide is None else None
    agent.parts = parts_of_name(name, None if guide is None else parts_of(guide))
    agent._recipe = (name, rules, seed, guide), dict(vars(agent))
    copyreg.pickle(type(agent), _reduced)
    return cast(Agent, agent)


def parts_of_name(name: str, guide: tuple[str, ...] | None = None) -> tuple[str, ...]:
    """A built-in agent's `parts`, without making it. `guide` has the parts of a search's guide."""
    kind, version, _ = _parsed(name)
    if guide is None and kind == "search":
        guide = ("expert-v1",) if version == "1" else (f"champion-v{version}",)
    return f"{kind}-v{version}", *POOLS.get(name, ()), *(guide or ())


def _reduced(agent: Any) -> Any:
    """A built-in agent pickles as the call that made it, and the attributes replaced since."""
    now = dict(vars(agent))
    if "_recipe" not in now:
        return agent.__reduce_ex__(2)
    arguments, at_first = now.pop("_recipe")
    changed = {k: each for k, each in now.items() if k not in at_first or each is not at_first[k]}
    return forms.agent, (forms.VERSION, *arguments), changed


def _made(name: str, rules: Rules, seed: int, guide: BatchAgent | None) -> Any:
    kind, version, budget = _parsed(name)
    if kind == "search":
        return _search(version, rules, seed, budget, guide)
    if budget is not None or guide is not None:
        raise ValueError(f"{kind} takes no budget and no guide; only search does")
    if name in POOLS:
        members = [(scripted_agent(each, rules, seed), share) for each, share in shares(name)]
        return Mixture(members, name, seed)
    return _player(kind, version, rules, seed)


def _player(kind: str, version: str, rules: Rules, seed: int) -> Agent:
    # Each is imported when asked for, so that nobody loads kernels they do not use.
    if kind == "random":
        from rummy_env.agents.scripts.uniform import Random

        return Random(rules, seed)
    if kind == "greedy":
        from rummy_env.agents.scripts.greedy import Greedy

        return Greedy(rules)
    if kind == "expert" or _is_style(f"{kind}-v{version}"):
        from rummy_env.agents.scripts.expert.agent import Expert

        return Expert(rules, f"{kind}-v{version}")
    from rummy_env.agents.networks.shipped import shipped_network

    return shipped_network(f"{kind}-v{version}", rules)


def _parsed(name: str) -> tuple[str, str, str | None]:
    """A name's kind, version and budget."""
    if name in (*POOLS, *_NETWORKS) or _is_style(name):
        return name.removesuffix("-v1"), "1", None
    match = _NAME.fullmatch(name)
    if match is None:
        raise ValueError(f"unknown agent {name[:80]!r}; {suggestion(name)}")
    kind, version, budget = match.groups()
    if version not in (None, *map(str, range(1, _LATEST[kind] + 1))):
        raise ValueError(f"unknown agent {name[:80]!r}: the latest is {kind}-v{_LATEST[kind]}")
    return kind, version or "1", budget


def _search(
    version: str, rules: Rules, seed: int, budget: str | None, guide: BatchAgent | None
) -> Agent:
    rollouts = None if budget is None else _checked_budget(budget)
    if version != "1":
        from rummy_env.agents.networks.shipped import shipped_network
        from rummy_env.agents.search.guided import BeliefSearch

        guide = shipped_network(f"champion-v{version}", rules) if guide is None else guide
        return BeliefSearch(rules, seed, rollouts, guide, int(version))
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
