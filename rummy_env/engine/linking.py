"""Numba pipelines that leave out what our code has no use for, and so compile sooner.

Helpers are only ever linked into kernels. Numba would optimise each and make machine code for it,
together with all that it calls, and then do so again for every caller. Here that is done once, for
the kernel.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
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
    """Numba knows a compiled function by a built-in callable of its own. This is never called."""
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
