"""The agents that a run's settings name: opponents, a partner, a teacher and baselines."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rummy_env.agents.identity import identity_of, parts_of
from rummy_training.loading import load_agent

# The deals that choose the best checkpoint. Report on others.
VALIDATION_SEED = 2**40


def names_at_table(config: Any) -> list[str]:
    """The opponents, and any partner or teacher."""
    return [*(name for name, _ in config.members), *_partner_and_teacher(config)]


class NamedAgents:
    """Loads them all, to tell who they are. A trainer loads its own to play with.

    Attributes:
        baselines: By their labels in the log. The last one chooses the best checkpoint.
        identities: Each one's identity, or None, by its name in the settings.
    """

    def __init__(self, config: Any) -> None:
        self._config, rules = config, config.table_rules[0]
        self._agents = {name: load_agent(name, rules) for name in names_at_table(config)}
        labels = _labels(config.baselines)
        self._agents |= {name: load_agent(name, config.rules, VALIDATION_SEED) for name in labels}
        self.baselines = {label: self._agents[name] for name, label in labels.items()}
        self.identities = {name: identity_of(agent) for name, agent in self._agents.items()}

    def parts(self, name: str) -> list[str]:
        """The built-in agents that play in one, such as a search and its guide."""
        return list(parts_of(self._agents[name]))

    def sat_with(self, opponents: Iterable[str]) -> list[str]:
        """These opponents, any partner or teacher, and the parts of them all."""
        names = [*opponents, *_partner_and_teacher(self._config)]
        return list(dict.fromkeys([*names, *(part for name in names for part in self.parts(name))]))


def _partner_and_teacher(config: Any) -> list[str]:
    return [name for setting in ("partner", "teacher") if (name := getattr(config, setting, ""))]


def _labels(baselines: tuple[str, ...]) -> dict[str, str]:
    """A file is labelled by its name alone, unless another shares that."""
    in_order = [*(name for name in baselines if name != baselines[-1]), baselines[-1]]
    short = {name: Path(name).name.replace(",", " ") for name in in_order}
    uses = Counter(short.values())
    return {name: label if label and uses[label] == 1 else name for name, label in short.items()}
