"""Training runs: their settings, their folders and logs, and the loop that both trainers share."""

from rummy_training.run_files import read_facts, read_log  # noqa: F401

__all__ = ["read_log"]
