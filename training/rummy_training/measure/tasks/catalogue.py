"""The tasks. Each is frozen under its version: other rules, opponents or deals need a new one."""

from typing import NamedTuple

from rummy_env import Rules
from rummy_env._support.files import check_keys
from rummy_env.agents import POOLS

CHAMPION, TEST_POOL = "champion-v2", POOLS["test-v1"]


class Contest(NamedTuple):
    """One opponent in every other seat, or one for each seat. It has deals of its own."""

    name: str
    opponents: tuple[str, ...]
    rules: Rules


class Task(NamedTuple):
    """The score is the mean over `contests`, each of so many `deals`.

    `champion` is played beside them, unless they are against the champion themselves.
    """

    name: str
    description: str
    deals: int
    contests: tuple[Contest, ...]
    champion: Contest | None = None
    unit: str = "deals"
    measure: str = "margin"  # or "win_rate"

    @property
    def all_contests(self) -> tuple[Contest, ...]:
        return (*self.contests, *filter(None, [self.champion]))

    @property
    def own_rules(self) -> Rules:
        """Those that an agent should have trained on."""
        return self.champion.rules if self.champion else Rules()

    @property
    def held_out(self) -> tuple[str, ...]:
        """The opponents that an agent must not have met."""
        own = (name for each in self.contests for name in each.opponents if name != CHAMPION)
        return tuple(dict.fromkeys([*TEST_POOL, *own]))

    @property
    def adjusts_luck(self) -> bool:
        return self.measure == "margin" and self.unit != "positions"


def _tables(rules: Rules, *gaps: int) -> tuple[tuple[Contest, ...], Contest]:
    """A table for each test opponent, with those so far after it in the pool; and the champion."""
    tables = [tuple(TEST_POOL[(first + gap) % 8] for gap in (0, *gaps)) for first in range(8)]
    contests = tuple(Contest(" + ".join(table), table, rules) for table in tables)
    return contests, Contest(CHAMPION, (CHAMPION,), rules)


# All for two, so that a model of any inputs can play them.
_OTHER_RULES = {
    "no final discard": Rules(final_discard=False),
    "pips": Rules(scoring="pips"),
    "ten cards": Rules(hand_size=10),
    "no lay-offs": Rules(layoffs="none"),
    "no jokers, top card owed": Rules(jokers=0, top_discard="must_play"),
    "a round of pagat": Rules(hand_size=13, scoring="pips", final_discard=False),
}

ROUND = Task("round-v1", "points a round against test-v1", 1536, *_tables(Rules()))
_MATCHES = _tables(Rules(target=500))
MATCH = Task("match-v1", "of matches to 500 against test-v1", 256, *_MATCHES, measure="win_rate")
_FOURS = _tables(Rules(players=4), 1, 3)  # each sits at three tables, and no two meet twice
TABLE = Task("table-v1", "points a round at tables of four from test-v1", 512, *_FOURS)
_CHANGED = tuple(Contest(name, (CHAMPION,), rules) for name, rules in _OTHER_RULES.items())
TRANSFER = Task(
    "transfer-v1", f"points a round against {CHAMPION} under six other rule sets", 1024, _CHANGED
)
_ASKED = (Contest("positions", (), Rules()),)
POSITIONS = Task(
    "positions-v1", "points a decision, in priced positions", 1000, _ASKED, unit="positions"
)
# Six of the family habits-v1 that its pool lacks, which between them have all its habits; three
# with other habits; and three sound networks.
_SERIES, _UNKNOWN = Rules(rounds=10), (
    *(f"habits-{seed}-v1" for seed in (1000, 1001, 1002, 1003, 1006, 1009)),
    "skimmer-v1", "spender-v1", "miser-v1", "belief-net-v1", "margin-net-v1", "table-net-v1",
)  # fmt: skip
ADAPT = Task(
    "adapt-v1",
    "points a round in series of ten against twelve held-out opponents",
    192,
    tuple(Contest(name, (name,), _SERIES) for name in _UNKNOWN),
    Contest(CHAMPION, (CHAMPION,), _SERIES),
    unit="series",
)
TASKS = {task.name: task for task in (ROUND, MATCH, TABLE, TRANSFER, POSITIONS, ADAPT)}


def find_task(name: str) -> Task:
    """A name without a version means version 1, for good."""
    if name not in TASKS:
        check_keys({name: None}, [each.removesuffix("-v1") for each in TASKS], "task")
    return TASKS.get(name) or TASKS[f"{name}-v1"]
