"""The Stable-Baselines3 `VecEnv`, on one `Batch`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from rummy_env._support.checks import fresh_seed, whole
from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.many_seats import ManySeats


class PlanesSpace(gymnasium.spaces.Box):
    """The planes as float32, since SB3's buffers take their type from the space.

    As int8 they would store nearly all that `VecNormalize` gives as 0. It equals the int8 space
    too, so that a model saved with that one still loads here.
    """

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, gymnasium.spaces.Box):
            return False
        return np.array_equal((self.low, self.high), (other.low, other.high))


class RummyVecEnv(ManySeats, VecEnv):
    """Many one-seat environments, which go exactly as they would in a `DummyVecEnv`.

    It takes their keywords, and `threads`. Only an episode's last step has anything in its info.
    """

    _public_name = "rummy_env.envs.sb3:RummyVecEnv"
    _in_form = "_seated", "_actions", "_returns", "_lengths", "_started"

    def __init__(
        self,
        num_envs: int = 256,
        rules: common.RulesSource = None,
        *,
        opponent: opponents.Opponent = "greedy",
        seat: int | None = None,
        reward: str = "margin",
        dense: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        threads: int = 1,
        partner: opponents.Opponent | None = None,
        **fields: Any,
    ) -> None:
        is_plain = fields.get("dtype") is None
        options = common.Options(rules, reward, dense, on_illegal, fields)
        self._seat_games(num_envs, options, opponent, seat, render_mode, threads, partner)
        self._actions: Any = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()
        space = options.observation_space()
        if is_plain and space.dtype == np.int8:
            space, plain = (
                PlanesSpace(space.low.astype(np.float32), space.high.astype(np.float32)),
                space,
            )
            vars(space).update({"rules": plain.rules} if hasattr(plain, "rules") else {})
        super().__init__(self.num_envs, space, options.action_space())
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": common.RENDER_FPS}

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give game `i` the seed `seed + i` at the next `reset`."""
        seed = fresh_seed() if seed is None else seed  # SB3 would use NumPy's global state
        return super().seed(common.checked_seed(seed))

    def reset(self) -> Array:
        if len(self._options) != self.num_envs:
            raise ValueError(f"set_options needs one dict, or a list of {self.num_envs}")
        decks = enumerate(map(common.stacked_decks, self._options))
        self._seated.reset(self._seeds, {i: stacked for i, stacked in decks if stacked is not None})
        self._reset_seeds()
        self._reset_options()
        self._returns.fill(0)
        self._lengths.fill(0)
        return self._observations()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        rewards = self._seated.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended = self._seated.is_over.copy()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if np.count_nonzero(ended):
            self._describe_endings(infos)
            self._seated.deal_next(ended)
        return self._observations(), rewards, ended, infos

    def close(self) -> None:
        self._seated.slots.holding.clear()

    def get_images(self) -> Sequence[Array | None]:
        return [self._seated.render(i, "rgb_array") for i in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """All games share their attributes, but for `seat`."""
        if attr_name == "seat":
            return self.seat[self._games(indices)].tolist()
        return [getattr(self, attr_name)] * len(self._games(indices))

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
            return rows if indices is None else rows[self._games(indices)]
        if method_name == "render":
            return [self._seated.render(i, self.render_mode) for i in self._games(indices)]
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
        return [False] * len(self._games(indices))

    def _form(self) -> dict[str, Any]:
        names = "actions", "returns", "lengths", "started"
        return super()._form() | {name: getattr(self, f"_{name}") for name in names}

    def _restore(self, form: dict[str, Any]) -> None:
        super()._restore(form)
        self._actions, self._started = form["actions"], form["started"]
        self._returns, self._lengths = np.array(form["returns"]), np.array(form["lengths"])

    def _observations(self) -> Array:
        if self.render_mode == "human":
            self.env_method("render")
        return self._seated.observations()

    def _describe_endings(self, infos: list[dict[str, Any]]) -> None:
        games = self._seated.is_over.nonzero()[0]
        columns = self._seated.infos(games)
        columns["opponent"] = self._seated.names[columns["opponent"]]
        scores, seconds = columns.pop("scores"), round(time.time() - self._started, 6)
        for i, observation, total, length, own_scores, *values in zip(
            games.tolist(),
            self._seated.last_observations(games),
            self._returns[games].tolist(),
            self._lengths[games].tolist(),
            scores,
            *(column.tolist() for column in columns.values()),
            strict=True,
        ):
            infos[i] = {
                "terminal_observation": observation,
                "TimeLimit.truncated": False,
                "episode": {"r": total, "l": length, "t": seconds},
                "scores": own_scores,
            }
            infos[i].update(zip(columns, values, strict=True))
        self._returns[games] = self._lengths[games] = 0

    def _games(self, indices: VecEnvIndices) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        each: Any = [indices] if isinstance(indices, int | np.integer) else indices
        return [
            whole("an index", i, -self.num_envs, self.num_envs - 1) % self.num_envs for i in each
        ]

    def _check_all(self, indices: VecEnvIndices, what: str) -> None:
        if len(set(self._games(indices))) != self.num_envs:
            raise ValueError(f"all games share one {what} setting, so indices must name them all")
