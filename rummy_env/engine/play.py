"""Making a move that is known to be legal."""

from rummy_env._compiler.compiled import inline
from rummy_env._compiler.intrinsics import as_int, short_loop
from rummy_env.engine import actions, state
from rummy_env.engine.actions import ACTION_CARDS, DETAIL, GIVE_UP, SPOT, cards_laid
from rummy_env.engine.deal import can_reshuffle, deal, reshuffle
from rummy_env.engine.points import laid_points
from rummy_env.engine.reward import pay, pay_round
from rummy_env.engine.score import end_round
from rummy_env.engine.state import CARDS, NONE, Array, State, house_in, mover, pile_card
from rummy_env.engine.table import put_down


@inline
def take_depth(game: State, action: int) -> int:
    """How many cards a pickup takes; 0 if the pile lacks its card."""
    above = as_int(DETAIL[action])
    for depth in range(1, game.pile_size + 1):
        short_loop()
        if pile_card(game, depth) == SPOT[action]:
            if above == 0:
                return depth
            above -= 1
    return 0


@inline
def _draw(game: State, seat: int) -> int:
    if game.stock_size == 0:
        if not can_reshuffle(game):
            return state.NO_STOCK
        reshuffle(game)
    if game.pile_size:
        game.passed[seat] |= 1 << pile_card(game, 1)
    state.give(game, seat, game.cards[CARDS - game.stock_size])
    game.stock_size -= 1
    game.phase = state.PLAYING
    return NONE


@inline
def _take(game: State, seat: int, action: int) -> None:
    taken = take_depth(game, action)
    for depth in range(1, taken + 1):
        short_loop()
        card = pile_card(game, depth)
        state.give(game, seat, card)
        state.show(game, seat, card)
    game.pile_size -= taken
    game.owed = SPOT[action] if taken > 1 or game.must_play else NONE
    game.taken = SPOT[action] if taken == 1 else NONE
    game.phase = state.PLAYING


@inline
def _scored(game: State, action: int) -> int:
    house = house_in(game)
    return 0 if house.counts_hands else laid_points(action, house)


@inline
def _lay(game: State, seat: int, action: int) -> int:
    put_down(game, seat, action)
    for k in range(cards_laid(action)):
        card = ACTION_CARDS[action, k]
        state.release(game, seat, card)
        if card == game.owed:
            game.owed = NONE
        if card == game.taken:
            game.taken = NONE
    game.points[seat] += _scored(game, action)
    game.yet_to_meld &= ~(1 << seat)
    return state.WENT_OUT if game.hand_size[seat] == 0 else NONE


@inline
def ending_after_turn(game: State, seat: int) -> int:
    """How the round ends now that this seat has discarded, or NONE."""
    if game.hand_size[seat] == 0:
        return state.WENT_OUT
    if game.stop_at_empty and game.stock_size == 0 and game.reshuffles_left == 0:
        return state.NO_STOCK
    return state.TURN_CAP if game.turns >= game.max_turns else NONE


@inline
def _discard(game: State, seat: int, card: int) -> int:
    state.release(game, seat, card)
    game.cards[game.table_size + game.pile_size] = card
    game.pile_size += 1
    game.discarded[seat] |= 1 << card
    game.turns += 1
    game.taken = NONE
    if game.no_layoffs:
        game.first_open = game.melds
        game.open_low = game.open_high = game.open_set = 0
    ending = ending_after_turn(game, seat)
    if ending == NONE:
        game.to_play = seat + 1 if seat + 1 < game.players else 0
        game.phase = state.DRAWING
    return ending


@inline
def play(game: State, action: int, result: State) -> bool:
    """Make a move, and say whether it ended the round.

    If it did, `result` holds the scoring, and the game is OVER or waits BETWEEN rounds for `deal`.
    """
    seat, ending = mover(game), NONE
    if action == GIVE_UP:
        ending = state.FORFEIT
    elif actions.is_discard(action):
        ending = _discard(game, seat, action)
    elif action == actions.DRAW_AT:
        ending = _draw(game, seat)
    elif actions.is_pickup(action):
        _take(game, seat, action)
    else:
        ending = _lay(game, seat, action)
    if ending != NONE:
        end_round(game, ending, result)
    return ending != NONE


@inline
def advance(
    game: State, action: int, decks: Array, result: State, rewards: Array, mode: int, dense: bool
) -> None:
    """Play a move or GIVE_UP, add what it pays to `rewards`, and deal the next round if due."""
    if dense and actions.lays_cards(action):
        pay(game, rewards, mode, mover(game), _scored(game, action) / 100)
    if play(game, action, result):
        pay_round(game, result, rewards, mode, dense)
        if game.phase == state.BETWEEN:
            deal(game, decks)
