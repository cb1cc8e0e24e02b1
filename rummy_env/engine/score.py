"""Scoring a round, and who has won."""

import numpy as np

from rummy_env.cards import JOKER
from rummy_env.engine.actions import WORTH
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.compiled import inline
from rummy_env.engine.intrinsics import count, short_loop
from rummy_env.engine.state import BETWEEN, FORFEIT, NONE, OVER, WENT_OUT, State

# Under each scoring, the cards whose points have each binary digit.
_DIGITS = np.array(
    [[sum(1 << c for c in range(JOKER) if row[c] >> k & 1) for k in range(4)] for row in WORTH]
)


@inline
def worth(cards: int, pips: int) -> int:
    """The points of a board of natural cards in hand."""
    ones, twos = count(cards & _DIGITS[pips, 0]), count(cards & _DIGITS[pips, 1])
    return (
        ones + 2 * twos + 4 * count(cards & _DIGITS[pips, 2]) + 8 * count(cards & _DIGITS[pips, 3])
    )


@inline
def hand_worth(game: State, seat: int) -> int:
    hand, pips = game.hand[seat], game.pips
    return worth(hand, pips) + worth(hand & game.twins, pips) + game.jokers[seat] * WORTH[0, JOKER]


@inline
def leaders(game: State) -> tuple[int, int]:
    """The seats with the highest total, as bits, and that total. A forfeit never leads."""
    seats, best = 0, -(1 << 40)
    for seat in range(game.players):
        short_loop()
        total = game.totals[seat]
        if seat != game.forfeited and total >= best:
            seats = (seats if total == best else 0) | 1 << seat
            best = total
    return seats, best


@inline
def end_round(game: State, ending: int, result: State) -> None:
    """Score the round into `result`. The cards stay where they lie until the next deal."""
    if ending == FORFEIT:
        game.forfeited = game.to_play
    for seat in range(game.players):
        short_loop()
        melded, caught = game.points[seat], hand_worth(game, seat)
        if ending == FORFEIT:
            # Dearer than any round, so that it is no way out of a bad position.
            deck = game.packs * (worth(NATURALS, game.pips) + game.pack_jokers * WORTH[0, JOKER])
            melded, caught = 0, (deck + game.target) * (seat == game.forfeited)
        result.melded[seat] = melded
        result.caught[seat] = caught
        game.totals[seat] += melded - caught
    result.ended = True
    result.ending = ending
    result.went_out = game.to_play if ending == WENT_OUT else NONE
    result.forfeited = game.forfeited
    game.owed = game.taken = NONE
    seats, best = leaders(game)
    decided = game.target == 0 or (best >= game.target and count(seats) == 1)
    if decided or ending == FORFEIT or game.round + 1 >= game.max_rounds:
        game.phase = OVER
    else:
        game.phase = BETWEEN
        game.round += 1
