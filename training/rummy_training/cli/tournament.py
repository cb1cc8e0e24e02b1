"""`rummy tournament`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from rummy_training.cli.arena_options import Flag, Options


def tournament(
    *agents: str,
    mixed: Flag = False,
    deals: int = 1000,
    options: Options | None = None,
    report: Path | None = None,
    json: Flag = False,
) -> None:
    """Play a round robin and rate the agents on an Elo scale.

    For example:

        rummy tournament runs/first greedy expert --report report

    Parameters
    ----------
    agents
        Names as for rummy eval. A run folder enters all its checkpoints.
    mixed
        With three players or more, seat a different agent in each seat, in every combination.
    deals
        Deals for each pair, or for each mixed table.
    report
        A folder for the results as JSON, CSV and a web page. It replaces an earlier report there.
    json
        Print only JSON.
    """
    from rummy_training.arena import round_robin
    from rummy_training.reports import files, terminal

    play = partial(round_robin.tournament, agents, deals=deals, mixed=mixed)
    with nullcontext() if report is None else files.claim_report(report) as report:
        results = (options or Options()).play(play, agents)
        try:
            if json:
                print(results.to_json())
            else:
                terminal.print_tournament(results)
        finally:  # a closed pipe, as after `| head`, must not cost the files
            if report is not None and results.partial and (report / "tournament.json").exists():
                print(f"Partial results do not replace the report in {report}.", file=sys.stderr)
            elif report is not None:
                files.write_report(results, report)
                print(f"Wrote the report: {report / 'index.html'}", file=sys.stderr)
    if results.partial:
        raise KeyboardInterrupt
