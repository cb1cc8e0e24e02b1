"""The flags that a release's commands take."""

import contextlib
import io
import os
import re
from unittest import mock

from rummy_training import cli

COMMANDS = [
    "train", "train sb3", "eval", "compare", "tournament", "exploit", "dataset", "play", "replay",
    "hint", "bench", "score", "review", "positions",
]  # fmt: skip


def flags(command):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        mock.patch.dict(os.environ, COLUMNS="200"),
    ):
        cli.main([*command.split(), "--help"])
    return sorted(set(re.findall(r"--[a-z][a-z-]+", out.getvalue())))
