"""Checkpoints: weights in safetensors, and a JSON header that says what they were trained on.

Reading one never runs code from the file, and reading its header does not import torch.
"""

import json
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import safetensors

import rummy_env
from rummy_env import Rules
from rummy_env._support import files

FORMAT = 1
_KEY = "rummy"
# Settings that may be a table of weights, whose keys are names and paths and so keep their case.
WEIGHTED = ("opponent", "opponents")


class _Header(msgspec.Struct):
    """What every header holds. Each kind of checkpoint adds keys of its own."""

    format: int
    kind: str
    rules: dict[str, Any]
    observation_version: str
    players: list[int]
    steps: int
    seconds: float
    rules_by_players: tuple[Rules, ...] = ()
    mixed_rules: tuple[Rules, ...] = ()
    random_rules: bool = False
    origin: dict[str, Any] = {}


def save(path: Path, tensors: Mapping[str, Any], *, rules: Rules, **header: Any) -> None:
    """Write torch's tensors whole or not at all. The `header` must suit JSON.

    Its `players` are the table sizes that the weights accept: by default that of `rules` alone.
    """
    import safetensors.torch

    header |= {"format": FORMAT, "observation_version": rummy_env.spec(rules).version}
    header |= {"rules": rules.to_dict(), "players": sorted(header.get("players", [rules.players]))}
    text = json.dumps(msgspec.to_builtins(header))
    # Copies, because safetensors refuses tensors that share memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    files.write_atomic(path, safetensors.torch.save(copies, metadata={_KEY: text}))


def find(path: str | os.PathLike[str]) -> Path:
    """Return the checkpoint that a path means: the file, or a run folder's best, else latest."""
    path = files.expand_path(path)
    if not path.is_dir():
        if not path.is_file():
            raise FileNotFoundError(f"there is no checkpoint or run folder {path}")
        return path
    for name in ("best.safetensors", "latest.safetensors"):
        if (path / name).is_file():
            return path / name
    hint = "; name one of its seeds, or use compare or score" * any(path.glob("seed-*"))
    raise FileNotFoundError(f"{path} holds neither best.safetensors nor latest.safetensors{hint}")


def read_header(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the header of a checkpoint, or of a run folder's checkpoint."""
    with _open(find(path), "numpy") as (header, _):
        return header


def load(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the header and the tensors, on the CPU, of a checkpoint or a run folder's."""
    with _open(find(path), "pt") as (header, file):
        return header, {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118


def trained_rules(header: Mapping[str, Any], players: int | None = None) -> Rules:
    """Return the rules that a checkpoint trained on, for this number of players if one is given."""
    rules = Rules.from_dict(header["rules"])
    tables = *header.get("rules_by_players", ()), header["rules"], *header.get("mixed_rules", ())
    for own in map(Rules.from_dict, tables):
        if own.players == players:
            return own
    return rules if players is None else rules.replace(players=players)


def differing_rules(rules: Rules, others: Rules) -> dict[str, Any]:
    """The options of `rules` that `others` set otherwise."""
    return {name: own for name, own in rules.to_dict().items() if own != getattr(others, name)}


def rules_mismatch(header: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """The options that a checkpoint trained on, where it never played under these rules."""
    if header.get("random_rules") or rules in map(Rules.from_dict, header.get("mixed_rules", ())):
        return {}
    return differing_rules(trained_rules(header, rules.players), rules)


def check_rules(header: Mapping[str, Any], rules: Rules, name: object = "the checkpoint") -> None:
    """Refuse rules that the weights cannot play, and warn of any they did not train on."""
    version = rummy_env.spec(rules).version
    if header["observation_version"] != version:
        raise ValueError(
            f"{name} reads observation layout {header['observation_version']}, "
            f"but this release makes {version}"
        )
    if rules.players not in header["players"]:
        accepted = ", ".join(map(str, header["players"]))
        raise ValueError(f"{name} plays with {accepted} players, not {rules.players}")
    changes = [
        f"{rule}={trained!r} (now {getattr(rules, rule)!r})"
        for rule, trained in rules_mismatch(header, rules).items()
    ]
    if changes:
        warnings.warn(f"{name} trained on other rules: {', '.join(changes)}", stacklevel=2)


@contextmanager
def _open(path: Path, framework: str) -> Iterator[tuple[dict[str, Any], Any]]:
    """The checked header, and the open file."""
    try:
        file = safetensors.safe_open(path, framework=framework)
    except safetensors.SafetensorError as error:
        hint = f"; for an SB3 zip that you trust, use sb3:{path}" if path.suffix == ".zip" else ""
        raise ValueError(f"{path} is not a safetensors file ({error}){hint}") from None
    with file:
        if _KEY not in (metadata := file.metadata() or {}):
            raise ValueError(f"{path} is not a rummy checkpoint: it has no {_KEY!r} header")
        header = files.parse_json(metadata[_KEY], f"the header of {path}", WEIGHTED)
        if isinstance(header, dict) and (found := header.get("format", FORMAT)) != FORMAT:
            raise ValueError(f"{path} has checkpoint format {found!r}; this release reads {FORMAT}")
        try:
            Rules.from_dict(msgspec.convert(header, _Header).rules)
        except ValueError as error:
            raise ValueError(f"{path} has a damaged header: {error}") from None
        yield header, file
