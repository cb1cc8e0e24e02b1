"""Our agents as OpenSpiel bots, and its bots and policies as our agents."""

import random
import reprlib
from typing import Any

import pyspiel

from rummy_env._support.checks import MAX_SEED, whole
from rummy_env.agents import Driver, scripted_agent
from rummy_env.agents.base import check_turn
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.openspiel.game import RummyGame
from rummy_env.openspiel.state import RummyState


class AgentBot(pyspiel.Bot):
    """An agent, or a scripted agent's name, as a bot for any seat. It gets the mover's view."""

    def __init__(self, game: RummyGame, agent: Any, seed: int = 0) -> None:
        pyspiel.Bot.__init__(self)
        if isinstance(agent, str):
            agent = scripted_agent(agent, _checked(game).rules, seed)
        self._driver = Driver(agent, _checked(game).rules)

    def restart(self) -> None:
        """Begin a new episode."""
        self._driver.begin([0])

    def restart_at(self, state: RummyState) -> None:
        """Begin a new episode. The state is not needed."""
        self.restart()

    def step(self, state: RummyState) -> int:
        """Return the agent's action, chosen from the mover's view alone."""
        if state.current_player() < 0:
            raise ValueError("no seat is to move: this is a chance node, or the game is over")
        view = state.view(state.current_player())
        return view.action_id(self._driver.move(view))


class OpenSpielAgent:
    """An OpenSpiel bot or policy as an agent, or a list with one for each seat.

    At each move it is given a state drawn afresh from the seat's view, history included, so even a
    bot that reads the whole state learns nothing hidden. Bots are asked through `step` alone.
    `history=False` is faster, for those that read only observations.
    """

    def __init__(
        self,
        game: RummyGame,
        player: Any,
        seed: int = 0,
        *,
        name: str | None = None,
        history: bool = True,
    ) -> None:
        seats = _checked(game).rules.players
        self._players = list(player) if isinstance(player, list | tuple) else [player] * seats
        if len(self._players) != seats:
            raise ValueError(f"give one bot or policy, or one for each of the {seats} seats")
        for each in self._players:
            if not isinstance(each, pyspiel.Bot) and not hasattr(each, "action_probabilities"):
                raise TypeError(f"expected an OpenSpiel bot or policy, not {reprlib.repr(each)}")
        self._game, self._rng = game, random.Random(whole("seed", seed, 0, MAX_SEED))
        self._history = history
        self._seated: set[int] = set()  # the seats whose bots are known to play there
        self.name = type(self._players[0]).__name__ if name is None else name

    def act(self, view: View) -> Move:
        """Return a legal move for the seat whose view this is."""
        if preferences := self.preferences(view):
            return self._rng.choices(list(preferences), list(preferences.values()))[0]
        bot, state = self._players[view.seat], self._state(view)
        if view.seat not in self._seated:
            if _is_another_seats(bot, state):
                raise ValueError(
                    f"this bot was made for another seat than {view.seat}: give OpenSpielAgent "
                    "a list with one for each seat, in order"
                )
            self._seated.add(view.seat)
        return view.move(bot.step(state))

    def preferences(self, view: View) -> dict[Move, float]:
        """A policy's probabilities. A bot has none."""
        player = self._players[view.seat]
        if isinstance(player, pyspiel.Bot):
            return {}
        chances = player.action_probabilities(self._state(view))
        return {view.move(action): float(chance) for action, chance in chances.items()}

    def _state(self, view: View) -> RummyState:
        check_turn(view, view.rules)
        sample = view.sample_game(self._rng.getrandbits(63), history=self._history)
        return self._game.state_of(sample)


def _is_another_seats(bot: pyspiel.Bot, state: RummyState) -> bool:
    if callable(player_id := getattr(bot, "player_id", None)):
        return bool(player_id() != state.current_player())
    # The C++ bots of `make_..._bot` hide their seat. In another they find no action, and crash.
    return type(bot) is pyspiel.Bot and bot.provides_policy() and not bot.get_policy(state)


def _checked(game: RummyGame) -> RummyGame:
    if not isinstance(game, RummyGame):
        raise TypeError(f"expected the game 'python_rummy', not {reprlib.repr(game)}")
    return game
