"""Many games stepped in one compiled call."""

from rummy_env.batch.batch import Batch

__all__ = ["Batch"]
