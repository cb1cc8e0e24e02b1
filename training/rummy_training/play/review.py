"""One seat's decisions in a game, each with the points that it lost."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from rich.console import Console
from rich.progress import Progress

from rummy_env import Game, Move, Rules, View
from rummy_env._support.checks import whole
from rummy_env._support.threads import share_out, usable_cores
from rummy_env.agents import Driver
from rummy_env.agents.pricing import GUIDE, Pricer
from rummy_env.cards import count_of
from rummy_env.render.scene import scene_of
from rummy_env.render.text import COLUMNS, TextStyle, table_text
from rummy_training.measure.wording import Interval, span
from rummy_training.play.frames import check_round
from rummy_training.play.live_game import TAKEN_BACK
from rummy_training.play.reasons import reason
from rummy_training.processes import MAX_WORKERS

FORMAT, VERSION = "rummy-review", 1
KINDS = ("draw", "take", "meld", "layoff", "discard")
_MOST_PRICED = 16  # a big hand with jokers has hundreds of moves


@dataclass(frozen=True)
class ReviewedMove:
    """A decision. Unless it was a mistake, `loss` is 0, `better` None and `reason` empty.

    Attributes:
        number: The move's number in the record, from 1, as `rummy replay` shows it.
        view: What the seat could see.
        loss_ci: The 95% interval of what it lost to the best move found, mistake or not.
    """

    number: int
    view: View = field(repr=False)
    played: Move
    better: Move | None
    loss: float
    loss_ci: Interval
    reason: str

    def verdict(self) -> str:
        if self.better is None:
            return f"{self.played} is no mistake."
        lost = f"{self.loss:.1f} points ({span(self.loss_ci, '.1f')})"
        return f"{self.played} loses {lost} to {self.better}. {self.reason}"


@dataclass(frozen=True)
class Review:
    """`moves` has every decision with more than one legal move, the costliest first."""

    seat: int
    player: str
    moves: tuple[ReviewedMove, ...]
    notes: tuple[str, ...]
    guide: str

    @property
    def mistakes(self) -> tuple[ReviewedMove, ...]:
        """The moves that lost points beyond the noise."""
        return tuple(move for move in self.moves if move.better is not None)

    @property
    def total_loss(self) -> float:
        """The points that all the mistakes lost."""
        return sum(move.loss for move in self.moves)

    @property
    def loss_by_kind(self) -> dict[str, float]:
        """By the kind of the move played."""
        losses = {k: [m.loss for m in self.moves if m.played.kind == k] for k in KINDS}
        return {kind: sum(own) for kind, own in losses.items() if own}

    def text(self, style: TextStyle | None = None) -> str:
        """Return the review as `rummy review` prints it."""
        style = style or TextStyle()
        lines = []
        for move in self.mistakes:
            heading = style.bold(f"Move {move.number} ".ljust(COLUMNS, "-"))
            table = table_text(move.view, style.colour, style.unicode).rpartition("\n\n")[0]
            lines += [heading, table, "", style.paragraph(move.verdict()), ""]
        is_named = self.player.split()[:2] != ["seat", str(self.seat)]
        who = f"Seat {self.seat} ({self.player})" if is_named else f"Seat {self.seat}"
        kinds = ", ".join(f"{kind} {loss:.1f}" for kind, loss in self.loss_by_kind.items())
        lost = f"lost {self.total_loss:.1f} points by {count_of(len(self.mistakes), 'mistake')}"
        lost = lost if self.mistakes else "made no clear mistake"
        total = f"{who} {lost} in {count_of(len(self.moves), 'decision')}."
        ending = [total, *[f"By kind of move: {kinds}."] * bool(self.mistakes), *self.notes]
        return "\n".join([*lines, *map(style.paragraph, ending)])

    def __str__(self) -> str:
        return self.text()

    def to_json(self) -> str:
        """What `rummy review --json` prints."""
        moves = [
            {name: value for name, value in vars(move).items() if name != "view"}
            for move in self.moves
        ]
        names = "seat", "player", "total_loss", "loss_by_kind", "notes"
        head = {"format": FORMAT, "version": VERSION, "guide": self.guide}
        head |= {name: getattr(self, name) for name in names}
        return json.dumps(head | {"moves": moves}, indent=1, default=str)


def review(
    game: Game,
    seat: int = 0,
    *,
    round_number: int | None = None,
    samples: int | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    found: Callable[[ReviewedMove], None] | None = None,
) -> Review:
    """Price each of a seat's decisions, from what that seat could see.

    Args:
        round_number: Review only this round of a match, from 1.
        samples: As for `rummy_env.agents.Pricer`. Four times as many halve the intervals.
        threads: By default one for each core. It never changes the result.
        progress: Called with the decisions done, and their number.
        found: Called with each mistake as soon as it is priced.
    """
    if not isinstance(game, Game):
        raise TypeError(f"a review needs a Game, not {type(game).__name__}; load_game reads a file")
    seat = whole("seat", seat, 0, game.rules.players - 1)
    threads = usable_cores() if threads is None else whole("threads", threads, 1, MAX_WORKERS)
    check_round(game, round_number)
    pricer, finished = Pricer(game.rules, samples), count(1)
    decisions = [
        each for each in _decisions(game, seat) if round_number in (None, each[1].round_number)
    ]

    def judged(decision: tuple[int, View, Move]) -> ReviewedMove:
        number, view, played = decision
        try:
            (price,) = pricer.prices(view, [played])
        except KeyboardInterrupt:  # or it would wait for the other threads' moves
            pricer.cancel()
            raise
        if progress is not None:
            progress(next(finished), len(decisions))
        if not price.is_mistake:
            return ReviewedMove(number, view, played, None, 0.0, price.loss_ci, "")
        why = reason(view, played, price.best, pricer)
        mistake = ReviewedMove(number, view, played, price.best, price.loss, price.loss_ci, why)
        if found is not None:
            found(mistake)
        return mistake

    try:
        moves = sorted(share_out(threads, judged, decisions), key=lambda move: -move.loss)
    finally:  # Ctrl-C may also come while this thread waits for the others
        pricer.cancel()
    notes = list(pricing_notes(game.rules))
    if not game.is_over and round_number in (None, game.round_number):
        notes.append("The game is not over, so this covers the moves so far.")
    if game.notes.get(TAKEN_BACK):
        notes.append("Moves were taken back in this game; those are not priced.")
    if game.forfeited == seat:
        notes.append("Its forfeit is not priced.")
    return Review(seat, scene_of(game).seats[seat].name, tuple(moves), tuple(notes), GUIDE)


def review_with_a_bar(
    game: Game, seat: int, round_number: int | None = None, samples: int | None = None
) -> Review:
    """A review that shows its progress in a terminal."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"Pricing the moves of seat {seat}", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        return review(game, seat, round_number=round_number, samples=samples, progress=show)


def price_list(view: View, style: TextStyle, played: Move | None = None) -> str:
    """The moves of one position with what each loses, as a review would say, the best first."""
    pricer = Pricer(view.rules)
    guide = Driver(pricer.guide, view.rules).preferences(view)
    moves = sorted(guide, key=lambda move: -guide[move])[:_MOST_PRICED]
    prices = pricer.prices(view, list(dict.fromkeys([*moves, played or moves[0]])))
    width = max(len(style.spell(str(price.move))) for price in prices)
    lines = [style.paragraph(f"Points lost to {prices[0].best}, with 95% intervals:")]
    for price in sorted(prices, key=lambda price: price.loss):
        lost = f"{price.loss:6.1f}  ({span(price.loss_ci, '.1f')})" * (price.move != price.best)
        lines.append(style.paint(f"  {style.spell(str(price.move)):{width}} {lost or '   0.0'}"))
    notes = list(pricing_notes(view.rules))
    if unpriced := len(guide) - len(prices):
        notes.append(f"Not priced: {count_of(unpriced, 'less likely move')}.")
    return "\n".join([*lines, *map(style.paragraph, notes)])


def pricing_notes(rules: Rules) -> Iterator[str]:
    """What a reader of prices under these rules must know."""
    if rules.target is not None:
        yield "In a match, the points include what a round does for the chance of winning it."


def _decisions(record: Game, seat: int) -> Iterator[tuple[int, View, Move]]:
    game = record.rewind()
    for number, move in enumerate(record.moves, 1):
        if game.to_play == seat and len(game.legal_moves()) > 1:
            yield number, game.view(seat), move
        game.play(move)
