"""Built-in agents pickle as the call that made them, and whatever has changed in them since."""

import copyreg
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from rummy_env._support.pickles import forms

_Maker = TypeVar("_Maker", bound=Callable[..., Any])


def with_recipe(make: _Maker) -> _Maker:
    """For `scripted_agent`. An agent must replace an attribute, if it is to be pickled anew."""

    @functools.wraps(make)
    def made(name: str, rules: Any, seed: int = 0, *, guide: Any = None) -> Any:
        agent = make(name, rules, seed, guide=guide)
        agent._recipe = (name, rules, seed, guide), dict(vars(agent))
        copyreg.pickle(type(agent), _reduced)
        return agent

    return cast(_Maker, made)


def _reduced(agent: Any) -> Any:
    now = dict(vars(agent))
    if "_recipe" not in now:
        return agent.__reduce_ex__(2)
    arguments, at_first = now.pop("_recipe")
    changed = {k: each for k, each in now.items() if k not in at_first or each is not at_first[k]}
    return forms.agent, (forms.VERSION, *arguments), changed
