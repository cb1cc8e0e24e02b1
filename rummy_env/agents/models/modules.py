"""Calling a torch module, however it was saved."""

import io
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import Parameter
from typing import Any, Self

from rummy_env.agents.models.contract import Adapter, is_module, parameters_of

# The operations that act otherwise in training, and which of their arguments says so.
_TRAINING_FLAGS = {"dropout": 2, "feature_dropout": 2, "batch_norm": 5}
_IN_TRAINING = "{} was recorded in training mode. Trace or export it after eval()"
_NO_STATE = (
    "{}'s state cannot start from None. Give the module, or script it with an Optional state"
)


def unwrapped(model: Any) -> Any:
    """The module inside `torch.compile` or data parallelism, which hide what it takes."""
    if not is_module(model):
        return model
    nn = sys.modules["torch"].nn
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if hasattr(model, "_orig_mod") else model


def module_adapter(model: Any, name: str) -> Adapter | None:
    """None for what is not torch's."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(model, torch.export.ExportedProgram):
        return ExportAdapter(model.module(), name, model)
    if isinstance(model, torch.fx.GraphModule) and hasattr(model, "_in_spec"):
        return ExportAdapter(model, name)
    if isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return ScriptAdapter(model, name)
    return ModuleAdapter(model, name, parameters_of(model.forward)) if is_module(model) else None


def as_tensors(arrays: Any, like: Any) -> Any:
    """An array, or a tuple of them, on this tensor's device. Floats take its type too."""
    if isinstance(arrays, tuple | None):
        return arrays and tuple(as_tensors(each, like) for each in arrays)
    dtype = like.dtype if arrays.dtype.kind == "f" else None
    return sys.modules["torch"].as_tensor(arrays, dtype=dtype, device=like.device)


def in_eval_mode(module: Any, work: Callable[[], Any]) -> Any:
    """Do some work with no gradients and no dropout, in a module that may be in mid-training."""
    if not is_module(module):
        return work()
    torch = sys.modules["torch"]
    training = [each for each in module.modules() if getattr(each, "training", False)]
    # Torch's own way to set a flag costs more than a small network's forward pass.
    is_plain = all(
        type(each).train is torch.nn.Module.train and "training" in vars(each) for each in training
    )
    set_flag = object.__setattr__ if is_plain else setattr
    try:
        if not is_plain:
            module.eval()
        for each in training:
            set_flag(each, "training", False)
        with torch.no_grad():
            return work()
    finally:
        for each in training:
            set_flag(each, "training", True)


class ModuleAdapter(Adapter):
    """Gives a module tensors on its device, and observations of its weights' type."""

    def __init__(self, model: Any, name: str, parameters: Sequence[Parameter]) -> None:
        super().__init__(model, name, parameters)
        weights = list(self._weights())
        self.has_weights = bool(weights)
        self.input_size = next((each.shape[1] for each in weights if each.dim() == 2), None)

    def _weights(self) -> Any:
        weights = self.model.parameters() if is_module(self.model) else ()
        return (each for each in weights if each.is_floating_point())

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        torch = sys.modules["torch"]
        weight = next(self._weights(), None)
        dtype, device = (torch.float32, None) if weight is None else (weight.dtype, weight.device)
        seen = torch.as_tensor(observations, dtype=dtype, device=device)
        given = {name: as_tensors(each, seen) for name, each in inputs.items()}
        answer = in_eval_mode(self.model, lambda: self.call(self.model, seen, given))
        return tuple(answer) if isinstance(answer, list) else answer


class ScriptAdapter(ModuleAdapter):
    """For what `torch.jit.script`, `trace` or `load` gives."""

    def __init__(self, model: Any, name: str) -> None:
        method = getattr(model, "forward", model)
        graph = method.inlined_graph  # its nodes last only as long as it is held
        for operation, flag in _TRAINING_FLAGS.items():
            if any(n.inputsAt(flag).toIValue() for n in graph.findAllNodes(f"aten::{operation}")):
                raise ValueError(_IN_TRAINING.format(name))
        arguments = [each for each in method.schema.arguments if each.name != "self"]
        if any(each.name == "state" and each.type.kind() != "OptionalType" for each in arguments):
            raise TypeError(_NO_STATE.format(name))
        defaults = {each.name: each.default_value for each in arguments if each.has_default_value()}
        super().__init__(model, name, _parameters([each.name for each in arguments], defaults))

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, ("jit", self.model.save_to_buffer(), self.name)


class ExportAdapter(ModuleAdapter):
    """For `torch.export`, which fixes the mode, and every size that it was not told varies."""

    def __init__(self, model: Any, name: str, program: Any = None) -> None:
        for operation, flag in _TRAINING_FLAGS.items():
            target = getattr(sys.modules["torch"].ops.aten, operation).default
            if any(n.args[flag] for n in model.graph.find_nodes(op="call_function", target=target)):
                raise ValueError(_IN_TRAINING.format(name))
        # The arguments that it was exported with. Its tensors have a shape and no data.
        values = [each.meta.get("val") for each in model.graph.find_nodes(op="placeholder")]
        arguments, keywords = model._in_spec.unflatten(values)
        names = [each.name for each in parameters_of(model.forward)]
        self._examples = dict(zip(names, arguments, strict=False)) | keywords
        self._program, self._positional = program, len(arguments)
        if "state" in self._examples:
            raise TypeError(_NO_STATE.format(name))
        self._tensors = [key for key, each in self._examples.items() if hasattr(each, "shape")]
        if not self._tensors or len(shape := self._examples[self._tensors[0]].shape) < 2:
            raise ValueError("export the module with rows of observations as its first input")
        super().__init__(model, name, _parameters(self._tensors, {}))
        self.input_size = shape[1] if isinstance(shape[1], int) else None
        if "history" in self.takes and isinstance(count := self._examples["history"].shape[1], int):
            self.reads_events = count
        if isinstance(rows := shape[0], int):
            self.sizes = [rows]
        else:
            allowed = rows.node.shape_env.bound_sympy(rows.node.expr)
            self.sizes = range(int(allowed.lower), int(min(allowed.upper, 1 << 20)) + 1)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it cannot be trained, and keeps no memory

    def __reduce__(self) -> tuple[Any, ...]:
        if self._program is None:
            raise TypeError("to send an exported module, give the program and not its module()")
        sys.modules["torch"].export.save(self._program, saved := io.BytesIO())
        return _loaded, ("export", saved.getvalue(), self.name)

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        torch, given = sys.modules["torch"], dict(self._examples)
        inputs[self._tensors[0]] = observations
        for name in self._tensors:  # masks may come second under any name
            array, example = inputs.get(name, inputs.get("masks")), given[name]
            given[name] = torch.as_tensor(array, dtype=example.dtype, device=example.device)
        arguments = [given.pop(name) for name in list(given)[: self._positional]]
        with torch.no_grad():
            answer = self.model(*arguments, **given)
        return tuple(answer) if isinstance(answer, list) else answer


def _loaded(kind: str, saved: bytes, name: str) -> Adapter | None:
    """Torch will not pickle what it has recorded, and a worker may not have imported it yet."""
    return module_adapter(import_module(f"torch.{kind}").load(io.BytesIO(saved)), name)


def _parameters(names: Sequence[str], defaults: dict[str, Any]) -> list[Parameter]:
    kind, empty = Parameter.POSITIONAL_OR_KEYWORD, Parameter.empty
    return [Parameter(n.replace(".", "_"), kind, default=defaults.get(n, empty)) for n in names]
