"""The settings of a self-play run."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np

from rummy_env import Rules
from rummy_env._support.files import nearest
from rummy_env.agents.pools import shares
from rummy_training.models.network import Shape

_NETWORKS = "grid", "rules", "adaptive"
_MOST_DECISIONS = 2**22  # in one rollout: about 25 GB


@dataclass(frozen=True)
class Mixed:
    """Other rules, under which a share of the games is played."""

    rules: Rules
    share: float


@dataclass(frozen=True, kw_only=True)
class Config:
    """Every setting, with its range and default. `docs/reference/settings.md` says what each does.

    Older run folders leave out the settings that were at their defaults. So before a default
    changes, `upgrade.py` must hold the old one.
    """

    rules: Rules = field(default_factory=Rules)
    tables: tuple[int, ...] = ()
    rules_by_players: tuple[Rules, ...] = ()
    mix: tuple[Mixed, ...] = ()
    random_share: Annotated[float, 0, 0.99] = 0.0
    reward: Literal["margin", "win", "match"] = "margin"
    seed: Annotated[int, 0, 2**63 - 1] = 0
    minutes: Annotated[float, 1e-3, 1e6] = 3.0
    steps: Annotated[int, 0, 10**15] = 0
    device: str = "auto"
    threads: Annotated[int, 0, 1024] = 0
    start_from: str = ""

    games: Annotated[int, 8, 65_536] = 2048
    shards: Annotated[int, 1, 1024] = 2
    rollout: Annotated[int, 2, 1024] = 16
    epochs: Annotated[int, 1, 100] = 1
    keep: Annotated[float, 0.01, 1] = 0.5
    learning_rate: Annotated[float, 0, 1e30] = 3e-3
    matrix_rate: Annotated[float, 0, 1e30] = 0.012
    weight_decay: Annotated[float, 0, 10] = 0.05
    entropy: Annotated[float, 0, 100] = 0.12
    final_entropy: Annotated[float, 0, 100] = 0.015
    gae_lambda: Annotated[float, 0, 1] = 0.86
    others_gae_lambda: Annotated[float, 0, 1] = 0.86
    clip: Annotated[float, 1e-3, 10] = 0.4
    value_weight: Annotated[float, 0, 1000] = 8.0
    all_seeing: bool = True
    remove_luck: bool = True
    averaging: Annotated[float, 0, 0.9999] = 0.96

    opponents: tuple[str, ...] | dict[str, float] = ("expert",)
    sample_opponents: bool = False
    opponent_share: Annotated[float, 0, 1] = 0.1
    snapshot_share: Annotated[float, 0, 1] = 0.05
    snapshot_every: Annotated[int, 1, 10**9] = 60
    snapshots: Annotated[int, 1, 100] = 8
    teacher: str = ""
    teacher_weight: Annotated[float, 0, 1000] = 1.0

    network: str = ""
    beliefs: bool = False
    card_width: Annotated[int, 1, 2048] = 32
    table_width: Annotated[int, 1, 2048] = 96
    move_width: Annotated[int, 1, 2048] = 64

    baselines: tuple[str, ...] = ("greedy", "expert")
    evaluations: Annotated[int, 1, 10_000] = 6
    evaluation_deals: Annotated[int, 2, 10**6] = 1000
    prefer_later: bool = True

    def __post_init__(self) -> None:
        for name, kind in Config.__annotations__.items():
            limits, value = getattr(kind, "__metadata__", None), getattr(self, name)
            if limits and not limits[0] <= value <= limits[1]:
                raise ValueError(f"{name} must be from {limits[0]} to {limits[1]}, not {value}")
        if self.opponent_share + self.snapshot_share > 1:
            raise ValueError("opponent_share and snapshot_share must add up to 1 or less")
        if not self.members and self.opponent_share:
            raise ValueError("opponents is empty, so opponent_share must be 0")
        if self.has_own_network and ":" not in self.network:
            hint = nearest(self.network, _NETWORKS)
            raise ValueError(f"network {self.network!r} is not ours, nor a module:Class; {hint}")
        if self.beliefs and self.network == "grid":
            raise ValueError("the network grid reads only the planes, so beliefs must be false")
        if not self.baselines:
            raise ValueError("baselines must name an agent, by which the best checkpoint is chosen")
        if self.games * self.rollout > _MOST_DECISIONS:
            raise ValueError(f"games times rollout must be at most {_MOST_DECISIONS:,}")
        if self.shards > self.games // 2:
            raise ValueError("shards must be at most half of games")
        if len(self.table_rules) > self.games:
            raise ValueError("tables has more entries than there are games")
        if not all(each.share > 0 for each in self.mix):
            raise ValueError("the shares in mix must be above 0")
        if (total := sum(each.share for each in self.mix) + self.random_share) >= 1:
            raise ValueError(f"mix and random_share must add up to less than 1, not {total:g}")
        if self.random_share and self.network != "rules":
            raise ValueError("random_share changes the house rules: set network=rules")
        if self.random_share and self.teacher:
            raise ValueError("a teacher may not know the rules of random_share: leave one out")
        for rules in self.games_by_rules:
            differing = dict(rules.house_rules.items() ^ self.rules.house_rules.items())
            if differing and self.network != "rules":
                raise ValueError(
                    f"the run's tables differ in the house rule {min(differing)}, which this "
                    "network cannot see: set network=rules"
                )
        if self.random_share and self.random_games < self.shards:
            raise ValueError("random_share gives some shard no game: raise it, or games")
        if min(self.games_by_rules.values()) < 1:
            raise ValueError("mix and random_share leave some rules no game: raise games")

    @property
    def members(self) -> list[tuple[str, float]]:
        """Each opponent, a pool's members apart, with its share of the games against opponents."""
        return [each for each in shares(self.opponents) if each[1]] if self.opponents else []

    @property
    def has_own_network(self) -> bool:
        """Whether `network` names a class of the user's."""
        return self.network not in ("", *_NETWORKS)

    @property
    def shape(self) -> Shape:
        return Shape(self.card_width, self.table_width, self.move_width)

    @property
    def table_rules(self) -> list[Rules]:
        """The rules of each equal share of the games."""
        own = {rules.players: rules for rules in self.rules_by_players}
        return [own.get(n) or self.rules.replace(players=n) for n in self.tables] or [self.rules]

    @property
    def random_games(self) -> int:
        return round(self.random_share * self.games)

    @property
    def games_by_rules(self) -> dict[Rules, int]:
        """How many of the other games are played under each of the rules."""
        tables, mixed = Counter(self.table_rules), Counter[Rules]()
        for each in self.mix:
            mixed[each.rules] += round(each.share * self.games)
        rest = self.games - self.random_games - mixed.total()
        edges = np.cumsum([0, *tables.values()]) * rest // tables.total()
        counts = dict(zip(tables, np.diff(edges).tolist(), strict=True))
        return counts | {rules: counts.get(rules, 0) + games for rules, games in mixed.items()}

    def games_in_shard(self, shard: int, shards: int) -> dict[Rules, range]:
        """Which of the games under each of the rules a shard has. Shards take them in turn."""
        own, before = {}, 0
        for rules, games in self.games_by_rules.items():
            own[rules], before = range((shard - before) % shards, games, shards), before + games
        return {rules: games for rules, games in own.items() if games}
