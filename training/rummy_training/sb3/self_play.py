"""Self-play for any SB3 algorithm, on the one-seat environments."""

import copy
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import SubprocVecEnv

import rummy_env
from rummy_env._support.checks import whole


class SelfPlay(BaseCallback):
    """Makes the model's opponents frozen copies of itself. Each game changes at its next episode.

    Args:
        every: Steps between snapshots. The environment's own opponent plays until the first.
        snapshots: How many of the latest are kept in `pool`. At each snapshot the opponent changes:
            half the time to the newest, and otherwise to any of the pool.
        others: More opponents, as `opponent=` takes them. All are met equally often.
        transform: What the environment's wrappers do to observations, as `as_agent` takes it.
            `VecNormalize` needs none.
    """

    def __init__(
        self,
        every: int = 50_000,
        snapshots: int = 8,
        others: Sequence[Any] = (),
        *,
        transform: Callable[[Any], Any] | None = None,
    ) -> None:
        super().__init__()
        self._every = whole("every", every, 1, 2**62)
        self._others = list(others) if isinstance(others, list | tuple) else [others]
        self._transform, self._steps = transform, 0
        self.pool: deque[Any] = deque(maxlen=whole("snapshots", snapshots, 1, 10_000))

    def _init_callback(self) -> None:
        if not self.training_env.has_attr("set_opponent"):
            raise TypeError("SelfPlay needs a one-seat Rummy environment, which has set_opponent")
        # What would fail at the first snapshot fails now, before any training is lost.
        opponents = [self._snapshot(), *self._others]
        (rules,) = self.training_env.get_attr("rules", 0)
        rummy_env.sb3_vec_env(1, rules=rules, opponent=opponents)
        if isinstance(self.training_env.unwrapped, SubprocVecEnv):
            try:
                pickle.dumps(opponents)
            except Exception as error:
                raise TypeError(f"SubprocVecEnv needs opponents that pickle: {error}") from error
        if not self.pool:
            self._random = np.random.default_rng(self.model.seed)

    def _on_step(self) -> bool:
        self._steps += self.training_env.num_envs
        if self._steps >= self._every:
            self._steps = 0
            self.pool.append(self._snapshot())
            # One at a time, since each opponent in play costs calls of its own at every step.
            place = self._random.choice([-1, int(self._random.integers(len(self.pool)))])
            self.training_env.env_method("set_opponent", [self.pool[place], *self._others])
        return True

    def _snapshot(self) -> Any:
        agent = rummy_env.as_agent(self.model, transform=self._transform)
        return copy.deepcopy(agent, {id(self._transform): self._transform})
