"""The Gymnasium vector environment, on one `Batch`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.one_seat_batch import OneSeatBatch


class RummyVectorEnv(VectorEnv[Array, Array, Array]):
    """Many one-seat environments, which go exactly as they would in a `SyncVectorEnv`.

    It takes their keywords, and `autoreset_mode`: "NextStep", "SameStep" or "Disabled".
    """

    metadata = {
        "render_modes": common.RENDER_MODES,
        "render_fps": common.RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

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
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **fields: Any,
    ) -> None:
        options = common.Options(rules, reward, dense, on_illegal, fields)
        self.render_mode = common.checked_render_mode(render_mode)
        modes = [mode.value for mode in AutoresetMode]
        if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
            raise ValueError(f"autoreset_mode must be one of {modes}, not {autoreset_mode!r}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._seated = OneSeatBatch(num_envs, options, opponent, seat)
        self.rules = options.rules
        self.num_envs = self._seated.size
        self.single_observation_space = options.observation_space()
        self.single_action_space = options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def set_opponent(self, opponent: opponents.Opponent) -> None:
        """Change the opponent, from each game's next episode."""
        self._seated.set_opponent(opponent)

    def action_masks(self) -> Array:
        """Booleans, (num_envs, actions): the legal actions. A finished game has none."""
        return self._seated.masks()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Deal everywhere, or where `options["reset_mask"]` says. Game `i` gets `seed + i`."""
        decks = common.stacked_decks(options)
        where = (options or {}).get("reset_mask")
        if where is not None:
            where = np.asarray(where)
            if where.dtype != np.bool_ or where.shape != (self.num_envs,):
                raise ValueError(
                    f"reset_mask must be {self.num_envs} booleans, "
                    f"not {where.dtype} of shape {where.shape}"
                )
        stacked = {} if decks is None else dict.fromkeys(range(self.num_envs), decks)
        self._seated.reset(seed, stacked, where)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._report()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        seated, last = self._seated, {}
        seated.check_ready()
        waiting = seated.is_over.copy()
        if not waiting.any():
            rewards = seated.step(actions)
        elif self.autoreset_mode is AutoresetMode.NEXT_STEP:
            rewards = seated.step(actions, ~waiting)
            seated.deal_next(waiting)
        else:
            raise ResetNeeded(
                f"game {waiting.argmax()} is over: call reset(options={{'reset_mask': ...}}) first"
            )
        ended = seated.is_over.copy()
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            last = self._last_report(ended)
            seated.deal_next(ended)
        observations, infos = self._report()
        return observations, rewards, ended, np.zeros(self.num_envs, np.bool_), infos | last

    def render(self) -> Any:
        """Each game as its learner sees it."""
        return tuple(self._seated.render(i, self.render_mode) for i in range(self.num_envs))

    def _report(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._seated.observations(), self._infos(np.ones(self.num_envs, np.bool_))

    def _infos(self, present: Array) -> dict[str, Any]:
        infos = {
            "action_mask": self._seated.masks().view(np.int8),
            "seat": self._seated.seats.copy(),
            "scores": self._seated.scores(),
            "forfeited": self._seated.forfeited(),
        }
        return infos | {f"_{key}": present.copy() for key in infos}

    def _last_report(self, ended: Array) -> dict[str, Any]:
        endings = self._seated.endings()
        observations = np.full(self.num_envs, None, object)
        for i, row in zip(endings.games.tolist(), endings.observations, strict=True):
            observations[i] = row
        infos = self._infos(ended)
        for values in infos.values():
            values[~ended] = 0
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": infos,
            "_final_info": ended.copy(),
        }
