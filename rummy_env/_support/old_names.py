"""The names that earlier releases stored in pickles and SB3 zips, and what each means today."""

import functools
import importlib
import pickle
import pkgutil
import sys
from abc import ABC
from contextlib import suppress
from types import ModuleType
from typing import Any

from rummy_env._support.pickles import migrations


class _Attributes:
    """Holds an old object's attributes until its owner is migrated."""


class _Model:
    def __new__(cls, *arguments: Any) -> Any:
        raise pickle.UnpicklingError(
            "this pickle holds an as_agent model from an earlier release, which cannot be "
            "restored: give the model to as_agent again"
        )


class _GuidedSearch(ABC):  # noqa: B024
    """Turns into today's, which Python allows since both are built on `ABC`."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        search = migrations.guided_search(old)
        self.__class__, self.__dict__ = type(search), vars(search)


_FORMS, _NETWORK = "rummy_env._support.pickles.forms", "rummy_env.agents:CompiledNetwork"

# By stored module and name: where it is now, or the class that stands in for it.
_STORED: dict[str, dict[str, Any]] = {
    "rummy_env._public": {"Meld": "rummy_env:Meld"},
    "rummy_env.moves": {"Move": "rummy_env:Move"},
    "rummy_env.view": {name: f"rummy_env:{name}" for name in ("Event", "Meld", "View")},
    "rummy_env.specs": {name: f"rummy_env.encoding.specs:{name}" for name in ("Field", "_spec")},
    "rummy_env.pickles.forms": {name: f"{_FORMS}:{name}" for name in ("agent", "blank", "value")},
    "rummy_env.envs.common": {"Settings": migrations.Settings},
    "rummy_env.envs.aec": {"RummyAEC": "rummy_env:env"},
    "rummy_env.envs.parallel": {"RummyParallel": "rummy_env:parallel_env"},
    "rummy_env.envs.one_seat": {"_Episode": _Attributes},
    "rummy_env.envs.tables": {"Tables": _Attributes},
    "rummy_env.envs.episode": {"Episode": _Attributes},
    "rummy_env.envs.lone_game": {"_Unlogged": "rummy_env:Game"},
    "rummy_env.envs.one_seat_batch": {"OneSeatBatch": _Attributes},
    "rummy_env.agents.uniform": {"Random": "rummy_env.agents.scripts.uniform:Random"},
    "rummy_env.agents.greedy": {"Greedy": "rummy_env.agents.scripts.greedy:Greedy"},
    "rummy_env.agents.expert": {"Expert": "rummy_env.agents.scripts.expert.agent:Expert"},
    "rummy_env.agents.guided": {"GuidedSearch": _GuidedSearch},
    "rummy_env.agents.search": {"Search": "rummy_env.agents.search.plain:Search"},
    "rummy_env.agents.network": {"CompiledNetwork": _NETWORK},
    "rummy_env.agents.network.beliefs": {"Beliefs": "rummy_env.agents:Beliefs"},
    "rummy_env.agents.network.reader": {"CompiledReadingNetwork": _NETWORK},
    "rummy_env.agents.models": {"_FunctionAgent": "rummy_env.agents.models.agent:ViewAgent"},
    "rummy_env.agents.models.sb3": dict.fromkeys(("SB3Scores", "SB3Scorer"), _Model),
    "rummy_env.agents.models.modules": dict.fromkeys(
        ("ModuleScorer", "ScriptScorer", "_exported"), _Model
    ),
    "rummy_env.agents.models.callables": dict.fromkeys(
        (
            "FunctionScores",
            "ModuleScores",
            "_WithMemory",
            "FunctionScorer",
            "BatchScorer",
            "ChanceScorer",
        ),
        _Model,
    ),
    "rummy_training.learn.network": {
        name: f"rummy_training.models:{name}" for name in ("Network", "Shape")
    },
    "rummy_training.sb3.policies": {
        name: f"rummy_training.models.sb3_policies:{name}" for name in ("CardsPolicy", "Scaled")
    },
}


def install() -> None:
    """Make the stored names importable. What a name stands for is imported only when asked for."""
    for path, names in _STORED.items():
        module = ModuleType(path)
        if path.startswith("rummy_env."):  # the workbench imports torch, so it is left alone
            with suppress(ModuleNotFoundError):
                module = importlib.import_module(path)
        sys.modules[path] = module
        vars(module)["__getattr__"] = functools.partial(_look_up, path, names)


def _look_up(path: str, names: dict[str, Any], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"module {path!r} has no attribute {name!r}")
    now = names[name]
    return pkgutil.resolve_name(now) if isinstance(now, str) else now
