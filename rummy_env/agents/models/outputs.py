"""From a model's output, which is logits, a distribution or actions, to the actions played."""

from typing import Any, NamedTuple

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array


class Distribution(NamedTuple):
    """A whole policy. Plain logits, in contrast, still need the mask."""

    logits: Any


def to_numpy(values: Any) -> Array:
    """Any library's tensor as an array."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
        return np.asarray((values.float() if is_half else values).numpy())
    return np.asarray(values)


def choose(output: Any, masks: Array, size: int, fractions: Array | None, name: str) -> Array:
    """An action for each mask, from the first rows of an output of `size` rows.

    It is the best one, or else the one at this fraction of the way through the probabilities.
    """
    is_distribution = isinstance(output, Distribution) or hasattr(output, "sample")
    values, shape = to_numpy(getattr(output, "logits", output)), (size, masks.shape[1])
    are_actions = values.shape == (size,) and values.dtype.kind in "iu"
    if not are_actions and (values.shape != shape or values.dtype.kind not in "biuf"):
        raise BadAnswer(
            name,
            f"returned {values.dtype} of shape {values.shape}, not {size} whole action ids or "
            f"scores of shape {shape}",
        )
    if fractions is not None and values.dtype.kind != "f":
        raise BadAnswer(name, "gave no probabilities to sample from")
    values = values[: len(masks)]
    if are_actions:
        return values
    if is_distribution and shape[1] != ACTIONS:
        masks = np.ones_like(masks)  # a menu's repeats are legal, and were drawn in training
    if fractions is None:
        return _best(values, masks, name)
    return _drawn(values if is_distribution else _as_logits(values), masks, fractions, name)


def no_probabilities(name: str, why: str) -> ValueError:
    return ValueError(
        f"{name} has no probabilities to sample from: {why}. That takes a stochastic policy, "
        "evaluate_batch, or logits or a distribution on a named encoding"
    )


def _best(scores: Array, masks: Array, name: str) -> Array:
    scores = np.where(masks, scores, -np.inf)
    best = scores.argmax(1)  # which is a NaN's place, if there is one
    top = scores[np.arange(len(best)), best]
    if (top > -np.inf).all():
        return best
    if np.isnan(top).any():
        raise BadAnswer(name, "gave scores that are not numbers")
    return np.where(top > -np.inf, best, masks.argmax(1))


def _drawn(logits: Array, masks: Array, fractions: Array, name: str) -> Array:
    actions = np.flatnonzero(masks.any(0))  # on the planes, a small share of all
    logits = np.where(masks[:, actions], logits[:, actions], -np.inf).astype(float)
    top = logits.max(1, keepdims=True)
    if not np.isfinite(top).all():
        raise BadAnswer(name, "gave scores that are not numbers, or no chance to any legal move")
    totals = np.exp(logits - top).cumsum(1)
    return actions[(totals > fractions[:, None] * totals[:, -1:]).argmax(1)]


def _as_logits(scores: Array) -> Array:
    """Rows that have been through a softmax must not go through another."""
    with np.errstate(divide="ignore", invalid="ignore"):
        are_probabilities = (scores >= 0).all(1) & (abs(scores.sum(1) - 1) < 0.01)
        return np.log(scores, out=scores.astype(float), where=are_probabilities[:, None])
