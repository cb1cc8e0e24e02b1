"""Calling an ONNX file, which holds only weights and standard operators, and so runs no code."""

import hashlib
import os
import tempfile
from typing import Any

import numpy as np

from rummy_env._support.files import expand_path
from rummy_env.agents.models.contract import CONTRACT, Adapter, Distribution

VERSION = 1
MOST_BYTES = 2**30
_TYPES = {"float": "float32", "double": "float64"}


def is_onnx(name: Any) -> bool:
    return isinstance(name, str | os.PathLike) and os.fspath(name).lower().endswith(".onnx")


def read_onnx(path: str | os.PathLike[str]) -> "OnnxAdapter":
    file = expand_path(path)
    if file.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than {MOST_BYTES:,} bytes, the limit for a model")
    return OnnxAdapter(file.read_bytes(), os.fspath(path))


class OnnxAdapter(Adapter):
    """Its `encoding` and `reads_events` are the file's metadata.

    A state in several parts is the inputs `state.0`, `state.1` and so on, and the last outputs.
    """

    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(_session(content, name), name)
        self._content, inputs = content, self.model.get_inputs()
        facts, self._output = (
            self.model.get_modelmeta().custom_metadata_map,
            self.model.get_outputs()[0],
        )
        if (version := facts.get("rummy_format", str(VERSION))) != str(VERSION):
            raise ValueError(f"{name} has format {version[:20]!r}; this release reads {VERSION}")
        self._inputs = {each.name: each for each in inputs}
        self._states = [each for each in inputs if each.name.partition(".")[0] == "state"]
        self.takes = {"state" if each in self._states else each.name for each in inputs}
        shape = self._inputs["observations"].shape if "observations" in self.takes else []
        self.takes.discard("observations")
        if len(shape) != 2 or not self.takes <= set(self._offered):
            found = ", ".join(f"{each.name[:40]} {each.shape}" for each in inputs[:8])
            raise ValueError(f"{name} is no Rummy model: its inputs are {found}. {CONTRACT}")
        self.encoding, events = facts.get("encoding"), facts.get("reads_events", "")
        self.reads_events = int(events) if events.isdecimal() else None
        self.can_sample = self._output.name not in ("actions", "q_values")
        self.input_size = shape[1] if isinstance(shape[1], int) else None
        if isinstance(shape[0], int):
            self.sizes = [shape[0]]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxAdapter, (self._content, self.name)

    def __call__(self, observations: Any, inputs: dict[str, Any], sample: bool) -> tuple[Any, Any]:
        given, rows = {"observations": observations} | inputs, len(observations)
        state = given.pop("state", None) or [
            np.zeros([size if isinstance(size, int) else rows for size in each.shape])
            for each in self._states
        ]
        given |= {each.name: part for each, part in zip(self._states, state, strict=True)}
        try:
            output, *rest = self.model.run(None, {k: self._cast(k, v) for k, v in given.items()})
        except Exception as error:  # the runtime's errors share no narrower class
            raise ValueError(f"{self.name} failed to run: {_first_line(error)}") from None
        if len(rest) < len(self._states):
            raise ValueError(f"{self.name} takes a state, so its last outputs must be the next")
        if self._output.name in ("distribution", "q_values"):  # trained without a menu's mask
            output = Distribution(output)
        return output, tuple(rest[len(rest) - len(self._states) :])

    def stated_identity(self) -> str:
        return f"onnx:{hashlib.sha256(self._content).hexdigest()}"

    def _cast(self, name: str, values: Any) -> Any:
        kind = self._inputs[name].type.removeprefix("tensor(").removesuffix(")")
        return np.asarray(values, _TYPES.get(kind, kind))


def _session(content: bytes, name: str) -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise ImportError(f"{name} needs the extra [onnx]: pip install onnxruntime") from None
    options = onnxruntime.SessionOptions()
    # On one thread, sums round alike on every run. Our own messages replace its log.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # A model may name other files as its weights. It finds none, so it is all in what we hash.
    with tempfile.TemporaryDirectory() as empty:
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", empty
        )
        try:
            return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ValueError(f"{name} is no whole ONNX model: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
