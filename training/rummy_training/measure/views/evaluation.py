"""One agent against each of several opponents, every deal played from every seat."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from rummy_env import Game, Rules
from rummy_training.measure import entrants
from rummy_training.measure.deals import (
    DEFAULT_DEALS,
    MAX_DEALS,
    checked_deals,
    deal_seed,
)
from rummy_training.measure.entrants import AgentOrName
from rummy_training.measure.notes import Remark, in_words
from rummy_training.measure.play.job import Job
from rummy_training.measure.report.document import Grid, Report
from rummy_training.measure.statistics.intervals import estimate
from rummy_training.measure.table import FORFEIT, KeptGame, Row, Table
from rummy_training.measure.views import common
from rummy_training.measure.wording import PERCENT, POINTS, span
from rummy_training.terminal import printable

# A small sample that happens to vary little must not stop a run.
_LEAST_DEALS_FOR_PRECISION = 100
_STYLE_HEADS = "Goes out", "Takes pile", "Depth", "Melded", "Caught", "Turn cap"


class PrecisionWarning(UserWarning):
    """The deals ran out before the interval was as narrow as asked."""


class PlayStyle(common.Figures):
    """Means over the rounds that were not forfeited; None where there was nothing to count.

    Attributes:
        rounds: Rounds a game.
        goes_out: The share of rounds in which the agent went out.
        pickup_rate: The share of its turns that began at the pile.
        pickup_depth: Cards taken in a pickup.
        melded: Points that it put on the table in a round.
        caught: Points left in its hand.
        turn_cap: The share of rounds that ended at `max_turns`.
    """

    def __init__(self, row: Row) -> None:
        ratio = row.outcome.ratio
        self.rounds = row.outcome.tally["rounds"] / row.outcome.wins.size
        self.goes_out = ratio("went out", "rounds")
        self.pickup_rate = ratio("pickups", "turns")
        self.pickup_depth = ratio("cards taken", "pickups")
        self.melded, self.caught = ratio("melded", "rounds"), ratio("caught", "rounds")
        self.turn_cap = ratio("capped", "rounds")

    def cells(self) -> list[str]:
        rates = self.goes_out, self.pickup_rate, self.turn_cap
        amounts = self.pickup_depth, self.melded, self.caught
        *first, last = ("-" if each is None else f"{each:{PERCENT}}" for each in rates)
        return [*first, *("-" if each is None else f"{each:.1f}" for each in amounts), last]


@dataclass(frozen=True, order=True)
class SavedGame:
    """One of the agent's games: its margin, the deal's number and its seat."""

    margin: float
    deal: int
    seat: int
    record: str = field(repr=False)

    def game(self) -> Game:
        return Game.from_json(self.record)


class Result(common.Strength):
    """An agent against one opponent, who holds every other seat, or against a mixed table.

    Each key of its JSON, such as `margin`, `margin_ci`, `win_rate` or `style`, is an attribute.
    `margins`, `raw_margins` and `wins` hold each deal's mean over the seats, and `worst_games` the
    games that were kept. `usage` counts a language model's calls, tokens and refused answers.
    """

    def __init__(self, row: Row, precision_reached: bool | None, keeps_games: bool) -> None:
        rows, outcome, (games, luck) = Table([row]), row.outcome, row.margins()
        self.agent, self.opponent, self.sampled = row.agent, row.opponent, row.seed.sampled
        self.deals, self.games = row.played, outcome.wins.size
        super().__init__(rows)
        self.raw_margins, self.wins = games.mean(axis=1), outcome.wins.mean(axis=1)
        self.margins = self.raw_margins - luck
        self.style, self.usage = PlayStyle(row), rows.usage
        forfeits, random_moves = row.faults().tolist()
        self.forfeits, self.opponent_forfeits = forfeits
        self.random_moves, self.opponent_random_moves = random_moves
        self.retried, self.precision_reached = outcome.tally["retries"], precision_reached
        self.worst_games = tuple(_saved(row, game) for game in outcome.worst_games if keeps_games)

    def __str__(self) -> str:
        return _sentence(self, self.agent + " (sampled)" * self.sampled, PERCENT)


class Difference(common.Strength):
    """`agent` minus `other`, against one opponent on the same deals: margins and `win_rate`."""

    def __init__(self, row: Row, other: Row) -> None:
        self.agent, self.other = row.agent, other.agent
        self.opponent, self.deals = row.opponent, row.played
        super().__init__(Table([row]), Table([other]))

    def __str__(self) -> str:
        return _sentence(self, f"{self.agent} minus {self.other}", f"+{PERCENT}")


class Evaluation(common.Measurement):
    """A `Result` for each opponent, by position or by name, and all that is needed to repeat it.

    Each key of its JSON, such as `results`, `compared` or `differences`, is an attribute.
    `identities` covers all that decides each agent's play, or is None where that cannot be known.
    `sampled` names those that drew their moves from their probabilities.
    """

    def __init__(self, table: Table, precision: float | None, mixed: bool, partial: bool) -> None:
        self.agent, self.precision = table[0].agent, precision
        self.partner = table[0].partner.name if table[0].partner else None
        self.price_moves = table[0].conditions.price_moves
        self.agent_versions = {each.name: each.version for each in table.entrants}
        self.identities = {each.name: each.identity for each in table.entrants}
        self.sampled = tuple(each.name for each in table.entrants if each.sampled)
        results, compared, differences, notes = [], [], [], []
        for rows in table.by("opponents"):
            (row, *others), reached = rows, None
            if precision is not None and not (reached := (width := _half_width(rows)) <= precision):
                where = {"opponent": row.opponent, "deals": row.played}
                notes.append(Remark.IMPRECISE(precision=precision, half_width=width, **where))
            results.append(Result(row, reached, keeps_games=True))
            compared += [Result(other, reached, keeps_games=False) for other in others]
            differences += [Difference(row, other) for other in others]
        self.results, self.compared = tuple(results), tuple(compared)
        self.differences = tuple(differences)
        super().__init__(table, mixed, partial, *notes)

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, opponent: int | str) -> Result:
        if isinstance(opponent, str):
            # One that was numbered, to tell it from another, is found without its number too.
            plain = {each.opponent.rsplit(" #", 1)[0]: each for each in self.results}
            return (plain | {each.opponent: each for each in self.results})[opponent]
        return self.results[opponent]

    def __str__(self) -> str:
        figures = map(str, (*self.results, *self.compared, *self.differences))
        return "\n".join([*figures, *self.notes()])

    def notes(self) -> Iterator[str]:
        """What a reader must know beside the figures."""
        return iter(in_words(self.remarks))

    def report(self) -> Report:
        """What its command prints and writes."""
        how = ", from priced moves" * self.price_moves
        how += ", adjusted for luck" * self._is_adjusted(max(each.deals for each in self))

        def grid(title: str, found: Sequence[Result | Difference], *rate: Any) -> Grid:
            rows = [([each.opponent, f"{each.deals:,}"], each) for each in found]
            return common.strength_grid(title + how, ["Against", "Deals"], rows, bool(how), *rate)

        grids = []
        for results in filter(None, (self.results, self.compared)):
            agent, heads = results[0].agent, ["Against", *_STYLE_HEADS]
            styles = [[each.opponent, *each.style.cells()] for each in results]
            grids.append(grid(f"{agent}: points a game", results))
            grids.append(Grid(f"{agent}: play in a round", heads, styles))
        if self.differences:
            title = f"{self.agent} minus {self.differences[0].other}, on the same deals"
            grids.append(grid(title, self.differences, common.WINS_GAINED))
        return Report(grids, list(self.notes()), self._to_repeat("", self.agent_versions.items()))


def evaluate(
    agent: AgentOrName,
    against: AgentOrName | Sequence[AgentOrName] = "expert",
    rules: Rules | str | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    precision: float | None = None,
    compare: AgentOrName | None = None,
    adjust_luck: bool = False,
    price_moves: bool = False,
    mixed: bool = False,
    partner: AgentOrName | None = None,
    sample: bool = False,
    keep_games: int = 0,
    **options: Any,
) -> Evaluation:
    """Play `agent` against each opponent, on the same deals, from every seat.

    After Ctrl-C, the KeyboardInterrupt has the finished deals as `results`, if there are any.

    Args:
        agent: A name that `load_agent` takes, or anything that `rummy_env.as_agent` does.
        against: One opponent or a list. A pool gives a result for each member. A dict of weights
            is one opponent, drawn anew for each game.
        rules: The rules, or a preset's name or file. By default those of the first checkpoint
            named, and otherwise the default rules.
        deals: How many deals, 1,000 by default; with `precision`, the most to play.
        seed: Fixes the deals, and the choices of agents given by name.
        precision: Play until the margin's interval is within this many points either way; with
            `compare`, the difference's.
        compare: A second agent to play the same deals, for the difference between the two.
        adjust_luck: Take the luck of the draws out of the margins, which narrows their intervals.
        price_moves: Estimate the margins from what each of the agent's moves gains on a built-in
            opponent's. That needs fewer deals and calls to the agent, and more computing for each.
        mixed: Seat the opponents together, one in each other seat.
        partner: With teams, who holds the other seats of the agent's side: an agent, or a pool or
            weights to draw from. By default the agent does.
        sample: The agent, and any compared with it, draw their moves from their probabilities.
        keep_games: How many of the agent's worst games to keep against each opponent.

    Options:
        workers: Processes to use, 1 by default; `None` is one for each core, which is the most.
            It never changes the results. Objects are played as they are, in this process.
        executor: Play on these threads, processes or machines instead, objects too.
        on_illegal: What follows when an agent raises or plays illegally. `"raise"`, the default,
            stops with `AgentFaultError`, `"forfeit"` loses it that game, and `"random"` plays a
            legal move.
        retries: How many times to ask again before that.
        resume: A file in which to keep finished deals. Those already there are not played again.
            An agent of your own needs an `identity` for that.
        progress: Called with the pairing, the deals played and the deals expected.
    """
    if precision is not None and not (isinstance(precision, Real) and 0 < precision < math.inf):
        raise ValueError(f"precision must be a positive number of points, not {precision!r}")
    precision = None if precision is None else float(precision)
    deals = checked_deals((MAX_DEALS if precision else DEFAULT_DEALS) if deals is None else deals)
    listed: list[Any] = list(against) if isinstance(against, list | tuple) else [against]
    listed = listed if mixed else [each for entry in listed for each in entrants.members_of(entry)]
    if not listed:
        raise ValueError("against names no opponent")
    agents = [agent] if compare is None else [agent, compare]
    rules = entrants.choose_rules(rules, [*agents, *listed, partner])
    entrants.check_seats(rules, mixed, len(listed), partner)
    job = Job(**options)
    conditions = job.conditions(rules, seed, adjust_luck, keep_games, price_moves)
    entered = entrants.enter(agents, rules, sample, listed + [partner] * (partner is not None))
    agents, others = entered[: len(agents)], entered[len(agents) :]
    opponents, partners = others[: len(listed)], others[len(listed) :]
    if price_moves:
        entrants.check_can_price(rules, opponents, mixed)
    table = Table(
        Row(each.name, (each, *seated, *partners), conditions, deals)
        for seated in ([opponents] if mixed else [[each] for each in opponents])
        for each in agents
    )
    with job.opened(table, lambda begun: Evaluation(begun, precision, mixed, partial=True)):
        for rows in table.by("opponents"):
            _play(job, rows, precision)
    evaluation = Evaluation(table, precision, mixed, partial=False)
    for note in evaluation.remarks:
        if note.kind is Remark.IMPRECISE:
            warnings.warn(str(note), PrecisionWarning, stacklevel=2)
    return evaluation


def _play(job: Job, rows: Table, precision: float | None) -> None:
    """Play the agent and any that it is compared with, until the interval is narrow enough."""
    expected, next_look, ratio = rows[0].deals, _LEAST_DEALS_FOR_PRECISION, math.inf
    with closing(job.steps([rows])) as steps:
        for played in steps:
            if precision is not None and played >= next_look:
                ratio = min(_half_width(rows) / precision, MAX_DEALS)
                expected = max(played, min(rows[0].deals, math.ceil(played * ratio**2)))
                next_look = (played + expected) // 2
            job.progress(f"against {rows[0].opponent}", played, expected)
            if ratio <= 1:
                break


def _half_width(rows: Table) -> float:
    """The longer side of the margin's interval, or with two rows of the difference's."""
    margins = [Table([row]).margins() for row in rows]
    value, (low, high) = estimate(*margins)
    return max(high - value, value - low)


def _saved(row: Row, kept: KeptGame) -> SavedGame:
    rules = row.conditions.rules
    # At a mixed table the opponents' order changes with each deal, so they are left unnamed.
    other, own = row.opponent * (len(row.opponents) == 1), (row.partner or row.seed).name
    names = [own if rules.teams and k % 2 == 0 else other for k in range(1, rules.players)]
    game = Game(rules, deal_seed(row.conditions.seed, kept.deal))
    game.names = [[row.agent, *names][seat - kept.seat] for seat in range(rules.players)]
    game.notes["evaluated_seat"] = kept.seat
    for action in kept.actions:
        game.forfeit() if action == FORFEIT else game.play(game.move(action))
    return SavedGame(kept.margin, kept.deal, kept.seat, game.to_json())


def _sentence(result: Result | Difference, subject: str, percent: str) -> str:
    interval = f"95% interval {span(result.margin_ci, POINTS)}"
    if result.raw_margin != result.margin:
        interval += f"; {result.raw_margin:{POINTS}} with the luck left in"
    return printable(
        f"{subject} against {result.opponent}: {result.margin:{POINTS}} points a game "
        f"({interval}), wins {result.win_rate:{percent}}, {result.deals:,} deals"
    )
