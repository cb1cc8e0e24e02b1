"""What the order of this round's events says about one seat. Safe for any bytes."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int
from rummy_env.cards import JOKER
from rummy_env.engine import actions
from rummy_env.engine.state import NONE, Array

_DEAL = len(actions.KINDS)


class Trail(NamedTuple):
    """Boards, which may have the joker's bit, and then counts. Triples run from the latest back."""

    discards: tuple[int, int, int]  # the last, the one before, and the two before that
    left: tuple[int, int, int]  # the piles that it left at two turns, and at all earlier ones
    laid_since: tuple[int, int]  # what others put down since its last two discards
    taken_alone: int
    melded: int
    turns: int
    draws: int
    draws_since_meld: int
    took_at: int  # its turn, from 1, or 0 for never
    depth: int
    melded_at: int
    dropped_known: int


@helper
def _bit(card: int) -> int:
    return 1 << card if 0 <= card <= JOKER else 0


@helper
def follow(history: Array, place: int, pile: Array) -> Trail:
    """Replay the events since the latest deal. `pile` is room for the pile, as bits."""
    start = len(history) - 1
    while start > 0 and history[start, 0] != _DEAL and history[start - 1, 0] >= 0:
        start -= 1
    size = last = second = third = fourth = left = left_second = left_earlier = 0
    laid = laid_second = alone = kept = melded = 0
    turns = draws = draws_since_meld = took_at = depth = melded_at = dropped_known = 0
    for k in range(max(start, 0), len(history)):
        kind, own, bit = history[k, 0], history[k, 1] == place, _bit(as_int(history[k, 2]))
        if kind in (actions.DISCARD, _DEAL):
            pile[size] = bit
            size = min(size + 1, len(pile) - 1)
            if own and kind != _DEAL:
                last, second, third, fourth = bit, last, second, third
                laid, laid_second = 0, laid
                dropped_known = as_int(kept & bit != 0)
                kept &= ~bit
        elif kind in (actions.DRAW, actions.TAKE):
            taken = max(as_int(history[k, 5]), 0)
            for _ in range(min(taken, size)):
                size -= 1
                bit |= pile[size]
            if own:
                turns += 1
                left, left_second, left_earlier = 0, left, left_earlier | left_second
                for index in range(size):
                    left |= pile[index]
                kept |= bit
                alone |= bit * (taken == 1)
                if taken:
                    took_at, depth = turns, taken
                else:
                    draws, draws_since_meld = draws + 1, draws_since_meld + 1
        elif kind > NONE:  # a meld or a lay-off; NONE pads a short history
            bit |= _bit(as_int(history[k, 3])) | _bit(as_int(history[k, 4]))
            if own:
                melded, kept, melded_at, draws_since_meld = melded | bit, kept & ~bit, turns, 0
            else:
                laid |= bit
    return Trail(
        (last, second, third | fourth),
        (left, left_second, left_earlier),
        (laid, laid | laid_second),
        alone,
        melded,
        turns,
        draws,
        draws_since_meld,
        took_at,
        depth,
        melded_at,
        dropped_known,
    )
