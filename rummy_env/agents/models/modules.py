"""Calling a torch module, however it was saved."""

import io
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import Parameter
from typing import Any, Self

from rummy_env.agents.models.contract import Adapter, parameters_of
from rummy_env.agents.models.memory import map_arrays

# The operations that act otherwise in training, and which of their arguments says so.
_TRAINING_FLAGS = {"dropout": 2, "feature_dropout": 2, "batch_norm": 5}


def is_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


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
    return ModuleAdapter(model, name) if is_module(model) else None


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

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name)
        matrices = (each for each in self._weights() if each.dim() == 2)
        self.input_size = next((each.shape[1] for each in matrices), None)

    def batch_size(self, rows: int) -> int:
        return rows

    def makeup(self) -> Any:
        stated = self.stated_identity()
        return (stated, self.model) if any(True for _ in self._weights()) else stated

    def _weights(self) -> Any:
        weights = self.model.parameters() if is_module(self.model) else ()
        return (each for each in weights if each.is_floating_point())

    def _parameters(self) -> Sequence[Parameter]:
        return parameters_of(self.model.forward)

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        torch = sys.modules["torch"]
        weight = next(self._weights(), None)
        dtype, device = (torch.float32, None) if weight is None else (weight.dtype, weight.device)
        seen = torch.as_tensor(observations, dtype=dtype, device=device)
        for name in inputs.keys() - {"state"}:
            inputs[name] = torch.as_tensor(inputs[name], device=device)
        answer = in_eval_mode(self.model, lambda: self._call(self.model, seen, inputs))
        return tuple(answer) if isinstance(answer, list) else answer


class ScriptAdapter(ModuleAdapter):
    """For what `torch.jit.script`, `trace` or `load` gives."""

    def __init__(self, model: Any, name: str) -> None:
        super().__init__(model, name)
        graph = self._method.inlined_graph  # its nodes last only as long as it is held
        for operation, flag in _TRAINING_FLAGS.items():
            nodes = graph.findAllNodes(f"aten::{operation}")
            if any(node.inputsAt(flag).toIValue() for node in nodes):
                raise _recorded_in_training(name)
        for each in self._method.schema.arguments:
            if each.name == "state" and each.type.kind() != "OptionalType":
                raise TypeError(
                    f"{name}'s state cannot start from None, and TorchScript does not keep its "
                    "shape. Script it with an Optional state, or use torch.export"
                )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": self.model.save_to_buffer()}  # torch will not pickle it

    def __setstate__(self, state: dict[str, Any]) -> None:
        load = import_module("torch").jit.load  # a worker may not have imported it yet
        vars(self).update(state, model=load(io.BytesIO(state["model"])))

    @property
    def _method(self) -> Any:
        return getattr(self.model, "forward", self.model)

    def _parameters(self) -> Sequence[Parameter]:
        return [
            _parameter(each.name, each.default_value if each.has_default_value() else ...)
            for each in self._method.schema.arguments
            if each.name != "self"
        ]


class ExportAdapter(ModuleAdapter):
    """For `torch.export`, which fixes the mode, and every size that it was not told varies."""

    def __init__(self, model: Any, name: str, program: Any = None) -> None:
        self._program = program
        # The arguments that it was exported with. Its tensors have a shape and no data.
        values = [each.meta.get("val") for each in model.graph.find_nodes(op="placeholder")]
        arguments, self._keywords = model._in_spec.unflatten(values)
        names = [each.name for each in parameters_of(model.forward)]
        self._arguments = dict(zip(names, arguments, strict=False))
        examples = self._arguments | self._keywords
        self._first = next(iter(examples))
        shape: Any = getattr(examples[self._first], "shape", ())
        if len(shape) < 2:
            raise ValueError("export the module with rows of observations as its first input")
        if "state" in examples and examples["state"] is None:
            raise ValueError(f"{name} was exported with no state: give it zeros as the example")
        aten = sys.modules["torch"].ops.aten
        for operation, flag in _TRAINING_FLAGS.items():
            target = getattr(aten, operation).default
            nodes = model.graph.find_nodes(op="call_function", target=target)
            if any(node.args[flag] for node in nodes):
                raise _recorded_in_training(name)
        super().__init__(model, name)
        self.input_size = shape[1] if isinstance(shape[1], int) else None
        if "history" in self.takes and isinstance(events := examples["history"].shape[1], int):
            self.reads_events = events
        if isinstance(rows := shape[0], int):
            self._fewest = self._most = rows
        else:
            allowed = rows.node.shape_env.bound_sympy(rows.node.expr)
            self._fewest, self._most = int(allowed.lower), int(min(allowed.upper, 1 << 20))

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it cannot be trained, and keeps no memory

    def __reduce__(self) -> tuple[Any, ...]:
        if self._program is None:
            raise TypeError("to send an exported module, give the program and not its module()")
        sys.modules["torch"].export.save(self._program, saved := io.BytesIO())
        return _loaded, (saved.getvalue(), self.name)

    def batch_size(self, rows: int) -> int:
        return max(self._fewest, min(rows, self._most))

    def _parameters(self) -> Sequence[Parameter]:
        examples = self._arguments | self._keywords
        return [_parameter(name) for name, each in examples.items() if not _is_constant(each)]

    def _run(self, observations: Any, inputs: dict[str, Any]) -> Any:
        torch = sys.modules["torch"]

        def zeros(example: Any) -> Any:
            shape = [each if isinstance(each, int) else len(observations) for each in example.shape]
            return torch.zeros(shape, dtype=example.dtype, device=example.device)

        def value(name: str, example: Any) -> Any:
            if _is_constant(example):
                return example
            if name == "state":
                return map_arrays(zeros, example) if inputs[name] is None else inputs[name]
            # Masks may come second under any name.
            given = observations if name == self._first else inputs.get(name, inputs.get("masks"))
            return torch.as_tensor(given, dtype=example.dtype, device=example.device)

        arguments = [value(*each) for each in self._arguments.items()]
        keywords = {name: value(name, example) for name, example in self._keywords.items()}
        with torch.no_grad():
            answer = self.model(*arguments, **keywords)
        return tuple(answer) if isinstance(answer, list) else answer


def _loaded(saved: bytes, name: str) -> ExportAdapter:
    program = import_module("torch").export.load(io.BytesIO(saved))
    return ExportAdapter(program.module(), name, program)


def _is_constant(example: Any) -> bool:
    return isinstance(example, int | float | str | None)


def _parameter(name: str, default: Any = ...) -> Parameter:
    default = Parameter.empty if default is ... else default
    return Parameter(name.replace(".", "_"), Parameter.POSITIONAL_OR_KEYWORD, default=default)


def _recorded_in_training(name: str) -> ValueError:
    return ValueError(f"{name} was recorded in training mode. Trace or export it after eval()")
