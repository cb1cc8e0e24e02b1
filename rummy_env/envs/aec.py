"""The PettingZoo environment in which the seats take turns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from rummy_env._support.checks import switch
from rummy_env.envs import common
from rummy_env.envs.base import EverySeatBase
from rummy_env.envs.lone_game import LoneGame
from rummy_env.errors import IllegalMoveError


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
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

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
