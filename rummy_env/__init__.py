"""Seven-card Rummy as a reinforcement-learning environment."""

from rummy_env._support.pickles.migrations import install_old_names
from rummy_env.agents.models import as_agent
from rummy_env.batch import Batch
from rummy_env.cards import Meld
from rummy_env.encoding.specs import Spec, spec
from rummy_env.engine.state import Ending
from rummy_env.envs import env, parallel_env, raw_env, sb3_vec_env
from rummy_env.errors import AgentUnavailableError, IllegalMoveError
from rummy_env.game import Game
from rummy_env.game.moves import Move
from rummy_env.game.view import Event, View
from rummy_env.rules import Rules

__version__ = "0.1.0"
__all__ = [
    "AgentUnavailableError", "Batch", "Ending", "Event", "Game", "IllegalMoveError", "Meld", "Move",
    "Rules", "Spec", "View", "as_agent", "env", "parallel_env", "raw_env", "sb3_vec_env", "spec",
]  # fmt: skip

install_old_names()
