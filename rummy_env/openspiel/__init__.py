"""Rummy as an OpenSpiel game. Importing this registers it as "python_rummy"."""

from rummy_env.openspiel.bots import AgentBot, OpenSpielAgent
from rummy_env.openspiel.game import RummyGame as RummyGame  # pickles name these two here
from rummy_env.openspiel.game import load_game
from rummy_env.openspiel.state import RummyState as RummyState

__all__ = ["AgentBot", "OpenSpielAgent", "load_game"]
