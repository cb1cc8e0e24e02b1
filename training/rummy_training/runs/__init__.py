"""What both trainers share: settings, a folder, a log, and the loop that `harness` runs."""

from rummy_training.runs.config import load_config, write_config
from rummy_training.runs.folder import create_run, read_facts
from rummy_training.runs.log import RunLog
from rummy_training.runs.log_table import read_log

__all__ = ["RunLog", "create_run", "load_config", "read_facts", "read_log", "write_config"]
