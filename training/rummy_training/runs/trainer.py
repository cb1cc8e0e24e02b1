"""What a learning algorithm gives the harness."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar, TypeVar

from torch import Tensor

Value = TypeVar("Value")
Tensors = dict[str, Tensor]

# The share by which a budget in decisions may be passed, so that the last rollout can be whole.
_OVERRUN = 0.05


@dataclass
class Tally:
    """How far a run has come."""

    iterations: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_score: float | None = None


def rewards_by_opponent(episodes: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Columns of the log, from each recent episode's opponent and reward."""
    rewards = defaultdict(list)
    for name, reward in episodes:
        rewards[name].append(reward)
    return {f"episode_reward/{name}": fmean(rewards[name]) for name in sorted(rewards)}


class OneProcess:
    """The processes of a run that has just one. Rank 0 alone reads and writes the run's folder."""

    rank, size = 0, 1

    def mean(self, *values: float) -> list[float]:
        """Each value's mean over the ranks."""
        return list(values)

    def from_first(self, work: Callable[[], Value]) -> Value:
        """Do `work` on rank 0, and give every rank its result or its error."""
        return work()


class Trainer(ABC):
    """Its config has `rules`, `reward`, `seed`, `minutes`, `steps`, `threads` and `baselines`.

    It also gives `members`, its opponents' names with their shares, and their `table_rules`.
    """

    kind: ClassVar[str]
    # Whether the budget of minutes includes evaluations. If so, it leaves out the first iteration.
    evaluations_count: ClassVar[bool]
    sizes: ClassVar[tuple[str, ...]]  # the settings that decide how much memory it takes
    evaluation_deals: int  # 0: never evaluate
    prefers_later = False  # whether a later agent is the best unless it is clearly worse

    def __init__(self, config: Any, ranks: OneProcess | None = None) -> None:
        self.config, self.ranks, self.tally = config, ranks or OneProcess(), Tally()

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        config, tally = self.config, self.tally
        spent = tally.steps / config.steps if config.steps else tally.seconds / 60 / config.minutes
        return min(spent, 1.0)

    def ends_rollout(self, made: int, to_come: int) -> bool:
        """Whether the budget cuts short a rollout that has `made` so many decisions."""
        budget, spent = self.config.steps, self.tally.steps + made
        return (
            bool(budget and made) and spent >= budget and spent + to_come > budget * (1 + _OVERRUN)
        )

    def opponents(self) -> list[str]:
        """The names of the agents that it trains against, besides itself."""
        return list(dict.fromkeys(name for name, _ in self.config.members))

    def start(self) -> None:  # noqa: B027
        """Prepare a run that has no saved state."""

    @abstractmethod
    def iterate(self) -> dict[str, float]:
        """Play a rollout and learn from it. Counts it in the tally, and gives a row to log."""

    @abstractmethod
    def evaluations_due(self) -> int:
        """How many points of the schedule of evaluations the run has passed."""

    @abstractmethod
    def agent(self) -> Any:
        """The present policy, to evaluate."""

    @abstractmethod
    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        """That agent's tensors, and what its header needs beyond the rules and the tally."""

    @abstractmethod
    def state(self) -> dict[str, Tensors]:
        """All that a resumed run needs, in named parts."""

    @abstractmethod
    def restore(self, parts: dict[str, Tensors]) -> None:
        """Go on from a `state`, once the tally is restored."""
