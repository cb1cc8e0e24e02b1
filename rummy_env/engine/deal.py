"""Shuffling and dealing. Their chance comes from the game's seed and the round alone."""

from rummy_env._compiler.compiled import helper, inline
from rummy_env.cards import JOKER
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import CARDS, DRAWING, NONE, SEATS, Array, State, give, house_in

# Rounds use the counters from 0 up, so these never meet a deal's stream.
NEXT_EPISODE, SAMPLING, BATCH = -2, -3, -4


def dealt_to(players: int, hand_size: int, round_number: int) -> list[int]:
    """The seat that `deal` gives each card from the top of the deck. The next is turned up."""
    return [(round_number - 1 + card) % players for card in range(players * hand_size)]


@inline
def _shuffle(game: State, first: int) -> None:
    stream = mix(game.seed, game.round)
    naturals = 52 * game.packs
    for k in range(CARDS - first):
        other = first + below(mix(stream, k), k + 1)
        game.cards[first + k] = game.cards[other]
        game.cards[other] = k % 52 if k < naturals else JOKER


@inline
def deal(game: State, decks: Array) -> None:
    """Deal the game's round, from its row of `decks` (top card first) if there is one."""
    top = CARDS - game.packs * (52 + game.pack_jokers)
    if game.round < len(decks) and decks[game.round, 0] != NONE:
        for k in range(CARDS - top):
            game.cards[top + k] = decks[game.round, k]
    else:
        _shuffle(game, top)
    for seat in range(SEATS):
        game.hand[seat] = game.known[seat] = game.discarded[seat] = game.passed[seat] = 0
        game.jokers[seat] = game.known_jokers[seat] = game.hand_size[seat] = game.points[seat] = 0
    game.twins = game.known_twins = game.table = game.table_twins = 0
    game.open_low = game.open_high = game.open_set = 0
    game.table_size = game.table_jokers = game.melds = game.first_open = game.turns = 0
    game.owed = game.taken = NONE
    game.phase = DRAWING
    game.yet_to_meld = (1 << game.players) - 1 if house_in(game).after_meld else 0
    game.reshuffled = game.reshuffled_twins = game.reshuffled_jokers = 0
    game.reshuffles_left = house_in(game).reshuffles
    seat = game.to_play = game.round % game.players
    for _ in range(game.deal_size * game.players):
        give(game, seat, game.cards[top])
        top += 1
        seat = seat + 1 if seat + 1 < game.players else 0
    game.cards[0] = game.cards[top]
    game.pile_size = 1
    game.stock_size = CARDS - top - 1


@inline
def can_reshuffle(game: State) -> bool:
    return game.stock_size == 0 and game.reshuffles_left > 0 and game.pile_size > 1


@helper
def reshuffle(game: State) -> None:
    """Make the pile, all but its top card, the stock."""
    size, bottom = game.pile_size - 1, game.table_size
    top, first = game.cards[bottom + size], CARDS - size
    game.reshuffled = game.reshuffled_twins = game.reshuffled_jokers = 0
    for k in range(size - 1, -1, -1):  # from the top, since the two may overlap
        card = game.cards[first + k] = game.cards[bottom + k]
        bit = (card != JOKER) << card
        game.reshuffled_twins |= game.reshuffled & bit
        game.reshuffled |= bit
        game.reshuffled_jokers += card == JOKER
    shuffle_between(game, first, CARDS, mix(mix(game.seed, game.round), -game.reshuffles_left))
    game.cards[bottom], game.pile_size, game.stock_size = top, 1, size
    game.reshuffles_left -= 1


@inline
def shuffle_between(game: State, first: int, last: int, stream: int) -> None:
    for k in range(1, last - first):
        one, other = first + k, first + below(mix(stream, k), k + 1)
        game.cards[one], game.cards[other] = game.cards[other], game.cards[one]


@inline
def start(game: State, seed: int, decks: Array) -> None:
    """Begin a game under the rules that the record carries."""
    game.seed = seed
    game.round = 0
    game.forfeited = NONE
    for seat in range(SEATS):
        game.totals[seat] = 0
    deal(game, decks)
