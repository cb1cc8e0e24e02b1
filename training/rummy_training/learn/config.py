"""The settings of a self-play run."""

from dataclasses import dataclass, field
from typing import Any, Literal

from rummy_env import Rules
from rummy_training.models.network import Shape
from rummy_training.runs.config import OLD_KEYS

_RANGES = {
    "seed": (0, 2**63 - 1),
    "minutes": (1e-3, 1e6),
    "steps": (0, 10**15),
    "threads": (0, 1024),
    "games": (8, 65_536),
    "rollout": (2, 1024),
    "epochs": (1, 100),
    "learning_rate": (0, 1e30),
    "matrix_rate": (0, 1e30),
    "weight_decay": (0, 10),
    "entropy": (0, 100),
    "final_entropy": (0, 100),
    "gae_lambda": (0, 1),
    "others_gae_lambda": (0, 1),
    "clip": (1e-3, 10),
    "value_weight": (0, 1000),
    "averaging": (0, 0.9999),
    "opponent_share": (0, 1),
    "snapshot_share": (0, 1),
    "snapshot_every": (1, 10**9),
    "snapshots": (1, 100),
    "card_width": (1, 2048),
    "table_width": (1, 2048),
    "move_width": (1, 2048),
    "evaluations": (1, 10_000),
    "evaluation_deals": (2, 10**6),
}
_MOST_DECISIONS = 2**22  # in one rollout: about 15 GB


class _TakesOldKeys(type):
    def __call__(cls, *args: Any, **settings: Any) -> Any:
        old = {new: settings.pop(key) for key, new in OLD_KEYS.items() if key in settings}
        return super().__call__(*args, **settings | old)


@dataclass(frozen=True)
class Config(metaclass=_TakesOldKeys):
    """Every setting, with its default. `docs/training.md` says what each does."""

    rules: Rules = field(default_factory=Rules)
    tables: tuple[int, ...] = ()
    reward: Literal["margin", "win"] = "margin"
    seed: int = 0
    minutes: float = 3.0
    steps: int = 0
    device: str = "auto"
    threads: int = 0
    start_from: str = ""

    games: int = 1024
    rollout: int = 24
    epochs: int = 1
    learning_rate: float = 3e-3
    matrix_rate: float = 0.015
    weight_decay: float = 0.05
    entropy: float = 0.1
    final_entropy: float = 0.02
    gae_lambda: float = 0.88
    others_gae_lambda: float = 0.88
    clip: float = 0.2
    value_weight: float = 2.0
    all_seeing: bool = True
    remove_luck: bool = True
    averaging: float = 0.0

    opponents: tuple[str, ...] = ("expert",)
    opponent_share: float = 0.25
    snapshot_share: float = 0.125
    snapshot_every: int = 25
    snapshots: int = 8

    card_width: int = 32
    table_width: int = 96
    move_width: int = 64

    baselines: tuple[str, ...] = ("greedy", "expert")
    evaluations: int = 6
    evaluation_deals: int = 1000

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(
                    f"{name} must be from {least} to {most}, not {getattr(self, name)}"
                )
        if self.opponent_share + self.snapshot_share > 1:
            raise ValueError("opponent_share and snapshot_share must add up to 1 or less")
        if self.opponent_share and not self.opponents:
            raise ValueError("opponents is empty, so opponent_share must be 0")
        if not self.baselines:
            raise ValueError("baselines must name an agent, by which the best checkpoint is chosen")
        if self.games * self.rollout > _MOST_DECISIONS:
            raise ValueError(f"games times rollout must be at most {_MOST_DECISIONS:,}")
        if len(self.table_rules) > self.games:
            raise ValueError("tables has more entries than there are games")

    @property
    def shape(self) -> Shape:
        return Shape(self.card_width, self.table_width, self.move_width)

    @property
    def table_rules(self) -> list[Rules]:
        """The rules of each equal share of the games."""
        return [self.rules.replace(players=players) for players in self.tables] or [self.rules]
