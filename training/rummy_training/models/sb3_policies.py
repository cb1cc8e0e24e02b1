"""Policies for Stable-Baselines3."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from rummy_env import Rules
from rummy_env.features.features_v1 import Positions
from rummy_training.models.classes import find_class
from rummy_training.models.devices import to_device
from rummy_training.models.grid_network import GridNetwork
from rummy_training.models.menu_network import MenuNetwork, menu_of
from rummy_training.models.muon import Muon
from rummy_training.models.network import MASKED_LOGIT, Network, Shape, best_moves, refuse_tracing


def describe_network(name: str, hidden: Sequence[int], encoding: str | None) -> dict[str, Any]:
    """What a checkpoint must say for `policy_for` to build its network again."""
    if name in _SCORE_MOVES:
        version = _SCORE_MOVES[name].network_class.feature_set.VERSION
        return {"name": name, "shape": dataclasses.asdict(Shape()), "features": version}
    # A class of the user's may do as it likes with the widths, so they are not held to the weights.
    key = "net_arch" if ":" in name else "hidden"
    return {"name": name, key: list(hidden), "encoding": encoding}


def policy_for(network: Mapping[str, Any]) -> tuple[type[MaskableActorCriticPolicy], dict]:
    """The policy class and its keywords."""
    name = network["name"]
    if ":" in name:
        kind = find_class(name, MaskableActorCriticPolicy, may_import=False)
        return kind, {"net_arch": network["net_arch"]}
    if name == "menu":
        return MenuPolicy, {"net_arch": network["hidden"]}
    if name == "mlp":
        keywords = {"net_arch": network["hidden"]}
        if network.get("encoding", "planes").startswith("planes"):
            keywords["features_extractor_class"] = Scaled
        return MaskableActorCriticPolicy, keywords
    scorer = _SCORE_MOVES.get(name)
    if not scorer or network["features"] != scorer.network_class.feature_set.VERSION:
        raise ValueError(f"this release does not know the network {network}")
    return scorer, {"shape": Shape(**network["shape"])}


def _actions(policy: Any) -> int:
    return int(policy.action_space.n)


class MenuPolicy(MaskableActorCriticPolicy):
    """For the menus, under PPO, A2C or MaskablePPO: one small network scores every distinct slot.

    `net_arch` lists its hidden layers. Its optimiser is Muon, unless the algorithm names another,
    as A2C does without `use_rms_prop=False`. It finds the slots that repeat others in the
    observation and never picks them: it needs no mask, but also no normalisation.
    """

    def __init__(self, *args: Any, use_sde: bool = False, **keywords: Any) -> None:
        if use_sde:
            raise ValueError("use_sde is for continuous actions")
        defaults: dict[str, Any] = {"net_arch": [64, 64], "optimizer_class": Muon}
        super().__init__(*args, **defaults | keywords)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return actions, values and log-probabilities, as SB3 asks."""
        if not torch.compiler.is_exporting():
            return super().forward(obs, deterministic, action_masks)
        if not deterministic:
            raise ValueError(
                "export MenuPolicy with deterministic=True, or export its mlp_extractor, which "
                "gives logits and values"
            )
        # SB3's distributions check their data, which an exported graph cannot.
        logits, values = self.mlp_extractor(self.extract_features(obs))
        log_probs, actions = logits.log_softmax(1).max(1)
        return actions, values, log_probs

    def _build(self, lr_schedule: Schedule) -> None:
        if isinstance(self.net_arch, dict):
            raise ValueError("MenuPolicy's net_arch is one list of widths, such as [64, 64]")
        inputs = math.prod(self.observation_space.shape or ())
        network = MenuNetwork(menu_of(inputs, _actions(self)), self.net_arch)
        # It gives logits and values itself, so SB3's two last layers have nothing to do.
        self.mlp_extractor, self.action_net, self.value_net = network, nn.Identity(), nn.Identity()  # type: ignore[assignment]
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)


class Scaled(BaseFeaturesExtractor):
    """Shrinks depths, sizes and points, which would saturate the stock network's tanh."""

    scale: Tensor

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, observation_space.shape[0])
        # Card counts, at most 4, stay as they are.
        scale = np.minimum(1, 4 / observation_space.high.astype(np.float32))
        self.register_buffer("scale", torch.from_numpy(scale))

    def forward(self, observations: Tensor) -> Tensor:
        """Return the observations, each entry times its scale."""
        return observations * self.scale


class CardsPolicy(MaskableActorCriticPolicy):
    """The self-play learner's network, which scores legal moves only and so needs the masks.

    It reads the environment's own observations, so it cannot follow `VecNormalize`.
    """

    network_class: type[Network] = Network

    def __init__(self, *args: Any, shape: Shape | None = None, **keywords: Any) -> None:
        self.shape = shape or Shape()
        super().__init__(*args, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        rules = getattr(self.observation_space, "rules", Rules())  # there only with house rules
        self.network = self.network_class(self.shape).under(rules)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"shape": self.shape}

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return actions, values and log-probabilities, as SB3 asks."""
        positions, log_probs, values = self._score(obs, action_masks)
        keys = log_probs.detach()
        if not deterministic:  # Gumbel-max sampling, over the legal actions alone
            keys = keys - torch.empty_like(keys).exponential_().log_()
        picks = best_moves(keys.cpu().numpy(), positions)
        return to_device(positions.actions[picks], self.device), values, log_probs[picks]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        """Return the distribution over the legal actions."""
        positions, log_probs, _ = self._score(obs, action_masks)
        logits = log_probs.new_full((len(obs), _actions(self)), MASKED_LOGIT)
        logits[positions.move_positions, positions.actions] = log_probs
        return self.action_dist.proba_distribution(action_logits=logits)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return values, the actions' log-probabilities and entropies, as SB3 asks."""
        positions, log_probs, values = self._score(obs, action_masks)
        rows = to_device(positions.move_positions, self.device)
        is_played = to_device(positions.actions, self.device) == actions[rows]
        entropy = log_probs.new_zeros(len(obs)).index_add(0, rows, -log_probs.exp() * log_probs)
        return values, log_probs[is_played], entropy

    def predict_values(self, obs: Any) -> Tensor:
        """Return each observation's value."""
        # SB3 has no masks at hand here. The value does not depend on them, so any will do.
        masks = np.zeros((len(obs), _actions(self)), np.bool_)
        masks[:, 0] = True
        return self._score(obs, masks)[2]

    def _score(self, obs: Tensor, masks: Any) -> tuple[Positions, Tensor, Tensor]:
        """The positions, the log-probability of each legal move, and the values."""
        refuse_tracing()
        if masks is None:
            raise ValueError("this network needs action_masks")
        seen, wanted = obs.cpu().numpy(), self.observation_space.shape
        if seen.shape[1:] != wanted:
            raise ValueError(f"observations must each have shape {wanted}, not {seen.shape[1:]}")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        positions = self.network.describe(seen, (masks != 0).reshape(len(seen), -1), None)
        log_probs, context = self.network(positions)
        return positions, log_probs, self.network.value(context)[:, None]


class GridPolicy(CardsPolicy):
    """For the raw planes, under MaskablePPO: it knows how cards lie, and no counted feature.

    Its optimiser is Muon.
    """

    network_class = GridNetwork

    def __init__(self, *args: Any, **keywords: Any) -> None:
        keywords.setdefault("optimizer_class", Muon)
        super().__init__(*args, **keywords)


_SCORE_MOVES: dict[str, type[CardsPolicy]] = {"cards": CardsPolicy, "grid": GridPolicy}
