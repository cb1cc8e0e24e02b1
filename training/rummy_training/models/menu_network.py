"""A network for the menus, whose weights all slots share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

import rummy_env
from rummy_training.models.network import MASKED_LOGIT, is_tracing


def menu_of(inputs: int, slots: int) -> rummy_env.Spec:
    """The menu encoding that has these sizes."""
    for name in ("full_menu", "menu"):
        spec = rummy_env.spec(None, name)
        if (spec.observation_size, spec.num_actions) == (inputs, slots):
            return spec
    raise ValueError(
        f"no menu has {inputs} inputs and {slots} actions; "
        "make the environment with encoding='full_menu' or 'menu'"
    )


class MenuNetwork(nn.Module):
    """Scores each distinct slot in the context of the position, and values the position."""

    def __init__(self, spec: rummy_env.Spec, widths: Sequence[int]) -> None:
        super().__init__()
        if not widths:
            raise ValueError("a menu's network needs at least one hidden layer")
        self.encoding = spec.encoding
        self._first, self._slots = spec.table_size, spec.num_actions
        self._repeat = spec.observation["slot0.repeat"].slice.start - self._first
        inputs, width = spec.slot_size, widths[0]
        self.table = nn.Linear(self._first, width)
        self.slot = nn.Linear(inputs, width)
        self.context = nn.Linear(width, width, bias=False)
        self.compare = _layers(widths)
        self.logit = nn.Linear(widths[-1], 1, bias=False)
        self.critic = _layers([width, *widths[1:]])
        self.value = nn.Linear(widths[-1], 1)
        with torch.no_grad():
            self.logit.weight *= 0.1
            self.value.weight *= 0.1

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, (N, slots), which rule out the slots that only fill the menu; values, (N, 1)."""
        table = self.table(observations[:, : self._first]).relu_()
        slots = observations[:, self._first :].unflatten(1, (self._slots, -1))
        repeats = slots[..., self._repeat]
        if is_tracing():  # a graph cannot branch on the data, so it scores the repeats too
            moves = (self.slot(slots) + self.context(table)[:, None]).relu()
            logits = self.logit(self.compare(moves)).squeeze(2)
            return logits.masked_fill(repeats != 0, MASKED_LOGIT), self.value(self.critic(table))
        if not torch.equal(repeats, repeats.square()):
            raise ValueError("MenuPolicy needs the menu as it is: do not normalise observations")
        rows, places = (repeats == 0).nonzero(as_tuple=True)
        moves = self.slot(slots[rows, places]).add_(self.context(table).index_select(0, rows))
        scores = self.logit(self.compare(moves.relu_())).squeeze(1)
        logits = scores.new_full(repeats.shape, MASKED_LOGIT).index_put_((rows, places), scores)
        return logits, self.value(self.critic(table))

    # SB3 asks for each half by these names.
    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.value(self.critic(self.table(observations[:, : self._first]).relu_()))


def _layers(widths: Sequence[int]) -> nn.Sequential:
    pairs = ((nn.Linear(*sizes), nn.ReLU(inplace=True)) for sizes in pairwise(widths))
    return nn.Sequential(*(layer for pair in pairs for layer in pair))
