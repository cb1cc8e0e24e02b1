"""The policy: small layers shared by every card and every legal move."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from rummy_env import Rules
from rummy_env.features import features_v1
from rummy_env.features.features_v1 import OPTIONS, TABLE, Positions
from rummy_training.models.critics import ControlVariate, Critic, on_both
from rummy_training.models.devices import to_device

# The log-probability of an illegal action, as in MaskablePPO.
MASKED_LOGIT = -1e8


def is_tracing() -> bool:
    """Whether torch is tracing or exporting a graph, which holds only what torch computes."""
    return bool(torch.jit.is_tracing() or torch.compiler.is_exporting())


def refuse_tracing() -> None:
    if is_tracing():
        raise ValueError(
            "this network makes its features outside torch, so it cannot be traced or exported: "
            "save its state_dict or a checkpoint, or train on a menu"
        )


@dataclass(frozen=True)
class Shape:
    """Layer widths."""

    card: int = 32
    table: int = 96
    move: int = 64


class PolicyOutput(NamedTuple):
    log_probs: Tensor  # of each legal move, in the order of `Positions.actions`
    context: Tensor  # for each position, what the critics work from


class Network(nn.Module):
    """Encodes each card, sums the hand and the pile into a context, and scores each move in it.

    It plays any rules and any number of players. To change how moves are scored, override `score`.
    The planes do not show house rules, so under any of those set `rules_played`.
    """

    encoding, reads_events = "planes", 0
    rules_played: Rules | None = None
    feature_set: Any = features_v1
    first_option = len(TABLE) - len(OPTIONS)  # in a position's row

    def __init__(self, shape: Shape | None = None) -> None:
        super().__init__()
        self.shape = shape = shape or Shape()
        self.card = nn.Linear(len(self.feature_set.CARD), shape.card)
        self.table = nn.Linear(len(self.feature_set.TABLE) + 2 * shape.card, shape.table)
        self.context = nn.Linear(shape.table, shape.table)
        self.move = nn.Linear(len(self.feature_set.MOVE) + shape.card, shape.move)
        self.move_context = nn.Linear(shape.table, shape.move, bias=False)
        self.compare = nn.Linear(shape.move, shape.move)
        self.logit = nn.Linear(shape.move, 1, bias=False)
        self.own_value = nn.Linear(shape.table, 1)
        self.critic = Critic(shape.table)
        self.luck = ControlVariate(min(shape.card, 32))
        with torch.no_grad():
            for head in (self.logit, self.own_value):
                head.weight *= 0.1
            # An option that never varies in training then has no effect, rather than a random one.
            self.table.weight[:, self.first_option : len(self.feature_set.TABLE)] = 0

    def forward(self, observations: Any, masks: Any = None, history: Any = None) -> Any:
        """From rows of planes and their masks: log-probabilities, (N, actions), and values, (N,).

        Given the `Positions` of `features_v1.describe` instead, a `PolicyOutput`, which spends
        nothing on illegal actions.
        """
        refuse_tracing()
        if isinstance(observations, Positions):
            return self._policy(observations)
        if masks is None:
            raise ValueError("the network scores legal moves only, so it needs the action masks")
        seen, legal = (
            np.asarray(a.cpu() if torch.is_tensor(a) else a) for a in (observations, masks)
        )
        events = history.cpu().numpy() if torch.is_tensor(history) else history
        positions = self.describe(seen, legal != 0, events)
        log_probs, context = self._policy(positions)
        dense = log_probs.new_full(legal.shape, MASKED_LOGIT)
        dense[positions.move_positions, positions.actions] = log_probs
        return dense, self.value(context)

    def describe(self, observations: Any, masks: Any, history: Any, chosen: Any = None) -> Any:
        """The `Positions` that it scores. Only a network that `reads_events` uses `history`."""
        return features_v1.describe(observations, masks, chosen, rules=self.rules_played)

    def under(self, rules: Rules) -> Self:
        """This network, or one that shares its weights, to play these rules."""
        if rules.house_rules == (self.rules_played or Rules()).house_rules:
            return self
        twin = copy.copy(self)
        twin.rules_played = rules
        return twin

    def _policy(self, positions: Positions) -> PolicyOutput:
        device = self.card.weight.device
        on_device: Any = Positions._make(to_device(rows, device) for rows in positions)
        logits, context = self.score(on_device)
        size, owners = len(positions.tables), on_device.move_positions
        if logits.shape != owners.shape or context.shape != (size, self.shape.table):
            raise ValueError(
                "score must return a logit for each move and a context of shape.table for each "
                f"position, not shapes {tuple(logits.shape)} and {tuple(context.shape)}"
            )
        # A softmax over each position's own moves.
        top = logits.new_zeros(size).scatter_reduce_(
            0, owners, logits.detach(), "amax", include_self=False
        )
        logits = logits - top[owners]
        total = logits.new_zeros(size).index_add_(0, owners, logits.exp())
        return PolicyOutput(logits - total.index_select(0, owners).log(), context)

    def score(self, positions: Any) -> tuple[Tensor, Tensor]:
        """From `Positions` of tensors: a logit for each move, and each position's context."""
        tables, cards, groups, moves, owners, links = positions[:6]
        cards = self.card(cards).relu_()
        context = self._context(tables, cards, groups)
        moves = on_both(self.move, moves, cards.index_select(0, links))
        return self._logits(moves, context, owners)

    def _context(self, tables: Tensor, cards: Tensor, groups: Tensor) -> Tensor:
        size = len(tables)
        sums = cards.new_zeros(2 * size, self.shape.card).index_add_(0, groups, cards)
        context = on_both(self.table, tables, sums.view(size, 2 * self.shape.card) / 4).relu_()
        return context + self.context(context).relu_()

    def _logits(self, moves: Tensor, context: Tensor, owners: Tensor) -> tuple[Tensor, Tensor]:
        moves = moves.add_(self.move_context(context).index_select(0, owners)).relu_()
        return self.logit(self.compare(moves).relu_()).squeeze(1), context

    def value(self, context: Tensor) -> Tensor:
        """The reward still to come for the mover, from its own view."""
        return self.own_value(context).squeeze(1)


def best_moves(scores: np.ndarray, positions: Positions) -> np.ndarray:
    """For each position, the index of its move with the highest score: the first, in a tie."""
    starts = positions.starts[:-1]
    tops = np.flatnonzero(scores == np.maximum.reduceat(scores, starts)[positions.move_positions])
    return tops[np.searchsorted(tops, starts)]
