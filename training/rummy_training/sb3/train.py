"""MaskablePPO as a trainer: one seat, against fixed opponents."""

from collections import deque
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger

import rummy_env
from rummy_env.agents import Driver
from rummy_training.loading import load_agent
from rummy_training.measure.deals import derived_seed
from rummy_training.models.classes import find_class
from rummy_training.models.sb3_policies import describe_network, policy_for
from rummy_training.runs.process import seeded
from rummy_training.runs.trainer import OneProcess, Tensors, Trainer, rewards_by_opponent
from rummy_training.sb3.config import Config

_PASSED_ON = ("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef")


class Sb3Trainer(Trainer):
    kind, evaluations_count = "sb3", False
    sizes = "num_envs", "n_steps", "batch_size", "hidden"
    config: Config

    def __init__(self, config: Config, ranks: OneProcess | None = None) -> None:
        super().__init__(config, ranks)
        self.evaluation_deals = config.eval_deals if config.eval_every else 0
        if config.device == "cuda" and not torch.cuda.is_available():
            raise ValueError("device is 'cuda', but torch finds no GPU")
        names, shares = zip(*config.members, strict=True)
        agents = [load_agent(name, config.rules, config.seed) for name in names]
        # The settings' name for each, by the one that the environment's infos give.
        given = [Driver(agent, config.rules).name for agent in agents]
        self._names = dict(zip(given, names, strict=True))
        partner = load_agent(config.partner, config.rules, config.seed) if config.partner else None
        self._env = rummy_env.sb3_vec_env(
            config.num_envs,
            opponent=dict(zip(agents, shares, strict=True)) if len(set(shares)) > 1 else agents,
            partner=partner,
            rules=config.rules,
            reward=config.reward,
            dense=config.dense and config.reward != "win",
            encoding=config.encoding,
            dtype="int8" if config.encoding == "planes" else None,  # a quarter of the buffer
            threads=config.threads,
        )
        if ":" in config.network:
            find_class(config.network, MaskableActorCriticPolicy, may_import=True)
        self._network = describe_network(config.network, list(config.hidden), config.encoding)
        policy, keywords = policy_for(self._network)
        with seeded(config.seed):  # given the seed, SB3 would change CUDA's settings for good
            self.model = MaskablePPO(
                policy,
                self._env,
                device="cpu" if config.device == "auto" else config.device,
                stats_window_size=1000,
                policy_kwargs=keywords,
                **{name: getattr(config, name) for name in _PASSED_ON},
            )
        self.model.lr_schedule = lambda _: config.learning_rate * (1 - self.progress)
        self._episodes: deque[tuple[str, float]] = deque(maxlen=1000 * len(agents))
        self.model.set_logger(Logger(None, []))
        self._deal()

    def _deal(self) -> None:
        """Game i gets the seed plus i, so each run and each resumption starts far from the rest."""
        seed, iterations = self.config.seed, self.tally.iterations
        self._env.seed(derived_seed("sb3", seed, iterations) if iterations else (seed + 1) << 24)

    def iterate(self) -> dict[str, float]:
        model, steps = self.model, self._plan_rollout()
        with seeded(self.config.seed, self.tally.iterations):  # SB3 draws on global generators
            # Checking every distribution is slow; the weights are checked after the update instead.
            validates = torch.distributions.Distribution._validate_args
            torch.distributions.Distribution.set_default_validate_args(False)
            try:
                model.learn(
                    steps, self._note_episodes, reset_num_timesteps=False, log_interval=2**62
                )
            finally:
                torch.distributions.Distribution.set_default_validate_args(validates)
        if not all(weights.isfinite().all() for weights in model.policy.parameters()):
            raise FloatingPointError("the weights are no longer numbers")
        self.tally.iterations += 1
        self.tally.steps += steps
        logged = {name.removeprefix("train/"): x for name, x in model.logger.name_to_value.items()}
        row = {
            "policy_loss": logged["policy_gradient_loss"],
            "value_loss": logged["value_loss"],
            "own_value_loss": logged["value_loss"],  # this critic sees no hidden cards
            "entropy": -logged["entropy_loss"],
            "clipped": logged["clip_fraction"],
        } | {name: logged[name] for name in ("approx_kl", "explained_variance", "learning_rate")}
        if episodes := model.ep_info_buffer:
            row["episode_reward"] = np.mean([episode["r"] for episode in episodes])
            row["episode_length"] = np.mean([episode["l"] for episode in episodes])
        return row | rewards_by_opponent(self._episodes)

    def _note_episodes(self, step: dict[str, Any], _: Any) -> bool:
        """By the infos, which also tell of episodes that ended before the learner's first move."""
        for info in step["infos"] if len(self._names) > 1 else ():
            if "episode" in info:
                self._episodes.append((self._names[info["opponent"]], info["episode"]["r"]))
        return True

    def _plan_rollout(self) -> int:
        """Fit the next rollout to the budget, and return its decisions."""
        config, model = self.config, self.model
        whole = config.num_envs * config.n_steps
        shorter = range(config.num_envs, whole, config.num_envs)
        steps = next((made for made in shorter if self.ends_rollout(made, whole - made)), whole)
        model.n_steps = model.rollout_buffer.buffer_size = steps // config.num_envs
        model.normalize_advantage = steps % config.batch_size != 1  # one step has no spread
        return steps

    def evaluations_due(self) -> int:
        return int(self.tally.seconds // (self.config.eval_every or np.inf))

    def agent(self) -> Any:
        return rummy_env.as_agent(self.model.policy)

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        return self.model.policy.state_dict(), {"network": self._network}

    def state(self) -> dict[str, Tensors]:
        moments = self.model.policy.optimizer.state_dict()["state"]
        return {"policy": self.checkpoint()[0]} | {f"adam{n}": each for n, each in moments.items()}

    def restore(self, parts: dict[str, Tensors]) -> None:
        policy = self.model.policy
        policy.load_state_dict(parts.pop("policy"))
        moments = {int(name.removeprefix("adam")): each for name, each in parts.items()}
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})
        self._deal()
