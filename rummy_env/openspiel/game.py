"""The game as OpenSpiel describes one: its parameters, bounds and observers."""

import os
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
import pyspiel

from rummy_env._support.pickles import forms
from rummy_env.cards import FACES
from rummy_env.encoding.specs import spec
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.reward import reward_mode
from rummy_env.engine.state import SEATS
from rummy_env.game import Game
from rummy_env.game.positions import deck_points
from rummy_env.openspiel.state import NO_TENSOR, RummyState
from rummy_env.options import OPTIONS, Option
from rummy_env.rules import Rules

_NAME = "python_rummy"
_MOST_COPIES = 4  # of one card. Counts of cards are nearly all 0 or 1, so they are not scaled.


def _stand_ins(option: Option) -> dict[Any, int]:
    """A parameter has one type, so where it is a number, 0 stands for None and -1 for a word."""
    words = {word: -1 - k for k, word in enumerate(option.choices)} if option.span else {}
    return words | ({None: 0} if option.blank else {})


def _as_parameters(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: _stand_ins(OPTIONS[name]).get(value, value) for name, value in fields.items()}


def _as_field(name: str, parameter: Any) -> Any:
    meanings = {number: value for value, number in _stand_ins(OPTIONS[name]).items()}
    return meanings.get(parameter, parameter)


_PARAMETERS = _as_parameters({name: option.default for name, option in OPTIONS.items()})
_PARAMETERS |= {"reward": "margin", "dense": False, "normalize": False}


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
        max_num_players=SEATS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_PARAMETERS,
    )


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
    others = {"reward": reward, "dense": dense, "normalize": normalize}
    return pyspiel.load_game(_NAME, _as_parameters(Rules.load(rules, **changes).to_dict()) | others)


class RummyGame(pyspiel.Game):
    """Its parameters are the fields of `Rules`, and `reward` and `dense` as in the environments.

    `normalize` divides each large entry of the observation tensor, such as a score, by its bound.
    """

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        fields = _PARAMETERS | (params or {})
        reward, dense = fields.pop("reward"), fields.pop("dense")
        self._normalize = fields.pop("normalize")
        rules = Rules(**{name: _as_field(name, given) for name, given in fields.items()})
        if rules.reshuffles:
            raise ValueError("OpenSpiel's game has no reshuffles: no state could be resampled")
        self.rules, self._reward = rules, (reward_mode(reward, dense), dense)
        self._rounds = rules.most_rounds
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

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        """Return an observer of one seat's view or, with perfect recall, of its history."""
        if isinstance(iig_obs_type, dict):  # how OpenSpiel's C++ asks for the default
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise ValueError(f"the observers take no parameters, not {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None
        return _HISTORY_OBSERVER if kind.perfect_recall else _Observer(self.rules, self._normalize)


class _Observer:
    def __init__(self, rules: Rules, normalize: bool) -> None:
        high = spec(rules).bounds()[1].astype(np.float32)
        self._scale = np.where(high > _MOST_COPIES, high, 1) if normalize else None
        self._planes, self.tensor = np.zeros(len(high), np.int8), np.zeros_like(high)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: RummyState, player: int) -> None:
        state._observe(player, self._planes)
        self.tensor[:] = self._planes
        if self._scale is not None:
            self.tensor /= self._scale

    def string_from(self, state: RummyState, player: int) -> str:
        return state._dealt_so_far(player) if state._is_dealing else str(state.view(player))


# Information states have no tensor.
_HISTORY_OBSERVER = SimpleNamespace(
    tensor=None, dict={}, set_from=lambda *_: None, string_from=RummyState._information_state
)

pyspiel.register_game(_game_type(zero_sum=True, pays_at_end=True), RummyGame)
