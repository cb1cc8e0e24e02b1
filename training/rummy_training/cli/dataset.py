"""`rummy dataset`."""

from pathlib import Path
from typing import Literal

from rummy_training.cli.options import Changes, Flag, load_rules, playing


def dataset(
    *agents: str,
    out: Path,
    games: int = 1000,
    encoding: str = "planes",
    hidden: Flag = False,
    reward: Literal["margin", "score", "win"] = "margin",
    dense: Flag = False,
    rules: str | None = None,
    players: int | None = None,
    changes: Changes = (),
    seed: int = 0,
    sample: Flag = False,
) -> None:
    """Write agents' games as NumPy arrays, for imitation and offline RL.

    For example:

        rummy dataset expert --games 10000 --encoding menu --out data/expert

    Args:
        agents: One agent for every seat, or several, who take the seats in turn.
        out: A new folder.
        games: How many games to play.
        encoding: planes, menu or full_menu.
        hidden: Add each decision's state, which holds every hand and the stock.
        reward: What the rewards are.
        dense: Pay points as they are melded.
        rules: A preset's name or a TOML file. By default, those that the first checkpoint trained
            on.
        players: 2 to 8, in place of the number in the rules.
        changes: Change a rule, as key=value. May be repeated.
        seed: Fixes the deals and the agents' choices.
        sample: Networks and models draw each move from their probabilities, rather than play the
            likeliest.
    """
    from rummy_training.datasets import write_dataset
    from rummy_training.terminal import print_line

    with playing() as progress:
        folder = write_dataset(
            agents,
            out,
            games,
            rules=load_rules(rules, players, changes, agents),
            encoding=encoding,
            reward=reward,
            dense=dense,
            hidden=hidden,
            seed=seed,
            sample=sample,
            progress=progress,
        )
    print_line(f"Wrote {games:,} game{'s' * (games > 1)} to {folder}.")
