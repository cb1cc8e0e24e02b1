"""From a model's answer to its actions."""

from typing import Any

import numpy as np

from rummy_env.agents.base import BadAnswer
from rummy_env.agents.models.scorer import Distribution
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array


def numbers(answer: Any) -> Array:
    return answer.logits if isinstance(answer, Distribution) else np.asarray(answer)


def checked(answer: Any, masks: Array, name: str, encoding: str) -> Any:
    found = numbers(answer)
    if found.shape == masks.shape[:1] and found.dtype.kind in "iu":
        return answer
    if found.shape != masks.shape or found.dtype.kind not in "biuf":
        raise BadAnswer(
            name,
            f"returned {found.dtype} of shape {found.shape}, not {len(masks)} whole action "
            f"ids or scores of shape {masks.shape} for {encoding}",
        )
    if np.isnan(found[_allowed(answer, masks)]).any():
        raise BadAnswer(name, "gave scores that are not numbers")
    return answer


def best(answer: Any, masks: Array) -> Array:
    if (found := numbers(answer)).ndim == 1:
        return found
    scores = np.maximum(found, -1e300, dtype=float)
    return np.where(_allowed(answer, masks), scores, -np.inf).argmax(1)


def can_be_sampled(answer: Any) -> bool:
    return numbers(answer).ndim == 2 and numbers(answer).dtype.kind == "f"


def are_probabilities(answer: Any) -> bool:
    """Whether scores have been through a softmax already."""
    found = numbers(answer)
    return found.ndim == 2 and bool((found >= 0).all()) and np.allclose(found.sum(1), 1, atol=0.01)


def drawn(answer: Any, masks: Array, name: str, as_probabilities: bool, fractions: Array) -> Array:
    """For each row, the action at this fraction of the way through its probabilities."""
    if not can_be_sampled(answer):
        raise BadAnswer(name, "gave no probabilities to sample from")
    logits = numbers(answer).astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        logits = np.log(logits) if as_probabilities else logits
    logits = np.where(_allowed(answer, masks), logits, -np.inf)
    top = logits.max(1, keepdims=True)
    if not np.isfinite(top).all():
        raise BadAnswer(name, "gave no finite chance to any legal move")
    totals = np.exp(logits - top).cumsum(1)
    return (totals > fractions[:, None] * totals[:, -1:]).argmax(1)


def _allowed(answer: Any, masks: Array) -> Array:
    """A menu's repeats are legal, and in training a distribution was drawn from with them."""
    is_whole = isinstance(answer, Distribution) and masks.shape[1] != ACTIONS
    return np.ones_like(masks) if is_whole else masks
