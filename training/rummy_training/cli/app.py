"""Finds the subcommand, imports it alone, and turns its errors into messages."""

import glob
import os
import sys
import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from importlib.metadata import version

from cyclopts import App, CycloptsError

_COMMANDS = {
    "train": ("train:app", "Train an agent."),
    "score": ("score:score", "Score agents on fixed deals against the test pool."),
    "verify": ("verify:verify", "Check a score card by playing its agent again."),
    "eval": ("evaluate:evaluate", "Measure an agent against opponents."),
    "compare": ("compare:compare", "Compare methods, each trained with several seeds."),
    "tournament": ("tournament:tournament", "Play a round robin and rate the agents."),
    "exploit": ("exploit:exploit", "Find how much an attacker can win from a frozen agent."),
    "dataset": ("dataset:dataset", "Write agents' games as arrays."),
    "positions": ("positions:positions", "Make positions with every move priced, to train on."),
    "bench": ("bench:bench", "Time the environments, training and the main commands."),
    "play": ("play:play", "Play against agents, in the terminal or a browser."),
    "replay": ("replay:replay", "Show a recorded game as text, a GIF or a web page."),
    "review": ("review:review", "Price a seat's mistakes in a recorded game."),
    "hint": ("hint:hint", "Rank the legal moves of a position."),
}

_HELP = """Train, measure and play Rummy agents.

For example:

    rummy score expert
"""

# The extra [train], by the name of each module. Our own name is not on PyPI, so advice names these.
_TRAIN = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one message, on stderr."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] != ["hint"]:  # among its cards, a star is a joker
        words = [each for word in words for each in _expand_star(word)]
    if words and words[0] not in _COMMANDS and not words[0].startswith("-"):
        nearest = get_close_matches(words[0], _COMMANDS, n=1)
        advice = f"did you mean {nearest[0]!r}?" if nearest else f"try {', '.join(_COMMANDS)}"
        return _fail(f"unknown command {words[0]!r}; {advice}", status=2)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            status = _app(words)(words, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(str(error), status=2)
    except KeyboardInterrupt:
        return _fail("interrupted", status=130)
    except BrokenPipeError:
        # The reader has gone, as with `| head`; Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, MemoryError, ImportError, FloatingPointError) as error:
        if os.environ.get("RUMMY_TRACEBACK"):
            raise
        return _fail(_explain(error))
    return status if isinstance(status, int) else 0


def _expand_star(word: str) -> list[str]:
    """The files that a word such as *.json matches. Cmd and PowerShell pass it on as typed."""
    if "*" not in word or os.path.exists(word):
        return [word]
    pattern = "*".join(map(glob.escape, os.path.expanduser(word).split("*")))
    return sorted(glob.glob(pattern)) or [word]


def _app(words: list[str]) -> App:
    app = App(
        name="rummy",
        help=_HELP,
        version=lambda: version("rummy-env"),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    # A summary saves importing a command to list it, but replaces the help of one that is imported.
    only_lists = set(words) <= {"-h", "--help"}
    for place, (name, (target, summary)) in enumerate(_COMMANDS.items()):
        brief = summary if only_lists else None
        app.command(f"{__package__}.{target}", name=name, help=brief, sort_key=place)
    return app


def _explain(error: BaseException) -> str:
    if isinstance(error, ImportError):  # what to install, or else the first cause
        package = (error.name or "").split(".")[0]
        if package in _TRAIN:
            wanted = " ".join(_TRAIN).replace("_", "-")
            return f"this needs {package}, from the extra [train]: pip install {wanted}"
        if package in ("flask", "werkzeug"):
            return "--web needs the extra [web]: pip install flask"
        return _explain(error.__cause__) if error.__cause__ else str(error)
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = str(error) or ("out of memory" if isinstance(error, MemoryError) else "")
    return " ".join([message, *getattr(error, "__notes__", ())])


def _warn(message: Warning | str, *_: object, **__: object) -> None:
    print(f"rummy: warning: {message}", file=sys.stderr)


def _fail(message: str, status: int = 1) -> int:
    print(f"rummy: {message}", file=sys.stderr)
    return status
