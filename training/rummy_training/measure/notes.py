"""What a reader must know beside the figures. A note is a value, and is put into words last."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple

from rummy_env.cards import count_of
from rummy_training.measure.luck import LEAST_FOR_LUCK
from rummy_training.measure.table import Row, Table
from rummy_training.measure.wording import listed
from rummy_training.terminal import printable


class Kind(Enum):
    """Each member holds the wording of a kind of note. Call it with the facts."""

    def __call__(self, **facts: Any) -> "Note":
        return Note(self, facts)


class Note(NamedTuple):
    kind: Kind
    facts: dict[str, Any]

    def __str__(self) -> str:
        return printable(self.kind.value.format(**self.facts))


class Flag(Kind):
    """Makes a result unfit to compare with others."""

    FORFEITS = "Of {games:,} games, {agent} forfeited {forfeits:,} and {opponent} {theirs:,}."
    RANDOM_MOVES = (
        "After faults, {moves:,} random moves were played for {agent} and {theirs:,} for "
        "{opponent}."
    )
    NO_MOVE = "{agent} gave no legal move in {positions}, and got {instead} one."
    RETRIES = "{agent} was asked again {times:,} times against {opponent}."
    OTHER_SETTINGS = "The runs of {agent} differ in {settings}."
    ALIKE = "Some seeds of {agent} scored alike on every deal: are they copies of one agent?"
    NO_BEST = "{run} has no best checkpoint, so its latest played."
    UNFINISHED = "{run} has used only {percent}% of its budget."
    IN_TEST_POOL = "{agent} is itself in the test pool."
    HOLDS_TEST_POOL = "{agent} is made of {parts}, from the test pool."
    SET_THE_PRICES = "{agent} plays as the guide that set the prices, which favours it."
    MET_TEST_POOL = "{agent} was {how} against {met}, so this is no fair test of it."
    BUILT_ON = "{agent} builds on {others}, which is not checked."
    NO_RUN_FOLDER = "{agent} has left its run folder, so its opponents in training are unknown."
    NO_TRANSFER = "{agent} trained on more than the default round for two, so this is no transfer."


class Remark(Kind):
    """Says how a result came about."""

    PARTIAL = "Partial results: the run was interrupted, and only finished deals are counted."
    SAMPLED = "Moves were sampled from the probabilities of {agents}, not always the likeliest."
    OTHER_RULES = "{agent} trained on other rules: {rules}."
    TEAMS = "The margins and wins are the team's. Each agent's partner was {partner}."
    PRICED = "The margins come from the prices of the moves; the wins are those of the games."
    NOT_ADJUSTED = "With too few deals, under {least}, margins are not adjusted for luck."
    USAGE = "{agent} answered {calls:,} calls{tokens}; answers refused: {refused:,}."
    IMPRECISE = (
        "The precision of {precision:g} was not reached against {opponent}: {deals:,} deals gave "
        "{half_width:.3g} points either way."
    )
    BONFERRONI = "Differences over seeds are widened to hold together at 95% (Bonferroni)."
    ONE_SEED = "{agent} has one seed, so this speaks of that run and cannot speak of the method."
    OTHER_DEALS = "{agent} played {deals:,} {unit}, not {usual:,}."
    OTHER_SEED = "{agent} played the deals of seed {seed}, not the task's own."
    UNPLAYED = "The results of {agent} were read from a file, on trust: `rummy verify` checks them."
    UNSOUND = "With fewer than {least} {unit}, the intervals are not sound."
    OTHER_BUDGETS = "The seeds of {agent} trained on {least:,} to {most:,} decisions."
    ODD_BUDGET = "{agent} did not train on a standard budget: one or ten million decisions."
    OTHER_INPUTS = "The seeds of {agent} read different inputs."


def in_words(notes: Iterable[Note]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, notes)))


def notes_on(table: Table) -> Iterator[Note]:
    """On who played, and on what went wrong in the games."""
    first = table[0]
    if sampled := [each.name for each in table.entrants if each.sampled]:
        yield Remark.SAMPLED(agents=", ".join(sampled))
    for each in table.entrants:
        if each.mismatch:
            yield Remark.OTHER_RULES(agent=each.name, rules=listed(each.mismatch))
    if first.conditions.rules.teams:
        yield Remark.TEAMS(partner=first.partner.name if first.partner else "a copy of itself")
    if first.conditions.price_moves:
        yield Remark.PRICED()
    if first.conditions.adjust_luck and min(row.played for row in table) < LEAST_FOR_LUCK:
        yield Remark.NOT_ADJUSTED(least=LEAST_FOR_LUCK)
    for row in table:
        yield from _faults(row)
    for seed in table.entrants:
        if usage := Table(row for row in table if row.seed is seed).usage:
            yield usage_note(seed.name, usage)


def usage_note(agent: str, usage: dict[str, int]) -> Note:
    tokens = f" with {usage['prompt_tokens']:,} tokens in and {usage['reply_tokens']:,} out"
    return Remark.USAGE(agent=agent, tokens=tokens * bool(usage["prompt_tokens"]), **usage)


def _faults(row: Row) -> Iterator[Note]:
    who = {"agent": row.seed.name, "opponent": row.opponent}
    (forfeits, their_forfeits), (moves, their_moves) = row.faults()
    if not row.opponents and (forfeits or moves):  # it was asked about positions
        instead = "the worst" if forfeits else "a random"
        yield Flag.NO_MOVE(**who, positions=count_of(forfeits + moves, "position"), instead=instead)
    elif forfeits or their_forfeits:
        games = row.outcome.wins.size
        yield Flag.FORFEITS(**who, games=games, forfeits=forfeits, theirs=their_forfeits)
    elif moves or their_moves:
        yield Flag.RANDOM_MOVES(**who, moves=moves, theirs=their_moves)
    if retries := row.outcome.tally["retries"]:
        yield Flag.RETRIES(**who, times=retries)
