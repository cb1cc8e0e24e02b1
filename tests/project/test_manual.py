"""The README, the docs and `--help` agree with the code."""

import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from rummy_env import Rules
from rummy_env.record import load_game
from rummy_training import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SNIPPET = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def script(page):
    """The page's snippets, each on the line where it stands, so that a traceback points there."""
    text, lines = page.read_text(encoding="utf-8"), []
    for found in SNIPPET.finditer(text):
        lines += [""] * (text.count("\n", 0, found.start(1)) - len(lines))
        lines += found[1].splitlines()
    return "\n".join(lines)


@pytest.mark.parametrize("page", [*filter(script, PAGES)], ids=name_of)
def test_snippets_run(page, tmp_path):
    if "rummy_env.openspiel" in script(page):
        pytest.importorskip("pyspiel")
    # A real file, since a snippet may define a kernel or an agent for other processes.
    path = tmp_path / "page_md.py"
    path.write_text(script(page), encoding="utf-8")
    run = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)\s]*\)", re.sub(r"(?s)```.*?```", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []
    targets = re.findall(r"^([a-z0-9-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z0-9-]+)(?=`|$| +#)", text, re.MULTILINE)) <= set(
        targets
    )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_parses(page):
    shell = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text(encoding="utf-8")))
    for line in re.findall(r"^rummy (.*?)(?: > .*)?$", shell.replace("\\\n", ""), re.M):
        words = shlex.split(line.partition(" && ")[0], comments=True)
        cli.app._app(words).parse_args(words, exit_on_error=False, print_error=False)


def test_the_guides_are_short_and_every_page_can_be_reached():
    guides = [page for page in PAGES if page.parent.name == "guides"]
    assert 0 < sum(len(page.read_text(encoding="utf-8").split()) for page in guides) <= 15_000
    for index in ("README.md", "zensical.toml"):
        text = (ROOT / index).read_text(encoding="utf-8")
        assert [page for page in PAGES[1:] if name_of(page) not in text] == []


def test_the_familys_rules_work_in_hint_train_and_play(tmp_path, monkeypatch, capsys):
    guide = (ROOT / "docs/guides/rules.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("family.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", guide)[1])
    play, hint, train, *_ = (
        shlex.split(line, comments=True) for line in re.findall(r"^rummy (.*)", guide, re.M)
    )
    assert cli.main(hint) == 0 and "take 1" in capsys.readouterr().out
    brief = "steps=300", "games=16", "evaluations=1", "evaluation_deals=2", "threads=1"
    assert cli.main([*train[:3], *train[5:], *(f"--set={each}" for each in brief)]) == 0
    assert "To measure it: rummy eval runs" in capsys.readouterr().out  # the score has other rules
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 12))
    assert cli.main([*play[:3], "--against", "runs/family"]) == 0
    game = load_game("rummy-1.json")
    assert game.rules == Rules.load("family.toml") and len(game.moves) > 12
    assert "warning" not in capsys.readouterr().err  # so the run trained under these rules


@pytest.mark.slow
def test_the_notebook_learns_scores_and_reviews(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    checks = (
        "assert card.score_ci[0] > greedy.score_ci[1]\n"
        "assert costliest.loss_ci[0] > 0 and costliest.better != costliest.played"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=1800)
    assert any(
        "image/png" in each.get("data", ())
        for cell in notebook.cells
        for each in cell.get("outputs", ())
    )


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
