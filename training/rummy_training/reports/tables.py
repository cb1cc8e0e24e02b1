"""Moved."""

from rummy_training.terminal import print_line as print_line
from rummy_training.terminal import print_table as print_table
