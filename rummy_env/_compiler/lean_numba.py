"""All that leans on Numba's private classes: pipelines that compile sooner, and a checked cache.

The pipelines leave out what our code has no use for. Helpers are only ever linked into kernels.
Numba would optimise each and make machine code for it, together with all that it calls, and then do
so again for every caller. Here that is done once, for the kernel.
"""

import pickle
import zlib
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# These passes serve closures, `with`, `raise`, array expressions and branches on types.
_UNUSED = {
    "WithLifting", "InlineClosureLikes", "RewriteSemanticConstants", "DeadBranchPrune",
    "RewriteDynamicRaises", "MakeFunctionToJitFunction", "InlineInlinables", "FindLiterallyCalls",
    "LiteralUnroll", "LiteralPropagationSubPipelinePass", "InlineOverloads", "NopythonRewrites",
}  # fmt: skip


class _Optimised(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Numba would also set up a pass manager for each function that is merely declared."""
        module.data_layout = self._codegen._data_layout
        defined = [function for function in module.functions if not function.is_declaration]
        super()._optimize_functions(SimpleNamespace(functions=defined))

    def _optimize_final_module(self) -> None:
        """Helpers become private, so that their unused arguments and spare copies can go."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and "rummy_env" in function.name:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _Unoptimised(_Optimised):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _stand_in(*_: Any) -> Any:
    """In place of a helper's machine code, which is never made.

    Numba files each compiled function under a distinct built-in callable. A method of a new list is
    one, and nobody calls it.
    """
    return [].clear


class Lean(Compiler):
    library: Any = _Optimised

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipelines = super().define_pipelines()
        for each in pipelines:
            each.passes = [step for step in each.passes if step[0].__name__ not in _UNUSED]
        return pipelines


class LinkOnly(Lean):
    library = _Unoptimised

    def define_pipelines(self) -> Any:
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=_stand_in)
        return super().define_pipelines()


class _WithChecksum(CompileResultCacheImpl):
    """Damaged machine code would unpickle, and then crash the process."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(data), data

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, data = stored
        if zlib.crc32(data) != checksum:
            raise pickle.UnpicklingError("the cached kernel is damaged")
        return super().rebuild(context, pickle.loads(data))


class CheckedCache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and nothing more."""

    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, data)
