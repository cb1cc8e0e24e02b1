"""The network that learns from the raw planes, knowing only how cards lie beside each other."""

from typing import Any

import torch
from torch import Tensor, nn

from rummy_training.models import grid
from rummy_training.models.critics import on_both
from rummy_training.models.network import Network, Shape


class GridNetwork(Network):
    """A convolution over suit and rank, computed only at the cards in the hand and the pile.

    A pickup is also scored from the sum of the cards that it lifts.
    """

    feature_set, first_option = grid, grid.FIRST_OPTION

    def __init__(self, shape: Shape | None = None) -> None:
        super().__init__(shape)
        width = self.shape.card
        self.window = nn.Linear(len(grid.CARD), 2 * width)
        self.card = nn.Linear(2 * width, width)
        self.lifted = nn.Linear(width, self.shape.move, bias=False)
        self.shared = nn.Linear(len(grid.TABLE), 2 * width, bias=False)
        self.shared.weight.data[:, grid.FIRST_OPTION :] = 0

    def describe(self, observations: Any, masks: Any, history: Any, chosen: Any = None) -> Any:
        return grid.describe(observations, masks, chosen)

    def score(self, positions: Any) -> tuple[Tensor, Tensor]:
        tables, cards, groups, moves, owners, links = positions[:6]
        shifts = self.shared(tables).index_select(0, groups >> 1)
        cards = self.card(self.window(cards).add_(shifts).relu_()).relu_()
        context = self._context(tables, cards, groups)

        # The pile's rows run from the top, so a pickup lifts those that end at its own card's.
        depths = (moves[:, 0] * grid.DEPTH_SCALE).long()
        (pickups,) = depths.nonzero(as_tuple=True)
        depths = depths[pickups]
        lifter = torch.repeat_interleave(depths)
        behind = torch.arange(len(lifter), device=depths.device) + 1 - depths.cumsum(0)[lifter]
        lifted = cards.index_select(0, links[pickups][lifter] + behind)
        sums = cards.new_zeros(len(pickups), self.shape.card).index_add_(0, lifter, lifted)

        moves = on_both(self.move, moves, cards.index_select(0, links))
        return self._logits(moves.index_add_(0, pickups, self.lifted(sums / 4)), context, owners)
