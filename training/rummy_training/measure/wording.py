"""Being moved here."""

from rummy_training.reports.summary import exact as exact
from rummy_training.reports.wording import PERCENT as PERCENT
from rummy_training.reports.wording import POINTS as POINTS
from rummy_training.reports.wording import Interval as Interval
from rummy_training.reports.wording import span as span
