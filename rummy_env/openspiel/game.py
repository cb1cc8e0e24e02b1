"""The game as OpenSpiel describes one: its parameters, bounds and observers."""

import os
from typing import Any, NoReturn

import numpy as np
import pyspiel

from rummy_env._support.pickles import forms
from rummy_env.cards import FACES
from rummy_env.encoding.specs import spec
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.reward import reward_mode
from rummy_env.engine.state import Array
from rummy_env.game import Game
from rummy_env.game.positions import deck_points
from rummy_env.openspiel.state import NO_TENSOR, RummyState
from rummy_env.rules import Rules

_NAME = "python_rummy"
_MOST_COPIES = 4  # of one card. Counts of cards are nearly all 0 or 1, so they are not scaled.
# OpenSpiel's parameters cannot be None, so 0 leaves these to the rules. Each has one type, so
# `joker_points` is -1 for "card".
_OPTIONAL, _JOKER_AS_CARD = {"packs": 0, "target": 0, "low_ace_points": 0}, -1
_PARAMETERS: dict[str, Any] = (
    Rules().to_dict() | _OPTIONAL | {"reward": "margin", "dense": False, "normalize": False}
)


def _game_type(zero_sum: bool, pays_at_end: bool) -> pyspiel.GameType:
    kinds = pyspiel.GameType
    return pyspiel.GameType(
        short_name=_NAME,
        long_name="Python Rummy",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if zero_sum else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL if pays_at_end else kinds.RewardModel.REWARDS,
        max_num_players=8,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


GAME_TYPE = _game_type(zero_sum=True, pays_at_end=True)


def load_game(
    rules: Rules | str | os.PathLike[str] = "round",
    *,
    reward: str = "margin",
    dense: bool = False,
    normalize: bool = False,
    **changes: Any,
) -> "RummyGame":
    """Return the game under a `Rules`, a preset or a rules file, with any fields changed."""
    reward_mode(reward, dense)
    fields = Rules.load(rules, **changes).to_dict()
    fields |= {name: fields[name] or 0 for name in _OPTIONAL} | {"reward": reward, "dense": dense}
    if fields["joker_points"] == "card":
        fields["joker_points"] = _JOKER_AS_CARD
    return pyspiel.load_game(_NAME, fields | {"normalize": normalize})


class RummyGame(pyspiel.Game):
    """Its parameters are the fields of `Rules`, and `reward` and `dense` as in the environments.

    `normalize` divides each large entry of the observation tensor, such as a score, by its bound.
    """

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        fields = _PARAMETERS | (params or {})
        reward, dense = fields.pop("reward"), fields.pop("dense")
        self._normalize = fields.pop("normalize")
        if fields["joker_points"] == _JOKER_AS_CARD:
            fields["joker_points"] = "card"
        rules = Rules.from_dict(fields | {name: fields[name] or None for name in _OPTIONAL})
        if rules.reshuffles:
            raise ValueError(
                "OpenSpiel's game has no reshuffles, since no state could be resampled"
            )
        self.rules, self._reward = rules, (reward_mode(reward, dense), dense)
        self._rounds = rules.max_rounds if rules.target else 1
        self._undealt = Game(rules, seed=0)
        most = 1.0 if reward == "win" else self._rounds * deck_points(rules) / 100
        info = pyspiel.GameInfo(
            num_distinct_actions=ACTIONS,
            max_chance_outcomes=FACES,
            num_players=rules.players,
            min_utility=-most,
            max_utility=most,
            utility_sum=None if reward == "score" else 0.0,
            # A turn has a pickup and a discard, and every other move puts a card on the table.
            max_game_length=self._rounds * (2 * rules.max_turns + rules.deck_size),
        )
        pays_at_end = reward == "win" or (self._rounds == 1 and not dense)
        super().__init__(_game_type(reward != "score", pays_at_end), info, params or {})

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own way drops our attributes.
        return forms.value, ("rummy_env.openspiel:RummyGame", forms.VERSION, self.get_parameters())

    def new_initial_state(self) -> RummyState:
        """Return the state before the first card is dealt."""
        return RummyState(self, self._undealt, *self._reward)

    def state_of(self, game: Game) -> RummyState:
        """Return the state that a `Game` is in, with its deals, draws and moves as the history."""
        if not isinstance(game, Game):
            raise TypeError(f"expected a Game, not {type(game).__name__}")
        if game.rules != self.rules:
            raise ValueError(f"the game has {game.rules}, but OpenSpiel's has {self.rules}")
        if game.forfeited is not None:
            raise ValueError("the game was forfeited, and in OpenSpiel no action does that")
        state = self.new_initial_state()
        state._follow(game)
        return state

    def information_state_tensor_shape(self) -> NoReturn:
        """Raise ValueError: the information state is only a string."""
        raise ValueError(NO_TENSOR)

    information_state_tensor_size = information_state_tensor_shape

    def max_chance_nodes_in_history(self) -> int:
        """The most cards that one game can deal and draw."""
        return self._rounds * self.rules.deck_size

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        """Return an observer of one seat's view or, with perfect recall, of its history."""
        if isinstance(iig_obs_type, dict):  # how OpenSpiel's C++ asks for the default
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise ValueError(f"the observers take no parameters, not {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        if kind.perfect_recall:
            return _Observer(None)
        high = spec(self.rules).bounds()[1].astype(np.float32)
        return _Observer(np.where(self._normalize & (high > _MOST_COPIES), high, 1))


class _Observer:
    """With no `scale` it gives information states, which have no tensor."""

    def __init__(self, scale: Array | None) -> None:
        self._scale = scale
        self.tensor = None if scale is None else np.zeros_like(scale)
        self.dict = {} if scale is None else {"observation": self.tensor}

    def set_from(self, state: RummyState, player: int) -> None:
        if self.tensor is not None and self._scale is not None:
            np.divide(
                0 if state._is_dealing else state.view(player).observation,
                self._scale,
                out=self.tensor,
            )

    def string_from(self, state: RummyState, player: int) -> str:
        if self.tensor is None:
            return state._information_state(player)
        return state._dealt_so_far(player) if state._is_dealing else str(state.view(player))


pyspiel.register_game(GAME_TYPE, RummyGame)
