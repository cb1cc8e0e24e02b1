"""Saving all that a run needs to go on, and reading it back."""

from collections import defaultdict
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from rummy_training import checkpoint, upgrade
from rummy_training.measure.wording import exact
from rummy_training.run_files import is_run, read_facts, read_settings
from rummy_training.runs.config import changed, differences, settings_of
from rummy_training.runs.trainer import Tally, Tensors, Trainer

RESUME, LATEST, BEST = "resume.safetensors", "latest.safetensors", "best.safetensors"
# What a resumed run may change: none of it alters what the saved state means.
_MAY_CHANGE = ("minutes", "steps", "device", "threads", "shards", "learning_rate", "matrix_rate")

Identities = dict[str, str | None]
Saved = tuple[dict[str, Any], Tensors]


def save_agent(trainer: Trainer, path: Path, tensors: Tensors | None = None, **more: Any) -> None:
    """Write the agent's checkpoint, or other `tensors` under its header."""
    weights, header = trainer.checkpoint()
    facts: dict[str, Any] = {"kind": trainer.kind, "progress": trainer.progress}
    facts |= {"steps": trainer.tally.steps, "seconds": trainer.tally.seconds}
    facts["seed"] = exact(trainer.config.seed)
    checkpoint.save(path, tensors or weights, rules=trainer.config.rules, **facts | header | more)


def save_state(trainer: Trainer, folder: Path, identities: Identities | None = None) -> None:
    """Write the state and the latest agent, unless the weights are spoilt."""
    parts = trainer.state()
    tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise FloatingPointError("the weights are no longer numbers")
    record = {"tally": trainer.tally, "settings": settings_of(trainer.config)}
    record["identities"] = list((identities or {}).items())  # keys would lose their capitals
    save_agent(trainer, folder / RESUME, tensors, kind="resume", **record)
    save_agent(trainer, folder / LATEST)


def read_state(folder: Path, config: Any) -> Saved | None:
    """The tally and tensors of a run that may go on under `config`. None if it saved nothing."""
    if not (folder / RESUME).exists():
        if (folder / LATEST).exists():
            raise FileNotFoundError(f"{folder} has no {RESUME}, so it cannot go on")
        return None
    header, tensors = checkpoint.load(folder / RESUME)
    for name, (was, now) in differences(_trained_with(folder, header, config), config).items():
        if name not in _MAY_CHANGE:
            raise ValueError(f"a resumed run keeps its {name}, {was!r}; it cannot be {now!r}")
        if name == "matrix_rate" and bool(was) != bool(now):
            raise ValueError(f"a resumed run keeps its optimiser, so {name} cannot go to or from 0")
    return header.get("tally", {}), tensors


def check_identities(folder: Path, identities: Identities) -> None:
    """Refuse to go on with agents that may not be those that the run has played."""
    header = checkpoint.read_header(folder / RESUME) if (folder / RESUME).exists() else {}
    for name, before in header.get("identities", ()):
        if name not in identities:  # a changed setting, which `read_state` names
            continue
        if identities[name] is None:
            raise ValueError(
                f"{name} has no identity, so it may have changed since {folder} played it. "
                "If it has not, give the agent an `identity` attribute, any text, and resume again"
            )
        if before not in (None, identities[name]):
            raise ValueError(f"{name} has changed since {folder} played it; put it back to resume")


def raise_budget(folder: Path, config: Any, tally: Tally) -> Any:
    """The settings of a resumed run, whose budget never falls below what it has used of its own."""
    before = _trained_with(folder, checkpoint.read_header(folder / RESUME), config)
    if config.steps:
        return changed(config, steps=max(config.steps, min(before.steps or inf, tally.steps)))
    minutes = min(inf if before.steps else before.minutes, tally.seconds / 60)
    return changed(config, minutes=max(config.minutes, minutes))


def _trained_with(folder: Path, header: dict[str, Any], config: Any) -> Any:
    """The header is the record, since config.toml may have been edited."""
    kind = read_facts(folder)["kind"] if is_run(folder) else ""
    stored = read_settings(folder) if "settings" not in header else {}
    return msgspec.convert(upgrade.resume_settings(kind, header, stored), type(config))


def restore(trainer: Trainer, tally: dict[str, Any], tensors: Tensors) -> None:
    parts: dict[str, Tensors] = defaultdict(dict)
    for label, tensor in tensors.items():
        part, _, name = label.partition("/")
        parts[part][name] = tensor
    try:
        trainer.tally = msgspec.convert(tally, Tally)
        trainer.restore(parts)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise ValueError("the saved state does not fit the run's config.toml") from None
