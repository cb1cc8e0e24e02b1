"""`rummy review`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rummy_env.record import load_game
from rummy_training.play.review import review_with_a_bar
from rummy_training.play.seating import check_seat, persons_seat
from rummy_training.play.text_style import Colour, terminal_style


def review(
    record: Path,
    /,
    *,
    seat: int | None = None,
    round_number: Annotated[int | None, Parameter(name="--round")] = None,
    samples: int | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
    colour: Colour = None,
    unicode: bool | None = None,
) -> None:
    """Show a seat's mistakes in a recorded game, the costliest first, each priced in points.

    For example:

        rummy review rummy-1.json

    Args:
        record: A record from `rummy play`, `rummy eval --save-games` or Game.to_json().
        seat: Whose moves. By default yours from `rummy play`, the agent's from `eval`, else seat
            0's.
        round_number: Review only this round, from 1.
        samples: Deals of the unseen cards for each move, 512 by default. More narrow the intervals.
        json: Print only JSON, with every decision.
        colour: By default, on where the terminal has it and NO_COLOR is not set.
        unicode: Suit symbols. By default, on in a UTF-8 terminal.
    """
    style, game = terminal_style(colour, unicode), load_game(record)
    seat = persons_seat(game, record) if seat is None else seat
    check_seat(seat, game.rules.players)
    found = review_with_a_bar(game, seat, round_number, samples)
    print(found.to_json() if json else found.text(style))
