"""Training runs: their settings, their folders and logs, and the loop that both trainers share."""

from rummy_training.run_files import read_log

__all__ = ["read_log"]
