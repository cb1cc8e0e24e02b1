"""One round of learning after another, and everything that must survive a restart."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rummy_training.learn.collect import Collector, Stopwatch
from rummy_training.learn.config import Config
from rummy_training.learn.optimiser import Optimiser
from rummy_training.learn.ppo import update
from rummy_training.learn.ranks import Ranks
from rummy_training.models.network import Network

Weights = dict[str, Tensor]
Saved = tuple[dict[str, Any], Weights]


@dataclass
class Tally:
    """How far a run has come."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    evaluated: int = 0  # the steps at the latest evaluation
    best_score: float | None = None


class Learner:
    """The network, its running average, the optimiser, the pool of snapshots and the games."""

    def __init__(self, config: Config, ranks: Ranks, start: Weights | None = None) -> None:
        self.config, self.ranks = config, ranks
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.network = Network(config.shape).to(ranks.device)
        if start is not None:
            self.network.load_state_dict(start)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self._snapshot = copy.deepcopy(self.average)
        self.pool = [copy.deepcopy(self.network.state_dict())]
        self.optimiser = Optimiser(self.network, config)
        self.tally = Tally()
        self.watch = Stopwatch()
        self._deal()

    def _deal(self) -> None:
        """Games in progress are not saved, so a resumed run deals new ones."""
        stream = [self.config.seed, self.ranks.rank, self.tally.iterations]
        self._random = np.random.default_rng(stream)
        self._collector = Collector(self.config, self._random, self.watch)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        config, tally = self.config, self.tally
        spent = tally.steps / config.steps if config.steps else tally.seconds / 60 / config.minutes
        return min(spent, 1.0)

    def iterate(self) -> dict[str, float]:
        """Play a rollout and learn from it."""
        config, tally, left = self.config, self.tally, 1 - self.progress
        self._snapshot.load_state_dict(self.pool[self._random.integers(len(self.pool))])
        rollout = self._collector.collect(self.network, self._snapshot)

        # The first steps are small, since the optimiser knows nothing yet.
        self.optimiser.slow_to(left * min(1.0, (tally.iterations + 1) / 3))
        entropy = config.final_entropy + left * (config.entropy - config.final_entropy)
        with self.watch("learning"):
            terms = update(
                self.network, self.optimiser, rollout, config, entropy, self._random, self.ranks
            )

        tally.iterations += 1
        moves = torch.tensor(float(rollout.learning.sum()), device=self.ranks.device)
        tally.steps += round(self.ranks.average(moves).item() * self.ranks.size)
        # The average spans at most a tenth of the run so far, or it would lag early on.
        weight = min(1.0, max(1 - config.averaging, 10 / tally.iterations))
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest.detach(), weight)
        if tally.iterations % config.snapshot_every == 0:
            self.pool = [*self.pool, copy.deepcopy(self.network.state_dict())][-config.snapshots :]
        return terms

    def saved(self) -> Saved:
        """The tally and the tensors from which a run goes on."""
        parts = {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        } | {f"pool{number}": weights for number, weights in enumerate(self.pool)}
        tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}
        return dataclasses.asdict(self.tally), tensors

    def restore(self, tally: dict[str, Any], tensors: Weights) -> None:
        parts: dict[str, Weights] = {"optimiser": {}}
        for label, tensor in tensors.items():
            part, _, name = label.partition("/")
            parts.setdefault(part, {})[name] = tensor
        try:
            self.tally = Tally(**tally)
            self.network.load_state_dict(parts.pop("network"))
            self.average.load_state_dict(parts.pop("average"))
            self.optimiser.load_state_dict(parts.pop("optimiser"))
            self.pool = [parts[f"pool{number}"] for number in range(len(parts))]
        except (KeyError, TypeError, RuntimeError):
            raise ValueError("the saved state does not fit the run's config.toml") from None
        self._deal()
