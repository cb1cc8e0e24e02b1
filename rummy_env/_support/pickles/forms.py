"""How each kind of object is pickled. Pickles name `blank`, `value` and `agent`, so these stay."""

import copyreg
import functools
import pickle
import pkgutil
import warnings
from collections.abc import Callable
from typing import Any, ClassVar

from rummy_env._support.pickles.migrations import FORM, migrated, up_to_date

# Raise it when a form changes, and bring the older forms up to date in `migrations`.
VERSION = 2

_find = functools.cache(pkgutil.resolve_name)


def name_of(cls: type) -> Any:
    """A class's public name. A user's subclass has none, and is pickled as itself."""
    return vars(cls).get("_public_name", cls)


def named(name: Any) -> Any:
    """Return the class that `name_of` gave this for."""
    return _find(name) if isinstance(name, str) else name


def blank(name: Any, version: int) -> Any:
    """An object that waits for its `__setstate__`."""
    _check(version)
    cls = named(name)
    return cls.__new__(cls)


def value(name: str, version: int, *arguments: Any) -> Any:
    _check(version)
    return named(name)(*arguments)


def agent(version: int, name: str, rules: Any, seed: int, guide: Any) -> Any:
    _check(version)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # said when it was made
        return named("rummy_env.agents:scripted_agent")(name, rules, seed, guide=guide)


def by_arguments(cls: type, name: str, arguments: Callable[[Any], Any]) -> None:
    """Pickle a class's objects as a call of this public name."""
    copyreg.pickle(cls, lambda each: (value, (name, VERSION, *arguments(each))))


class Pickled:
    """Pickles as its `_form`, and any attributes that a user or a library has added."""

    _public_name: ClassVar[str]
    _in_form: ClassVar[tuple[str, ...]]  # the attributes that `_restore` makes anew

    def _form(self) -> dict[str, Any]:
        """Plain data and public objects, without what can be worked out again."""
        raise NotImplementedError

    def _restore(self, form: dict[str, Any]) -> None:
        """It must copy what it will write to: `copy.copy` shares the form with the original."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return blank, (name_of(type(self)), VERSION), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return self._added(vars(self)) | {FORM: {"version": VERSION, **self._form()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if form := state.pop(FORM, None) or migrated(self._public_name, state):
            _check(form["version"])
            self._restore(up_to_date(self._public_name, form))
            state = self._added(state)
        vars(self).update(state)

    def _added(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in attributes.items() if name not in self._in_form}


def _check(version: int) -> None:
    if version > VERSION:
        raise pickle.UnpicklingError(
            f"this pickle has version {version}, and this release of rummy-env reads up to "
            f"version {VERSION}: upgrade it"
        )
