"""From an agent's name to the agent."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.numpy import load_file

from rummy_env import Rules, agents, as_agent
from rummy_env._support.checks import switch
from rummy_env.agents import Agent, BatchAgent, registry
from rummy_env.agents.identity import identity_of, with_seed
from rummy_env.agents.mixture import Mixture
from rummy_env.agents.models import ModelAgent
from rummy_env.agents.models.onnx import is_onnx
from rummy_env.agents.pools import shares
from rummy_env.agents.registry import is_built_in, is_scripted, scripted_agent
from rummy_env.rules import checked_rules
from rummy_env.text import ChatModel, TextAgent
from rummy_training import checkpoint

_SEARCH = re.compile(r"search(-v\d+)?(@.*)?")
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")
_FACTORY = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def load_agent(
    name: str | os.PathLike[str], rules: Rules | None = None, seed: int = 0, *, sample: bool = False
) -> Agent:
    """The agent of this name, ready to play these rules.

    A name is one of:

    - `random`, `greedy`, `expert`, `search` or `champion`, each also with its version
      (`expert-v1`, `champion-v2`); `search@2000` sets the rollouts a move, `search:NAME` the guide;
    - a pool in `rummy_env.agents.POOLS`, which draws a member for each episode, or a member;
    - a `.safetensors` checkpoint or a run folder;
    - an `.onnx` file, such as `export` writes;
    - `sb3:FILE.zip`, any SB3 model, which is unpickled: load only files you trust;
      `sb3:FILE.zip+STATISTICS.pkl` adds what `VecNormalize.save` wrote;
    - `llm:MODEL`, a language model on a chat server, with any settings: `llm:MODEL,temperature=0`;
    - `module:attribute`, your own `factory(rules, seed)`.

    With `sample`, a network or a model draws each move from its probabilities. A scripted agent
    or a search has none, and plays as always.
    """
    agent = _load(name, Rules() if rules is None else checked_rules(rules), seed)
    if not switch("sample", sample) or (isinstance(name, str) and is_script(name)):
        return agent
    sampled: Agent = as_agent(agent, sample=True, seed=seed)
    return sampled


def _load(name: str | os.PathLike[str], rules: Rules, seed: int) -> Agent:
    if isinstance(name, os.PathLike):
        return _checkpoint_agent(Path(name), rules)
    if not isinstance(name, str):
        raise TypeError(f"an agent's name must be text or a path, not {name!r}")

    search, guide = split_search(name)
    if search:
        return _guided_search(search, guide, rules, seed)
    if name.startswith("sb3:"):
        from rummy_training.models.sb3_agent import load_zip_agent

        return load_zip_agent(*_sb3_files(name), rules)
    if is_language_model(name):
        return _language_model(name)
    if is_built_in(name):
        return scripted_agent(name, rules, seed)
    path = Path(os.path.expanduser(name))
    is_there = bool(name) and os.path.exists(path)
    if not is_there and _FACTORY.fullmatch(name):
        return _users_agent(name, rules, seed)
    if is_there or path.suffix in (".safetensors", ".zip", ".onnx") or len(path.parts) > 1:
        return _checkpoint_agent(path, rules)
    raise ValueError(
        f"unknown agent {name[:80]!r} (a checkpoint, a run folder, FILE.onnx, sb3:FILE.zip, "
        f"llm:MODEL and module:factory are agents too); {registry.suggestion(name)}"
    )


def load_mixture(
    weights: Mapping[Any, float] | Sequence[Any], rules: Rules, seed: int = 0
) -> Agent:
    """Names, pools and agents with weights, as one agent that draws among them."""
    members = [(entry, share) for entry, share in shares(weights) if share]
    loaded = [
        (load_agent(entry, rules, seed) if isinstance(entry, str | os.PathLike) else entry, share)
        for entry, share in members
    ]
    name = " + ".join(
        f"{share:.0%} {getattr(agent, 'name', type(agent).__name__)}" for agent, share in loaded
    )
    return Mixture(loaded, name, seed)


def is_script(name: str) -> bool:
    """Whether this name means a scripted agent or a search, which have no probabilities."""
    return is_scripted(split_search(name)[0] or name)


def is_language_model(name: str) -> bool:
    return name.startswith("llm:")


def parts_of_name(name: str) -> tuple[str, ...]:
    """The built-in agents that a name shows, found without loading it, which could run code."""
    search, guide = split_search(name)
    if search:
        return registry.parts_of_name(search, parts_of_name(guide))
    return registry.parts_of_name(name) if is_built_in(name) else ()


def split_search(name: str) -> tuple[str, str]:
    """The search and the guide of `search:GUIDE`. Any other name comes second, after ""."""
    head, colon, rest = name.partition(":")
    return (head, rest) if colon and _SEARCH.fullmatch(head) else ("", name)


def files_of(name: str) -> tuple[str, list[Path]]:
    """A valid name as a prefix and the user's files, which plus signs join: the weights first."""
    search, rest = split_search(name)
    if search:
        prefix, files = files_of(rest)
        return f"{search}:{prefix}", files
    if name.startswith("sb3:"):
        return "sb3:", list(filter(None, _sb3_files(name)))
    if is_built_in(name) or is_language_model(name) or not os.path.exists(os.path.expanduser(name)):
        return name, []
    return "", [checkpoint.find(name)]


@dataclass(frozen=True)
class Snapshot:
    """A named agent with the suffix and content of each of its files, as they were when read.

    A run that is still training replaces its files, and another machine may not have them.
    """

    prefix: str
    files: tuple[tuple[str, bytes], ...] = field(repr=False)

    @classmethod
    def of(cls, name: str) -> Snapshot:
        prefix, paths = files_of(name)
        return cls(prefix, tuple((path.suffix, path.read_bytes()) for path in paths))

    @contextmanager
    def name(self) -> Iterator[str]:
        """A name for `load_agent`, while the files lie in a temporary folder."""
        if not self.files:
            yield self.prefix
            return
        with tempfile.TemporaryDirectory(prefix="rummy-agent-") as folder:
            yield self.write(folder)

    def write(self, folder: str) -> str:
        """Put the files in an empty folder, and give the name that loads them from there."""
        paths = [Path(folder, f"file{k}{suffix}") for k, (suffix, _) in enumerate(self.files)]
        for path, (_, content) in zip(paths, self.files, strict=True):
            path.write_bytes(content)
        return self.prefix + "+".join(map(str, paths))


def _guided_search(search: str, guide_name: str, rules: Rules, seed: int) -> Agent:
    guide = _load(guide_name, rules, seed)
    if not isinstance(guide, BatchAgent):
        raise TypeError(f"{guide_name} cannot guide a search: it has no act_batch method")
    agent: Any = scripted_agent(search, rules, seed, guide=guide)
    if known := identity_of(guide):  # nobody else holds this guide, so it cannot change
        agent.identity = with_seed(f"{agent.name.partition(':')[0]}:{known}", seed)
    return cast(Agent, agent)


def _checkpoint_agent(path: Path, rules: Rules) -> Agent:
    """The one place that tells the kinds of checkpoint apart. Torch is imported only if needed."""
    agent: Any
    if is_onnx(path):
        (agent := as_agent(path)).check_rules(rules)
        return agent
    if not path.exists():
        raise FileNotFoundError(f"no checkpoint or run folder at {path}")
    if path.suffix == ".zip":
        raise ValueError(f"loading a .zip can run code; if you trust it, name it sb3:{path}")
    header = checkpoint.read_header(path)
    if header["kind"] == "sb3":
        from rummy_training.models.sb3_agent import load_checkpoint_agent

        return load_checkpoint_agent(path, rules)
    if (
        header["kind"] == "selfplay"
        and "class" not in header
        and header.get("features") in range(1, 5)
    ):
        weights = load_file(checkpoint.find(path))
        layers = "card", "table", "move"
        if header.get("shape") != {n: np.size(weights.get(f"{n}.bias", ())) for n in layers}:
            raise ValueError(f"the weights in {path} do not fit the shape in its header")
        agent = agents.CompiledNetwork(weights, rules, str(path))
    else:
        from rummy_training.models.selfplay_agent import NetworkAgent, load_network

        agent = NetworkAgent(load_network(path)[1], rules, str(path))
    checkpoint.check_rules(header, rules, path)
    return agent


def _sb3_files(name: str) -> tuple[Path, Path | None]:
    """A model and any statistics, which a plus joins in either order."""
    text = name.removeprefix("sb3:")
    if not os.path.isfile(os.path.expanduser(text)):
        for plus in re.finditer(r"\+", text):
            both = [Path(part).expanduser() for part in (text[: plus.start()], text[plus.end() :])]
            if all(map(os.path.isfile, both)):
                statistics, model = sorted(both, key=zipfile.is_zipfile)
                return model, statistics
    return Path(text).expanduser(), None


def _language_model(name: str) -> Agent:
    """From `llm:MODEL,a=1,b=["x","y"],c=low`. Errors show no value, which might be a secret."""
    model, *typed = _NEXT_SETTING.split(name.removeprefix("llm:"))
    keys = [each.partition("=")[0].strip() for each in typed]
    if "," in model or len(set(keys)) < len(keys):
        raise ValueError("a model's settings follow its name, once each: llm:MODEL,seed=1,n=1")
    if set(keys) & {"base_url", "extra_headers", "extra_query"}:
        raise ValueError(
            "an agent's name is written into results, so it takes no address, headers or query. "
            "Put the server in OPENAI_BASE_URL, or make a ChatModel in a module:factory"
        )
    texts = dict(zip(keys, typed, strict=True))
    settings = {key: _value(key, text.partition("=")[2].strip()) for key, text in texts.items()}
    form = {k: settings.pop(k) for k in ("compact", "legal_moves", "version") if k in settings}
    # These may change after an outage, and make no other agent.
    shown = (text for key, text in texts.items() if key not in ("max_retries", "timeout"))
    name = ",".join([f"llm:{model}", *shown])
    return TextAgent(ChatModel(model.strip(), **settings), name=name, **form)


def _value(key: str, text: str) -> Any:
    """JSON, or else a bare word. `True` is read as `true`."""
    is_word = not text.startswith(("[", "{", '"')) and "," not in text
    try:
        return json.loads(text.lower() if is_word else text)
    except ValueError:
        if is_word:
            return text
    raise ValueError(
        f'the value of {key} is not JSON, such as ["END"] or {{"top_k": 5}}. '
        "In a shell, put the whole name in single quotes, so that the double ones stay"
    )


def _users_agent(name: str, rules: Rules, seed: int) -> Agent:
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:  # a console script does not look there
        sys.path.append(os.getcwd())
    try:
        made = attrgetter(attribute)(import_module(module))(rules, seed)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"cannot make agent {name!r} by calling {attribute}(rules, seed): "
            f"{type(error).__name__}: {error}"
        ) from error
    try:
        agent = as_agent(made)
    except TypeError as error:
        raise TypeError(f"{name} returned no act(view) method and no model: {error}") from None
    if isinstance(agent, ModelAgent):  # its weights do not show what else the factory has read
        agent.needs_stated_identity = True
    return cast(Agent, agent)
