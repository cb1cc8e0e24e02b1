"""The policy that reads the other hands, and the belief network that does the reading."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from rummy_env.agents import Beliefs
from rummy_env.cards import FACES
from rummy_env.features import clues_v1 as clues
from rummy_env.features import features_v2, features_v3, features_v4
from rummy_env.features.features_v1.describing import as_positions, widths_of
from rummy_training.models.devices import to_device
from rummy_training.models.network import Network, Shape

_SHARE = [entry.name for entry in clues.SEAT].index("share")


class BeliefNetwork(nn.Module):
    """Two layers shared by every card, shifted by a summary of the seat. `Beliefs` runs it."""

    def __init__(self) -> None:
        super().__init__()
        width = Beliefs.WIDTH
        self.seat = nn.Linear(len(clues.SEAT), width)
        self.shifts = nn.Linear(width, 2 * width)
        self.first = nn.Linear(len(clues.CARD), width, bias=False)
        self.second = nn.Linear(width, width, bias=False)
        self.of_card = nn.Linear(width, len(clues.OF_CARD))
        self.of_hand = nn.Linear(2 * width, len(clues.OF_HAND))
        # At first all unseen cards are alike, and the rest is as it usually is.
        with torch.no_grad():
            self.of_card.weight *= 0.1
            self.of_card.bias.copy_(torch.tensor([0, -3.5, -1.5, -1]))
            self.of_hand.bias.copy_(torch.tensor([1, 0.2, -2, -1.5]))

    def forward(self, boards: Tensor, seats: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
        """OF_CARD and OF_HAND, before any sigmoid. `held` is relative to the seat's fair share."""
        bits = boards[:, None] >> torch.arange(FACES, device=boards.device)[:, None] & 1
        summary = self.seat(seats).relu()
        first, second = self.shifts(summary)[:, None].chunk(2, 2)
        cards = self.second(self.first(bits.float()).add_(first).relu_()).add_(second).relu_()
        pooled = (live[:, None] @ cards)[:, 0] / 32
        return self.of_card(cards), self.of_hand(torch.cat([summary, pooled], 1))

    def losses(self, examples: clues.Examples) -> tuple[Tensor, Tensor]:
        """The log-loss for each unseen card, and the loss of all the other predictions."""
        tensors = (to_device(array, self.seat.weight.device) for array in examples)
        boards, seats, live, copies, of_cards, of_hands = tensors
        cards, hands = self(boards, seats, live)
        share = seats[:, _SHARE, None]
        in_doubt = copies * ((share > 0) & (share < 1))
        logits, held = cards[..., 0] + share.logit(1e-6), of_cards[..., 0] / copies.clamp(min=1)
        holding = log_loss(logits, held, in_doubt, reduction="sum") / in_doubt.sum().clamp(min=1)
        others = log_loss(cards[..., 1:], of_cards[..., 1:], live[..., None], reduction="sum")
        of_hand = (hands[:, :2] - of_hands[:, :2]).square().mean()
        of_hand = of_hand + log_loss(hands[:, 2:], of_hands[:, 2:])
        return holding, others / live.sum() / 2 + of_hand / 10


class ReadingNetwork(Network):
    """`Network` on `features_v2`, which its own `beliefs` fill in from the order of events."""

    feature_set, reads_events = features_v2, clues.EVENTS

    def __init__(self, shape: Shape | None = None) -> None:
        super().__init__(shape)
        self.beliefs = BeliefNetwork()

    def describe(self, observations: Any, masks: Any, history: Any, chosen: Any = None) -> Any:
        weights = self.beliefs.state_dict(prefix="beliefs.")
        beliefs = Beliefs({name: weight.cpu().numpy() for name, weight in weights.items()})
        seen = observations, masks, history, chosen
        return as_positions(beliefs.rows(self.feature_set, *seen, self.rules_played))

    def extending(self, network: Network) -> dict[str, Tensor]:
        """Weights that start from those of a network with fewer features, and ignore the rest."""
        weights = self.state_dict() | network.state_dict()
        widths = widths_of(network.feature_set), widths_of(self.feature_set)
        for layer, old, new in zip(("table", "card", "move"), *widths, strict=True):
            before, after = weights[f"{layer}.weight"].tensor_split([old], 1)
            added = before.new_zeros(len(before), new - old)
            weights[f"{layer}.weight"] = torch.cat([before, added, after], 1)
        return weights


class RulesNetwork(ReadingNetwork):
    """It also reads the house rules, so a run can mix them. It never goes out into a sure loss."""

    feature_set = features_v3

    def score(self, positions: Any) -> tuple[Tensor, Tensor]:
        logits, context = super().score(positions)
        return logits - features_v3.VETO * positions.moves[:, -1], context


class AdaptiveNetwork(ReadingNetwork):
    """It also reads counts of what the rival has done in the match so far."""

    feature_set, reads_events = features_v4, features_v4.EVENTS
