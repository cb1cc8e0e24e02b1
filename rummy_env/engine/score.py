"""Scoring a round, and who has won."""

from rummy_env._compiler.compiled import helper, inline
from rummy_env._compiler.intrinsics import as_int, count, short_loop
from rummy_env.engine.house import House, are_partners
from rummy_env.engine.points import deck_worth, worth
from rummy_env.engine.state import (
    BETWEEN,
    FORFEIT,
    NONE,
    OVER,
    WENT_OUT,
    State,
    house_in,
    rounds_left,
)


@inline
def _hand_worth(game: State, seat: int) -> int:
    hand, house = game.hand[seat], house_in(game)
    naturals = worth(hand, house) + worth(hand & game.twins, house)
    return naturals + game.jokers[seat] * house.joker_points


@inline
def leaders(game: State) -> tuple[int, int]:
    """The seats with the highest total, as bits, and that total. A forfeit never leads."""
    seats, best, quitter = 0, -(1 << 40), as_int(game.forfeited)
    for seat in range(game.players):
        short_loop()
        total = game.totals[seat]
        gave_up = quitter != NONE and are_partners(seat, quitter, house_in(game))
        if not gave_up and total >= best:
            seats = (seats if total == best else 0) | 1 << seat
            best = total
    return seats, best


@inline
def side_size(game: State) -> int:
    return game.players // 2 if house_in(game).teams else 1


@inline
def has_won_match(game: State) -> bool:
    """Whether one side leads alone with the target."""
    seats, best = leaders(game)
    return 0 < game.target <= best and count(seats) == side_size(game)


@helper
def most_points(packs: int, pack_jokers: int, house: House) -> int:
    """No round moves a score or a margin by more. Python may call it too."""
    return deck_worth(packs, pack_jokers, house) + house.going_out_bonus


@helper
def _count_hands(game: State, result: State) -> None:
    fewest = total = sharing = winner = 0
    for seat in range(game.players):
        held = result.caught[seat]
        if seat == 0 or held < fewest:
            fewest, sharing, winner = held, 0, seat
        total, sharing, result.scores[seat] = total + held, sharing + (held == fewest), 0
    if result.went_out != NONE:  # it wins even if another holds only jokers that count nothing
        result.scores[result.went_out] = total
    elif sharing == 1:
        result.scores[winner] = total - game.players * fewest


@helper
def _score_by_house_rules(game: State, result: State) -> None:
    house = house_in(game)
    if house.counts_hands and result.ending != FORFEIT:
        _count_hands(game, result)
    if result.went_out != NONE:
        result.scores[result.went_out] += house.going_out_bonus
    if house.teams:
        for seat in range(2, game.players):
            result.scores[seat & 1] += result.scores[seat]
        for seat in range(2, game.players):
            result.scores[seat] = result.scores[seat & 1]


@inline
def end_round(game: State, ending: int, result: State) -> None:
    """Score the round into `result`. The cards stay where they lie until the next deal."""
    penalty = 0
    if ending == FORFEIT:
        # Dearer than any round, so that it is no way out of a bad position.
        penalty = most_points(game.packs, game.pack_jokers, house_in(game)) + game.target
        game.forfeited = game.to_play
    for seat in range(game.players):
        short_loop()
        melded, caught = game.points[seat], _hand_worth(game, seat)
        if ending == FORFEIT:
            melded, caught = 0, penalty * (seat == game.forfeited)
        result.melded[seat], result.caught[seat] = melded, caught
        result.scores[seat] = melded - caught
    result.ended = True
    result.ending = ending
    result.went_out = game.to_play if ending == WENT_OUT else NONE
    result.forfeited = game.forfeited
    if house_in(game).any_rule:
        _score_by_house_rules(game, result)
    for seat in range(game.players):
        short_loop()
        game.totals[seat] += result.scores[seat]
    game.owed = game.taken = NONE
    if ending == FORFEIT or rounds_left(game) <= 0 or has_won_match(game):
        game.phase = OVER
    else:
        game.phase = BETWEEN
        game.round += 1
