"""Rummy as an OpenSpiel game. Importing this registers it as "python_rummy"."""

from rummy_env.openspiel.bots import AgentBot, OpenSpielAgent
from rummy_env.openspiel.game import RummyGame, load_game
from rummy_env.openspiel.state import RummyState

__all__ = ["AgentBot", "OpenSpielAgent", "RummyGame", "RummyState", "load_game"]
