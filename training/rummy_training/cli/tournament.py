"""`rummy tournament`."""

import sys
from pathlib import Path
from typing import Literal

from rummy_training.cli.arena_options import Flag, load_rules, playing


def tournament(
    *agents: str,
    rules: str = "round",
    players: int | None = None,
    deals: int = 1000,
    seed: int = 0,
    on_illegal: Literal["raise", "forfeit"] = "raise",
    report: Path | None = None,
    workers: int | None = None,
    json: Flag = False,
) -> None:
    """Play a round robin and rate the agents on an Elo scale.

    For example:

        rummy tournament runs/first greedy expert --report report

    Parameters
    ----------
    agents
        Names as for rummy eval. A run folder enters all its checkpoints.
    rules
        A preset's name or a TOML file.
    players
        2 to 8, in place of the number in the rules.
    deals
        Deals for each pair.
    seed
        Fixes the deals and the agents' choices.
    on_illegal
        When an agent raises or plays illegally: stop and save the game, or count it as lost.
    report
        A folder for the results as JSON, CSV and a web page. It replaces an earlier report there.
    workers
        Processes to use, by default one for each core. It never changes the results.
    json
        Print only JSON.
    """
    from rummy_training.arena import round_robin
    from rummy_training.reports import files, terminal

    if report is not None:
        files.check_report_folder(report)
    with playing() as progress:
        results = round_robin.tournament(
            agents,
            load_rules(rules, players),
            deals,
            seed,
            workers=workers,
            on_illegal=on_illegal,
            progress=progress,
        )
    try:
        if json:
            print(results.to_json())
        else:
            terminal.print_tournament(results)
    finally:  # a closed pipe, as after `| head`, must not cost the files
        if report is not None:
            results.write_report(report)
            print(f"Wrote the report: {report / 'index.html'}", file=sys.stderr)
