"""`rummy tournament`."""

from functools import partial
from pathlib import Path

from rummy_training.cli.options import Flag, Options


def tournament(
    *agents: str,
    mixed: Flag = False,
    deals: int = 1000,
    options: Options | None = None,
    report: Path | None = None,
) -> None:
    """Play a round robin and rate the agents on an Elo scale.

    For example:

        rummy tournament runs/first greedy expert --report report

    Args:
        agents: Names as for rummy eval. A run folder enters all its checkpoints.
        mixed: With three players or more, seat a different agent in each seat, in every
            combination.
        deals: Deals for each pair, or for each mixed table.
        report: A folder for the results as JSON, CSV and a web page.
    """
    from rummy_training.measure.views.tournament import FILES, tournament

    play = partial(tournament, agents, deals=deals, mixed=mixed)
    (options or Options()).report(play, report, FILES)
