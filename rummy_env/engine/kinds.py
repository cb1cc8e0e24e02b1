"""What kind of move an action is. Only these lean on the order of the ids, which is the fastest."""

from rummy_env._compiler.compiled import inline
from rummy_env.engine.actions import DRAW_AT, LOW_AT, RUN_AT, TAKE_AT


@inline
def is_discard(action: int) -> bool:
    return action < DRAW_AT


@inline
def is_pickup(action: int) -> bool:
    return TAKE_AT <= action < LOW_AT


@inline
def lays_cards(action: int) -> bool:
    """Whether it is a meld or a lay-off."""
    return action >= LOW_AT


@inline
def is_new_meld(action: int) -> bool:
    return action >= RUN_AT


@inline
def cards_laid(action: int) -> int:
    """How many cards a meld or a lay-off puts on the table."""
    return 3 if is_new_meld(action) else 1
