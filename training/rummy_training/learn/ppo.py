"""Proximal policy optimisation: what each move earned, and the update that follows from it."""

from collections import defaultdict

import numpy as np
import torch

from rummy_env.engine.state import SEATS, Array
from rummy_training.learn.collect import Rollout, clockwise
from rummy_training.learn.config import Config
from rummy_training.learn.optimiser import Optimiser
from rummy_training.learn.ranks import Ranks
from rummy_training.models.network import Network

# Luck is quickly learned and has many rows, so only some steps train it.
_LUCK_EVERY = 3


def estimate_returns(rollout: Rollout, trace: float, others_trace: float) -> tuple[Array, Array]:
    """Every seat's λ-return after each move, less the luck of the draws, and which can be trusted.

    Rewards and values are kept by seat, so it does not matter who moves next, or how often.
    A seat's λ is `trace` at its own moves and `others_trace` at those of other seats.
    Opponents' moves only pass their rewards back. A game's last move in the rollout has nothing
    after it to judge it by, unless the round ended, so it serves only to value the moves before.
    """
    returns, trusted = np.zeros_like(rollout.rewards), np.zeros_like(rollout.learning)
    future = np.zeros_like(rollout.rewards[0])
    judged = np.zeros_like(rollout.ends[0])
    for step in reversed(range(len(returns))):
        ends, learning = rollout.ends[step], rollout.learning[step]
        mover = np.arange(SEATS) == rollout.movers[step][:, None]
        luck = rollout.luck[step, :, None] * np.where(
            mover, 1, 1 / (1 - rollout.players[step, :, None])
        )
        returns[step] = future = rollout.rewards[step] - luck + future * ~ends[:, None]
        judged |= ends
        trusted[step] = judged
        traces = np.where(mover, trace, others_trace)
        kept = np.where(learning[:, None], traces * judged[:, None], 1)
        future = kept * future + (1 - kept) * rollout.values[step]
        judged |= learning
    return returns, trusted


def _surprises(rollout: Rollout, returns: Array) -> Array:
    """How much more each mover got than the critic last expected, that move's luck included."""
    expected = rollout.values * rollout.learning[..., None]
    for step in range(1, len(expected)):
        before = step - 1
        carried = (expected[before] - rollout.rewards[before]) * ~rollout.ends[before, :, None]
        expected[step] += carried * ~rollout.learning[step, :, None]
    return _movers_own(returns - expected, rollout) + rollout.luck


def _movers_own(by_seat: Array, rollout: Rollout) -> Array:
    return np.take_along_axis(by_seat, rollout.movers[..., None], 2)[..., 0]


def update(
    network: Network,
    optimiser: Optimiser,
    rollout: Rollout,
    config: Config,
    entropy_weight: float,
    random: np.random.Generator,
    ranks: Ranks,
) -> dict[str, float]:
    """Learn from one rollout, and return the mean of each term of the loss.

    A minibatch is one step of all games: they are independent, and their rows are already made.
    """
    returns, trusted = estimate_returns(rollout, config.trace, config.others_trace)
    trusted[-1] = False
    usable = trusted & rollout.learning
    gains, surprises = _movers_own(returns - rollout.values, rollout), _surprises(rollout, returns)
    if usable.any():
        gains = (gains - gains[usable].mean()) / (gains[usable].std() + 1e-6)

    totals: dict[str, float] = defaultdict(float)
    for step in random.permutation(config.epochs * (config.rollout - 1)) % (config.rollout - 1):
        positions, rows = rollout.positions[step], (step, rollout.learning[step])
        players = rollout.players[rows][:, None]
        seats = clockwise(rollout.movers[rows], rollout.players[rows])
        weights = usable[rows] / max(usable[step].sum(), 1)
        weight, seat_weight, target, advantage, old_log_prob, hidden = (
            torch.as_tensor(array, dtype=torch.float32, device=ranks.device)
            for array in (
                weights,
                weights[:, None] * (np.arange(SEATS) < players) / players,
                np.take_along_axis(returns[rows], seats, 1),
                gains[rows],
                rollout.log_probs[rows],
                rollout.hidden[rows],
            )
        )
        picks, owners = (
            torch.as_tensor(array, device=ranks.device)
            for array in (rollout.picks[rows], positions.move_positions)
        )

        log_probs, context = network(positions)
        ratio = (log_probs.index_select(0, picks) - old_log_prob).exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        terms = {
            "policy_loss": -torch.minimum(ratio * advantage, clipped * advantage) @ weight,
            "value_loss": ((network.critic(context, hidden) - target).square() * seat_weight).sum(),
            "own_value_loss": (network.value(context.detach()) - target[:, 0]).square() @ weight,
            "entropy": -(log_probs.exp() * log_probs) @ weight[owners],
            "clipped": (ratio != clipped).float() @ weight,
        }
        value_loss = config.value_weight * (terms["value_loss"] + terms["own_value_loss"])
        if step % _LUCK_EVERY == 0:
            draws = step, rollout.drawing[step]
            surprise, counted = (
                torch.as_tensor(array[draws], dtype=torch.float32, device=ranks.device)
                for array in (surprises, trusted)
            )
            misses = (network.luck(rollout.draws[step]) - surprise).square()
            value_loss = value_loss + misses @ counted / max(len(misses), 1)
        optimiser.step(terms["policy_loss"] + value_loss - entropy_weight * terms["entropy"], ranks)
        for name, term in terms.items():
            totals[name] += term.item() / (config.epochs * (config.rollout - 1))
    return dict(totals)
