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
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.numpy import load_file

from rummy_env import Rules, agents, as_agent
from rummy_env._support.checks import switch
from rummy_env.agents import SCRIPTED, Agent, BatchAgent, is_built_in, is_scripted, scripted_agent
from rummy_env.rules import checked_rules
from rummy_env.text import ChatModel, TextAgent
from rummy_training import checkpoint

__all__ = ["load_agent"]

_SEARCH = re.compile(r"search(-v\d+)?(@.*)?")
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
        return _network(Path(name), rules, seed)
    if not isinstance(name, str):
        raise TypeError(f"an agent's name must be text or a path, not {name!r}")

    head, colon, rest = name.partition(":")
    if split_search(name)[0]:
        guide = _load(rest, rules, seed)
        if not isinstance(guide, BatchAgent):
            raise TypeError(f"{rest} cannot guide a search: it has no act_batch method")
        search: Any = scripted_agent(head, rules, seed, guide=guide)
        if known := getattr(guide, "identity", None):  # nobody else holds it, so it cannot change
            unusual = checkpoint.differing_rules(rules, Rules())
            search.identity = agents.digest((search.name.partition(":")[0], known, seed, unusual))
        return cast(Agent, search)
    if colon and head == "sb3":
        return _sb3_zip(*_sb3_files(rest), rules, seed)
    if is_language_model(name):
        return _language_model(name)
    if is_built_in(name):
        return scripted_agent(name, rules, seed)
    path = Path(os.path.expanduser(name))
    if name and os.path.exists(path):
        return _network(path, rules, seed)
    if _FACTORY.fullmatch(name):
        return _users_agent(name, rules, seed)
    if path.suffix in (".safetensors", ".zip") or len(path.parts) > 1:
        return _network(path, rules, seed)
    raise ValueError(_unknown(name))


def load_mixture(
    weights: Mapping[Any, float] | Sequence[Any], rules: Rules, seed: int = 0
) -> Agent:
    """Names, pools and agents with weights, as one agent that draws among them."""
    members = [(entry, share) for entry, share in agents.shares(weights) if share]
    loaded = [
        (load_agent(entry, rules, seed) if isinstance(entry, str | os.PathLike) else entry, share)
        for entry, share in members
    ]
    name = " + ".join(
        f"{share:.0%} {getattr(agent, 'name', type(agent).__name__)}" for agent, share in loaded
    )
    return agents.Mixture(loaded, name, seed)


def is_script(name: str) -> bool:
    """Whether this name means a scripted agent or a search, which have no probabilities."""
    return is_scripted(split_search(name)[0] or name)


def is_language_model(name: str) -> bool:
    """`llm:make` is a factory, as it always was, if the user's module `llm` has one so called."""
    head, _, rest = name.partition(":")
    if head != "llm" or ":" not in name:
        return False
    _see_working_folder()
    is_factory = _FACTORY.fullmatch(name) and find_spec(head)
    return not (is_factory and hasattr(import_module(head), rest.partition(".")[0]))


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
        return "sb3:", list(filter(None, _sb3_files(name.removeprefix("sb3:"))))
    if is_built_in(name) or not os.path.exists(os.path.expanduser(name)):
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
    def name(self, scratch: str | None = None) -> Iterator[str]:
        """A name for `load_agent`, while the files lie in a temporary folder within `scratch`."""
        if not self.files:
            yield self.prefix
            return
        with tempfile.TemporaryDirectory(prefix="rummy-agent-", dir=scratch) as folder:
            yield self.write(folder)

    def write(self, folder: str) -> str:
        """Put the files in an empty folder, and give the name that loads them from there."""
        paths = [Path(folder, f"file{k}{suffix}") for k, (suffix, _) in enumerate(self.files)]
        for path, (_, content) in zip(paths, self.files, strict=True):
            path.write_bytes(content)
        return self.prefix + "+".join(map(str, paths))


def _unknown(name: str) -> str:
    built_in = [*SCRIPTED, "champion", "champion-v2"]
    members = [member for pool in agents.POOLS.items() for member in (pool[0], *pool[1])]
    nearest = get_close_matches(name.lower(), built_in + members, n=1)
    guess = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return (
        f"unknown agent {name!r}{guess}: name one of {', '.join(built_in)}, a checkpoint, "
        "a run folder, sb3:FILE.zip, llm:MODEL or module:factory"
    )


def _network(path: Path, rules: Rules, seed: int) -> Agent:
    if not path.exists():
        raise FileNotFoundError(f"no checkpoint or run folder at {path}")
    if path.suffix == ".zip":
        raise ValueError(f"loading a .zip can run code; if you trust it, name it sb3:{path}")
    return _checkpoint_agent(path, rules, seed, may_compile=True)


def load_network_agent(path: str | os.PathLike[str], rules: Rules, seed: int = 0) -> Agent:
    """The agent in a checkpoint or a run folder, from either trainer, played by torch."""
    return _checkpoint_agent(Path(path), rules, seed, may_compile=False)


def _checkpoint_agent(path: Path, rules: Rules, seed: int, may_compile: bool) -> Agent:
    """The one place that tells the kinds of checkpoint apart. Torch is imported only if needed."""
    header = checkpoint.read_header(path)
    if header["kind"] == "sb3":
        from rummy_training.models.sb3_agent import load_checkpoint_agent

        return load_checkpoint_agent(path, rules, seed)
    agent: Agent
    is_ours = header["kind"] == "selfplay" and "class" not in header
    if may_compile and is_ours and header.get("features") in (1, 2):
        weights = load_file(checkpoint.find(path))
        widths = {
            part: np.size(weights.get(f"{part}.bias", ())) for part in ("card", "table", "move")
        }
        if header.get("shape") != widths:
            raise ValueError(f"the weights in {path} do not fit the shape in its header")
        kind = agents.CompiledNetwork if header["features"] == 1 else agents.CompiledReadingNetwork
        agent = kind(weights, rules, str(path))
    else:
        from rummy_training.models.selfplay_agent import NetworkAgent, load_network

        network = load_network(path)[1]
        if path == agents.CHAMPION:
            scripted_agent("champion", rules)  # which warns of rules that it does not know
            return NetworkAgent(network, rules, "champion-v1")
        agent = NetworkAgent(network, rules, str(path))
    checkpoint.check_rules(header, rules, path)
    return agent


def _sb3_files(text: str) -> tuple[Path, Path | None]:
    """A model and any statistics, which a plus joins in either order."""
    if not os.path.isfile(os.path.expanduser(text)):
        for plus in re.finditer(r"\+", text):
            both = [Path(part).expanduser() for part in (text[: plus.start()], text[plus.end() :])]
            if all(map(os.path.isfile, both)):
                statistics, model = sorted(both, key=zipfile.is_zipfile)
                return model, statistics
    return Path(text).expanduser(), None


def _sb3_zip(path: Path, statistics: Path | None, rules: Rules, seed: int) -> Agent:
    if not path.is_file():
        raise FileNotFoundError(f"no SB3 model at {path}")
    from rummy_training.models.sb3_agent import load_zip_agent

    return load_zip_agent(path, rules, seed, statistics=statistics)


def _language_model(name: str) -> Agent:
    model, *parts = (part.strip() for part in name.removeprefix("llm:").split(","))
    settings: dict[str, Any] = {}
    for key, equals, value in (part.partition("=") for part in parts):
        if not equals or key == "base_url":
            raise ValueError(
                "a model's settings follow its name, as in llm:MODEL,temperature=0,compact=true; "
                "its server goes in OPENAI_BASE_URL"
            )
        try:
            settings[key.strip()] = json.loads(value.lower())
        except ValueError:
            settings[key.strip()] = value.strip()
    form = {k: settings.pop(k) for k in ("compact", "legal_moves", "version") if k in settings}
    # These may change after an outage, and make no other agent.
    name = re.sub(r",\s*(?:max_retries|timeout)\s*=[^,]*", "", name)
    return TextAgent(ChatModel(model, **settings), name=name, **form)


def _see_working_folder() -> None:
    """A console script does not. It goes last, so it shadows nothing."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def _users_agent(name: str, rules: Rules, seed: int) -> Agent:
    module, _, attribute = name.partition(":")
    _see_working_folder()
    try:
        agent = attrgetter(attribute)(import_module(module))(rules, seed)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"cannot make agent {name!r} by calling {attribute}(rules, seed): "
            f"{type(error).__name__}: {error}"
        ) from error
    try:
        return as_agent(agent)
    except TypeError:
        raise TypeError(
            f"{name} returned {type(agent).__name__}, which has no act(view) method and is no model"
        ) from None
