"""Saving all that a run needs to go on, and reading it back."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from rummy_env.agents.identity import identity_of
from rummy_training import checkpoint, upgrade
from rummy_training.measure.wording import exact
from rummy_training.run_files import is_run, read_facts, read_settings
from rummy_training.runs.config import changed, differences, settings_of
from rummy_training.runs.trainer import Tally, Tensors, Trainer

RESUME, LATEST, BEST = "resume.safetensors", "latest.safetensors", "best.safetensors"
# What a resumed run may change: none of it alters what the saved state means.
_MAY_CHANGE = ("minutes", "steps", "device", "threads", "shards", "learning_rate", "matrix_rate")

Saved = tuple[Any, Tally, Tensors]


def save_agent(trainer: Trainer, path: Path, tensors: Tensors | None = None, **more: Any) -> None:
    """Write the agent's checkpoint, or other `tensors` under its header."""
    weights, header = trainer.checkpoint()
    facts: dict[str, Any] = {"kind": trainer.kind, "progress": trainer.progress}
    facts |= {"steps": trainer.tally.steps, "seconds": round(trainer.tally.seconds, 3)}
    facts["seed"] = exact(trainer.config.seed)
    checkpoint.save(path, tensors or weights, rules=trainer.config.rules, **facts | header | more)


def restate_origin(path: Path, origin: dict[str, Any]) -> None:
    """Give a checkpoint another `origin`, and leave the rest of it."""
    header, tensors = checkpoint.load(path)
    header |= {"rules": checkpoint.trained_rules(header), "origin": origin}
    checkpoint.save(path, tensors, **header)


def save_state(
    trainer: Trainer, folder: Path, identities: Iterable[tuple[str, Any]] = (), **more: Any
) -> None:
    """Write the state and the latest agent, unless the weights are spoilt."""
    parts = trainer.state()
    tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise FloatingPointError("the weights are no longer numbers")
    record = {"tally": trainer.tally, "settings": settings_of(trainer.config)}
    record["identities"] = list(identities)  # as pairs, since keys would lose their capitals
    save_agent(trainer, folder / RESUME, tensors, kind="resume", **record)
    save_agent(trainer, folder / LATEST, **more)


def read_state(folder: Path, config: Any, agents: dict[str, Any] | None = None) -> Saved | None:
    """The settings, tally and tensors with which a run goes on. None if it has saved nothing.

    Refuses a `config`, or `agents` by their names, that differ from those that it trained with.
    """
    if not (folder / RESUME).exists():
        if (folder / LATEST).exists():
            raise FileNotFoundError(f"{folder} has no {RESUME}, so it cannot go on")
        return None
    # The header is the record, since config.toml may have been edited.
    header, tensors = checkpoint.load(folder / RESUME)
    kind = read_facts(folder)["kind"] if is_run(folder) else ""
    stored = read_settings(folder) if "settings" not in header else {}
    before = msgspec.convert(upgrade.resume_settings(kind, header, stored), type(config))
    for name, (was, now) in differences(before, config).items():
        if name not in _MAY_CHANGE:
            raise ValueError(f"a resumed run keeps its {name}, {was!r}; it cannot be {now!r}")
        if name == "matrix_rate" and bool(was) != bool(now):
            raise ValueError(f"a resumed run keeps its optimiser, so {name} cannot go to or from 0")
    played = dict(header.get("identities", ()))
    for name, agent in (agents or {}).items():
        if name in played and identity_of(agent) is None:
            raise ValueError(
                f"{name} has no identity, so it may have changed since {folder} played it. "
                "If it has not, give the agent an `identity` attribute, any text, and resume again"
            )
        if played.get(name) not in (None, identity_of(agent)):
            raise ValueError(f"{name} has changed since {folder} played it; put it back to resume")

    # A budget never falls below what the run has used of its own.
    tally = msgspec.convert(header.get("tally", {}), Tally)
    if config.steps:
        budget = {"steps": max(config.steps, min(before.steps or inf, tally.steps))}
    else:
        used = min(inf if before.steps else before.minutes, tally.seconds / 60)
        budget = {"minutes": max(config.minutes, used)}
    return changed(config, **budget), tally, tensors


def restore(trainer: Trainer, config: Any, tally: Tally, tensors: Tensors) -> None:
    parts: dict[str, Tensors] = defaultdict(dict)
    for label, tensor in tensors.items():
        part, _, name = label.partition("/")
        parts[part][name] = tensor
    trainer.config, trainer.tally = config, tally
    try:
        trainer.restore(parts)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise ValueError("the saved state does not fit the run's config.toml") from None
