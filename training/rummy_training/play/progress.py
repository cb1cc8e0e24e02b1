"""A review that shows its progress in a terminal."""

from rich.console import Console
from rich.progress import Progress

from rummy_env import Game
from rummy_training.play.review import Review, review


def review_with_a_bar(
    game: Game, seat: int, round_number: int | None = None, samples: int | None = None
) -> Review:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"Pricing the moves of seat {seat}", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        return review(game, seat, round_number=round_number, samples=samples, progress=show)
