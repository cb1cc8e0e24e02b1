"""The Stable-Baselines3 `VecEnv`, on one `Batch`."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from rummy_env._support.checks import fresh_seed, whole
from rummy_env.engine.state import Array
from rummy_env.envs import common
from rummy_env.envs.games import Games
from rummy_env.envs.vector import VectorBase

_MOST_UNTOLD = 10_000  # they wait for an empty info, which a learner that only forfeits never has


class PlanesSpace(gymnasium.spaces.Box):
    """The planes as float32. It equals the int8 space too, so a model saved with that one loads."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, gymnasium.spaces.Box):
            return False
        return np.array_equal((self.low, self.high), (other.low, other.high))


class RummyVecEnv(VectorBase, VecEnv):
    """Many one-seat environments, which go exactly as they would in a `DummyVecEnv`.

    It takes their keywords, and `threads`. Only an episode's last step has anything in its info,
    but for the `episode` of one that ended before the learner's first move.
    """

    _public_name = "rummy_env.envs.sb3:RummyVecEnv"
    _in_form = "_games", "_actions", "_returns", "_lengths", "_started", "_skipped"

    def __init__(
        self, num_envs: int = 256, rules: common.RulesSource = None, **keywords: Any
    ) -> None:
        VectorBase.__init__(self, num_envs, rules, **keywords)
        self._actions: Any = None
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._started = time.time()
        self._skipped: deque[dict[str, Any]] = deque(maxlen=_MOST_UNTOLD)  # infos yet to be given
        options = self._games.options
        space = options.observation_space()
        if options.spec.dtype == np.int8 and space.dtype == np.float32:
            space.__class__ = PlanesSpace
        VecEnv.__init__(self, self.num_envs, space, options.action_space())
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": common.RENDER_FPS}

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give game `i` the seed `seed + i` at the next `reset`."""
        seed = fresh_seed() if seed is None else seed  # SB3 would use NumPy's global state
        return super().seed(common.checked_seed(seed))

    def reset(self) -> Array:
        if len(self._options) != self.num_envs:
            raise ValueError(f"set_options needs one dict, or a list of {self.num_envs}")
        decks = enumerate(map(common.stacked_decks, self._options))
        stacked = {i: each for i, each in decks if each is not None}
        self._games.deal(self._seeds, stacked)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = [self._note_skipped(i) for i in range(self.num_envs)]
        return self._shown(self._games.play_and_observe())

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        games = self._games
        games.accept(self._actions)
        observations, rewards = games.play_and_observe(), games.columns["reward"].astype(np.float32)
        self._returns += rewards
        self._lengths += 1
        ended = games.is_over.copy()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if self._skipped:  # SB3's statistics take an `episode` from any info
            for i in (~ended).nonzero()[0][: len(self._skipped)]:
                infos[i] = self._skipped.popleft()
        if np.count_nonzero(ended):
            games.warn_of_forfeits()
            self._deal_next(ended, observations, infos)
        return self._shown(observations), rewards, ended, infos

    def close(self) -> None:
        self._games.slots.holding.clear()

    def get_images(self) -> Sequence[Array | None]:
        return [self._render(i, "rgb_array") for i in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """All games share their attributes, but for `seat`."""
        if attr_name == "seat":
            return self.seat[self._chosen(indices)].tolist()
        return [getattr(self, attr_name)] * len(self._chosen(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set `opponent`, `seat` or `render_mode`, in all games."""
        self._check_all(indices, attr_name)
        self._set_for_all(attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> Any:
        """Call `render`, `set_opponent`, or a method that gives one array for all games."""
        if method_name in ("action_masks", "history", "states"):
            rows = getattr(self, method_name)()
            return rows if indices is None else rows[self._chosen(indices)]
        if method_name == "render":
            return [self._render(i, self.render_mode) for i in self._chosen(indices)]
        if method_name == "set_opponent":
            self._check_all(indices, "opponent")
            self.set_opponent(*args, **keywords)
            return [None] * self.num_envs
        raise AttributeError(
            f"the games have no method {method_name!r}; "
            "they have action_masks, history, states, render and set_opponent"
        )

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False] * len(self._chosen(indices))

    def _form(self) -> dict[str, Any]:
        names = "actions", "returns", "lengths", "started", "skipped"
        return self._games.form() | {name: getattr(self, f"_{name}") for name in names}

    def _restore(self, form: dict[str, Any]) -> None:
        self._games = Games.restored(form)
        self._skipped = deque(form.get("skipped", ()), _MOST_UNTOLD)
        self._actions, self._started = form["actions"], form["started"]
        self._returns, self._lengths = np.array(form["returns"]), np.array(form["lengths"])

    def _shown(self, observations: Array) -> Array:
        if self.render_mode == "human":
            self.env_method("render")
        return observations

    def _deal_next(self, ended: Array, observations: Array, infos: list[dict[str, Any]]) -> None:
        """Describe the episodes that have ended, and start the next ones."""
        games = ended.nonzero()[0]
        for i in games.tolist():
            infos[i] = self._games.info(i) | {
                "terminal_observation": observations[i].copy(),
                "TimeLimit.truncated": False,
                "episode": self._episode(self._returns.item(i), self._lengths.item(i)),
            }
            self._returns[i] = self._lengths[i] = 0
        self._games.deal(None, {}, ended)
        observations[games] = self._games.observe(games)
        for i in games.tolist():
            if self._games.columns["skipped"].item(i):
                infos[i] |= self._note_skipped(i)

    def _note_skipped(self, index: int) -> dict[str, Any]:
        """Queue an info for each episode that the latest deal skipped, and sum them up."""
        own = self._games.episodes[index]
        count, reward = own["skipped"].item(), own["skipped_reward"].item()
        opponent = self._games.names[own["skipped_opponent"]] if count else None
        for _ in range(count):
            self._skipped.append(
                {"episode": self._episode(reward / count, 0), "opponent": opponent}
            )
        return {"skipped": count, "skipped_reward": reward}

    def _episode(self, reward: float, length: int) -> dict[str, Any]:
        return {"r": reward, "l": length, "t": round(time.time() - self._started, 6)}

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        each: Any = [indices] if isinstance(indices, int | np.integer) else indices
        return [
            whole("an index", i, -self.num_envs, self.num_envs - 1) % self.num_envs for i in each
        ]

    def _check_all(self, indices: VecEnvIndices, what: str) -> None:
        if len(set(self._chosen(indices))) != self.num_envs:
            raise ValueError(f"all games share one {what} setting, so indices must name them all")
