"""Moved."""

from rummy_training.measure.entrants import AgentOrName as AgentOrName
from rummy_training.measure.entrants import choose_rules as choose_rules
from rummy_training.measure.entrants import enter as enter
