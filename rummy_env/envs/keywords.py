"""An environment's keywords as attributes, which refuse a change that would have no effect."""

from typing import Any, Self

from rummy_env._support.pickles import Pickled, name_of
from rummy_env.envs.common import Options
from rummy_env.rules import Rules

KEYWORDS = "rules", "reward", "dense", "on_illegal", "encoding", *Rules().to_dict()


class HasKeywords(Pickled):
    rules: Rules

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))  # shallow, as for any object
        return twin

    def _keywords(self) -> Options:
        raise NotImplementedError


class _Fixed:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, env: HasKeywords | None, owner: type) -> Any:
        if env is None:
            return self
        if self._name in vars(env):
            return vars(env)[self._name]
        options = env._keywords()
        if self._name == "encoding":
            return options.encoding.name
        return getattr(options if hasattr(options, self._name) else options.rules, self._name)

    def __set__(self, env: HasKeywords, value: Any) -> None:
        if not isinstance(name_of(type(env)), str):  # a subclass may have its own use for the name
            vars(env)[self._name] = value
        elif value != getattr(env, self._name):
            raise AttributeError(f"{self._name} is fixed: make a new environment to change it")


for _name in KEYWORDS:
    setattr(HasKeywords, _name, _Fixed(_name))
