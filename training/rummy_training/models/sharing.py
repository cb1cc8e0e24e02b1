"""Sharing torch's work among our own threads.

Torch's would split each small product, wait for the slowest, and round as their number decides.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from rummy_env._support.threads import share_out


def share_torch(threads: int, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """`work` of each part. With several `threads`, torch must be set to one."""

    def with_setting(part: Any) -> Any:
        torch.get_num_threads()  # a new thread takes up the setting only when it is asked
        return work(part)

    return share_out(threads, with_setting, parts)
