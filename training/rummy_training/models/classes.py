"""Users' own network classes, which settings and checkpoints name as `module:Class`."""

import os
import pkgutil
import sys
from typing import TypeVar

Base = TypeVar("Base")


def find_class(name: str, base: type[Base], *, may_import: bool) -> type[Base]:
    """The subclass of `base` with this name. A name from a checkpoint must not be imported."""
    module, colon, _ = name.partition(":")
    if not colon or "<locals>" in name:
        raise ValueError(
            f"network must be a class at the top level of a module, or module:Class, not {name!r}"
        )
    if may_import and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # a console script does not see the working folder
    if not may_import and module not in sys.modules:
        raise ValueError(
            f"this checkpoint needs the class {name}, and loading a checkpoint imports nothing: "
            f"import {module} first, or name the agent by a module:factory that does"
        )
    try:
        found = pkgutil.resolve_name(name) if may_import else _imported(name)
    except (ImportError, AttributeError, KeyError, ValueError) as error:
        raise ValueError(f"cannot find the network {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"the network {name} must be a subclass of {base.__name__}")
    return found


def _imported(name: str) -> object:
    module, _, path = name.partition(":")
    found = sys.modules[module]
    for part in path.split("."):
        found = vars(found)[part]
    return found
