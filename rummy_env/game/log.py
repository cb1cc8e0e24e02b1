"""A game's log, and the latest public events that agents read from it.

The log is an immutable linked list. Copies and views share it, so making one takes the same time
however long the game has run.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from rummy_env.engine.actions import ACTIONS
from rummy_env.game.numbering import IDS, pickup_id

Chain = tuple[Any, Any] | None
"""The latest item and the chain before it; None is empty."""

Events = tuple[list[tuple[int, int, int]], bool]
"""Events as `history_v0.rewrite` takes them, and whether all that were asked for are known."""

Earlier = Callable[[int], Events] | None
"""Gives up to so many of the events before a log. None if nothing happened before it."""


def backwards(chain: Chain) -> Iterator[Any]:
    while chain:
        item, chain = chain
        yield item


def in_order(chain: Chain) -> list[Any]:
    return list(backwards(chain))[::-1]


def chain_of(items: Iterable[Any]) -> Chain:
    chain: Chain = None
    for item in items:
        chain = item, chain
    return chain


def latest_events(log: Chain, to_play: int, earlier: Earlier, most: int) -> Events:
    events = []
    for seat, move, shown in islice(backwards(log), most):
        if move is None:  # a deal belongs to the seat that plays first
            events.append((ACTIONS + shown[0], to_play, 0))
        else:
            to_play = seat
            events.append((pickup_id(shown[:1], 1) if move.depth else IDS[move], seat, move.depth))
    before, is_whole = earlier(most - len(events)) if earlier and len(events) < most else ([], True)
    return before + events[::-1], is_whole


def up_to(log: Chain, to_play: int, earlier: Earlier) -> Earlier:
    """The events before a game that starts where this log ends. They are worked out if asked."""
    return functools.partial(latest_events, log, to_play, earlier) if log else earlier


def latest_of(kept: Events, most: int) -> Events:
    events, is_whole = kept
    return events[-most:], is_whole or len(events) >= most
