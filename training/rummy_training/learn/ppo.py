"""Proximal policy optimisation: advantages, the loss, and the steps that reduce it."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from rummy_training.learn.config import Config
from rummy_training.learn.optimiser import Optimiser
from rummy_training.learn.rollout import Rollout, clockwise
from rummy_training.models.critics import SEATS
from rummy_training.models.network import Network
from rummy_training.models.reading_network import ReadingNetwork
from rummy_training.models.sharing import share_torch

# The control variate is quickly learned and has many rows, so only some minibatches train it.
_CONTROL_VARIATE_EVERY = 3
# From a step of a rollout: the loss of that minibatch, and the terms to log.
Lesson = Callable[[int], tuple[Tensor, dict[str, Tensor]]]


def update(
    network: Network,
    optimiser: Optimiser,
    rollouts: Sequence[Rollout],
    config: Config,
    left: float,
    random: np.random.Generator,
    threads: int = 1,
) -> dict[str, float]:
    """Learn from each shard's rollout, and return the mean of each term, with diagnostics.

    `left` is the share of the budget that is still to spend.
    """
    draws = [random.random(each.learning.shape) if config.keep < 1 else None for each in rollouts]

    def prepare(shard: int) -> tuple[Lesson, dict[str, float]]:
        return _lesson(network, rollouts[shard], config, left, draws[shard])

    def learn(step: int, lesson: Lesson) -> tuple[Tensor, dict[str, float]]:
        loss, terms = lesson(step)
        return optimiser.gradient(loss), {name: term.item() for name, term in terms.items()}

    prepared = share_torch(threads, prepare, range(len(rollouts)))
    rows = [facts for _, facts in prepared]
    # A minibatch is one step of all games: they are independent, and their rows are already made.
    lengths = [len(each.learning) - 1 for each in rollouts]
    for step in random.permutation(config.epochs * max(lengths)) % max(lengths):
        reaching = [each[0] for each, end in zip(prepared, lengths, strict=True) if step < end]
        gradients, terms = zip(*share_torch(threads, partial(learn, step), reaching), strict=True)
        optimiser.step(gradients, threads)
        rows += terms
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _lesson(
    network: Network, rollout: Rollout, config: Config, left: float, dice: Array | None
) -> tuple[Lesson, dict[str, float]]:
    """`dice` has a uniform number for each move, if only some are to be learned from."""
    entropy_weight = config.final_entropy + left * (config.entropy - config.final_entropy)
    device = next(network.parameters()).device

    def tensor(array: Array, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=device)

    # Generalised advantage estimation, normalised over the moves that are learned from.
    returns, valid = estimate_returns(rollout, config.gae_lambda, config.others_gae_lambda)
    valid[-1] = False
    usable = valid & rollout.learning
    advantages = _movers_own(returns - rollout.values, rollout)
    residuals = _residuals(rollout, returns)
    facts = {}
    if usable.any():
        spread = _movers_own(returns, rollout)[usable].var() + 1e-12
        facts["explained_variance"] = 1 - advantages[usable].var() / spread
        advantages = (advantages - advantages[usable].mean()) / (advantages[usable].std() + 1e-6)

    chances = learning_chances(advantages, rollout.log_probs, usable, config.keep)
    drawn = rollout.learning if dice is None else dice < chances

    def loss_at(step: int) -> tuple[Tensor, dict[str, Tensor]]:
        terms = {}
        games = np.flatnonzero(rollout.learning[step])
        is_drawn = drawn[step, games]
        kept = rollout.likely[step] & is_drawn[rollout.positions[step].move_positions]
        positions, rows = rollout.positions[step].only(kept), (step, games[is_drawn])
        shares = usable[rows] / chances[rows] / max(usable[step].sum(), 1)
        weight, advantage = tensor(shares), tensor(advantages[rows])
        log_probs, context = network(positions)

        # The clipped surrogate objective, and the entropy bonus.
        picks = kept.cumsum()[rollout.picks[rows]] - 1
        picked = log_probs.index_select(0, tensor(picks, torch.int64))
        log_ratio = picked - tensor(rollout.log_probs[rows])
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * advantage, clipped * advantage) @ weight
        move_weight = tensor(shares[positions.move_positions])
        entropy = -(log_probs.exp() * log_probs) @ move_weight
        policy_terms = policy_loss - entropy_weight * entropy
        if config.teacher:
            teacher_loss = -(tensor(rollout.taught[step][kept]) * log_probs) @ move_weight
            policy_terms = policy_terms + left * config.teacher_weight * teacher_loss
            terms["teacher_loss"] = teacher_loss

        # The critic values every seat and sees hidden cards. The policy's own value does neither.
        players = rollout.players[rows][:, None]
        seats = clockwise(rollout.movers[rows], rollout.players[rows])
        target = tensor(np.take_along_axis(returns[rows], seats, 1))
        seat_weight = tensor(shares[:, None] * (np.arange(SEATS) < players) / players)
        values = network.critic(context, tensor(rollout.hidden[rows]))
        value_loss = ((values - target).square() * seat_weight).sum()
        own_value_loss = (network.value(context.detach()) - target[:, 0]).square() @ weight
        critics_loss = config.value_weight * (value_loss + own_value_loss)

        # The control variate learns the part of the critic's error that a drawn card explains.
        if step % _CONTROL_VARIATE_EVERY == 0:
            draws = step, rollout.drawing[step]
            errors = (network.luck(rollout.draws[step]) - tensor(residuals[draws])).square()
            critics_loss = critics_loss + errors @ tensor(valid[draws]) / max(len(errors), 1)

        if isinstance(network, ReadingNetwork):
            belief_loss, others = network.beliefs.losses(rollout.examples[step])
            critics_loss = critics_loss + belief_loss + others
            terms["belief_loss"] = belief_loss

        return policy_terms + critics_loss, terms | {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "own_value_loss": own_value_loss,
            "entropy": entropy,
            "clipped": (ratio != clipped).float() @ weight,
            "approx_kl": (ratio - 1 - log_ratio) @ weight,
        }

    return loss_at, facts


def learning_chances(advantages: Array, log_probs: Array, usable: Array, keep: float) -> Array:
    """The chance that each move is learned from, about `keep` on average over the usable ones.

    It follows the size of the move's gradient, which is large where the advantage is and where the
    policy was unsure. A move that is drawn weighs one over its chance, so there is no bias.
    """
    if keep == 1 or not usable.any():
        return np.ones(usable.shape)
    chances = (np.abs(advantages) + 0.2) * (1.25 - np.exp(log_probs)) * usable
    for _ in range(4):  # what the limit of 1 cuts off goes to the others
        chances = np.minimum(chances * (keep / chances[usable].mean()), 1)
    return chances


def estimate_returns(
    rollout: Rollout, gae_lambda: float, others_gae_lambda: float
) -> tuple[Array, Array]:
    """Every seat's λ-return after each move, less the control variate, and which are valid.

    Rewards and values are kept by seat, so it does not matter who moves next, or how often.
    A seat's λ is `gae_lambda` at its own moves and `others_gae_lambda` at those of other seats.
    Opponents' moves only pass their rewards back. A game's last move in the rollout has no later
    value to bootstrap from, unless the round ended, so it serves only to value the moves before.
    """
    returns, valid = np.zeros_like(rollout.rewards), np.zeros_like(rollout.learning)
    future = np.zeros_like(rollout.rewards[0])
    bootstrapped = np.zeros_like(rollout.ends[0])
    for step in reversed(range(len(returns))):
        ends, learning = rollout.ends[step], rollout.learning[step]
        mover = np.arange(SEATS) == rollout.movers[step][:, None]
        shares = np.where(mover, 1, 1 / (1 - rollout.players[step, :, None]))
        if rollout.teams:
            shares = 1 - (np.arange(SEATS) - rollout.movers[step][:, None]) % 2 * 2
        luck = rollout.luck[step, :, None] * shares
        returns[step] = future = rollout.rewards[step] - luck + future * ~ends[:, None]
        bootstrapped |= ends
        valid[step] = bootstrapped
        lambdas = np.where(mover, gae_lambda, others_gae_lambda)
        kept = np.where(learning[:, None], lambdas * bootstrapped[:, None], 1)
        future = kept * future + (1 - kept) * rollout.values[step]
        bootstrapped |= learning
    return returns, valid


def _residuals(rollout: Rollout, returns: Array) -> Array:
    """How much more each mover got than the critic last expected, that move's luck included."""
    expected = rollout.values * rollout.learning[..., None]
    for step in range(1, len(expected)):
        before = step - 1
        carried = (expected[before] - rollout.rewards[before]) * ~rollout.ends[before, :, None]
        expected[step] += carried * ~rollout.learning[step, :, None]
    return _movers_own(returns - expected, rollout) + rollout.luck


def _movers_own(by_seat: Array, rollout: Rollout) -> Array:
    return np.take_along_axis(by_seat, rollout.movers[..., None], 2)[..., 0]
