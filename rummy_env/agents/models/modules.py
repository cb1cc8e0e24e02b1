"""Asking a torch module, however it was saved."""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from operator import attrgetter
from typing import Any, Self

from rummy_env.agents.models.callables import wanted_arguments
from rummy_env.agents.models.identity import UNKNOWN
from rummy_env.agents.models.scorer import Question, Scorer, in_size, plain
from rummy_env.agents.models.trial import duplicate
from rummy_env.engine.state import Array

_CONSTANTS = re.compile(rb"(?:^  \w+ : Final\[.*\n)+", re.MULTILINE)


def unwrapped(model: Any) -> Any:
    """The module inside `torch.compile` or data parallelism, which hide what it takes."""
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
            return unwrapped(model.module)
        if hasattr(model, "_orig_mod"):
            return unwrapped(model._orig_mod)
    return model


def module_scorer(model: Any) -> Scorer | None:
    """None for what is not torch's."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(model, torch.export.ExportedProgram):
        return ExportScorer(model.module(), model)
    if isinstance(model, torch.fx.GraphModule) and hasattr(model, "_in_spec"):
        return ExportScorer(model)
    if isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return ScriptScorer(model)
    return ModuleScorer(model) if isinstance(model, torch.nn.Module) else None


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """No gradients and no dropout, for a module that may be in mid-training."""
    modes = {each: getattr(each, "training", None) for each in _all(module, "modules")}
    try:
        if any(modes.values()):
            module.eval()
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for each, mode in modes.items():
            if mode is not None and each.training != mode:
                each.training = mode


class ModuleScorer(Scorer):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._arguments = wanted_arguments(getattr(module, "forward", module))
        self.reads_events = getattr(module, "reads_events", 0)
        layers = (each for each in _all(module, "modules") if hasattr(each, "in_features"))
        self.first_layer = getattr(next(layers, None), "in_features", None)

    def __call__(self, question: Question) -> Any:
        torch = sys.modules["torch"]
        weights = (each for each in _all(self.model, "parameters") if each.is_floating_point())
        like = next(weights, torch.zeros(0))
        seen = torch.tensor(question.observations).to(like)
        given = seen, torch.tensor(question.masks, device=like.device)
        events = {}
        if self.reads_events:
            events["history"] = torch.tensor(question.history, device=like.device)
        with evaluating(self.model):
            return _first(self.model(*given[: self._arguments], **events))

    def stand_in(self) -> Scorer | None:
        try:
            return self.with_model(duplicate(self.model))
        except TypeError:
            return self if self.is_recorded else None

    def makeup(self) -> Any:
        if identity := self.stated_identity():
            return identity, list(_all(self.model, "parameters"))
        return self._contents()

    def _contents(self) -> Any:
        return self.model


class ScriptScorer(ModuleScorer):
    """From `torch.jit.script`, `trace` or `load`."""

    is_recorded = True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": self._saved()}  # torch refuses to pickle these

    def __setstate__(self, state: dict[str, Any]) -> None:
        load = import_module("torch").jit.load  # a worker may not have imported it yet
        vars(self).update(state, model=load(io.BytesIO(state["model"])))

    def _saved(self) -> bytes:
        with evaluating(self.model):
            return bytes(self.model.save_to_buffer())

    def _contents(self) -> Any:
        try:
            archive = zipfile.ZipFile(io.BytesIO(self._saved()))
        except RuntimeError:  # it calls Python
            return UNKNOWN
        names = (n for n in archive.namelist() if not n.endswith(("debug_pkl", "serialization_id")))
        # Each process lists a class's constants in an order of its own.
        return [
            _CONSTANTS.sub(
                lambda run: b"".join(sorted(run[0].splitlines(True))), archive.read(name)
            )
            if name.endswith(".py")
            else archive.read(name)
            for name in sorted(names)
        ]


class ExportScorer(ModuleScorer):
    """From `torch.export`, which fixes the mode and every size that it was not told varies."""

    is_recorded = True

    def __init__(self, module: Any, program: Any = None) -> None:
        Scorer.__init__(self, module)
        self._program = program
        shape: Any = getattr(self._examples()[0], "shape", ())
        if len(shape) != 2:
            raise ValueError("export the module with rows of observations as its first input")
        rows, self.inputs = shape[0], shape[1] if isinstance(shape[1], int) else None
        if isinstance(rows, int):
            self._fewest = self._most = rows
        else:
            allowed = rows.node.shape_env.bound_sympy(rows.node.expr)
            self._fewest, self._most = int(allowed.lower), int(min(allowed.upper, 1 << 20))

    def __deepcopy__(self, memo: Any) -> Self:
        return self.with_model(duplicate(self.model))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._program is None:
            raise TypeError("to send an exported module, give the program and not its module()")
        sys.modules["torch"].export.save(self._program, saved := io.BytesIO())
        return _exported, (saved.getvalue(),)

    def __call__(self, question: Question) -> Any:
        rows = max(self._fewest, min(len(question.masks), self._most))
        return in_size(rows, self._ask, question.observations, question.masks)

    def _examples(self) -> list[Any]:
        return [node.meta.get("val") for node in self.model.graph.find_nodes(op="placeholder")]

    def _ask(self, *arrays: Array) -> Any:
        torch, given = sys.modules["torch"], iter(arrays)
        values = [
            torch.tensor(next(given), dtype=each.dtype, device=each.device)
            if torch.is_tensor(each)
            else each
            for each in self._examples()
        ]
        arguments, keywords = self.model._in_spec.unflatten(values)
        with torch.no_grad():
            return _first(self.model(*arguments, **keywords))

    def _contents(self) -> Any:
        held = self.model.graph.find_nodes(op="get_attr")
        parts = [attrgetter(node.target)(self.model) for node in held]
        return self.model.code, [getattr(each, "code", each) for each in parts]


def _exported(saved: bytes) -> ExportScorer:
    program = import_module("torch").export.load(io.BytesIO(saved))
    return ExportScorer(program.module(), program)


def _all(module: Any, what: str) -> Any:
    """A scripted function has no modules and no parameters."""
    return getattr(module, what, tuple)()


def _first(answer: Any) -> Any:
    return plain(answer[0] if isinstance(answer, tuple | list) else answer)  # beside a value
