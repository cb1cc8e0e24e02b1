"""The decorators that compile every kernel, and keep the disk cache honest."""

import functools
import gc
import hashlib
import inspect
import logging
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from rummy_env.engine.linking import Lean, LinkOnly

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("NUMBA_DISABLE_JIT is unsupported: rummy-env's engine runs only compiled")

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT, _INIT = Path(__file__).parents[2], "__init__.py"
_IMPORT = re.compile(r"^from (rummy_env[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# No reference counts: kernels allocate nothing, and counting costs more than a move does.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": LinkOnly}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba notices edits to the function's own file only, so the name carries the rest.
    function.__qualname__ += "_" + _fingerprint(Path(inspect.getfile(function)))
    dispatcher = numba.njit(pipeline_class=Lean, **_OPTIONS)(function)
    try:
        dispatcher._cache = _ForgivingCache(function)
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


@functools.cache
def _imports(path: Path) -> set[Path]:
    """The package's files that a file imports at its top level, where kernels find their names."""
    found = set()
    for module, names in _IMPORT.findall(path.read_text("utf-8")):
        base = _ROOT.joinpath(*module.split("."))
        for name in re.findall(r"\w+", names) if base.is_dir() else [""]:
            homes = (base / name).with_suffix(".py"), base / name / _INIT, base / _INIT
            found.add(next((home for home in homes if home.is_file()), None))
    return {home for home in found if home}


def sources(path: Path) -> list[Path]:
    """The files that a kernel in this file may be built from."""
    found: set[Path] = set()
    waiting = {path}
    while waiting:
        found |= waiting
        waiting = {imported for each in waiting for imported in _imports(each)} - found
    return sorted(found)


@functools.cache
def _fingerprint(path: Path) -> str:
    # Numba's own key leaves out NUMBA_BOUNDSCHECK, which would then be ignored on a warm cache.
    checked = bytes([bool(numba.config.BOUNDSCHECK)])  # type: ignore[attr-defined]
    text = b"".join(source.read_bytes() for source in sources(path))
    return hashlib.sha256(checked + text).hexdigest()[:12]


def _load_or_compile(compile: Callable[[Any], Any], lock: Path | None, signature: Any) -> Any:
    """One process at a time, so that of many that start together the rest find it cached."""
    with ExitStack() as held:
        # Numba's lock comes first, as it does when one kernel needs another.
        held.enter_context(global_compiler_lock)
        if lock:
            with suppress(OSError, NotImplementedError):  # without locks it is only slower
                held.enter_context(FileLock(lock))
        held.enter_context(event.install_listener("numba:compile", _Notice(cached=bool(lock))))
        if gc.isenabled():  # the compiler makes millions of objects, and little garbage
            gc.disable()
            held.callback(gc.enable)
        return compile(signature)


class _ForgivingCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, data)


class _Notice(event.Listener):
    """Explains the wait, the first time that a process really compiles."""

    given = False

    def __init__(self, cached: bool) -> None:
        self._cached = cached

    def on_start(self, _: event.Event) -> None:
        if _Notice.given or os.environ.get("RUMMY_QUIET"):
            return
        _Notice.given = True
        logging.getLogger("rummy_env").warning(
            "rummy-env is compiling its kernels, which can take a minute. %s",
            "Later runs load them from disk."
            if self._cached
            else "Set NUMBA_CACHE_DIR to a writable folder to keep them.",
        )

    def on_end(self, _: event.Event) -> None:
        pass
