"""The decorators that compile every kernel, once for all processes."""

import functools
import gc
import inspect
import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event
from numba.extending import register_jitable

from rummy_env._compiler.fingerprint import fingerprint

if numba.config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is unsupported: rummy-env's engine runs only compiled")

Function = TypeVar("Function", bound=Callable[..., Any])

# `lean_numba` subclasses Numba's private classes, so it serves only releases that it was tested on.
TESTED_NUMBA = ("0.63.", "0.68.")
IS_LEAN = numba.__version__.startswith(TESTED_NUMBA) and not os.environ.get("RUMMY_STOCK_NUMBA")


def _if_known(**options: bool) -> dict[str, Any]:
    """Those of some undocumented options that this Numba has. They only make it faster."""
    known = getattr(getattr(numba.core, "cpu", None), "CPUTargetOptions", None)
    return {name: value for name, value in options.items() if hasattr(known, name)}


# No reference counts: kernels allocate nothing, and counting costs more than a move does.
_KERNEL = {"nogil": True, "error_model": "numpy"} | _if_known(_nrt=False, no_cfunc_wrapper=True)
_HELPER = _KERNEL | _if_known(no_cpython_wrapper=True)
if IS_LEAN:
    from rummy_env._compiler import lean_numba

    _KERNEL["pipeline_class"], _HELPER["pipeline_class"] = lean_numba.Lean, lean_numba.LinkOnly

_COMPILING = threading.RLock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba's cache notices neither edits to other files nor these settings, so the name has them.
    settings = f"{bool(numba.config.BOUNDSCHECK)} {IS_LEAN}"
    function.__qualname__ += "_" + fingerprint(Path(inspect.getfile(function)), settings)
    dispatcher = numba.njit(**_KERNEL)(function)
    try:
        if IS_LEAN:
            dispatcher._cache = lean_numba.CheckedCache(function)
        else:
            dispatcher.enable_caching()
        lock = Path(dispatcher.stats.cache_path, f"{function.__module__}.{function.__name__}.lock")
    except RuntimeError:  # no writable folder
        lock = None
    dispatcher.compile = functools.partial(_load_or_compile, dispatcher.compile, lock)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Make a function that only kernels call. It is compiled and cached as part of them."""
    return cast(Function, register_jitable(**_HELPER)(function))


def inline(function: Function) -> Function:
    """A `helper` so small and hot that passing it an array would cost more than its work."""
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def _load_or_compile(compile: Callable[[Any], Any], lock: Path | None, signature: Any) -> Any:
    """One process at a time, so that of many that start together the rest find it cached."""
    with ExitStack() as held:
        held.enter_context(_COMPILING)  # or two threads could each hold a file that the other needs
        if lock:
            # Without the system's locks it is only slower. A marker file could outlive its holder.
            with suppress(OSError, NotImplementedError):
                held.enter_context(FileLock(lock, fallback_to_soft=False))
        held.enter_context(event.install_listener("numba:compile", _Progress(cached=bool(lock))))
        if gc.isenabled():  # the compiler makes millions of objects, and little garbage
            gc.disable()
            held.callback(gc.enable)
        return compile(signature)


class _Progress(event.Listener):
    """Explains the wait when a process first really compiles, and then counts what it has done."""

    functions: ClassVar[set[Any]] = set()
    report_every = 100  # which take several seconds

    def __init__(self, cached: bool) -> None:
        self._cached = cached

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] in self.functions or os.environ.get("RUMMY_QUIET"):
            return
        done, log = len(self.functions), logging.getLogger("rummy_env")
        self.functions.add(started.data["dispatcher"])
        if done == 0:
            log.warning(
                "rummy-env is compiling its kernels, which can take a minute. %s",
                "Later runs load them from disk."
                if self._cached
                else "Set NUMBA_CACHE_DIR to a writable folder to keep them.",
            )
        elif done % self.report_every == 0:
            log.warning("rummy-env is still compiling: %d functions so far.", done)

    def on_end(self, _: event.Event) -> None:
        pass
