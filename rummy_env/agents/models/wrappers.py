"""Doing to observations what a model's wrappers did in training."""

import os
import pickle
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env.agents.identity import identity_of
from rummy_env.engine.state import Array


class Wrappers:
    """A transform, then SB3's `VecNormalize` or Gymnasium's `NormalizeObservation`.

    Of those it holds only the running `moments`, which it reads and never updates.
    """

    def __init__(self, transform: Callable[[Array], Any] | None, normalize: Any) -> None:
        if transform is not None and not callable(transform):
            shown = reprlib.repr(transform)
            raise TypeError(f"transform must be a function of observations, not {shown}")
        owner = getattr(transform, "__self__", None)
        if normalize is None and hasattr(owner, "obs_rms") and not hasattr(owner, "norm_obs"):
            transform, normalize = None, owner  # Gymnasium's own method would go on learning
        self.transform, self.are_given = transform, transform is not None or normalize is not None
        found = None if normalize is None else _normalizer(normalize)
        self.moments: Any = found.obs_rms if found and getattr(found, "norm_obs", True) else None
        self.epsilon, self.clip = getattr(found, "epsilon", 0), getattr(found, "clip_obs", None)

    def __call__(self, observations: Array, dtype: Any) -> Any:
        """The model's inputs. They are `dtype` before they are normalised, as in training."""
        if self.transform is not None:
            observations = self.transform(observations.astype(np.float32))
        if dtype is not None and isinstance(observations, np.ndarray):
            observations = observations.astype(dtype, copy=False)
        if self.moments is None:
            return observations
        if (shape := self.moments.mean.shape) != observations.shape[1:]:
            raise ValueError(f"the statistics are of shape {shape}, not {observations.shape[1:]}")
        scaled = (observations - self.moments.mean) / np.sqrt(self.moments.var + self.epsilon)
        return np.float32(scaled if self.clip is None else scaled.clip(-self.clip, self.clip))

    def makeup(self) -> Any:
        """For a hash. A transform stands for itself, and so has none, unless it states one."""
        statistics = self.moments and (
            self.moments.mean,
            self.moments.var,
            self.epsilon,
            self.clip,
        )
        return identity_of(self.transform) or self.transform, statistics


def _normalizer(given: Any) -> Any:
    found, is_file = given, isinstance(given, str | os.PathLike)
    if is_file:
        try:
            found = pickle.loads(Path(given).expanduser().read_bytes())
        except Exception as error:
            raise ValueError(f"cannot load {given} as VecNormalize's file: {error}") from error
    while found is not None and not (hasattr(found, "obs_rms") or hasattr(found, "norm_obs")):
        found = getattr(found, "env", None)
    methods = (getattr(found, name, None) for name in ("normalize_obs", "_normalize_obs"))
    is_custom = any(each and "stable_baselines3" not in each.__module__ for each in methods)
    if found is None or is_custom:
        raise (ValueError if is_file else TypeError)(
            "normalize must be SB3's own VecNormalize, its saved file, or an environment under "
            f"NormalizeObservation, not {reprlib.repr(given)}. For any other way to normalise, "
            "give as_agent(model.policy, transform=that function)"
        )
    return found
