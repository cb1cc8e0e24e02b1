"""What an agent must offer. Agents get views and observations, never the game."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np

    from rummy_env.moves import Move
    from rummy_env.view import View


@runtime_checkable
class Agent(Protocol):
    """Anything that picks a move from one seat's view."""

    def act(self, view: View) -> Move:
        """One of `view.legal_moves()`."""
        ...


@runtime_checkable
class BatchAgent(Agent, Protocol):
    """An agent that can also move in many games with one call."""

    def act_batch(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        *,
        slots: np.ndarray | None = None,
        first: np.ndarray | None = None,
    ) -> np.ndarray:
        """A legal action id for each row of `observations` and `masks`.

        The other two serve agents with a memory. `slots` gives each row a small non-negative
        number that stays with one seat of one game; `first` is true on that seat's first
        decision of an episode.
        """
        ...
