"""What an agent must offer. Agents get views and observations, never the game."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from rummy_env.engine.state import Array
from rummy_env.game.moves import Move
from rummy_env.game.view import View


@runtime_checkable
class Agent(Protocol):
    """Anything that picks a move from one seat's view."""

    def act(self, view: View) -> Move:
        """One of `view.legal_moves()`."""


@runtime_checkable
class BatchAgent(Agent, Protocol):
    """An agent that can also move in many games with one call."""

    def act_batch(
        self,
        observations: Array,
        masks: Array,
        *,
        slots: Array | None = None,
        first: Array | None = None,
    ) -> Array:
        """A legal action id for each row of `observations` and `masks`.

        The other two serve agents with a memory. `slots` gives each row a small non-negative
        number that stays with one seat of one game; `first` is true on that seat's first
        decision of an episode.
        """


@runtime_checkable
class HistoryAgent(BatchAgent, Protocol):
    """A `BatchAgent` that reads the order of play, unless `reads_events` is 0.

    `act_batch` and `evaluate_batch` then also get the keyword `history`: so many of each game's
    latest events, as `Batch.history` gives them.
    """

    reads_events: int


@runtime_checkable
class PreferenceAgent(Agent, Protocol):
    """An agent that can explain itself in `rummy hint` and replays."""

    def preferences(self, view: View) -> Mapping[Move, float]:
        """A rating for some or all legal moves. Higher is better."""


@runtime_checkable
class ValueAgent(BatchAgent, Protocol):
    """An agent from which search can take both moves to try and the values of positions."""

    def evaluate_batch(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Each row's probabilities over all actions, and the reward that its mover expects."""


@runtime_checkable
class SeededAgent(Agent, Protocol):
    """An agent with chance in its play, which an environment's seed should repeat."""

    def reseed(self, slots: Array, seeds: Array) -> None:
        """Restart each of these slots' random streams from its seed."""
