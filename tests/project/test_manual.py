"""The README, the docs and `--help` agree with the code."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rummy_training import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPET = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script(page):
    """The page's snippets, each on the line where it stands, so that a traceback points there."""
    text, lines = page.read_text(encoding="utf-8"), []
    for found in SNIPPET.finditer(text):
        lines += [""] * (text.count("\n", 0, found.start(1)) - len(lines))
        lines += found[1].splitlines()
    return "\n".join(lines)


@pytest.mark.parametrize("page", [*filter(script, PAGES)], ids=lambda page: page.name)
def test_snippets_run(page, tmp_path):
    if "rummy_env.openspiel" in script(page):
        pytest.importorskip("pyspiel")
    # A real file, since a snippet may define a kernel or an agent for other processes.
    path = tmp_path / f"{page.stem}_md.py"
    path.write_text(script(page), encoding="utf-8")
    run = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)", re.sub(r"(?s)```.*?```", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z-]+)(?=`|$| +#)", text, re.MULTILINE)) <= set(targets)


@pytest.mark.parametrize("command", ["", *cli.app._COMMANDS, "train sb3"])
def test_every_help_has_an_example_that_parses(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    # As in a new process: listing the commands can leave a summary on this module's App.
    monkeypatch.delitem(sys.modules, "rummy_training.cli.train", raising=False)
    assert cli.main([*command.split(), "--help"]) == 0
    after = capsys.readouterr().out.partition("For example:")[2]
    examples = re.findall(rf"^ *rummy ({command}.*)$", after, re.MULTILINE)
    assert examples
    for words in (shlex.split(example, comments=True) for example in examples):
        cli.app._app(words).parse_args(words, exit_on_error=False, print_error=False)
