"""What it takes to try a model and leave no trace."""

import copy
import inspect
import pickle
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from rummy_env.agents.models.scorer import USE_A_FUNCTION
from rummy_env.batch import Batch
from rummy_env.rules import Rules

TABLES = [Rules(players=players) for players in range(2, 9)]


def positions(rules: Rules, history: int = 0) -> Batch:
    """A few games, in each of which a card has been drawn."""
    batch = Batch(rules, 8, range(8), record=True, history=history)
    batch.step(batch.masks.argmax(1))
    return batch


def duplicate(model: Any) -> Any:
    """A deep copy that shares torch's parameters, which play does not change."""
    shared = {}
    if torch := sys.modules.get("torch"):
        parts = model, *getattr(model, "__dict__", {}).values()
        modules = (each for each in parts if isinstance(each, torch.nn.Module))
        weights = (weight for each in modules for weight in each.parameters())
        shared = {id(each): each for each in weights if not torch.nn.parameter.is_lazy(each)}
    try:
        with warnings.catch_warnings(action="ignore"):
            return copy.deepcopy(model, shared)
    except Exception as error:
        raise TypeError(f"{type(model).__name__} cannot be copied ({error})") from error


@contextmanager
def generators_kept() -> Iterator[SimpleNamespace]:
    """Puts back the global generators. Afterwards `were_used` says whether one had moved."""
    generators: list[Any] = [
        (random.getstate, random.setstate),
        (np.random.get_state, np.random.set_state),
    ]
    if torch := sys.modules.get("torch"):
        generators.append((torch.get_rng_state, torch.set_rng_state))
        if torch.cuda.is_initialized():
            generators.append((torch.cuda.get_rng_state_all, torch.cuda.set_rng_state_all))
    before, outcome = [get() for get, _ in generators], SimpleNamespace(were_used=False)
    try:
        yield outcome
    finally:
        for (get, put_back), state in zip(generators, before, strict=True):
            if _bytes(get()) != _bytes(state):
                outcome.were_used = True
                put_back(state)


def check_act(model: Any, name: str) -> None:
    """Refuse a torch module whose `act` is another library's, as in skrl, and takes no `View`."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(model, torch.nn.Module)) or hasattr(model, "act_batch"):
        return
    if "view" in inspect.signature(model.act).parameters:
        return
    try:
        stand_in = duplicate(model)
    except TypeError:
        return
    errors = []
    for batch in map(positions, TABLES):
        try:
            with generators_kept():
                stand_in.act(batch.view(0))
            return
        except Exception as error:
            errors.append(error)
    raise TypeError(
        f"{name}'s act does not take a View ({described(errors[0])}). {USE_A_FUNCTION}"
    ) from errors[0]


def described(error: BaseException) -> str:
    """In one line. TorchScript puts the cause after its own traceback."""
    lines = str(error).strip().splitlines() or [""]
    return f"{type(error).__name__}: {lines[-1] if 'TorchScript' in lines[0] else lines[0]}"


def _bytes(state: Any) -> Any:
    if isinstance(state, list):
        return [*map(_bytes, state)]
    return state.numpy().tobytes() if hasattr(state, "numpy") else pickle.dumps(state)
