"""Turning points into rewards."""

from rummy_env.engine.actions import LOW_AT, POINTS
from rummy_env.engine.bits import count, short_loop
from rummy_env.engine.compiled import helper
from rummy_env.engine.deal import deal
from rummy_env.engine.play import play
from rummy_env.engine.score import leaders
from rummy_env.engine.state import BETWEEN, OVER, Array, State

REWARDS = ("margin", "score", "win")
MARGIN, SCORE, WIN = range(3)


def reward_mode(reward: str, dense: bool = False) -> int:
    """The engine's number for a reward's name."""
    if not isinstance(reward, str) or reward not in REWARDS:
        raise ValueError(f"reward must be 'margin', 'score' or 'win', not {reward!r}")
    if dense and reward == "win":
        raise ValueError("dense=True pays points as they are melded, so it cannot go with 'win'")
    return REWARDS.index(reward)


@helper
def _pay(game: State, rewards: Array, mode: int, seat: int, amount: float) -> None:
    share = 0.0 if mode == SCORE else amount / (game.players - 1)
    for other in range(game.players):
        short_loop()
        rewards[other] += amount if other == seat else -share


@helper
def advance(
    game: State, action: int, decks: Array, result: State, rewards: Array, mode: int, dense: bool
) -> None:
    """Play a move or GIVE_UP, add what it pays to `rewards`, and deal the next round if due."""
    if dense and action >= LOW_AT:
        _pay(game, rewards, mode, game.to_play + 0, POINTS[game.pips, action] / 100)
    if not play(game, action, result):
        return
    winners, _ = leaders(game)
    for seat in range(game.players):
        short_loop()
        if mode != WIN:
            paid = game.points[seat] * dense
            _pay(
                game, rewards, mode, seat, (result.melded[seat] - result.caught[seat] - paid) / 100
            )
        elif game.phase == OVER and winners >> seat & 1:
            _pay(game, rewards, mode, seat, 1 / count(winners))
    if game.phase == BETWEEN:
        deal(game, decks)
