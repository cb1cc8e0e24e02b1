"""Whether play ends in a position, found by ending a turn on a copy of it."""

import numpy as np

from rummy_env.cards import JOKER
from rummy_env.engine.house import TEAMS
from rummy_env.engine.legal import WORDS
from rummy_env.engine.reward import MARGIN
from rummy_env.engine.single import step_game
from rummy_env.engine.state import NO_DECKS, NONE, OVER, PLAYING, RESULT, SEATS, Array, Ending


def _discard(state: Array, **changes: int) -> tuple[Ending | None, bool]:
    """If the last turn's discard were made now: how the round ends, and whether the game does."""
    trial, result = state.copy(), np.zeros(1, RESULT)
    game = trial[0]
    seat = game["hand_size"][: game["players"]].argmin()
    game["turns"] -= 1
    game["jokers"][seat] += 1
    game["hand_size"][seat] += 1
    for field, value in {"to_play": seat, "phase": PLAYING, "pile_size": 0, **changes}.items():
        game[field] = value
    legal, rewards = np.zeros(WORDS, np.int64), np.zeros(SEATS, np.float32)
    ended = step_game(trial, JOKER, NO_DECKS, legal, result, rewards, MARGIN, False)
    return Ending(result["ending"].item()) if ended else None, game["phase"] == OVER


def ending_of(state: Array) -> Ending | None:
    """How the round ended, or at the start of a turn how it should have."""
    if state["forfeited"].item() != NONE:
        return Ending.FORFEIT
    ending = _discard(state)[0]
    # The one ending that no discard brings is a draw from the empty stock.
    return Ending.NO_STOCK if ending is None and state["phase"].item() == OVER else ending


def is_decided(state: Array) -> bool:
    """Whether a match would end on these totals, after a round in which nobody scored."""
    empty = dict.fromkeys(("hand", "points", "round", "max_turns"), 0)
    trial = state.copy()
    trial["jokers"] = 0
    trial["house"] &= TEAMS
    return _discard(trial, max_rounds=2, **empty)[1]
