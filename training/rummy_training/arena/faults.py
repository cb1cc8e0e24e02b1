"""What a run raises when it ends early."""

from __future__ import annotations

from typing import Any


class AgentFaultError(ValueError):
    """An agent raised or played illegally.

    `Game.from_json(error.record)` is the game at the decision that it failed.
    """

    def __init__(self, agent: str, problem: str, deal: int, seat: int, record: str) -> None:
        super().__init__(f"agent {agent!r}, in seat {seat} of deal {deal}, {problem}")
        self.agent = agent
        self.problem = problem
        self.deal = deal
        self.seat = seat
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.agent, self.problem, self.deal, self.seat, self.record)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C after some deals were finished. `results` has those, marked as partial."""

    def __init__(self, results: Any) -> None:
        super().__init__()
        self.results = results
