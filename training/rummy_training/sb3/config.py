"""The settings of `rummy train sb3`. Those that a file leaves out come from the preset."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from rummy_env import Rules
from rummy_env.agents import is_scripted

Count = Annotated[int, Meta(ge=1, le=2**20)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

# The rollout buffer takes about 5 KB a step.
_MOST_BUFFERED = 2**22


class Config(msgspec.Struct, kw_only=True):
    """Described in configs/train/sb3.toml. With `steps`, that is the budget and not `minutes`."""

    rules: Rules
    opponent: str
    reward: Literal["margin", "score", "win"]
    dense: bool
    minutes: Positive
    steps: Annotated[int, Meta(ge=0)] | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    device: Literal["auto", "cpu", "cuda"]
    threads: Annotated[int, Meta(ge=1, le=1024)]
    network: Literal["mlp", "cards"]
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
        if is_scripted(self.opponent.lower()):
            self.opponent = self.opponent.lower()
        rollout = self.num_envs * self.n_steps
        if rollout > _MOST_BUFFERED:
            raise ValueError(f"num_envs * n_steps must be at most {_MOST_BUFFERED:,}")
        if rollout < 2 or rollout % self.batch_size == 1:
            raise ValueError(
                f"num_envs * n_steps = {rollout} with batch_size = {self.batch_size} leaves a "
                "minibatch of one step, whose advantage cannot be normalised"
            )
