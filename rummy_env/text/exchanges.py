"""What was said to a model and by it, kept for whoever is recording."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

USAGE = "calls", "prompt_tokens", "reply_tokens", "refused"


class Reply(NamedTuple):
    """What a model said. `cut_off` means that it ran out of tokens, and so chose nothing."""

    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_off: bool = False


class Exchange(NamedTuple):
    """One call. It has the `move` that was played, or else the `refusal`."""

    agent: str
    prompt: str
    reply: str
    move: str | None
    refusal: str | None
    prompt_tokens: int
    reply_tokens: int


_recorder: ContextVar[list[Exchange] | None] = ContextVar("recorder", default=None)


@contextmanager
def recording() -> Iterator[list[Exchange]]:
    """A list that gains this thread's exchanges, and those of any evaluation that it runs.

    Where one recording is within another, only the inner one gets them.
    """
    exchanges: list[Exchange] = []
    token = _recorder.set(exchanges)
    try:
        yield exchanges
    finally:
        _recorder.reset(token)


def record(exchanges: Iterable[Exchange]) -> None:
    if (recorder := _recorder.get()) is not None:
        recorder.extend(exchanges)


def usage_of(exchanges: Iterable[Exchange]) -> dict[str, int]:
    """The calls, tokens and refused answers; empty if there was no call."""
    rows = [(1, e.prompt_tokens, e.reply_tokens, e.refusal is not None) for e in exchanges]
    return dict(zip(USAGE, map(sum, zip(*rows, strict=True)), strict=False))
