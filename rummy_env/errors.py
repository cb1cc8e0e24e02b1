"""The package's own exceptions."""

__all__ = ["AgentUnavailableError", "IllegalMoveError"]


class IllegalMoveError(ValueError):
    """A move that cannot be read, or that the rules forbid now. The game is left as it was."""


class AgentUnavailableError(ConnectionError):
    """An agent could not be asked, as in an outage. That stops a job, and is never a bad move."""
