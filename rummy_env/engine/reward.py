"""Turning points into rewards."""

from rummy_env._compiler.compiled import inline
from rummy_env._compiler.intrinsics import count, short_loop
from rummy_env.engine.house import TEAMS, are_partners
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
    rivals = 1 if game.house & TEAMS else game.players - 1
    share = 0.0 if mode == SCORE else amount / rivals
    for other in range(game.players):
        short_loop()
        rewards[other] += amount if are_partners(seat, other, game.house) else -share


@inline
def pay_round(game: State, result: State, rewards: Array, mode: int, dense: bool) -> None:
    """Add what a round that has just been scored pays."""
    winners, _ = leaders(game)
    for seat in range(game.players):
        short_loop()
        if mode != WIN:
            score = 0 if game.house & TEAMS and seat >= 2 else result.scores[seat]  # once a side
            pay(game, rewards, mode, seat, (score - game.points[seat] * dense) / 100)
        elif game.phase == OVER and winners >> seat & 1:
            pay(game, rewards, mode, seat, 1 / count(winners))
