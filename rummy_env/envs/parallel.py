"""The turn-based game behind PettingZoo's parallel interface."""

import reprlib
from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from rummy_env.envs.aec import RummyAEC
from rummy_env.envs.base import EverySeatBase
from rummy_env.envs.common import RulesSource

Observations = dict[str, Any]
Infos = dict[str, dict[str, Any]]


class RummyParallel(EverySeatBase, ParallelEnv[str, Any, Any]):
    """All seats observe at every step, but only the mover's action counts. Keywords as for `env`.

    The mover is the agent whose mask is not all zero and whose info has `to_play` true.
    """

    metadata = RummyAEC.metadata
    _public_name, _in_form = "rummy_env:parallel_env", ("_turns",)

    def __init__(self, rules: RulesSource = None, **keywords: Any) -> None:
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
