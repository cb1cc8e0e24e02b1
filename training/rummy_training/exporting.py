"""A torch module or an SB3 model as an ONNX file, which plays without torch or other code."""

import copy
import logging
import os
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rummy_env import Batch, Rules, as_agent
from rummy_env._support.files import check_writable, write_atomic
from rummy_env.agents import Driver
from rummy_env.agents.models import ModelAgent, onnx, sb3
from rummy_env.agents.models.agent import PLANES, TABLES
from rummy_env.agents.models.wrappers import Wrappers
from rummy_env.encoding import find_encoding
from rummy_training.loading import load_agent
from rummy_training.models import Network

try:
    from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
except ModuleNotFoundError:
    raise ImportError("export needs the extra [onnx]: pip install onnxscript onnxruntime") from None

_GAMES, _MOVES = 64, 40  # to trace and to check with
_LEAST_AGREEMENT = 0.95  # moves that a model rates alike may be ordered otherwise by rounding


def export(
    model: Any, path: str | os.PathLike[str], encoding: str | None = None, **options: Any
) -> Path:
    """Write a model as one ONNX file, which is then an agent wherever one is named.

    The file is played beside the model first, and is not written unless it makes the same moves.

    Args:
        model: A torch module or an SB3 model, as `as_agent` takes it; such an agent; or the name
            of a saved SB3 model, as `load_agent` takes it. A `state` must start from zeros.
        encoding: As for `as_agent`, and so are the options `reads_events` and `normalize`.
    """
    if not onnx.is_onnx(path):
        raise ValueError(f"the file's name must end in .onnx, by which commands know it: {path}")
    file = check_writable(path)
    model = load_agent(model) if isinstance(model, str | os.PathLike) else model
    agent = as_agent(model, encoding, **options)
    agent = agent if isinstance(agent, ModelAgent) else as_agent(getattr(agent, "model", agent))
    module = getattr(agent, "model", None)
    if not isinstance(module, nn.Module) or agent.wrappers.transform or _makes_features(module):
        raise TypeError(
            "only a torch module or an SB3 model can be exported, with any transform inside it. "
            "Our networks make their features outside torch, and a checkpoint is shared as it is"
        )
    size: Any = agent.encoding == PLANES and agent.adapter.input_size
    rules = TABLES.get(size, Rules())
    batch = Batch(rules, _GAMES, history=agent.reads_events)
    content = _traced(_Graph(agent), batch)
    adapter = onnx.OnnxAdapter(content, str(path))
    exported = ModelAgent(adapter, agent.encoding, agent.reads_events, Wrappers(None, None))
    greedy = ModelAgent(agent.adapter, agent.encoding, agent.reads_events, agent.wrappers)
    share = _agreement(Driver(greedy, rules), Driver(exported, rules), batch)
    if share < _LEAST_AGREEMENT:
        raise ValueError(f"as ONNX, {agent.name} made only {share:.0%} of its own moves")
    write_atomic(file, content)
    return file


def _makes_features(module: nn.Module) -> bool:
    return any(isinstance(each, Network) for each in module.modules())


class _Graph(nn.Module):
    """A copy of the model behind its normalisation. A call names its `output` and `states`."""

    def __init__(self, agent: ModelAgent) -> None:
        super().__init__()
        self.agent, self.output = agent, "logits"
        self.is_sb3 = isinstance(agent.adapter, sb3.SB3Adapter)
        self.model = copy.deepcopy(agent.adapter).model.cpu().float()
        if moments := agent.wrappers.moments:
            self.mean = nn.Buffer(torch.tensor(moments.mean))
            self.spread = nn.Buffer(torch.tensor(np.sqrt(moments.var + agent.wrappers.epsilon)))

    def forward(self, tensors: dict[str, Tensor]) -> tuple[Tensor, ...]:
        """From the file's inputs, its outputs. Without a state, the model starts from None."""
        observations = tensors["observations"]
        inputs: dict[str, Any] = {k: tensors[k] for k in ("masks", "history") if k in tensors}
        if "state" in self.agent.adapter.takes:
            parts = tuple(tensor for name, tensor in tensors.items() if name.startswith("state."))
            inputs["state"] = tensors.get("state", parts or None)
        adapter, wrappers = self.agent.adapter, self.agent.wrappers
        if wrappers.moments:
            limit = wrappers.clip or float("inf")
            observations = ((observations - self.mean) / self.spread).clip(-limit, limit).float()
        call = self._policy if self.is_sb3 else lambda *given: adapter.call(self.model, *given)
        answer = call(observations, dict(inputs))
        first, *rest = answer if isinstance(answer, tuple | list) else [answer]
        if hasattr(first, "sample"):
            first, self.output = first.logits, "distribution"
        elif not first.is_floating_point():
            self.output = "actions"
        state = rest[-1] if "state" in inputs else ()
        is_tuple = isinstance(state, tuple)
        self.states = [f"state.{k}" for k in range(len(state))] if is_tuple else ["state"]
        return first, *(state if is_tuple else [state])

    def _policy(self, observations: Tensor, inputs: dict[str, Any]) -> tuple[Tensor, Any]:
        """SB3's own methods branch on their data, which a graph cannot."""
        policy, state = self.model, inputs.get("state")
        self.output = "distribution" if self.agent.adapter.can_sample else "q_values"
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observations).mean(1), None
        if hasattr(policy, "q_net"):
            return policy.q_net(observations), None
        if not hasattr(policy, "mlp_extractor"):
            return policy.action_net(observations), None
        features = policy.pi_features_extractor(observations)
        if "state" in inputs:
            features, state = policy.lstm_actor(features[None], state)
            features = features[0]
        logits = policy.action_net(policy.mlp_extractor.forward_actor(features))
        return logits.where(inputs["masks"], -1e8) if "masks" in inputs else logits, state


def _examples(graph: _Graph, batch: Batch) -> dict[str, Tensor]:
    """The file's inputs, from real games."""
    agent = graph.agent
    encoder = find_encoding(agent.encoding)(batch.rules, len(batch))
    seen = encoder.observations(batch.observations, batch.masks)
    inputs = {"observations": torch.tensor(seen, dtype=torch.float32)}
    if "masks" in agent.adapter.takes:
        inputs["masks"] = torch.tensor(encoder.masks(batch.masks))
    if agent.reads_events:
        inputs["history"] = torch.tensor(batch.history())
    first, *state = graph(inputs)
    inputs |= zip(graph.states, map(torch.zeros_like, state), strict=True)
    if not torch.allclose(first, graph(inputs)[0], atol=1e-5):
        raise ValueError(f"a file's state starts from zeros, but that of {agent.name} does not")
    return inputs


@torch.no_grad()
def _traced(graph: _Graph, batch: Batch) -> bytes:
    """The file's bytes."""
    agent, examples = graph.agent, _examples(graph.eval(), batch)
    # A model that calls `len` on its inputs keeps the examples' number of rows, and still plays.
    rows = {name: int(name in graph.states and each.ndim == 3) for name, each in examples.items()}
    sizes = {name: {axis: torch.export.Dim.AUTO} for name, axis in rows.items()}
    outputs = [graph.output, *(f"next_{name}" for name in graph.states)]
    with ExitStack() as restore, warnings.catch_warnings(action="ignore"):
        restore.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        # Distributions check their data, which a graph cannot.
        checks = torch.distributions.Distribution
        restore.callback(checks.set_default_validate_args, checks._validate_args)
        checks.set_default_validate_args(False)
        try:
            program: Any = torch.onnx.export(
                graph, (), kwargs={"tensors": examples}, dynamic_shapes={"tensors": sizes},
                input_names=[*examples], output_names=outputs, dynamo=True, verbose=False,
            )  # fmt: skip
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ValueError(f"torch cannot export {agent.name}: {cause}") from error
    ClearMetadataAndDocStringPass()(program.model)  # which quotes the author's code and paths
    facts = {"encoding": agent.encoding, "reads_events": str(agent.reads_events)}
    program.model.metadata_props.update(facts, rummy_format=str(onnx.VERSION))
    return bytes(program.model_proto.SerializeToString())


def _agreement(one: Driver, other: Driver, batch: Batch) -> float:
    """The share of moves that two agents make alike, in the first one's games."""
    games, alike = np.arange(len(batch)), 0.0
    for _ in range(_MOVES):
        actions = one.actions(batch, games)
        alike += np.mean(actions == other.actions(batch, games)) / _MOVES
        ended = np.flatnonzero(batch.step(actions)[1])
        one.begin(ended)
        other.begin(ended)
    return alike
