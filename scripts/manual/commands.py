"""The page of the commands, from the same docstrings as their `--help`."""

import inspect
import re
import textwrap
from collections.abc import Iterator

from cyclopts import App

from rummy_training.cli.app import _COMMANDS, _app

HEAD = """# Commands

What `rummy COMMAND --help` prints. `make reference` writes this page from the source.
A mistake in a command is one line on stderr; `RUMMY_TRACEBACK=1` shows what lies behind it.
"""


def _section(name: str, app: App) -> Iterator[str]:
    yield f"## rummy {name}"
    text = inspect.cleandoc(app.help).partition("\nArgs:\n")[0]
    words, _, examples = text.partition("For example:")
    yield words.strip()
    yield "```sh\n" + re.sub("\n+", "\n", textwrap.dedent(examples).strip()) + "\n```"
    rows = ["| Option | Default | Meaning |", "|---|---|---|"]
    for option in app.assemble_argument_collection(parse_docstring=True):
        if option.show:
            default = option.field_info.default
            is_shown = isinstance(default, int | float | str) and default is not False
            names = ", ".join(f"`{each}`" for each in option.names)
            meaning = " ".join(option.parameter.help.split())
            rows.append(f"| {names} | {f'`{default}`' if is_shown else ''} | {meaning} |")
    yield "\n".join(rows)
    for child in app:
        if not child.startswith("-"):
            yield from _section(f"{name} {child}", app[child])


def page() -> str:
    app = _app(list(_COMMANDS))
    sections = (part for name in _COMMANDS for part in _section(name, app[name]))
    return "\n\n".join([HEAD.strip(), *sections]) + "\n"
