"""The parts of the network that see hidden cards. They serve training, and never choose a move."""

import torch
from torch import Tensor, nn

from rummy_env.features.features_v1 import DRAWER, DRAWN, HIDDEN, Draws
from rummy_training.models.devices import to_device

# The critic's outputs, of which a game with fewer players uses the first.
SEATS = 8
# The critic is also told whom the mover faces: itself, a snapshot, or another agent.
OPPONENT_KINDS = 3


def on_both(layer: nn.Module, left: Tensor, right: Tensor) -> Tensor:
    """The layer on two concatenated inputs. A linear one needs no copy of them."""
    if type(layer) is not nn.Linear:
        return layer(torch.cat([left, right], 1))
    first, second = layer.weight.split([left.shape[1], right.shape[1]], 1)
    return nn.functional.linear(left, first, layer.bias).addmm_(right, second.T)


class Critic(nn.Module):
    """The reward still to come for every seat, clockwise from the mover."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width + len(HIDDEN) + OPPONENT_KINDS, width)
        self.second = nn.Linear(width, width)
        self.seats = nn.Linear(width, SEATS)
        self.second.weight.data *= 0.1
        self.seats.weight.data *= 0.1

    def forward(self, context: Tensor, hidden: Tensor) -> Tensor:
        known = on_both(self.first, context, hidden).relu_()
        return self.seats(known + self.second(known).relu_())


class ControlVariate(nn.Module):
    """How much better the stock's top card is for its drawer than the stock's average card.

    Whatever the weights, this averages zero over the stock's orders. So taking it out of the
    rewards removes noise and favours no move.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.drawer = nn.Linear(len(DRAWER), width)
        self.card = nn.Linear(len(DRAWN), width, bias=False)
        self.stakes = nn.Linear(width, width)
        self.stakes.weight.data *= 0.1

    def forward(self, draws: Draws) -> Tensor:
        drawers, cards, sizes = (to_device(rows, self.card.weight.device) for rows in draws)
        owners = torch.repeat_interleave(sizes, output_size=len(cards))
        drawers = self.drawer(drawers)
        cards = self.card(cards).add_(drawers.index_select(0, owners)).relu_()
        means = torch.zeros_like(drawers).index_add_(0, owners, cards) / sizes[:, None]
        tops = cards.index_select(0, sizes.cumsum(0) - sizes)
        return ((tops - means) * self.stakes(drawers.relu())).sum(1)
