"""One named input: how every encoding says what its numbers are."""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    size: int
    low: float
    high: float
    meaning: str


def offsets(entries: tuple[Entry, ...]) -> dict[str, int]:
    return {e.name: sum(before.size for before in entries[:k]) for k, e in enumerate(entries)}
