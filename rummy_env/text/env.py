"""One seat's game in strings."""

import functools
import math
import reprlib
from collections import Counter
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from rummy_env import agents
from rummy_env._support.checks import whole
from rummy_env.envs.common import RulesSource
from rummy_env.envs.kernels import MOST_DEALS
from rummy_env.envs.one_seat import RummyEnv
from rummy_env.envs.opponents import Opponent, no_first_move
from rummy_env.errors import IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.view import View
from rummy_env.text.prompts import after_refusal, checked_form, prompt
from rummy_env.text.replies import extract_move

_REWARDS = "margin", "score", "win", "price"
_PRICE_SAMPLES = 64  # a learner averages the noise away


class TextEnv:
    """`reset` and `step` as in Gymnasium, with a prompt to observe and a reply to act.

    Forced moves are played unasked. Each prompt stands alone, so no conversation is needed.

    Args:
        reward: The game's "margin", "score" or "win"; or "price": what each move gains on the best
            that `Pricer` finds, which is seldom above 0. Points count a hundredth each.
        retries: How often a refused reply gets the question again, with the reason, and no reward.
        on_illegal: What follows after that: "forfeit", which never pays better than playing on;
            "random", which plays a legal move; or "raise".
        compact, legal_moves, version: As for `prompt`.
        **options: `seat`, `dense`, `partner`, or fields of `Rules`, as for Gymnasium.
    """

    def __init__(
        self,
        rules: RulesSource = None,
        opponent: Opponent = "training-v1",
        *,
        reward: str = "margin",
        retries: int = 2,
        on_illegal: str = "forfeit",
        compact: bool = False,
        legal_moves: bool = True,
        version: int = 1,
        **options: Any,
    ) -> None:
        for name, value, known in (
            ("reward", reward, _REWARDS),
            ("on_illegal", on_illegal, ("forfeit", "random", "raise")),
        ):
            if value not in known:
                raise ValueError(f"{name} must be one of {known}, not {reprlib.repr(value)}")
        self._form = checked_form(compact, legal_moves, version)
        self._retries, self._on_illegal = whole("retries", retries, 0, 1000), on_illegal
        self._is_priced = reward == "price"
        paid = "margin" if self._is_priced else reward
        self._env = RummyEnv(
            rules, opponent=opponent, reward=paid, encoding="planes", dtype="int8", **options
        )
        self._env._games.has_warned = True  # `info` counts the forfeits
        self._counts: Counter[str] = Counter()
        self._info: dict[str, Any] = {}
        self._tries, self._unpaid = 0, 0.0

    @property
    def game(self) -> Game:
        """The game in progress, with every card in sight. Its `to_json()` can be reviewed."""
        return self._env.game

    @functools.cached_property
    def view(self) -> View:
        """What the prompt is made from."""
        return self.game.view(self._env.seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Deal, and return the first prompt and the info.

        A deal that ends with nothing to decide is skipped. `info` has their number and reward.
        """
        skipped, paid = 0, 0.0
        for _ in range(MOST_DEALS):
            self._info = self._env.reset(seed=seed, options=options)[1]
            skipped, paid = skipped + self._info["skipped"], paid + self._info["skipped_reward"]
            self._counts, self._tries, self._unpaid = Counter(), 0, 0.0
            self._play_forced()
            if not self.game.is_over:
                unseen = {"skipped": skipped, "skipped_reward": 0.0 if self._is_priced else paid}
                return prompt(self.view, **self._form), self._report() | unseen
            seed, skipped, paid = None, skipped + 1, paid + self._unpaid
        raise no_first_move(stacked=bool(options))

    def step(self, reply: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """`info` has the `move` played and any `refusal`, and this episode's counts so far."""
        if self.game.is_over:
            raise ResetNeeded("the episode is over: call reset() first")
        view, move, refusal = self.view, None, None
        try:
            move = extract_move(view, reply)
        except IllegalMoveError as error:
            if self._tries == self._retries and self._on_illegal == "raise":
                raise
            refusal = str(error)
        self._counts["calls"] += 1
        self._counts["refused"] += refusal is not None
        if move is None and self._tries < self._retries:
            self._tries += 1
            again = after_refusal(prompt(view, **self._form), refusal)
            return again, 0.0, False, False, self._report(None, refusal)
        if move is None and self._on_illegal == "random":
            legal = view.legal_moves()
            move = legal[self._env.np_random.integers(len(legal))]
            self._counts["random_moves"] += 1

        self._play(int(view.action_mask.argmin()) if move is None else view.action_id(move))
        self._play_forced()
        reward, self._unpaid, self._tries = self._unpaid, 0.0, 0
        if self._is_priced and move is None:
            # The game's forfeit costs a whole deck a round, but prices are paid on every turn.
            reward *= math.ceil(view.rules.max_turns / view.rules.players)
        elif self._is_priced and move is not None:
            (price,) = agents.Pricer(view.rules, _PRICE_SAMPLES).prices(view, [move])
            reward = (0 - price.loss) / 100
        view, info = self.view, self._report(None if move is None else str(move), refusal)
        text = str(view) if view.is_over else prompt(view, **self._form)
        return text, reward, view.is_over, False, info

    def close(self) -> None:
        """Close the environment."""
        self._env.close()

    def _play(self, action: int) -> None:
        _, reward, _, _, self._info = self._env.step(action)
        self._unpaid += reward

    def _play_forced(self) -> None:
        """Every deal and every move is followed by this, so the view is made anew after it."""
        vars(self).pop("view", None)
        while np.count_nonzero(mask := self._info["action_mask"]) == 1:
            self._play(int(mask.argmax()))

    def _report(self, move: str | None = None, refusal: str | None = None) -> dict[str, Any]:
        counts = {name: self._counts[name] for name in ("calls", "refused", "random_moves")}
        told = {"move": move, "refusal": refusal, "skipped": 0, "skipped_reward": 0.0}
        info = self._info | counts | told
        del info["action_mask"]
        return info
