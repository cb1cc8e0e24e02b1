"""What was said to a model and by it, kept for whoever is recording."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from rummy_env.errors import AgentUnavailableError

USAGE = "calls", "prompt_tokens", "reply_tokens", "refused"


class Reply(NamedTuple):
    """What a model said.

    `cut_off` means that it ran out of tokens, and so chose nothing. `model` is the name under which
    the server answered, if it gave one.
    """

    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_off: bool = False
    model: str = ""


class Exchange(NamedTuple):
    """One call. It has the `move` that was played, or else the `refusal`."""

    agent: str
    prompt: str
    reply: str
    move: str | None
    refusal: str | None
    prompt_tokens: int
    reply_tokens: int
    model: str = ""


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


def check_models(served: dict[str, str], exchanges: Iterable[Exchange]) -> None:
    """Note in `served` the model that first answered for each agent, and refuse any other."""
    for each in exchanges:
        if each.model and (first := served.setdefault(each.agent, each.model)) != each.model:
            raise AgentUnavailableError(
                f"{each.agent} has changed: its server answered as {first!r}, and then as "
                f"{each.model!r}. Serve {first!r} again, or start a new job"
            )
