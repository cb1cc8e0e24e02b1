"""Moved."""

from rummy_training.cli.options import Changes as Changes
from rummy_training.cli.options import Flag as Flag
from rummy_training.cli.options import load_rules as load_rules
from rummy_training.cli.options import playing as playing
