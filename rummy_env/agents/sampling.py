"""Whole games for rollouts, made from a view's record, in which unseen cards are blank."""

from rummy_env.engine.actions import LOW_AT, TAKE_AT
from rummy_env.engine.bits import below, mix
from rummy_env.engine.compiled import helper
from rummy_env.engine.fits import playable
from rummy_env.engine.hidden import sample_hidden
from rummy_env.engine.state import CARDS, State

_TRIES = 8
# A surprising sample is kept one time in this many.
_SURPRISE = 4


@helper
def _surprising(game: State, seat: int) -> bool:
    """Whether another player holds a hidden card that it could have played, or passed one by."""
    for other in range(game.players):
        if other != seat and game.discarded[other]:
            hand, spare = game.hand[other], game.hand_size[other] - 1 - game.final_discard
            fits = playable(hand, 0, spare, game.open_low, game.open_high, game.open_set)
            shown = playable(game.known[other], 0, spare, 0, 0, 0)
            if fits & ~shown & hand & ~game.known[other]:
                return True
    return False


@helper
def sample(game: State, seat: int, seed: int) -> None:
    """Deal the cards that `seat` has not seen, leaning to hands that fit how the others played."""
    for attempt in range(_TRIES):
        sample_hidden(game, seat, mix(seed, 2 * attempt))
        if not _surprising(game, seat) or below(mix(seed, 2 * attempt + 1), _SURPRISE) == 0:
            break


@helper
def keep_in_step(game: State, action: int) -> None:
    """Before a pickup, move the stock's top card to the bottom.

    The stock is in random order, so this is fair. It gives each later turn the same card whatever
    was played before, which takes much of the luck out of comparing two moves.
    """
    if TAKE_AT <= action < LOW_AT and game.stock_size > 1:
        top = game.cards[CARDS - game.stock_size]
        for index in range(CARDS - game.stock_size, CARDS - 1):
            game.cards[index] = game.cards[index + 1]
        game.cards[CARDS - 1] = top
