"""`rummy eval`."""

import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from rummy_training.cli.options import Flag, Options, Several


def evaluate(
    agent: str,
    /,
    *,
    against: Several = ("expert",),
    mixed: Flag = False,
    partner: str | None = None,
    deals: int | None = None,
    precision: float | None = None,
    compare: str | None = None,
    price_moves: Flag = False,
    options: Options | None = None,
    save_games: Path | None = None,
    keep: int | None = None,
) -> None:
    """Measure an agent against opponents, playing each deal from every seat.

    For example:

        rummy eval expert --against greedy --against random --precision 1

    Args:
        agent: random, greedy, expert, search, champion-v3, a checkpoint, a run folder, FILE.onnx,
            sb3:FILE.zip, llm:MODEL, or module:factory for your own.
        against: An opponent, who takes all the other seats; expert by default. Repeat it for more.
        mixed: Seat the opponents together, one in each other seat.
        partner: With teams, the agent or pool in the other seats of its side. By default, itself.
        deals: Deals against each opponent, 1,000 by default. With --precision, the most to play.
        precision: Play until the margin's 95% interval is within this many points either way.
        compare: A second agent to play the same deals, for the difference between the two.
        price_moves: Estimate the margin from the price of each move, against a built-in opponent.
            It needs fewer deals, which suits a slow or costly agent.
        save_games: A new folder for records of the agent's games, the worst losses first.
        keep: How many games --save-games writes, 20 by default.
    """
    from rummy_training.measure.views import evaluation
    from rummy_training.outputs import claim, is_empty

    options = options or Options()
    resume = options.resume
    if save_games is None and keep is not None:
        print("--keep does nothing without --save-games.", file=sys.stderr)
    keep = 20 if keep is None else keep
    if save_games is not None and keep < 1:
        raise ValueError(f"--keep must be 1 or more, not {keep}")
    play = partial(
        evaluation.evaluate,
        agent,
        against,
        deals=deals,
        precision=precision,
        compare=compare,
        mixed=mixed,
        partner=partner,
        price_moves=price_moves,
        keep_games=0 if save_games is None else keep,
    )

    def save(results: Any) -> None:
        # A run that will be resumed needs the folder to stay empty.
        if folder and not (results.partial and resume):
            _write_games(results, folder, keep)

    with nullcontext() if save_games is None else claim(save_games, folder=True) as folder:
        if folder and not is_empty(folder):
            raise FileExistsError(f"{folder} is not empty; give --save-games a new folder")
        if folder and resume and resume.resolve().parent == folder.resolve():
            raise ValueError("keep the file of --resume outside the folder of --save-games")
        options.play(play, save)


def _write_games(results: Any, folder: Path, limit: int) -> None:
    """Write the worst games as records whose names sort worst first."""
    from rummy_env._support.files import write_atomic
    from rummy_training.measure.report.document import csv_text

    games = [(game, result.opponent) for result in results for game in result.worst_games]
    games, index = sorted(games, key=lambda each: each[0].margin)[:limit], []
    for place, (game, opponent) in enumerate(games, start=1):
        name = f"{place:0{len(str(len(games)))}}-deal{game.deal}-seat{game.seat}.json"
        write_atomic(folder / name, game.record.encode())
        where = {"deal": game.deal, "seat": game.seat, "margin": game.margin}
        index.append({"file": name, "agent": results.agent, "opponent": opponent, **where})
    write_atomic(folder / "games.csv", csv_text(index).encode())
    print(f"Saved {len(games)} games in {folder}, worst first.", file=sys.stderr)
