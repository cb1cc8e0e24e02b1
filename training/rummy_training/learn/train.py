"""Self-play: an iteration plays a `rollout`, and then `ppo` learns from it."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import torch

from rummy_env._support.threads import share_out, usable_cores
from rummy_env.agents import PolicyValueAgent
from rummy_env.agents.networks.shipped import weights_file
from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.learn.games import AGENT, Games
from rummy_training.learn.ppo import Loss, Optimiser, update
from rummy_training.learn.rollout import Collector, Rollout, actor_for, compiled
from rummy_training.models.classes import find_class
from rummy_training.models.critics import SEATS
from rummy_training.models.network import Network
from rummy_training.models.reading_network import ReadingNetwork
from rummy_training.models.selfplay_agent import NETWORKS, NetworkAgent, header_for, load_network
from rummy_training.runs.process import seeded, torch_threads
from rummy_training.runs.trainer import Tensors, Trainer, rewards_by_opponent

# The warm-up ends at whichever comes first, or it would use up a short budget.
_WARM_UP_ITERATIONS, _WARM_UP_SHARE = 3, 0.1


class Learner(Trainer):
    """The network, its running average, the optimiser, the pool of snapshots and the games."""

    kind, evaluations_count = "selfplay", True
    sizes = "games", "rollout", "card_width", "table_width", "move_width"
    config: Config
    ranks: Ranks

    def __init__(self, config: Config, ranks: Ranks | None = None) -> None:
        super().__init__(config, ranks := ranks or Ranks())
        self.evaluation_deals, self.prefers_later = config.evaluation_deals, config.prefer_later
        ranks.use_device(config.device)
        opponents: Any = tuple(ranks.agent_names(list(config.opponents)))
        if isinstance(config.opponents, dict):
            opponents = dict(zip(opponents, config.opponents.values(), strict=True))
        (teacher,) = ranks.agent_names([config.teacher]) if config.teacher else [""]
        self._playing = dataclasses.replace(config, opponents=opponents, teacher=teacher)
        base = ReadingNetwork if config.beliefs else Network
        kind = NETWORKS.get(f"network={config.network}", base)
        if config.has_own_network:
            kind = find_class(config.network, base, may_import=True)
        with seeded(config.seed):
            self.network = kind(config.shape).under(config.rules).to(ranks.device)
        self.average = copy.deepcopy(self.network).requires_grad_(False).eval()
        self._snapshot = copy.deepcopy(self.average)
        self.pool = [copy.deepcopy(self.network.state_dict())]
        self.optimiser = Optimiser(self.network, config, ranks)
        Rollout(config.rollout, config.games)  # too little memory shows now, before a run is begun
        self._deal()

    def _deal(self) -> None:
        """Games in progress are not saved, so a resumed run deals new ones."""
        config, events = self._playing, self.network.reads_events
        # In words of 32 bits, or a large seed would spill into the rank's place.
        high, low = divmod(config.seed, 2**32)
        self._random = np.random.default_rng([low, self.ranks.rank, self.tally.iterations, high])
        # A network of the user's may draw on the global generators.
        shards = 1 if config.has_own_network else config.shards
        self._streams = self._random.spawn(shards) if shards > 1 else [self._random]
        self.collectors = [
            Collector(config, shard, shards, stream, events)
            for shard, stream in enumerate(self._streams)
        ]

    @property
    def _games(self) -> list[Games]:
        return [games for each in self.collectors for games in each.groups]

    def iterate(self) -> dict[str, float]:
        self.tally.iterations += 1
        if self.config.has_own_network:
            with seeded(self.config.seed, self.ranks.rank, self.tally.iterations):  # its dropout
                return self._iterate(1)
        if len(self.collectors) == 1:
            return self._iterate(1)
        # Torch is set to one thread by `threads=1`, by OMP_NUM_THREADS or by a lack of cores.
        threads = self.config.threads or (usable_cores() if torch.get_num_threads() > 1 else 1)
        # Torch's own threads would split each small product, and round as their number decides.
        with torch_threads(1):
            return self._iterate(min(threads, len(self.collectors)))

    def collect(self, threads: int = 1) -> list[Rollout]:
        """A rollout from each shard."""
        config, network = self.config, self.network.eval()
        actors = actor_for(network), actor_for(self._snapshot)
        # The ranks must agree on each step of a rollout that may be the last, and only then.
        most = config.games * config.rollout * self.ranks.size
        ends = self._ends_together if self.ends_rollout(most, 0) else None
        if ends or not all(games.is_thread_safe for games in self._games):
            threads = 1
        return _map(threads, lambda each: each.collect(network, actors, ends), self.collectors)

    def _iterate(self, threads: int) -> dict[str, float]:
        config, number, remaining = self.config, self.tally.iterations, 1 - self.progress
        self._snapshot.load_state_dict(self.pool[self._random.integers(len(self.pool))])
        for collector in self.collectors:
            collector.draw_rules(number)
        rollouts, thread_map = self.collect(threads), partial(_map, threads)
        self.tally.steps += self.ranks.total(sum(each.decisions for each in rollouts))[0]

        warmth = max(number / _WARM_UP_ITERATIONS, self.progress / _WARM_UP_SHARE)
        scale = remaining * min(1.0, warmth)
        self.optimiser.set_rate_scale(scale)
        shards, network = [*zip(rollouts, self._streams, strict=True)], self.network.train()
        losses = thread_map(lambda shard: Loss(network, config, remaining, *shard), shards)
        row = update(losses, self.optimiser, config.epochs, self._random, thread_map)

        # The average spans at most a tenth of the run so far, or it would lag early on.
        weight = min(1.0, max(1 - config.averaging, 10 / number))
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest.detach(), weight)
        for kept, buffer in zip(self.average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(buffer)
        if number % config.snapshot_every == 0:
            self.pool = [*self.pool, copy.deepcopy(self.network.state_dict())][-config.snapshots :]
        return row | {"learning_rate": config.learning_rate * scale} | self._recent_episodes()

    def _recent_episodes(self) -> dict[str, float]:
        """The mean reward and number of decisions of the learner's seat, once an episode ended."""
        episodes = [episode for each in self.collectors for episode in each.episodes]
        means = np.mean(episodes, 0) if episodes else ()
        row = dict(zip(("episode_reward", "episode_length"), means, strict=False))
        if len(members := self.config.members) > 1:
            played = ((int(kind) - AGENT, reward) for reward, _, kind in episodes if kind >= AGENT)
            row |= rewards_by_opponent((members[place][0], reward) for place, reward in played)
        return row

    def _ends_together(self, made: int, to_come: int) -> bool:
        """Each shard stops at its own share of the budget."""
        shards = len(self.collectors)
        return self.ends_rollout(*self.ranks.total(made * shards, to_come * shards))

    def evaluations_due(self) -> int:
        return int(self.progress * self.config.evaluations)

    def opponents(self) -> list[str]:
        kinds = np.unique(np.concatenate([games.opponents for games in self._games]))
        return list(dict.fromkeys(self.config.members[k - AGENT][0] for k in kinds[kinds >= AGENT]))

    def agent(self) -> PolicyValueAgent:
        rules = self.config.rules
        return compiled(self.average, rules) or NetworkAgent(self.average, rules)

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        config, header = self.config, header_for(self.average)
        if config.has_own_network:
            header["class"] = config.network
        header["players"] = {rules.players for rules in (config.rules, *config.games_by_rules)}
        if config.mix:
            header["mixed_rules"] = [rules.to_dict() for rules in config.games_by_rules]
        if config.random_share:
            header |= {"players": set(range(2, SEATS + 1)), "random_rules": True}
        if config.rules_by_players:
            header["rules_by_players"] = [rules.to_dict() for rules in config.rules_by_players]
        return self.average.state_dict(), header

    def state(self) -> dict[str, Tensors]:
        return {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        } | {f"pool{number}": weights for number, weights in enumerate(self.pool)}

    def restore(self, parts: dict[str, Tensors]) -> None:
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        self.optimiser.load_state_dict(parts.pop("optimiser", {}))
        self.pool = [parts.pop(f"pool{number}") for number in range(len(parts))]
        self._deal()

    def start(self) -> None:
        if self.config.start_from:
            weights = self.ranks.from_first(self._starting_weights)
            self.restore(dict.fromkeys(("network", "average", "pool0"), weights))

    def _starting_weights(self) -> Tensors:
        name = self.config.start_from
        _, network = load_network(weights_file(name) or name)
        settings, ours = {kind: setting for setting, kind in NETWORKS.items()}, type(self.network)
        extends = ours in settings and issubclass(ours, ReadingNetwork)
        extends &= type(network) in ours.__mro__[1:]
        if type(network) is not ours and not extends:
            setting = settings.get(type(network), "network to that class")
            raise ValueError(f"{name} holds a {type(network).__name__}; set {setting}")
        if network.shape != self.config.shape:
            widths = [f"{part}_width={n}" for part, n in dataclasses.asdict(network.shape).items()]
            raise ValueError(f"to start from {name}, set {', '.join(widths)}")
        if extends:
            return cast(ReadingNetwork, self.network).extending(network)
        return network.state_dict()


def _map(threads: int, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    def in_thread(part: Any) -> Any:
        torch.get_num_threads()  # a new thread takes up torch's setting only when it is asked
        return work(part)

    return share_out(threads, in_thread, parts)
