"""Generalised advantage estimation where seats take turns. It does not import torch."""

from typing import Any

import numpy as np
from numpy import ndarray as Array


def advantages(
    rewards: Any, values: Any, movers: Any, ends: Any, gae_lambda: float = 0.9
) -> tuple[Array, Array, Array]:
    """Each move's advantage and λ-return for the seat that made it, and whether they are valid.

    A seat's return adds up what it is paid at everybody's moves, with no discount. Its last move
    in the rollout has no later value to bootstrap from, and is valid only if its game then ends.
    All three results are (steps, games).

    Args:
        rewards: (steps, games, players): what each move paid each seat, as `Batch.step` gives it.
        values: (steps, games): the reward that the mover expected, before it moved. Or, from a
            critic that values every seat, (steps, games, players), by seat number.
        movers: (steps, games): the seat that moved.
        ends: (steps, games): whether the move ended its game.
        gae_lambda: From 0, which trusts the next value, to 1, which trusts only the rewards.
    """
    rewards, values = np.asarray(rewards, np.float32), np.asarray(values, np.float32)
    movers, ends = np.asarray(movers), np.asarray(ends, np.bool_)
    if rewards.ndim != 3 or not rewards.shape[:2] == movers.shape == ends.shape:
        raise ValueError(
            "rewards must be (steps, games, players), and movers and ends (steps, games), not "
            f"{rewards.shape}, {movers.shape} and {ends.shape}"
        )
    if values.shape not in (movers.shape, rewards.shape):
        raise ValueError(f"values must be {movers.shape} or {rewards.shape}, not {values.shape}")
    is_mover = movers[..., None] == np.arange(rewards.shape[2])
    if not is_mover.any(2).all() or not 0 <= gae_lambda <= 1:
        raise ValueError("movers must be seats' numbers, and gae_lambda from 0 to 1")
    is_valued = is_mover | (values.ndim == 3)
    values = np.broadcast_to(values.reshape(*movers.shape, -1), rewards.shape)
    lambdas = np.full(rewards.shape, gae_lambda)
    returns, valid = lambda_returns(rewards, values, is_valued, lambdas, ends)
    own, expected, valid = (each[is_mover].reshape(ends.shape) for each in (returns, values, valid))
    return (own - expected) * valid, own, valid


def lambda_returns(
    rewards: Array, values: Array, is_valued: Array, lambdas: Array, ends: Array
) -> tuple[Array, Array]:
    """Every seat's λ-return after each move, and which are valid: (steps, games, seats).

    Rewards and values are kept by seat, so it does not matter who moves next, or how often.
    Where a seat has no value, a move only passes its rewards back.
    """
    returns, valid = np.zeros_like(rewards), np.zeros(rewards.shape, np.bool_)
    future, bootstrapped = np.zeros_like(returns[0]), np.zeros_like(valid[0])
    for step in reversed(range(len(returns))):
        returns[step] = future = rewards[step] + future * ~ends[step, :, None]
        valid[step] = bootstrapped = bootstrapped | ends[step, :, None]
        kept = np.where(is_valued[step], lambdas[step] * bootstrapped, 1)
        future = kept * future + (1 - kept) * values[step]
        bootstrapped = bootstrapped | is_valued[step]
    return returns, valid
