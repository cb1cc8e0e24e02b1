"""One named input: how every encoding says what its numbers are."""

from itertools import accumulate
from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    size: int
    low: float
    high: float
    meaning: str


def offsets(entries: tuple[Entry, ...]) -> dict[str, int]:
    starts = accumulate((entry.size for entry in entries), initial=0)
    return dict(zip((entry.name for entry in entries), starts, strict=False))
