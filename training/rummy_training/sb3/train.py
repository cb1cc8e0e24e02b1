"""One run of MaskablePPO: a budget, a progress bar, logs, evaluations and checkpoints."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

import rummy_env
from rummy_env.agents import is_scripted
from rummy_training import checkpoint, evaluate, load_agent, runs
from rummy_training.models.sb3_agent import PolicyAgent
from rummy_training.models.sb3_policies import describe_network, policy_for
from rummy_training.sb3.config import Config

__all__ = ["train"]

_SAVE_EVERY = 20  # seconds
# Far from the seeds that people pass to `rummy eval`, so those deals stay unseen.
_EVAL_SEED = 2**40 + 3


def train(
    config: Config, out: str | os.PathLike[str] | None = None, overwrite: bool = False
) -> Path:
    """Train until the budget is spent, and return the run's folder. Ctrl-C saves first."""
    if config.device == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is 'cuda', but torch finds no GPU")
    with _torch_settings(config.threads):
        model = _model(config)  # before the folder, so that a bad setting leaves nothing behind
        folder = runs.create_run(out, config, kind="sb3", overwrite=overwrite)
        columns = (BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}"))
        with runs.RunLog(folder) as log, Progress(*columns, console=Console(stderr=True)) as bar:
            watch = _Watch(config, folder, log, bar)
            model.lr_schedule = lambda _: config.learning_rate * max(0, 1 - watch.progress)
            try:
                model.learn(2**62, callback=watch, log_interval=2**62)
            except KeyboardInterrupt:
                watch.save()
                bar.print(f"Saved {folder / 'latest.safetensors'}", markup=False)
                raise
    return folder


@contextmanager
def _torch_settings(threads: int) -> Iterator[None]:
    before = torch.get_num_threads(), torch.distributions.Distribution._validate_args
    torch.set_num_threads(threads)
    # Checking every distribution is slow; the weights are checked after each update instead.
    torch.distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        torch.distributions.Distribution.set_default_validate_args(before[1])


def _model(config: Config) -> MaskablePPO:
    name, rules = config.opponent, config.rules
    opponent = (
        name if is_scripted(name) and ":" not in name else load_agent(name, rules, config.seed)
    )
    env = rummy_env.sb3_vec_env(
        config.num_envs,
        opponent=opponent,
        rules=rules,
        reward=config.reward,
        dense=config.dense and config.reward != "win",
    )
    policy, keywords = policy_for(describe_network(config.network, config.hidden))
    model = MaskablePPO(
        policy,
        env,
        learning_rate=config.learning_rate,
        n_steps=config.n_steps,
        batch_size=config.batch_size,
        n_epochs=config.n_epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        clip_range=config.clip_range,
        ent_coef=config.ent_coef,
        stats_window_size=1000,
        policy_kwargs=keywords,
        seed=config.seed,
        device=config.device,
    )
    model.set_logger(Logger(None, []))
    # SB3 gives game i the seed + i, so runs with neighbouring seeds would share their deals.
    env.seed((config.seed + 1) << 24)
    return model


class _Watch(BaseCallback):
    """Runs between updates. Its clock stands still meanwhile, so it counts training alone."""

    model: MaskablePPO

    def __init__(self, config: Config, folder: Path, log: runs.RunLog, bar: Progress) -> None:
        super().__init__()
        self.config, self.folder, self.log, self.bar = config, folder, log, bar
        self.task = bar.add_task("starting", total=1)
        self.steps = 0
        self.seconds = self.saved_at = self.evaluated_at = self.resumed = 0.0

    @property
    def progress(self) -> float:
        if self.config.steps is not None:
            return self.steps / self.config.steps
        return self.seconds / (60 * self.config.minutes)

    def _on_step(self) -> bool:
        return self.progress < 1

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps:
            self.seconds += time.perf_counter() - self.resumed
            self.steps = self.model.num_timesteps
            self._after_update()
        else:
            self.save()
        self.resumed = time.perf_counter()

    def _after_update(self) -> None:
        self._check_weights()
        finished = self.progress >= 1
        if finished or self.seconds - self.saved_at >= _SAVE_EVERY:
            self.save()
        row = {"seconds": self.seconds, "steps_per_second": self.steps / self.seconds}
        row |= {name.removeprefix("train/"): x for name, x in self.logger.name_to_value.items()}
        status = f"{self.seconds:.0f} s, {self.steps:,} steps, {row['steps_per_second']:,.0f}/s"
        if episodes := self.model.ep_info_buffer:
            row["episode_reward"] = float(np.mean([episode["r"] for episode in episodes]))
            row["episode_length"] = float(np.mean([episode["l"] for episode in episodes]))
            status += f", reward {row['episode_reward']:+.2f}"
        every = self.config.eval_every
        if every and (finished or self.seconds // every > self.evaluated_at // every):
            row |= self._evaluate()
        self.log.write(self.steps, row)
        self.bar.update(self.task, completed=min(self.progress, 1), description=status)

    def _evaluate(self) -> dict[str, float]:
        self.evaluated_at = self.seconds
        rules = self.config.rules
        agent = PolicyAgent(self.model.policy, rules)
        result = evaluate(agent, "greedy", rules, self.config.eval_deals, _EVAL_SEED)[0]
        low, high = result.margin_ci
        self.bar.print(
            f"{self.seconds:5.0f} s {self.steps:12,} steps: "
            f"{result.margin:+.1f} points against greedy ({low:+.1f} to {high:+.1f})",
            highlight=False,
        )
        return {
            "margin_greedy": result.margin,
            "margin_greedy_low": low,
            "margin_greedy_high": high,
        }

    def _check_weights(self) -> None:
        if not all(weights.isfinite().all() for weights in self.model.policy.parameters()):
            raise ValueError(
                f"the weights turned to NaN by step {self.steps:,}; try a lower learning_rate. "
                f"The last good checkpoint is in {self.folder}"
            )

    def save(self) -> None:
        self._check_weights()
        self.saved_at = self.seconds
        checkpoint.save(
            self.folder / "latest.safetensors",
            self.model.policy.state_dict(),
            kind="sb3",
            rules=self.config.rules,
            steps=self.steps,
            seconds=self.seconds,
            network=describe_network(self.config.network, self.config.hidden),
        )
