"""Pickles that outlive a release: they hold public names, a version and plain data."""

from rummy_env._support.pickles.forms import Pickled, by_arguments, name_of, named

__all__ = ["Pickled", "by_arguments", "name_of", "named"]
