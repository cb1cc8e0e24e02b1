"""Pickles that outlive a release: they hold public names, a version and plain data."""

from rummy_env._support.pickles.forms import Pickled as Pickled
from rummy_env._support.pickles.forms import by_arguments as by_arguments
from rummy_env._support.pickles.forms import name_of as name_of
from rummy_env._support.pickles.forms import named as named
