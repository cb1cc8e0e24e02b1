"""The settings of `rummy train sb3`. Those that a file leaves out come from a preset."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from rummy_env import Rules
from rummy_env._support import files
from rummy_env.agents import is_built_in, shares
from rummy_training.runs.config import Source, build_config

Count = Annotated[int, Meta(ge=1, le=2**20)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

# What each network reads, unless `encoding` says otherwise.
_ENCODINGS = {"menu": "full_menu", "mlp": "planes", "cards": "planes", "grid": "planes"}
# The rollout buffer takes 5 to 10 KB a step.
_MOST_BUFFERED = 2**22


class Config(msgspec.Struct, kw_only=True):
    """Described in docs/reference/settings.md. `steps`, unless 0, is the budget."""

    rules: Rules
    opponent: str | tuple[str, ...] | dict[str, float]
    partner: str = ""
    reward: Literal["margin", "score", "win"]
    dense: bool
    minutes: Positive
    steps: Annotated[int, Meta(ge=0)] | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    device: Literal["auto", "cpu", "cuda"]
    threads: Annotated[int, Meta(ge=1, le=1024)]
    network: str
    encoding: str | None = None
    hidden: Annotated[list[Annotated[int, Meta(ge=1, le=8192)]], Meta(max_length=16)]
    num_envs: Count
    n_steps: Count
    batch_size: Annotated[int, Meta(ge=2)]
    n_epochs: Count
    learning_rate: Positive
    gamma: Share
    gae_lambda: Share
    clip_range: Positive
    ent_coef: Annotated[float, Meta(ge=0)]
    eval_every: Annotated[float, Meta(ge=0)]
    eval_deals: Annotated[int, Meta(ge=2, le=10**6)]
    baselines: Annotated[tuple[str, ...], Meta(min_length=1)] = ("greedy",)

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


def read_config(source: Source | None, changes: dict[str, Any]) -> Config:
    """Gaps are filled by sb3-grid for the grid, sb3 for others on the planes, and else sb3-menu.

    With no file the menus learn as in sb3-pool. A file that names no network means "mlp".
    """
    config = build_config(Config, source or "sb3-menu", changes, "sb3")
    preset = "sb3" if config.encoding == "planes" else "sb3-menu"
    preset = "sb3-grid" if config.network == "grid" else preset
    usual = "sb3-pool" if preset == "sb3-menu" else preset
    return build_config(Config, source or usual, changes, preset)
