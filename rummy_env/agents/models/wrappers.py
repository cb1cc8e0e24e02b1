"""Doing to observations what a model's wrappers did in training."""

import os
import pickle
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_env.agents.identity import identity_of
from rummy_env.engine.state import Array


class Statistics(NamedTuple):
    """Those of SB3's `VecNormalize`, or with no `clip` of Gymnasium's `NormalizeObservation`."""

    mean: Array
    variance: Array
    epsilon: float
    clip: float | None

    def normalize_obs(self, observations: Array) -> Array:
        if self.mean.shape != observations.shape[1:]:
            shapes = f"{self.mean.shape}, and the observations of {observations.shape[1:]}"
            raise ValueError(f"the statistics are of shape {shapes}")
        scaled = (observations - self.mean) / np.sqrt(self.variance + self.epsilon)
        if self.clip is not None:
            scaled = scaled.clip(-self.clip, self.clip)
        return np.asarray(scaled, np.float32)


class Wrappers:
    """A transform, and then a normaliser, whose statistics are read and never updated."""

    def __init__(self, transform: Callable[[Array], Any] | None, normalize: Any) -> None:
        if transform is not None and not callable(transform):
            shown = reprlib.repr(transform)
            raise TypeError(f"transform must be a function of observations, not {shown}")
        owner = getattr(transform, "__self__", None)
        if normalize is None and hasattr(owner, "obs_rms"):  # its own method would go on learning
            transform, normalize = None, owner
        self.transform, self.are_given = transform, transform is not None or normalize is not None
        self._source = None if normalize is None else _find_normalizer(normalize)

    def __getstate__(self) -> dict[str, Any]:
        """The statistics alone: the wrapper holds environments, and perhaps processes."""
        kept = self._normalizer()
        if hasattr(kept, "set_venv"):  # a VecNormalize drops these when copied, and fails without
            vars(kept).update({"class_attributes": {}, "returns": None} | vars(kept))
        return vars(self) | {"_source": kept}

    def __call__(self, observations: Array, dtype: Any) -> Any:
        """The model's inputs. They are `dtype` before they are normalised, as in training."""
        if self.transform is not None:
            observations = self.transform(observations.astype(np.float32))
        if dtype is not None and isinstance(observations, np.ndarray):
            observations = observations.astype(dtype, copy=False)
        normalizer = self._normalizer()
        return observations if normalizer is None else normalizer.normalize_obs(observations)

    @property
    def may_change_the_space(self) -> bool:
        """`VecNormalize` keeps the observation space, and other wrappers need not."""
        return self.transform is not None or getattr(self._normalizer(), "clip", 0) is None

    def makeup(self) -> Any:
        """For a hash. The user's code stands for itself, and so has none, unless it states one."""
        return [identity_of(each) or each for each in (self.transform, self._normalizer())]

    def _normalizer(self) -> Any:
        """The statistics as they are now, or the wrapper itself if it works in its own way."""
        source = self._source
        if source is None or isinstance(source, Statistics):
            return source
        methods = (getattr(source, name, None) for name in ("normalize_obs", "_normalize_obs"))
        if any(each and not each.__module__.startswith("stable_baselines3.") for each in methods):
            return source
        if not getattr(source, "norm_obs", True):
            return None
        if isinstance(moments := source.obs_rms, dict):
            return source
        clip = getattr(source, "clip_obs", None)
        return Statistics(moments.mean, moments.var, source.epsilon, clip)


def _find_normalizer(given: Any) -> Any:
    found, is_file = given, isinstance(given, str | os.PathLike)
    if is_file:
        try:
            found = pickle.loads(Path(given).expanduser().read_bytes())
        except Exception as error:
            raise ValueError(f"cannot load {given} as VecNormalize's file: {error}") from error
    if hasattr(found, "normalize_obs"):
        return getattr(found.normalize_obs, "__self__", found)  # it may be under other wrappers
    while found is not None and not hasattr(found, "obs_rms"):
        found = getattr(found, "env", None)
    if found is None:
        raise (ValueError if is_file else TypeError)(
            "normalize must be a VecNormalize, a file from VecNormalize.save, or an environment "
            f"under NormalizeObservation, not {reprlib.repr(given)}. A function goes in transform"
        )
    return found
