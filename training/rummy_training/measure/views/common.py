"""What the views share: their figures of strength, and the settings that repeat them.

A result works its attributes out from the table when it is made. It keeps no row, since those hold
the agents, and so it can be pickled.
"""

import json
import sys
from collections.abc import Iterable
from typing import Any

from rummy_env import Rules, spec
from rummy_training.measure import wording
from rummy_training.measure.luck import LEAST_FOR_LUCK
from rummy_training.measure.notes import Note, Remark, notes_on
from rummy_training.measure.report.document import Grid
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.table import Table
from rummy_training.measure.wording import PERCENT, POINTS, span
from rummy_training.outputs import package_versions

FORMAT = 1
WINS_GAINED = "Wins", "win_rate", f"+{PERCENT}"
_NOT_IN_JSON = {"remarks", "worst_games", "margins", "raw_margins", "wins"}


class Figures:
    """Its attributes are its JSON, but for the bulky ones."""

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in _shown(self).items())
        return f"{type(self).__name__}({shown})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _shown(other) == _shown(self)

    def __hash__(self) -> int:
        return hash(type(self))


class Strength(Figures):
    """A margin is the agent's final total minus the others' mean, or the other team's total, in
    points a game. The raw margin is that of the games' own results. Intervals are 95%.
    """

    def __init__(self, *seeds: Table, among: int = 1) -> None:
        """An agent's rows, one for each seed, and then those of any agent to subtract."""
        margins, wins = [rows.margins() for rows in seeds], [rows.wins() for rows in seeds]
        raw = [Sample(each.games) for each in margins]
        self.margin, self.margin_ci = estimate(*margins, among=among)
        self.raw_margin, self.raw_margin_ci = estimate(*raw, among=among)
        self.win_rate, self.win_rate_ci = estimate(*wins, among=among)


class Measurement(Figures):
    """How the games were played, which is all that is needed to repeat them.

    `mismatches` has the rules that an agent trained on, where they are not those played.
    """

    def __init__(self, table: Table, mixed: bool, partial: bool, *notes: Note) -> None:
        how = table[0].conditions
        self.rules, self.seed, self.adjust_luck = how.rules, how.seed, how.adjust_luck
        self.on_illegal, self.retries = how.on_illegal, how.retries
        self.mixed, self.partial = bool(mixed), partial
        self.mismatches = {each.name: each.mismatch for each in table.entrants if each.mismatch}
        self.versions = versions(how.rules)
        self.remarks = *[Remark.PARTIAL()] * partial, *notes, *notes_on(table)

    def to_json(self) -> str:
        """What its command prints with `--json`."""
        return json.dumps({"format": FORMAT, **_shown(self)}, indent=2, default=_shown)

    def _is_adjusted(self, deals: int) -> bool:
        return self.adjust_luck and deals >= LEAST_FOR_LUCK

    def _to_repeat(self, more: str, agents: Iterable[tuple[str, str]]) -> list[str]:
        """`agents` are names with their versions."""
        tables = "; mixed tables" * self.mixed
        return [
            f"{wording.rules_in_brief(self.rules)}{tables}; seed {self.seed}{more}",
            "; ".join(own if own.startswith(name) else f"{name} ({own})" for name, own in agents),
            wording.listed(self.versions, " "),
        ]


def versions(rules: Rules) -> dict[str, str]:
    torch = ["torch"] * bool(sys.modules.get("torch"))
    return {"environment": str(spec(rules).version)} | package_versions(*torch)


def strength_grid(
    title: str,
    heads: list[str],
    rows: Iterable[tuple[list[str], Any]],
    is_adjusted: bool,
    rate: tuple[str, str, str] = ("Wins", "win_rate", PERCENT),
) -> Grid:
    """Each row is some cells and then its figures. `rate` is a head, a field and a format."""
    head, name, how = rate
    margin = ["Adjusted", "95% interval", "Raw"] if is_adjusted else ["Margin", "95% interval"]
    cells = [
        [*first, f"{each.margin:{POINTS}}", span(each.margin_ci, POINTS)]
        + [f"{each.raw_margin:{POINTS}}"] * is_adjusted
        + [f"{getattr(each, name):{how}}", span(getattr(each, f"{name}_ci"), how)]
        for first, each in rows
    ]
    return Grid(title, [*heads, *margin, head, "95% interval"], cells)


def _shown(part: Any) -> dict[str, Any]:
    fields = part.to_dict() if isinstance(part, Rules) else vars(part)
    return {name: wording.exact(fields[name]) for name in fields if name not in _NOT_IN_JSON}
