"""Pickles that outlive a release: they hold public names, a version and plain data."""

from rummy_env.pickles.forms import Pickled, by_arguments, name_of, named
from rummy_env.pickles.old_names import answer_to_old_names

__all__ = ["Pickled", "answer_to_old_names", "by_arguments", "name_of", "named"]
