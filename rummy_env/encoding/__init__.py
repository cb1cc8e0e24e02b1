"""What a user may choose for a learner to see, each under a version, behind one interface."""

from rummy_env.encoding.base import NO_MOVE, Encoder
from rummy_env.encoding.registry import ENCODINGS as ENCODINGS
from rummy_env.encoding.registry import find_encoding

__all__ = ["Encoder", "NO_MOVE", "find_encoding"]
