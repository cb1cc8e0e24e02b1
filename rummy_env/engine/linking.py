"""A Numba pipeline for helpers, which are only ever linked into kernels.

Numba would optimise each helper and make machine code for it, together with all that it calls, and
then do so again for every caller. Here that is done once, for the kernel.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _stand_in(*_: Any) -> Any:
    """Numba knows a compiled function by a built-in callable of its own. This is never called."""
    return [].clear


class LinkOnly(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Unoptimised(state.targetctx.codegen(), state.func_id.func_qualname)
        state.targetctx = state.targetctx.subtarget(get_executable=_stand_in)
        return super().define_pipelines()
