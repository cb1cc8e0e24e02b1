"""The Gymnasium vector environment, and what it shares with Stable-Baselines3's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rummy_env._support.checks import MAX_SEED, booleans, whole
from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.games import INFO, Games
from rummy_env.envs.one_seat import OneSeatBase

_PRESENT = tuple(f"_{key}" for key in ("action_mask", *INFO, "scores"))


class VectorBase(OneSeatBase):
    """Many one-seat environments, on one `Batch`."""

    def __init__(
        self,
        num_envs: int,
        rules: common.RulesSource,
        *,
        opponent: opponents.Opponent = "greedy",
        seat: int | None = None,
        partner: opponents.Opponent | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        **keywords: Any,
    ) -> None:
        self._games = Games(num_envs, common.Options(rules, **keywords), threads)
        self._games.seat_players(opponent, seat, partner)
        self.num_envs, self.render_mode = self._games.size, common.checked_render_mode(render_mode)

    @property
    def seat(self) -> Array:
        """The learner's seat in each game. Set one, or None to draw it, from each next episode."""
        return self._games.columns["seat"].clip(0)

    @seat.setter
    def seat(self, seat: Any) -> None:
        self._games.fixed_seat = seat

    @property
    def threads(self) -> int:
        """How many share the games. No result depends on it."""
        return self._games.threads

    def action_masks(self) -> Array:
        """Booleans, (num_envs, actions): the legal actions. A finished game has none."""
        return self._games.check_ready().masks.copy()

    def history(self) -> Array:
        """(num_envs, history, 6): the latest public events. Seats count from the learner's."""
        return self._games.check_ready().batch.history(self.seat)

    def states(self) -> Array:
        """(num_envs, size): the planes and then the hidden cards. A target, never an input."""
        return self._games.check_ready().batch.states

    def _render(self, index: int, mode: str | None) -> Any:
        game = self._games.check_ready().batch.game(index)
        return common.render(game, int(self._games.columns["seat"][index]), mode)

    def _set_for_all(self, name: str, value: Any) -> None:
        if name not in ("opponent", "seat", "render_mode"):
            raise AttributeError(
                f"setting {name!r} would have no effect; opponent, seat and render_mode can be set"
            )
        setattr(self, name, common.checked_render_mode(value) if name == "render_mode" else value)


class RummyVectorEnv(VectorBase, VectorEnv[Array, Array, Array]):
    """Many one-seat environments, which go exactly as they would in a `SyncVectorEnv`.

    It takes their keywords, `threads`, and `autoreset_mode`: "NextStep", "SameStep" or "Disabled".
    `max_episode_steps` truncates episodes, as it does in `gymnasium.make`.
    """

    metadata = {
        "render_modes": common.RENDER_MODES,
        "render_fps": common.RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _public_name = "rummy_env.envs.vector:RummyVectorEnv"
    _in_form = "_games", "_most_steps", "_steps"

    def __init__(
        self,
        num_envs: int = 256,
        rules: common.RulesSource = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(num_envs, rules, **keywords)
        modes = [mode.value for mode in AutoresetMode]
        if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
            raise ValueError(f"autoreset_mode must be one of {modes}, not {autoreset_mode!r}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        limit = MAX_SEED if max_episode_steps is None else max_episode_steps
        self._most_steps = whole("max_episode_steps", limit, 1, MAX_SEED)
        self._steps = np.zeros(self.num_envs, np.int64)
        self.single_observation_space = self._games.options.observation_space()
        self.single_action_space = self._games.options.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """What the numbers in `infos["opponent"]` stand for, until the opponents are next set.

        Names in the infos would stop the wrappers that turn them into tensors, such as TorchRL's.
        """
        return self._games.names

    def call(self, name: str, *args: Any, **keywords: Any) -> tuple[Any, ...]:
        """A method's result, or an attribute, for each game."""
        if name in ("action_masks", "history", "states", "render"):
            return tuple(getattr(self, name)())
        if name == "set_opponent":
            self.set_opponent(*args, **keywords)
            return (None,) * self.num_envs
        if name == "seat":
            return tuple(self.seat.tolist())
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in ("opponent", "render_mode", "metadata", "threads", *common.ATTRIBUTES):
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"the games have no attribute {name!r}")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `opponent`, `seat` or `render_mode`. A list has one for each game, all the same."""
        if isinstance(values, list | tuple):
            if len(values) != self.num_envs or any(value != values[0] for value in values):
                raise ValueError(
                    f"all games share one {name}, so a list must repeat it {self.num_envs} times; "
                    "to draw from several opponents, call set_opponent"
                )
            values = values[0]
        self._set_for_all(name, values)

    def close_extras(self, **keywords: Any) -> None:
        if hasattr(self, "_games"):  # older Gymnasium also closes one whose making failed
            self._games.slots.holding.clear()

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
            where = booleans(where, self.num_envs, "reset_mask")
        stacked = {} if decks is None else dict.fromkeys(range(self.num_envs), decks)
        self._games.deal(seed, stacked, where)
        observations = self._games.play_and_observe()
        super().reset(seed=seed if isinstance(seed, int) else None)
        self._steps[slice(None) if where is None else where] = 0
        if self.render_mode == "human":
            self.render()
        return observations, self._infos(where)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        games, last = self._games.check_ready(), {}
        waiting = games.is_over | (self._steps >= self._most_steps)
        if self.autoreset_mode is not AutoresetMode.NEXT_STEP and waiting.any():
            raise ResetNeeded(
                f"game {waiting.argmax()} is over: call reset(options={{'reset_mask': ...}}) first"
            )
        games.accept(actions, waiting)
        observations, rewards = games.play_and_observe(), games.columns["reward"].astype(np.float32)
        games.warn_of_forfeits()
        self._steps += 1
        self._steps[waiting] = 0
        terminated, truncated = games.is_over.copy(), self._steps >= self._most_steps
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            last = self._deal_next(terminated | truncated, observations)
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, self._infos() | last

    def render(self) -> Any:
        """Each game as its learner sees it."""
        return tuple(self._render(i, self.render_mode) for i in range(self.num_envs))

    def _form(self) -> dict[str, Any]:
        form = self._games.form()
        form["keywords"]["max_episode_steps"] = self._most_steps
        return form | {"steps": self._steps}

    def _restore(self, form: dict[str, Any]) -> None:
        self._games = Games.restored(form)
        self._most_steps = form["keywords"]["max_episode_steps"] or MAX_SEED
        self._steps = np.full(self._games.size, form["steps"], np.int64)

    def _infos(self, present: Array | None = None) -> dict[str, Any]:
        """The infos of all games, or of those `present` with zeros for the others."""
        infos = {"action_mask": self._games.masks.view(np.int8).copy()} | self._games.infos()
        flags = np.ones((len(infos), self.num_envs), np.bool_)
        if present is not None:
            flags[:], absent = present, (~present).nonzero()[0]
            for values in infos.values():
                values[absent] = 0
        return infos | dict(zip(_PRESENT, flags, strict=True))

    def _deal_next(self, ended: Array, observations: Array) -> dict[str, Any]:
        """Start new episodes in place of those that `ended`, and give the last infos of those."""
        if not len(games := ended.nonzero()[0]):
            return {}
        rows, infos = np.full(self.num_envs, None, object), self._infos(ended)
        for i, row in zip(games.tolist(), observations[games], strict=True):
            rows[i] = row
        self._games.deal(None, {}, ended)
        observations[games], self._steps[games] = self._games.observe(games), 0
        return {
            "final_obs": rows,
            "_final_obs": ended,
            "final_info": infos,
            "_final_info": ended.copy(),
        }
