"""The package's own exception."""

__all__ = ["IllegalMoveError"]


class IllegalMoveError(ValueError):
    """A move that cannot be read, or that the rules forbid now. The game is left as it was."""
