"""`rummy eval`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rummy_training.cli.arena_options import Flag, load_rules, playing


def evaluate(
    agent: str,
    /,
    *,
    against: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = ("expert",),
    rules: str = "round",
    players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    precision: float | None = None,
    compare: str | None = None,
    on_illegal: Literal["raise", "forfeit"] = "raise",
    save_games: Path | None = None,
    keep: int = 20,
    workers: int | None = None,
    json: Flag = False,
) -> None:
    """Measure an agent against opponents, playing each deal from every seat.

    For example:

        rummy eval expert --against greedy --against random --precision 1

    Parameters
    ----------
    agent
        random, greedy, expert, search, champion, a checkpoint or run folder, sb3:FILE.zip, or
        module:factory for your own.
    against
        An opponent, who takes all the other seats; expert by default. Repeat it for more.
    rules
        A preset's name or a TOML file.
    players
        2 to 8, in place of the number in the rules.
    deals
        Deals against each opponent, 1,000 by default. With --precision, the most to play.
    seed
        Fixes the deals and the agents' choices.
    precision
        Play until the margin's 95% interval is within this many points either way.
    compare
        A second agent to play the same deals, for the difference between the two.
    on_illegal
        When an agent raises or plays illegally: stop and save the game, or count it as lost.
    save_games
        A new folder for records of the agent's games, the worst losses first.
    keep
        How many games --save-games writes.
    workers
        Processes to use, by default one for each core. It never changes the results.
    json
        Print only JSON.
    """
    from rummy_training.arena import evaluation
    from rummy_training.reports import files, terminal

    if save_games is not None:
        files.check_folder(save_games)
        if save_games.exists() and any(save_games.iterdir()):
            raise FileExistsError(f"{save_games} is not empty; give --save-games a new folder")
        if keep < 1:
            raise ValueError(f"--keep must be 1 or more, not {keep}")
    with playing() as progress:
        results = evaluation.evaluate(
            agent,
            against,
            load_rules(rules, players),
            deals,
            seed,
            workers=workers,
            precision=precision,
            compare=compare,
            on_illegal=on_illegal,
            keep_games=0 if save_games is None else keep,
            progress=progress,
        )
    try:
        if json:
            print(results.to_json())
        else:
            terminal.print_evaluation(results)
    finally:  # a closed pipe, as after `| head`, must not cost the files
        if save_games is not None:
            saved = files.write_games(results, save_games, keep)
            print(f"Saved {saved} games in {save_games}, worst first.", file=sys.stderr)
