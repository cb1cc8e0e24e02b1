"""docs/reference/ is complete, and what it takes from the source is current."""

import importlib.util
import inspect
import pkgutil
import re

import pytest
import write_reference
from manual import api

import rummy_env
import rummy_training
from rummy_env import Batch, Rules, spec
from rummy_training import cli


def page(name):
    return (write_reference.REFERENCE / name).read_text(encoding="utf-8")


def test_the_generated_parts_are_current():
    pages = write_reference.pages()
    stale = [path.name for path, text in pages.items() if page(path.name) != text]
    assert not stale, "run `make reference`"


@pytest.mark.parametrize("earlier", [["--nope"], ["--help"], ["--nope", "--help"], []])
def test_an_earlier_call_leaves_a_commands_help_whole(earlier, capsys):
    cli.main(earlier)
    capsys.readouterr()
    cli.main(["train", "--help"])
    assert "rummy train --minutes" in capsys.readouterr().out


def test_every_public_name_has_a_docstring():
    things = [
        thing for module in api.exporting_modules() for thing in api.exported(module).values()
    ]
    things += [each for thing in things if thing.is_class for each in api.members(thing).values()]
    assert len(things) > 400
    assert [thing.path for thing in things if not api.docstring(thing)] == []


def test_every_name_that_python_exports_has_an_entry():
    """The page is made without importing, so this asks the modules themselves."""
    entries = set(re.findall(r"^(?:### |\| `)(rummy_[\w.]+)", page("api.md"), re.M))
    exported = set()
    for package in (rummy_env, rummy_training):
        found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for name in [package.__name__, *(each.name for each in found)]:
            if "__all__" in importlib.util.find_spec(name).loader.get_source(name):
                exported |= {f"{name}.{each}" for each in importlib.import_module(name).__all__}
    assert entries == exported


@pytest.mark.parametrize("name", ["menu", "full_menu"])
def test_the_sizes_of_the_encodings(name):
    text, menu = page("spaces.md"), spec(None, name)
    assert f'`"{name}"` | {menu.observation_size} float32 | {menu.num_actions} |' in text
    assert f"{spec().observation_size} to {spec(Rules(players=8)).observation_size} float32" in text


def test_the_spaces_are_those_of_the_tables():
    env, planes = rummy_env.env(players=3), spec(Rules(players=3))
    space = env.observation_space("player_0")["observation"]
    assert env.action_space("player_0").n == planes.num_actions
    assert space.shape == (planes.observation_size,)
    for field in planes.observation.values():
        assert (space.low[field.slice] == field.low).all()
        assert (space.high[field.slice] == field.high).all()


def test_batchs_keywords_and_members():
    section = page("environments.md").split("## Batch")[1].split("## Rewards")[0]
    for name, keyword in inspect.signature(Batch).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY:
            default = repr(keyword.default).replace("'", '"')
            assert re.search(rf"\| `{name}` \| `?{default}`? \|", section)
    members = re.findall(r"^\| `(\w+)", section.split("| Member |")[1], re.M)
    assert members and all(hasattr(Batch, name) for name in members)
