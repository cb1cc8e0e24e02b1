"""Doing to observations what a model's wrappers did in training."""

import os
import pickle
import reprlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rummy_env.agents.models.identity import UNKNOWN, digest, stated
from rummy_env.engine.state import Array


class Inputs:
    """A transform, and then a normaliser's statistics, which it reads and never updates."""

    def __init__(self, transform: Callable[[Array], Any] | None, normalize: Any) -> None:
        if transform is not None and not callable(transform):
            shown = reprlib.repr(transform)
            raise TypeError(f"transform must be a function of observations, not {shown}")
        if normalize is None and hasattr(
            wrapper := getattr(transform, "__self__", None), "obs_rms"
        ):
            transform, normalize = None, wrapper  # whose own method would go on learning
        self.transform = transform
        self._normalizer = None if normalize is None else _normalizer(normalize)

    def __getstate__(self) -> dict[str, Any]:
        """The statistics alone: the wrapper holds environments, and perhaps processes."""
        kept = self._statistics() or self._normalizer
        if hasattr(kept, "set_venv"):  # a VecNormalize drops these when copied, and fails without
            vars(kept).update({"class_attributes": {}, "returns": None} | vars(kept))
        return vars(self) | {"_normalizer": kept}

    @property
    def is_raw(self) -> bool:
        return self.transform is None and self._normalizer is None

    @property
    def explains_a_space(self) -> bool:
        """Whether this may be why a model's space is not an encoding's. SB3's keeps the space."""
        statistics = self._statistics()
        return self.transform is not None or bool(statistics and statistics.clip_obs is None)

    def transformed(self, observations: Array) -> Any:
        if self.transform is None:
            return observations
        return self.transform(observations.astype(np.float32))

    def normalized(self, observations: Any) -> Any:
        if self._normalizer is None:
            return observations
        if (found := self._statistics()) is None:
            return self._normalizer.normalize_obs(observations)
        if found.obs_rms is None:
            return observations
        mean, var = found.obs_rms.mean, found.obs_rms.var
        if mean.shape != observations.shape[1:]:
            raise ValueError(f"the statistics are of shape {mean.shape}, not of these observations")
        scaled = (observations - mean) / np.sqrt(var + found.epsilon)
        if found.clip_obs is not None:
            scaled = np.clip(scaled, -found.clip_obs, found.clip_obs)
        return scaled.astype(np.float32)

    def makeup(self, is_vouched_for: bool) -> Any:
        """All that decides the inputs. An identity stated for the model covers the user's code."""
        code = (digest(self.transform) or "stated") if is_vouched_for else UNKNOWN
        return (
            None if self.transform is None else stated(self.transform) or code,
            None if self._normalizer is None else self._statistics() or code,
        )

    def _statistics(self) -> SimpleNamespace | None:
        """As they are now, for a model in mid-training. None where a user's class normalises."""
        source = self._normalizer
        if source is None or isinstance(source, SimpleNamespace):
            return source
        methods = (getattr(source, name, None) for name in ("normalize_obs", "_normalize_obs"))
        if any(m and not m.__module__.startswith("stable_baselines3.") for m in methods):
            return None
        moments = source.obs_rms if getattr(source, "norm_obs", True) else None
        if isinstance(moments, dict):
            return None
        return SimpleNamespace(
            obs_rms=moments and SimpleNamespace(mean=moments.mean, var=moments.var),
            epsilon=source.epsilon,
            clip_obs=getattr(source, "clip_obs", None),
        )


def _normalizer(given: Any) -> Any:
    found = given
    if isinstance(given, str | os.PathLike):
        try:
            found = pickle.loads(Path(given).expanduser().read_bytes())
        except Exception as error:
            raise ValueError(
                f"cannot load {given} as VecNormalize's statistics: {error}"
            ) from error
    if hasattr(found, "normalize_obs"):
        return getattr(found.normalize_obs, "__self__", found)  # it may be under other wrappers
    while found is not None and not hasattr(found, "obs_rms"):
        found = getattr(found, "env", None)
    if found is None:
        raise (ValueError if isinstance(given, str | os.PathLike) else TypeError)(
            "normalize must be a VecNormalize, a file from VecNormalize.save, or an environment "
            f"under NormalizeObservation, not {reprlib.repr(given)}. A function goes in transform"
        )
    return found
