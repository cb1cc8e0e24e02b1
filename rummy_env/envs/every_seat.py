"""The PettingZoo environments, in which every seat is an agent."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv

from rummy_env._support.checks import switch
from rummy_env.engine.state import Array
from rummy_env.envs import common
from rummy_env.envs.games import LoneGame
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game

Observations = dict[str, Any]
Infos = dict[str, dict[str, Any]]


class EverySeatBase(common.EnvBase):
    """What the two share."""

    possible_agents: list[str]
    observation_spaces: dict[str, Any]
    action_spaces: dict[str, Any]

    @property
    def game(self) -> Game:
        """The game in progress, with every card in sight. To try moves, play on a `copy()`."""
        return self._games.game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """An agent's observation space."""
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """An agent's action space."""
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def history(self, agent: str) -> Array:
        """(history, 6): the latest public events, with seats counted from this agent's."""
        return self._games.check_ready().batch.history(self._seat(agent))[0]

    def state(self) -> Array:
        """The mover's observation and then the hidden cards. For critics only."""
        return self._games.check_ready().batch.states[0]

    def _seat(self, agent: str) -> int:
        if agent not in self.possible_agents:
            raise ValueError(f"unknown agent {agent!r}; choose from {self.possible_agents}")
        return self.possible_agents.index(agent)

    def _not_playing(self) -> ResetNeeded:
        why = "the episode is over" if self._games.is_dealt else "there is no game yet"
        return ResetNeeded(f"{why}: call reset() first")


class RummyAEC(EverySeatBase, AECEnv[str, Any, Any]):
    """Every seat is an agent, `player_0` and so on. A turn takes several steps.

    Args:
        rules: A `Rules`, a preset's name or a file.
        reward: "margin", "score" or "win".
        dense: Pay points as they are melded. A round's rewards have the same sum.
        on_illegal: "raise", which changes nothing, or "forfeit", which ends the episode.
        render_mode: None, "ansi", "human" or "rgb_array".
        flat: Observe a plain array, and give the mask in the info.
        **fields: `encoding`, `dtype`, `history`, and fields of `Rules` such as `players=3`.
    """

    metadata = {
        "name": "rummy_v0",
        "is_parallelizable": False,
        "render_modes": common.RENDER_MODES,
        "render_fps": common.RENDER_FPS,
    }
    _public_name = "rummy_env:env"
    _in_form = "_games", "_flat", "_just_paid"
    _games: LoneGame

    def __init__(
        self,
        rules: common.RulesSource = None,
        *,
        reward: str = "margin",
        dense: bool = False,
        on_illegal: str = "raise",
        render_mode: str | None = None,
        flat: bool = False,
        **fields: Any,
    ) -> None:
        options = common.Options(rules, reward, dense, on_illegal, **fields)
        if not switch("flat", flat) and fields.get("dtype") is None:  # no wrapper scales a dict
            options.dtype = options.spec.dtype
        self._games, self._flat, self._just_paid = LoneGame(options), bool(flat), False
        self.render_mode = common.checked_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(options.rules.players)]
        self.agents: list[str] = []
        self.state_space = options.observation_space(state=True)
        self.action_spaces = {name: options.action_space() for name in self.possible_agents}
        self.observation_spaces = {name: self._new_space() for name in self.possible_agents}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal `Game(rules, seed, options["decks"])`. With no seed, go on from the last one."""
        self._games.start(seed, common.stacked_decks(options))
        self._just_paid = False
        self.agents = list(self.possible_agents)
        self.agent_selection = self.possible_agents[self._games.to_play.item()]
        self.rewards = dict.fromkeys(self.possible_agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.possible_agents, 0.0)
        self.terminations = dict.fromkeys(self.possible_agents, False)
        self.truncations = dict.fromkeys(self.possible_agents, False)
        self.infos: dict[str, Any] = {name: {"score": 0} for name in self.possible_agents}
        if self._flat:
            self._give_masks()
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Any:
        """What one agent may see."""
        observation, mask = self._games.check_ready().seen_by(self._seat(agent))
        return observation if self._flat else {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The selected agent's observation, reward, termination, truncation and info."""
        if not self.agents:
            raise self._not_playing()
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent to step, until the episode is over."""
        self._games.check_ready()
        return self._turns(max_iter)

    def step(self, action: Any) -> None:
        """Play the selected agent's action, which is None once it has terminated."""
        if not self.agents:
            raise self._not_playing()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalMoveError(f"the episode is over: {agent} can only step(None)")
            self._was_dead_step(action)
            return
        games = self._games
        games.step(action)
        (rewards,) = games.rewards.tolist()
        self._cumulative_rewards[agent] = 0.0
        if any(rewards) or games.round_ended.item():
            self._pay(rewards)
        elif self._just_paid:
            self.rewards, self._just_paid = dict.fromkeys(self.possible_agents, 0.0), False
        self.agent_selection = self.possible_agents[games.to_play.item()]
        if self._flat:
            self._give_masks()
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """The table as the selected agent sees it."""
        return common.render(self.game, self._seat(self.agent_selection), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _form(self) -> dict[str, Any]:
        return {
            "keywords": self._games.options.keywords() | {"flat": self._flat},
            "game": self._games.form()["episode"],
            "just_paid": self._just_paid,
        }

    def _restore(self, form: dict[str, Any]) -> None:
        self._games = LoneGame.restored({"keywords": form["keywords"], "episode": form["game"]})
        self._flat, self._just_paid = form["keywords"]["flat"], form["just_paid"]

    def _new_space(self) -> spaces.Space[Any]:
        seen = self._games.options.observation_space()
        mask = spaces.Box(0, 1, (self._games.encoder.num_actions,), np.int8)
        return seen if self._flat else spaces.Dict(observation=seen, action_mask=mask)

    def _give_masks(self) -> None:
        masks = np.zeros((len(self.possible_agents), self._games.encoder.num_actions), np.int8)
        masks[self._games.to_play.item()] = self._games.mask
        rows = zip(self.possible_agents, masks, strict=True)
        self.infos = {name: self.infos[name] | {"action_mask": mask} for name, mask in rows}

    def _turns(self, left: int) -> Iterator[str]:
        while self.agents and left > 0:
            left -= 1
            yield self.agent_selection

    def _pay(self, rewards: list[float]) -> None:
        self.rewards, self._just_paid = dict(zip(self.possible_agents, rewards, strict=True)), True
        self._accumulate_rewards()
        scores = zip(self.possible_agents, self._games.scores[0].tolist(), strict=True)
        self.infos = {name: {"score": score} for name, score in scores}
        if self._games.is_over.item():
            self.terminations = dict.fromkeys(self.possible_agents, True)


class RummyParallel(EverySeatBase, ParallelEnv[str, Any, Any]):
    """All seats observe at every step, but only the mover's action counts. Keywords as for `env`.

    The mover is the agent whose mask is not all zero and whose info has `to_play` true.
    """

    metadata = RummyAEC.metadata
    _public_name, _in_form = "rummy_env:parallel_env", ("_turns",)

    def __init__(self, rules: common.RulesSource = None, **keywords: Any) -> None:
        self._turns = turns = RummyAEC(rules, **keywords)
        self.possible_agents = list(turns.possible_agents)
        self.agents: list[str] = []
        self.observation_spaces = turns.observation_spaces
        self.action_spaces = turns.action_spaces
        self.state_space = turns.state_space

    @property
    def render_mode(self) -> str | None:
        """How `render` shows the table."""
        return self._turns.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._turns.render_mode = mode

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Deal, and return every agent's observation and info."""
        self._turns.reset(seed, options)
        self.agents = list(self._turns.agents)
        return self._observations_and_infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the mover's action. The others' are ignored."""
        turns = self._turns
        if not self.agents:
            raise self._not_playing()
        if not isinstance(actions, dict | Mapping):
            raise TypeError(f"actions must be a dict by agent, not {reprlib.repr(actions)}")
        if turns.agent_selection not in actions:
            raise ValueError(f"{turns.agent_selection} is to move, but has no action")
        turns.step(actions[turns.agent_selection])
        if turns.terminations[turns.agent_selection]:
            self.agents = []
        observations, infos = self._observations_and_infos()
        return observations, {**turns.rewards}, {**turns.terminations}, {**turns.truncations}, infos

    def render(self) -> Any:
        """Show what the mover may see, as `render_mode` says."""
        return self._turns.render()

    @property
    def _games(self) -> Any:
        return self._turns._games

    def _form(self) -> dict[str, Any]:
        return {"turns": self._turns}

    def _restore(self, form: dict[str, Any]) -> None:
        self._turns = form["turns"]

    def _observations_and_infos(self) -> tuple[Observations, Infos]:
        turns, observations, infos = self._turns, {}, {}
        mover = turns.agent_selection if self.agents else None
        for agent, info in turns.infos.items():
            observations[agent] = turns.observe(agent)
            infos[agent] = {**info, "to_play": agent == mover}
        return observations, infos
