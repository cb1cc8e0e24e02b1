"""The one way to ask an agent for its moves. It trusts nothing that comes back."""

import math
import reprlib
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_env._support.checks import whole
from rummy_env._support.pickles import Pickled
from rummy_env.agents.base import BadAnswer, is_stateless
from rummy_env.agents.models import as_agent
from rummy_env.agents.models.agent import ModelAgent, ToldAgent, check_agent
from rummy_env.batch import Batch
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.rng import agent_seeds
from rummy_env.engine.state import NONE, Array
from rummy_env.errors import AgentUnavailableError, IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.moves import Move
from rummy_env.game.public_state import why_masked
from rummy_env.game.view import View
from rummy_env.observation.history_v0 import MOST_EVENTS
from rummy_env.rules import Rules


class Fault(NamedTuple):
    """What an agent did in place of a legal move, and its own exception if it raised one."""

    problem: str
    cause: BaseException | None = None


class Driver(Pickled):
    """One agent, in any seats of any number of games. Its slot there is `game * players + seat`.

    A bad answer raises IllegalMoveError, which calls the agent by its `role` and name.
    """

    _public_name = "rummy_env.agents:Driver"
    _in_form = "agent", "name", "batched", "history", "_role", "_moved", "_first_game", "_told"

    def __init__(self, agent: Any, rules: Rules, role: str = "the agent") -> None:
        agent = as_agent(agent)
        check_agent(agent, rules)
        is_told = rules.house_rules and isinstance(agent, ToldAgent)
        self._told: dict[str, Any] = {"rules": rules} if is_told else {}
        self.batched = callable(getattr(agent, "act_batch", None))
        self.agent, self.name = agent, str(getattr(agent, "name", type(agent).__name__))
        # How many events a batch must keep for it.
        events = getattr(agent, "reads_events", 0) if self.batched else 0
        self.history = whole("reads_events", events, 0, MOST_EVENTS)
        self._role = role
        self._moved = np.zeros((1, rules.players), np.bool_)  # by game and seat, in this episode
        self._first_game = 0  # added to each game's number in the agent's slots

    def _form(self) -> dict[str, Any]:
        return {name.lstrip("_"): getattr(self, name) for name in self._in_form}

    def _restore(self, form: dict[str, Any]) -> None:
        form = {"told": {}} | form | {"moved": form["moved"].copy()}
        vars(self).update({name: form[name.lstrip("_")] for name in self._in_form})

    @property
    def _players(self) -> int:
        return self._moved.shape[1]

    @property
    def is_thread_safe(self) -> bool:
        """Whether the agent is known to keep no memory and to share nothing."""
        return is_stateless(self.agent)

    def begin(self, games: Any, seeds: Any = None) -> None:
        """Start episodes in these games. With their `seeds`, the agent's chance follows those."""
        games = np.asarray(games, np.int64)
        if not len(games):
            return
        self._make_room(games[games.argmax()] + 1)
        self._moved[games] = False
        if seeds is not None and hasattr(self.agent, "reseed"):
            players, each = self._players, np.empty(len(games), np.int64)
            each[:] = seeds
            slots = (games[:, None] + self._first_game) * players + np.arange(players)
            agent_seeds(each, streams := np.empty_like(slots))
            self.agent.reseed(slots.ravel(), streams.ravel())

    def actions(self, batch: Batch, games: Any, faults: dict[int, Fault] | None = None) -> Array:
        """A legal action for each of these games. An agent with only `act` needs them recorded.

        Given `faults`, only an outage raises. A game in which the agent fails is entered there, and
        gets an illegal action, which forfeits it in a batch that allows that. Where `faults` has
        a game's fault already, this is a second try, and replaces it.
        """
        games = np.array(games, np.int64)
        if not len(games):
            return games
        if not self.batched and not batch.records:
            raise ValueError(f"{self.name} reads each view's history: use Batch(record=True)")
        self._check_batch(batch)
        if not 0 <= games.item(games.view(np.uint64).argmax()) < len(batch):  # negatives come last
            raise IndexError(f"games must be from 0 to {len(batch) - 1}")
        if faults is None:
            actions = self._answers(batch, games)
            if illegal := _illegal_places(batch, games, actions):
                raise self._bad(_illegal(batch.view(games[illegal[0]]), actions[illegal[0]]))
            return actions

        earlier = {game: faults.pop(game).cause for game in faults.keys() & games.tolist()}
        found: dict[int, Fault] = {}
        if self.batched:
            actions = self._try(batch, games, found)
        if not self.batched or (found and len(games) > 1):
            # A failed call does not say which game it failed on, so ask about each alone.
            alone: dict[int, Fault] = {}
            actions = np.concatenate(
                [self._try(batch, one, alone, earlier.get(one[0])) for one in games[:, None]]
            )
            if found and not alone:  # it fails only on several, and the first of them is blamed
                actions[0] = NONE
            found = alone or found
        for place in _illegal_places(batch, games, actions):
            game = int(games[place])
            faults[game] = found.get(game) or Fault(_illegal(batch.view(game), actions[place]))
            actions[place] = batch.masks[game].argmin()
        return actions

    def action(self, game: Game) -> int:
        """A legal action in a lone game, which counts as game 0."""
        view = game.view(game.to_play)
        if not self.batched:
            return view.action_id(self.move(view))
        events = {"history": view.recent_events(self.history)[None]} if self.history else {}
        seen = view.observation[None], view.action_mask[None] != 0
        (action,) = self._ask_batch(*seen, np.array([view.seat]), events)
        return view.action_id(self._legal(view, action))

    def move(self, view: View, refusal: BaseException | None = None) -> Move:
        """A legal move from this view. An agent with `act_again` is told of an earlier refusal."""
        is_told = refusal is not None and hasattr(self.agent, "act_again")
        answer = self.agent.act_again(view, refusal) if is_told else self.agent.act(view)
        return self._legal(view, answer)

    def preferences(self, view: View) -> dict[Move, float]:
        """The agent's finite ratings of legal moves; none if it does not rate them."""
        given = self.agent.preferences(view) if hasattr(self.agent, "preferences") else {}
        return {view.parse(str(move)): float(v) for move, v in given.items() if math.isfinite(v)}

    def evaluate(self, batch: Batch, games: Array) -> tuple[Array, Array]:
        """The agent's `evaluate_batch` in these games, with no chance left on illegal actions."""
        self._check_batch(batch)
        observations, masks = batch.observations[games], batch.masks[games]
        answer = self.agent.evaluate_batch(observations, masks, **self._events(batch, games))
        chances, values = map(np.asarray, answer)
        if chances.shape != masks.shape or values.shape != (len(masks),):
            raise self._bad(
                f"must give shapes {masks.shape} and ({len(masks)},) from evaluate_batch, "
                f"not {chances.shape} and {values.shape}"
            )
        chances = chances * masks
        if not (np.isfinite(values).all() and (chances.max(axis=1) > 0).all()):
            raise self._bad("gave a NaN from evaluate_batch, or no chance to any legal move")
        return chances, values

    def _legal(self, view: View, answer: Any) -> Move:
        if _is_id(answer):
            if not (0 <= answer < ACTIONS and view._allows(int(answer))):
                raise self._bad(_illegal(view, answer))
            return view.move(int(answer))
        if not isinstance(answer, Move | str):
            raise self._bad(f"returned {reprlib.repr(answer)}, not a move")
        try:
            return view.move(view._legal_id(answer))
        except IllegalMoveError as error:
            raise self._bad(f"played illegally: {error}") from None

    def _check_batch(self, batch: Batch) -> None:
        if self.history > batch._kept_events:
            raise ValueError(f"{self.name} reads events: use Batch(history={self.history})")
        if batch.rules.players != self._players:
            raise ValueError(f"this driver is for {self._players} players, and the batch is not")

    def _try(
        self, batch: Batch, games: Array, faults: dict[int, Fault], refusal: Any = None
    ) -> Array:
        try:
            return self._answers(batch, games, refusal)
        except AgentUnavailableError:
            raise
        except BadAnswer as error:
            faults[int(games[0])] = Fault(error.args[1])
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(frame.filename).name}, line {frame.lineno}"
            faults[int(games[0])] = Fault(
                f"raised {type(error).__name__}: {error} ({where})", error
            )
        return np.full(len(games), NONE)

    def _answers(self, batch: Batch, games: Array, refusal: Any = None) -> Array:
        if not self.batched:
            views = map(batch.view, games.tolist())
            return np.array([view.action_id(self.move(view, refusal)) for view in views])
        if not self.history and is_stateless(self.agent):  # its kernel reads the batch in place
            actions, masks = np.empty(len(batch), np.int64), batch.masks.view(np.int8)
            self.agent._choose_in(batch.observations, masks, games, actions, None)
            return actions[games]
        self._make_room(len(batch))
        slots = games * self._players + batch._to_play[games]
        seen = batch._observations.take(games, 0), batch._masks.take(games, 0)
        return self._ask_batch(*seen, slots, self._events(batch, games))

    def _events(self, batch: Batch, games: Array) -> dict[str, Array]:
        if not self.history:
            return {}
        return {"history": batch._history(games, batch.to_play[games], self.history)}

    def _ask_batch(
        self, observations: Array, masks: Array, slots: Array, events: dict[str, Array]
    ) -> Array:
        moved = self._moved.ravel()
        memory = {"slots": slots + self._first_game * self._players, "first": ~moved[slots]}
        try:
            answer = self.agent.act_batch(observations, masks, **memory, **events, **self._told)
        except BadAnswer as error:
            if not isinstance(self.agent, ModelAgent):
                raise
            raise self._bad(error.args[1]) from None
        actions = np.asarray(answer)
        if actions.dtype.kind not in "iu" or actions.shape != slots.shape:
            wanted = f"{len(slots)} whole action ids"
            raise self._bad(f"returned {actions.dtype} of shape {actions.shape}, not {wanted}")
        moved[slots] = True
        return actions.astype(np.int64)

    def _make_room(self, games: int) -> None:
        if (missing := games - len(self._moved)) > 0:
            self._moved = np.pad(self._moved, ((0, missing), (0, 0)))

    def _bad(self, problem: str) -> BadAnswer:
        return BadAnswer(f"{self._role} {self.name}", problem)


def _illegal_places(batch: Batch, games: Array, actions: Array) -> list[int]:
    masks = batch._masks
    if len(games) > 16:  # on fewer, a loop is faster than NumPy
        in_range = actions % ACTIONS
        return [*((actions != in_range) | ~masks[games, in_range]).nonzero()[0].tolist()]
    moves = enumerate(zip(games.tolist(), actions.tolist(), strict=True))
    return [k for k, (game, move) in moves if not (0 <= move < ACTIONS and masks.item(game, move))]


def _illegal(view: View, action: Any) -> str:
    return f"played the illegal action {action}: {why_masked(view, int(action))}"


def _is_id(answer: Any) -> bool:
    number = answer.item() if getattr(answer, "shape", None) == () else answer
    return isinstance(number, int) and not isinstance(number, bool)
