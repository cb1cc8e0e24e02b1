"""`rummy play`."""

import io
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from rummy_env import Game, Rules
from rummy_env._support.files import expand_path
from rummy_env.agents.pricing import GUIDE
from rummy_env.record import load_game
from rummy_training.cli.options import Flag, Several
from rummy_training.play.live_game import LiveGame
from rummy_training.play.seating import new_seating, resumed_seating, was_played
from rummy_training.play.terminal_game import TerminalGame
from rummy_training.play.text_style import Colour, terminal_style


def play(
    *,
    against: Several = (),
    rules: str | None = None,
    players: int | None = None,
    seat: int | None = None,
    seed: int | None = None,
    sample: bool | None = None,
    adviser: str = GUIDE,
    save: Path | None = None,
    resume: Path | None = None,
    colour: Colour = None,
    unicode: bool | None = None,
    web: Flag = False,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Play against agents, in the terminal or a browser. The game is saved as it goes.

    For example:

        rummy play --against expert --against greedy --rules match300

        rummy play --web

    Args:
        against: An opponent, expert by default. One takes all the other seats; or repeat it for
            each, clockwise from you.
        rules: A preset's name or a TOML file. By default, one round.
        players: 2 to 8, in place of the number in the rules.
        seat: Your seat. The default, 0, plays first.
        seed: Fixes the deals and the agents' choices.
        sample: Opponents that are networks draw each move from their probabilities, rather than
            play the likeliest. A resumed game goes on as it was.
        adviser: The agent that answers `hint`.
        save: A new file for the record. By default the first free one of rummy-1.json,
            rummy-2.json...
        resume: Go on with the game in this record.
        colour: By default, on where the terminal has it and NO_COLOR is not set.
        unicode: Suit symbols. By default, on in a UTF-8 terminal.
        web: Play in a browser. Without options that set up a game, it opens on a start screen.
        port: The port for --web, 8500 by default. 0 picks a free one.
        browser: Open the address of --web, and not only print it.
    """
    if not web and (port is not None or not browser):
        raise ValueError("--port and --no-browser need --web")
    style = terminal_style(colour, unicode)
    is_set_up = bool(against) or (rules, players, seat, seed, resume) != (None,) * 5
    if resume is None:
        if players is None and len(against) > 1:
            players = len(against) + 1
        changes = {} if players is None else {"players": players}
        game = Game(Rules.load("round" if rules is None else rules, **changes), seed)
        seating = new_seating(game.rules.players, seat or 0, against, bool(sample))
    else:
        if (rules, players, seed) != (None, None, None):
            raise ValueError("--resume takes the rules, players and seed from the record")
        game = load_game(resume)
        if game.is_over:
            raise ValueError(f"the game in {resume} is over; `rummy replay` shows it")
        seating = resumed_seating(game, resume, seat, against, sample)
    resumed = expand_path(resume) if resume and was_played(game) else None
    if web:
        from rummy_training.play.web.host import Host
        from rummy_training.play.web.server import serve

        with Host(game.rules, seating, adviser, save and expand_path(save)) as host:
            begin = partial(host.begin, game, seating, save, resumed)
            serve(host, port, browser, begin if is_set_up else None)
        return
    with LiveGame(game, seating, adviser, save, resumed) as live:
        _prepare_input()
        TerminalGame(live, style).run()


def _prepare_input() -> None:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # a stray byte is a typing mistake like another
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  # gives input() line editing and history
