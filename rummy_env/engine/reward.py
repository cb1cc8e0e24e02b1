"""Turning points into rewards."""

from rummy_env._compiler.compiled import inline
from rummy_env._compiler.intrinsics import count, short_loop
from rummy_env.engine.house import are_partners
from rummy_env.engine.score import leaders, most_points
from rummy_env.engine.state import FORFEIT, OVER, Array, State, house_in, mover, rounds_left

REWARDS = ("margin", "score", "win")
MARGIN, SCORE, WIN = range(3)
# No true reward is nearer to 0 than a point shared among seven, so anything less is rounding.
_ROUNDING = 1e-4


def reward_mode(reward: str, dense: bool = False) -> int:
    """The engine's number for a reward's name."""
    if not isinstance(reward, str) or reward not in REWARDS:
        raise ValueError(f"reward must be 'margin', 'score' or 'win', not {reward!r}")
    if dense and reward == "win":
        raise ValueError(
            "dense=True pays points when melded, so it cannot go with 'win': turn it off"
        )
    return REWARDS.index(reward)


@inline
def pay(game: State, rewards: Array, mode: int, seat: int, amount: float) -> None:
    """Add an amount to a side's rewards. Except under SCORE, the other sides share its cost."""
    house = house_in(game)
    share = 0.0 if mode == SCORE else amount / (1 if house.teams else game.players - 1)
    for other in range(game.players):
        short_loop()
        rewards[other] += amount if are_partners(seat, other, house) else -share


@inline
def pay_round(game: State, result: State, rewards: Array, mode: int, dense: bool) -> None:
    """Add what a round that has just been scored pays."""
    house, (winners, _), is_tie = house_in(game), leaders(game), True
    for seat in range(game.players):
        short_loop()
        is_tie &= result.scores[seat] == result.scores[0]
        if mode != WIN:
            score = 0 if house.teams and seat >= 2 else result.scores[seat]  # once a side
            pay(game, rewards, mode, seat, (score - game.points[seat] * dense) / 100)
        elif game.phase == OVER and winners >> seat & 1:
            pay(game, rewards, mode, seat, 1 / count(winners))
    if result.ending == FORFEIT and (game.target or game.rounds) and mode != WIN:
        # It also loses every round that could follow, or bad play would cost more than giving up.
        most = most_points(game.packs, game.pack_jokers, house)
        pay(game, rewards, mode, mover(game), -rounds_left(game) * most / 100)
    # Other dense rewards are parts of longer sums, whose last bits are frozen with the version.
    for seat in range(game.players if is_tie or not dense else 0):
        short_loop()
        if abs(rewards[seat]) < _ROUNDING:
            rewards[seat] = 0
