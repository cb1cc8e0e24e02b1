"""Seven-card Rummy as a reinforcement-learning environment."""

from rummy_env.batch import Batch
from rummy_env.errors import IllegalMoveError
from rummy_env.rules import Rules
from rummy_env.specs import spec

__version__ = "0.1.0"
__all__ = ["Batch", "IllegalMoveError", "Rules", "spec"]
