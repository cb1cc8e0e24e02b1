"""A game's latest public events, which agents read. Some may be from before its log begins."""

import functools
from collections.abc import Callable
from itertools import islice

from rummy_env.engine.actions import ACTIONS
from rummy_env.game.chains import Chain, backwards
from rummy_env.game.numbering import IDS, pickup_id

Events = tuple[list[tuple[int, int, int]], bool]
"""Events as `history_v0.rewrite` takes them, and whether all that were asked for are known."""

Earlier = Callable[[int], Events] | None
"""Gives up to so many of the events before a log. None if nothing happened before it."""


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
