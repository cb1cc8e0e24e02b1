"""Asks an agent for its moves, and trusts nothing that comes back."""

from __future__ import annotations

import reprlib
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env import Batch, Game, Move
from rummy_env.agents import Agent

# What went wrong, by game. The cause is the agent's own exception, if it raised one.
Faults = dict[int, tuple[str, BaseException | None]]


def ask_each(agent: Agent, games: list[Game], rows: np.ndarray, faults: Faults) -> np.ndarray:
    """The actions of an agent that has only `act`. It may answer with a move or a move's text."""
    actions = np.zeros(len(rows), np.int64)
    for place, row in enumerate(rows.tolist()):
        game = games[row]
        try:
            move = agent.act(game.view(game.to_play))
        except (Exception, SystemExit) as error:
            faults[row] = _raised(error), error
            continue
        if not isinstance(move, Move | str):
            faults[row] = f"returned {reprlib.repr(move)}, not a move", None
            continue
        try:
            if isinstance(move, str):
                move = game.view(game.to_play).parse(move)
            actions[place] = game.action_id(move)
        except ValueError as error:
            faults[row] = f"played illegally: {error}", None
    return actions


def ask_batch(
    agent: Any, batch: Batch, rows: np.ndarray, first: np.ndarray, faults: Faults
) -> np.ndarray:
    """The actions of an agent that has `act_batch`; `first` covers every seat of every game."""
    slots = rows * batch.rules.players + batch.to_play[rows]
    observations, masks = batch.observations[rows], batch.masks[rows]
    fault: tuple[str, BaseException | None]
    try:
        actions = np.asarray(agent.act_batch(observations, masks, slots=slots, first=first[slots]))
    except (Exception, SystemExit) as error:
        fault = _raised(error), error
    else:
        if actions.shape == rows.shape and actions.dtype.kind in "iu":
            return actions.astype(np.int64)
        wanted = f"{len(rows)} whole action ids"
        fault = f"returned {actions.dtype} of shape {actions.shape}, not {wanted}", None

    # The call does not say which game it failed on, so ask about each alone.
    alone: Faults = {}
    actions = np.zeros(len(rows), np.int64)
    if len(rows) > 1:
        for place in range(len(rows)):
            actions[place] = ask_batch(agent, batch, rows[place : place + 1], first, alone)[0]
    faults.update(alone or {int(rows[0]): fault})
    return actions


def why_illegal(game: Game, action: int) -> str:
    """The problem with an action that the mask forbids."""
    try:
        game.copy().play(game.move(action))
    except ValueError as error:
        return f"played the illegal action {action}: {error}"
    return f"played the illegal action {action}"


def _raised(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"raised {type(error).__name__}: {error} ({where})"
