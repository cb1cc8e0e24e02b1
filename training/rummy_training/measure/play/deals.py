"""Being moved here."""

from rummy_training.arena.entrants import deal_seed as deal_seed
from rummy_training.arena.entrants import derived_seed as derived_seed
from rummy_training.arena.schedule import Progress as Progress
