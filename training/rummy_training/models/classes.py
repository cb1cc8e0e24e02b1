"""Users' own network classes, which settings and checkpoints name as `module:Class`."""

import functools
import importlib
import inspect
import os
import sys
from typing import TypeVar

Base = TypeVar("Base")


def find_class(name: str, base: type[Base], *, may_import: bool) -> type[Base]:
    """The subclass of `base` with this name. A name from a checkpoint must not be imported."""
    module, colon, path = name.partition(":")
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
        # Static, since a module's `__getattr__` may import.
        lookup = getattr if may_import else inspect.getattr_static
        found = functools.reduce(lookup, path.split("."), importlib.import_module(module))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"cannot find the network {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"the network {name} must be a subclass of {base.__name__}")
    return found
