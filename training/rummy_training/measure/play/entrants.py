"""Being moved here."""

from rummy_training.arena.entrants import AgentOrName as AgentOrName
from rummy_training.arena.entrants import choose_rules as choose_rules
from rummy_training.arena.entrants import enter as enter
