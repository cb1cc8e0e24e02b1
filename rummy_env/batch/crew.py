"""The threads of a batch's step, which is so brief that they claim its parts in compiled code."""

import os
from concurrent.futures import Future
from typing import Any

from rummy_env._support.threads import pool
from rummy_env.batch.claims import new_board, take_part

# The fewest games that repay a thread.
LEAST_SHARE = 256


class Crew:
    """The threads that step one batch. One that wakes late or runs slowly takes fewer games.

    They keep `args`, those of `step_games` after the task, from one step to the next.
    """

    def __init__(self, shares: int, forfeit: bool, args: tuple[Any, ...]) -> None:
        self.args, self._shares, self._process = args, shares, os.getpid()
        self._work = shares, new_board(shares), forfeit, args
        self._helpers: dict[int, Future[int]] = {}

    def run(self, task: int) -> int:
        """Do a task in all games. Give the first whose action is refused, or their number."""
        if self._process != os.getpid():
            self._helpers, self._process = {}, os.getpid()
        for share in range(1, self._shares):
            if share not in self._helpers or self._helpers[share].done():
                self._helpers[share] = pool(self._shares).submit(take_part, share, 0, *self._work)
        return take_part(0, task, *self._work)
