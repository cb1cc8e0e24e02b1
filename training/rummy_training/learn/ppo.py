"""Proximal policy optimisation: advantages, the loss, and the steps that reduce it.

Nothing here waits for the device until an update is over.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from rummy_training.learn.advantages import lambda_returns
from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.learn.rollout import Rollout, clockwise
from rummy_training.models.critics import SEATS
from rummy_training.models.devices import to_device
from rummy_training.models.muon import Muon, is_matrix
from rummy_training.models.network import Network
from rummy_training.models.reading_network import ReadingNetwork

# The control variate is quickly learned and has many rows, so only some minibatches train it.
_CONTROL_VARIATE_EVERY = 3


# A `map` that may use several threads.
ThreadMap = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]

_MAX_GRADIENT_NORM = 1.0


class Optimiser:
    """Gives `Muon` the gradients, averaged over the shards and ranks, and names its state."""

    def __init__(self, network: Network, config: Config, ranks: Ranks) -> None:
        self._config, self._ranks = config, ranks
        self._weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
        matrices = [w for w in self._weights.values() if config.matrix_rate and is_matrix(w)]
        others = [w for w in self._weights.values() if not (config.matrix_rate and is_matrix(w))]
        # Two groups, since either rate may be 0.
        groups = [{"params": matrices, "matrix_scale": 1}, {"params": others, "matrix_scale": 0}]
        self._muon = Muon(groups, matrix_decay=config.weight_decay)

    def set_rate_scale(self, scale: float) -> None:
        """Set both learning rates to this fraction of their settings."""
        matrices, others = self._muon.param_groups
        matrices["lr"] = self._config.matrix_rate * scale
        others["lr"] = self._config.learning_rate * scale

    def gradient(self, loss: Tensor) -> Tensor:
        """For all the weights, as one vector. Several threads may call it at once."""
        gradients = torch.autograd.grad(loss, [*self._weights.values()], materialize_grads=True)
        return torch.cat([part.reshape(-1) for part in gradients])

    def step(self, gradients: Sequence[Tensor], thread_map: ThreadMap) -> Tensor:
        """Step down their mean over the shards and ranks, and return its norm before clipping."""
        weights, flat = list(self._weights.values()), torch.stack([*gradients]).mean(0)
        norm = self._ranks.average(flat).norm()
        flat /= (norm / _MAX_GRADIENT_NORM).clamp(min=1)
        for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
            weight.grad = part.view_as(weight)
        self._muon.step(apply=thread_map)
        return norm

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{name}.{key}": value
            for name, weight in self._weights.items()
            for key, value in self._muon.state[weight].items()
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for label, value in state.items():
            name, _, key = label.rpartition(".")
            weight = self._weights[name]
            self._muon.state[weight][key] = value.to(weight.device, copy=True)


def update(
    losses: Sequence["Loss"],
    optimiser: Optimiser,
    epochs: int,
    random: np.random.Generator,
    thread_map: ThreadMap,
) -> dict[str, float]:
    """Reduce the mean of the shards' losses, and return the mean of each term to log."""
    logged, norms = defaultdict(list), []

    def backward(step: int, loss: Loss) -> tuple[Tensor, dict[str, Tensor]]:
        total, terms = loss.minibatch(step)
        return optimiser.gradient(total), terms

    steps = max(loss.steps for loss in losses)
    for step in random.permutation(epochs * steps) % steps:
        results = thread_map(partial(backward, step), [x for x in losses if step < x.steps])
        norms.append(optimiser.step([gradient for gradient, _ in results], thread_map))
        for _, terms in results:
            for name, term in terms.items():
                logged[name].append(term.detach())
    if not torch.stack(norms).isfinite().all():
        raise FloatingPointError("the loss is no longer a number")
    row = {name: torch.stack(terms).mean().item() for name, terms in logged.items()}
    explained = [x.explained_variance for x in losses if x.explained_variance is not None]
    return ({"explained_variance": fmean(explained)} if explained else {}) | row


class Loss:
    """The loss on one shard's rollout. A minibatch is one step of all its games.

    `remaining` is the fraction of the budget that is still to spend.
    """

    def __init__(
        self,
        network: Network,
        config: Config,
        remaining: float,
        rollout: Rollout,
        random: np.random.Generator,
    ) -> None:
        self._network, self._rollout, self._config = network, rollout, config
        self._remaining, self.steps = remaining, len(rollout.positions) - 1
        returns, valid = estimate_returns(rollout, config.gae_lambda, config.others_gae_lambda)
        valid[self.steps :] = False
        self._returns, self._valid, self._residuals = returns, valid, _residuals(rollout, returns)

        # Generalised advantage estimates, normalised over the moves that can be learned from.
        # Rules differ in their stakes, and each should be learned as well as the others.
        usable, self.explained_variance = valid & rollout.learning, None
        advantages = _movers_own(returns - rollout.values, rollout)
        if len(own := advantages[usable]):
            variance = _movers_own(returns, rollout)[usable].var() + 1e-12
            self.explained_variance = 1 - own.var() / variance
        stakes = np.full(usable.shape[1], 1e-6, np.float32)
        for games in rollout.groups:
            if len(own := advantages[:, games][usable[:, games]]):
                stakes[games] += own.std()
                advantages[:, games] = (advantages[:, games] - own.mean()) / stakes[games]
        self._advantages = advantages
        # Nor may the squared errors of games with high stakes drown those of the others.
        self._error_weights = np.minimum(np.median(stakes) / stakes, 1) ** 2

        # Importance weights keep the gradient unbiased when only a sample is learned from.
        self._sampled, self._weights = rollout.learning, usable.astype(np.float64)
        if config.keep < 1 and usable.any():
            rates = sampling_rates(advantages, rollout.log_probs, usable, config.keep)
            self._sampled = random.random(rates.shape) < rates
            self._weights[usable] /= rates[usable]
        self._weights /= np.maximum(usable.sum(1, keepdims=True), 1)

    def minibatch(self, step: int) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and the terms to log."""
        network, rollout, config, tensor = self._network, self._rollout, self._config, self._tensor
        games, positions = np.flatnonzero(rollout.learning[step]), rollout.positions[step]
        is_sampled = self._sampled[step, games]
        kept = rollout.likely[step] & is_sampled[positions.move_positions]
        positions, rows = positions.only(kept), (step, games[is_sampled])
        weights = self._weights[rows]
        columns = weights, self._advantages[rows], rollout.log_probs[rows]
        weight, advantage, old_log_prob = tensor(np.stack(columns))
        move_weight = tensor(weights[positions.move_positions])
        log_probs, context = network(positions)

        # The clipped surrogate objective, and the entropy bonus.
        picks = to_device(kept.cumsum()[rollout.picks[rows]] - 1, context.device)
        log_ratio = log_probs.index_select(0, picks) - old_log_prob
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.minimum(ratio * advantage, clipped * advantage) @ weight
        entropy = -(log_probs.exp() * log_probs) @ move_weight
        bonus = config.final_entropy + self._remaining * (config.entropy - config.final_entropy)

        # The critic values every seat and sees hidden cards. The policy's own value does neither.
        players = rollout.players[rows][:, None]
        seats = clockwise(rollout.movers[rows], rollout.players[rows])
        target = tensor(np.take_along_axis(self._returns[rows], seats, 1))
        scaled = weights * self._error_weights[rows[1]]
        seat_weight = tensor(scaled[:, None] * (np.arange(SEATS) < players) / players)
        values = network.critic(context, tensor(rollout.hidden[rows]))
        value_loss = ((values - target).square() * seat_weight).sum()
        own_value_loss = (network.value(context.detach()) - target[:, 0]).square() @ tensor(scaled)

        total = policy_loss - bonus * entropy + config.value_weight * (value_loss + own_value_loss)
        terms = {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "own_value_loss": own_value_loss,
            "entropy": entropy,
            "clipped": (ratio != clipped).float() @ weight,
            "approx_kl": (ratio - 1 - log_ratio) @ weight,
        }
        if step % _CONTROL_VARIATE_EVERY == 0:
            total = total + self._control_variate_loss(step)
        if config.teacher:
            terms["teacher_loss"] = -(tensor(rollout.taught[step][kept]) * log_probs) @ move_weight
            total = total + self._remaining * config.teacher_weight * terms["teacher_loss"]
        if isinstance(network, ReadingNetwork):
            terms["belief_loss"], other_predictions = network.beliefs.losses(rollout.examples[step])
            total = total + terms["belief_loss"] + other_predictions
        return total, terms

    def _control_variate_loss(self, step: int) -> Tensor:
        """It learns the part of the critic's error that a drawn card explains."""
        rows = step, self._rollout.drawing[step]
        errors = self._network.luck(self._rollout.draws[step]) - self._tensor(self._residuals[rows])
        weights = self._valid[rows] * self._error_weights[rows[1]]
        return errors.square() @ self._tensor(weights) / max(len(errors), 1)

    def _tensor(self, array: Array) -> Tensor:
        return to_device(array.astype(np.float32, copy=False), self._network.card.weight.device)


def sampling_rates(advantages: Array, log_probs: Array, usable: Array, mean: float) -> Array:
    """The probability that each move is learned from, about `mean` over the usable ones.

    It follows the size of the move's gradient, which is large where the advantage is, and where
    the policy was unsure.
    """
    rates = (np.abs(advantages) + 0.2) * (1.25 - np.exp(log_probs)) * usable
    for _ in range(4):  # what the limit of 1 cuts off goes to the others
        rates = np.minimum(rates * (mean / rates[usable].mean()), 1)
    return rates


def estimate_returns(
    rollout: Rollout, gae_lambda: float, others_gae_lambda: float
) -> tuple[Array, Array]:
    """Every seat's λ-return after each move, less the control variate, and which are valid.

    A seat's λ is `gae_lambda` at its own moves and `others_gae_lambda` at those of the seat before
    it. Elsewhere it is 1: the critic sees too little of its hand to credit the cards that it kept.
    """
    after = np.arange(SEATS) - rollout.movers[..., None]
    shares = np.where(after == 0, 1, 1 / (1 - rollout.players[..., None]))
    shares = np.where(rollout.teams[:, None], 1 - after % 2 * 2, shares)
    rewards = (rollout.rewards - rollout.luck[..., None] * shares).astype(np.float32)
    is_next = after % rollout.players[..., None] == 1
    lambdas = np.select([after == 0, is_next], [gae_lambda, others_gae_lambda], 1)
    is_valued = rollout.learning[..., None]
    returns, valid = lambda_returns(rewards, rollout.values, is_valued, lambdas, rollout.ends)
    return returns, valid[..., 0]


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
