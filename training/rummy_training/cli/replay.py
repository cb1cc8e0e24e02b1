"""`rummy replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.progress import track

from rummy_env._support.files import expand_path, write_atomic
from rummy_env.record import load_game
from rummy_training.cli.options import Flag
from rummy_training.outputs import claim
from rummy_training.play.advice import Adviser
from rummy_training.play.frames import frames_of
from rummy_training.play.review import pricing_notes, review_with_a_bar
from rummy_training.play.seating import check_seat
from rummy_training.play.text_style import Colour, terminal_style
from rummy_training.play.transcript import transcript


def replay(
    record: Path,
    /,
    *,
    html: Path | None = None,
    gif: Path | None = None,
    agent: str | None = None,
    sample: Flag = False,
    review: Flag = False,
    seat: int | None = None,
    round_number: Annotated[int | None, Parameter(name="--round")] = None,
    tables: Flag = False,
    colour: Colour = None,
    unicode: bool | None = None,
) -> None:
    """Show a recorded game as text, an animated GIF or a web page.

    For example:

        rummy replay rummy-1.json --agent expert --html game.html

    Args:
        record: A record from `rummy play`, `rummy eval --save-games` or Game.to_json().
        html: Write one self-contained page here, in place of the text.
        gif: Write an animated GIF here, in place of the text.
        agent: Show this agent's preferences, and mark where it would have played otherwise.
        sample: The agent draws each move from its probabilities, rather than choose the likeliest.
        review: Mark each mistake with the points that it lost, as `rummy review` does: in the text,
            and along the page's slider. It covers every seat, or that of --seat.
        seat: Show only what this seat saw. By default all hands are open.
        round_number: Show only this round, from 1.
        tables: In the text, show the table after every turn.
        colour: By default, on where the terminal has it and NO_COLOR is not set.
        unicode: Suit symbols. By default, on in a UTF-8 terminal.
    """
    if sample and agent is None:
        raise ValueError("--sample needs --agent")
    if review and gif is not None and html is None:
        raise ValueError("a GIF shows no review; leave out --gif, or add --html")
    game = load_game(record)
    if seat is not None:
        check_seat(seat, game.rules.players)
    with ExitStack() as stack:
        _claim_outputs(record, [path for path in (html, gif) if path is not None], stack)
        adviser = None if agent is None else Adviser(agent, game.rules, sample=sample)
        frames = frames_of(game, adviser, round_number, seat)
        seats = range(game.rules.players) if seat is None else [seat]
        reviews = [review_with_a_bar(game, each, round_number) for each in seats if review]
        reviewed = (
            {move.number: move for each in reviews for move in each.moves} if review else None
        )
        if html is None and gif is None:
            style = terminal_style(colour, unicode)
            for text in transcript(frames, style, tables, reviewed):
                print(text)
            for note in pricing_notes(game.rules) if review else ():
                print(style.paragraph(note))
            return

        from rummy_training.play.animation import animation
        from rummy_training.play.page import page

        console = Console(stderr=True)
        total = None if round_number else len(game.moves) + len(game.round_scores)
        hidden = not console.is_terminal
        shown = list(
            track(frames, "Replaying", total, console=console, transient=True, disable=hidden)
        )
        if html is not None:
            write_atomic(html, page(shown, game.rules, seat, reviewed).encode())
            console.out(f"Wrote {html}", highlight=False)
        if gif is not None:
            write_atomic(gif, animation(shown))
            console.out(f"Wrote {gif}", highlight=False)


def _claim_outputs(record: Path, outputs: list[Path], stack: ExitStack) -> None:
    """Refuse now what would fail, or lose a record, after a slow agent has had its say."""
    used = [expand_path(record).resolve()]
    for output in outputs:
        path = expand_path(output).resolve()
        if path in used:
            raise ValueError(f"{output} is named twice; each output needs a file of its own")
        if path.suffix.lower() == ".json":
            raise ValueError(f"{output} is named like a record; end it in .html or .gif")
        stack.enter_context(claim(output))
        used.append(path)
