"""The private names in earlier releases' pickles. Each is answered with no file of its own."""

import functools
import importlib
import pickle
import pkgutil
import sys
from abc import ABC
from types import ModuleType
from typing import Any

from rummy_env.pickles import migrations


class _Attributes:
    """Holds an old object's attributes until its owner is migrated."""


class _Model:
    def __setstate__(self, state: Any) -> None:
        raise pickle.UnpicklingError(
            "this pickle holds an as_agent model from an earlier release, which cannot be "
            "restored: give the model to as_agent again"
        )


class _GuidedSearch(ABC):  # noqa: B024
    """Turns into today's, which Python allows since both are built on `ABC`."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        search = migrations.guided_search(old)
        self.__class__, self.__dict__ = type(search), vars(search)


# By old module and name: where it is now, or what stands in for it.
_OLD: dict[str, dict[str, Any]] = {
    "_public": {"Meld": "cards:Meld"},
    "specs": {"_spec": "encoding.specs:_spec"},
    "envs.common": {"Settings": migrations.Settings},
    "envs.one_seat": {"_Episode": _Attributes},
    "envs.tables": {"Tables": _Attributes},
    "agents.expert": {"Expert": "agents.expert.agent:Expert"},
    "agents.guided": {"GuidedSearch": _GuidedSearch},
    "agents.search": {"Search": "agents.search.plain:Search"},
    "agents.network": {"CompiledNetwork": "agents:CompiledNetwork"},
    "agents.network.reader": {"CompiledReadingNetwork": "agents:CompiledReadingNetwork"},
    "agents.models": {"_FunctionAgent": "agents.models.agent:ViewAgent"},
    "agents.models.sb3": {"SB3Scores": _Model},
    "agents.models.callables": dict.fromkeys(
        ("FunctionScores", "ModuleScores", "_WithMemory"), _Model
    ),
}


def answer_to_old_names() -> None:
    """Call it once the package is imported. What a name stands for is imported only if asked."""
    for path, names in _OLD.items():
        path = f"rummy_env.{path}"
        try:
            module = importlib.import_module(path)
        except ModuleNotFoundError:
            module = sys.modules[path] = ModuleType(path)
        vars(module)["__getattr__"] = functools.partial(_answer, path, names)


def _answer(path: str, names: dict[str, Any], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module {path!r} has no attribute {name!r}")
    now = names[name]
    return pkgutil.resolve_name(f"rummy_env.{now}") if isinstance(now, str) else now
