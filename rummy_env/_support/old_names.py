"""Moved to `pickles.migrations`."""

from rummy_env._support.pickles.migrations import install_old_names

install = install_old_names
