"""The settings of `rummy train sb3`."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from rummy_env import Rules
from rummy_env._support import files
from rummy_env.agents.pools import shares
from rummy_env.agents.registry import is_built_in

Count = Annotated[int, Meta(ge=1, le=2**20)]
Width = Annotated[int, Meta(ge=1, le=8192)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

# What each network reads, unless `encoding` says otherwise.
_ENCODINGS = {"menu": "full_menu", "mlp": "planes", "cards": "planes", "grid": "planes"}
# The rollout buffer takes 5 to 10 KB a step.
_MOST_BUFFERED = 2**22


class Config(msgspec.Struct, kw_only=True):
    """Described in docs/reference/settings.md. `steps`, unless 0, is the budget."""

    rules: Rules = msgspec.field(default_factory=Rules)
    opponent: str | tuple[str, ...] | dict[str, float] = "training-v1"
    partner: str = ""
    reward: Literal["margin", "score", "win"] = "margin"
    dense: bool = True
    minutes: Positive = 3.0
    steps: Annotated[int, Meta(ge=0)] = 0
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    device: Literal["auto", "cpu", "cuda"] = "cpu"
    threads: Annotated[int, Meta(ge=1, le=1024)] = 1
    network: str = "menu"
    encoding: str = ""
    hidden: Annotated[tuple[Width, ...], Meta(max_length=16)] = (64, 64)
    num_envs: Count = 256
    n_steps: Count = 12
    batch_size: Annotated[int, Meta(ge=2)] = 512
    n_epochs: Count = 1
    learning_rate: Positive = 3e-3
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip_range: Positive = 0.2
    ent_coef: Annotated[float, Meta(ge=0)] = 0.02
    eval_every: Annotated[float, Meta(ge=0)] = 60.0
    eval_deals: Annotated[int, Meta(ge=2, le=10**6)] = 1000
    baselines: Annotated[tuple[str, ...], Meta(min_length=1)] = ("greedy", "training-v1")

    def __post_init__(self) -> None:
        if isinstance(self.opponent, str) and is_built_in(self.opponent.lower()):
            self.opponent = self.opponent.lower()
        shares(self.opponent)
        if ":" not in self.network:
            self.network = self.network.strip().lower()
            files.check_keys({self.network: None}, _ENCODINGS, "network")
        encoding = self.encoding or _ENCODINGS.get(self.network, "full_menu")
        self.encoding = encoding.strip().lower().removesuffix("-v0")
        if self.network in ("cards", "grid") and self.encoding != "planes":
            raise ValueError(f"the network {self.network} reads the planes, not {self.encoding}")
        if self.network == "menu" and self.encoding == "planes":
            raise ValueError("the network menu cannot read the planes; choose mlp, cards or grid")
        rollout = self.num_envs * self.n_steps
        if rollout > _MOST_BUFFERED:
            raise ValueError(f"num_envs * n_steps must be at most {_MOST_BUFFERED:,}")
        if rollout < 2 or rollout % self.batch_size == 1:
            raise ValueError(
                f"num_envs * n_steps = {rollout} with batch_size = {self.batch_size} leaves a "
                "minibatch of one step, whose advantage cannot be normalised"
            )

    @property
    def members(self) -> list[tuple[str, float]]:
        """Each opponent, a pool's members apart, with its share of the games."""
        return [each for each in shares(self.opponent) if each[1]]

    @property
    def table_rules(self) -> list[Rules]:
        return [self.rules]
