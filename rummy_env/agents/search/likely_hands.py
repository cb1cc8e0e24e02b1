"""Whole games for rollouts, made from a view's record, in which unseen cards are blank."""

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int, count, lowest
from rummy_env.cards import JOKER
from rummy_env.engine.actions import is_pickup
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import completing, pairing
from rummy_env.engine.hidden_cards import is_stock_known, sample_hidden
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import CARDS, State, give, house_in, mover

# Swaps tried for each hidden card of a hand.
_SWAPS = 12


@helper
def _likelihood(game: State, seat: int, hand: int, jokers: int) -> int:
    """How likely a player is to have kept this hand, as a power of two.

    Players keep jokers, pairs and melds, and do not drop or pass over cards that go with theirs.
    In expert's games each of these about doubles or halves the odds.
    """
    hidden, dropped = hand & ~game.known[seat], game.discarded[seat] & NATURALS
    house = house_in(game)
    outs = completing(hand, house)
    kept = jokers + count(hidden & outs) + count(hidden & pairing(hand, house))
    unwanted = count(hidden & pairing(dropped, house)) + count((dropped | game.passed[seat]) & outs)
    return kept - unwanted


@helper
def _resample(game: State, seat: int, stream: int) -> None:
    """Swap a seat's hidden cards with the stock's, by Metropolis sampling."""
    naturals = count(game.hand[seat] & ~game.known[seat])
    likelihood = _likelihood(game, seat, game.hand[seat], as_int(game.jokers[seat]))
    for swap in range(_SWAPS * (naturals + game.jokers[seat] - game.known_jokers[seat])):
        hidden = game.hand[seat] & ~game.known[seat]
        choices = count(hidden) + game.jokers[seat] - game.known_jokers[seat]
        for _ in range(below(mix(stream, 3 * swap), choices)):
            hidden &= hidden - 1
        index = CARDS - 1 - below(mix(stream, 3 * swap + 1), game.stock_size)
        old, new = min(lowest(hidden), JOKER), as_int(game.cards[index])
        bit = (old != JOKER) << old
        hand, jokers = game.hand[seat] & (~bit | game.twins), game.jokers[seat] - (old == JOKER)
        swapped = _likelihood(game, seat, hand | (new != JOKER) << new, jokers + (new == JOKER))
        if mix(stream, 3 * swap + 2) & (1 << max(likelihood - swapped, 0)) - 1 == 0:
            game.hand[seat], game.jokers[seat] = hand, jokers
            game.twins &= ~bit
            game.hand_size[seat] -= 1
            give(game, seat, new)
            game.cards[index], likelihood = old, swapped


@helper
def sample(game: State, seed: int) -> None:
    """Deal the cards that the mover has not seen, favouring hands that fit the others' play."""
    sample_hidden(game, mover(game), seed)
    if is_stock_known(game):  # then few swaps are possible, and counting says more
        return
    for seat in range(game.players):
        if seat != game.to_play and game.discarded[seat] and game.stock_size:
            _resample(game, seat, mix(seed, seat))


@helper
def align_stock(game: State, action: int) -> None:
    """Before a pickup, move the stock's top card to the bottom.

    The stock is in random order, so this is fair. It gives each later turn the same card whatever
    was played before, which takes much of the luck out of comparing two moves.
    """
    if is_pickup(action) and game.stock_size > 1:
        top = game.cards[CARDS - game.stock_size]
        for index in range(CARDS - game.stock_size, CARDS - 1):
            game.cards[index] = game.cards[index + 1]
        game.cards[CARDS - 1] = top
