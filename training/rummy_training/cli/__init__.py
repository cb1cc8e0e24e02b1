"""The `rummy` command, with a module for each subcommand."""

from rummy_training.cli.app import main as main
