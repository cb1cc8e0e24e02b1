"""Moved."""

from rummy_training.measure.deals import Progress as Progress
from rummy_training.measure.deals import deal_seed as deal_seed
from rummy_training.measure.deals import derived_seed as derived_seed
