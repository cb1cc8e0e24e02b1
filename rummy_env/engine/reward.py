"""Turning points into rewards."""

from rummy_env.engine.compiled import inline
from rummy_env.engine.intrinsics import count, short_loop
from rummy_env.engine.score import leaders
from rummy_env.engine.state import OVER, Array, State

REWARDS = ("margin", "score", "win")
MARGIN, SCORE, WIN = range(3)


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
    share = 0.0 if mode == SCORE else amount / (game.players - 1)
    for other in range(game.players):
        short_loop()
        rewards[other] += amount if other == seat else -share


@inline
def pay_round(game: State, result: State, rewards: Array, mode: int, dense: bool) -> None:
    """Add what a round that has just been scored pays."""
    winners, _ = leaders(game)
    for seat in range(game.players):
        short_loop()
        if mode != WIN:
            paid = game.points[seat] * dense
            pay(game, rewards, mode, seat, (result.melded[seat] - result.caught[seat] - paid) / 100)
        elif game.phase == OVER and winners >> seat & 1:
            pay(game, rewards, mode, seat, 1 / count(winners))
