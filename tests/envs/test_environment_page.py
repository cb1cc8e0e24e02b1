"""The tables of docs/environment.md against the code. Run this file to print them afresh."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import rummy_env
from rummy_env import Batch, Game, Rules

PAGE = Path(__file__).parents[2] / "docs" / "environment.md"


def table(head, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def fields_table(fields):
    rows = [
        (
            f"`{name}`",
            f.slice.start,
            " × ".join(map(str, f.shape)),
            f"{f.low} to {f.high}",
            f.meaning,
        )
        for name, f in fields
    ]
    return table(("Field", "At", "Entries", "Range", "Meaning"), rows)


def actions_table():
    spec, rows = rummy_env.spec(), []
    game = Game.from_position(Rules(), hands=[7, 7], pile="AC")
    for number, kind in enumerate(spec.kinds):
        ids = np.flatnonzero(spec.action_kinds == number)
        assert ids[-1] - ids[0] + 1 == len(ids)
        note = " with `AC` on top" * (kind == "take")
        rows.append((f"`{kind}`", ids[0], len(ids), f"`{game.move(ids[0])}`{note}"))
    heading = f"The action space is `Discrete({spec.num_actions})`.\n\n"
    return heading + table(("Kind", "First id", "Ids", "The first move"), rows)


def tables():
    spec = rummy_env.spec()
    specs = [rummy_env.spec(Rules(players=players)) for players in range(2, 9)]
    seen = spec.observation.items()
    return {
        "actions": actions_table(),
        "sizes": table(
            ("Players", *(each.players for each in specs)),
            [
                ("Observation", *(each.observation_size for each in specs)),
                ("State", *(each.state_size for each in specs)),
            ],
        ),
        "common": fields_table(item for item in seen if not item[0].startswith("seat")),
        "seat": fields_table(item for item in seen if item[0].startswith("seat0.")),
        "hidden": fields_table(item for item in spec.state.items() if item[0] not in dict(seen)),
    }


@pytest.mark.parametrize("name", ["actions", "sizes", "common", "seat", "hidden"])
def test_the_page_has_the_codes_table(name):
    assert f"\n\n{tables()[name]}\n\n" in PAGE.read_text(encoding="utf-8")


def test_the_spaces_are_those_of_the_tables():
    env, spec = rummy_env.env(players=3), rummy_env.spec(Rules(players=3))
    space = env.observation_space("player_0")["observation"]
    assert env.action_space("player_0").n == spec.num_actions
    assert space.shape == (spec.observation_size,)
    for field in spec.observation.values():
        assert (space.low[field.slice] == field.low).all()
        assert (space.high[field.slice] == field.high).all()


def test_the_page_has_batchs_keywords_and_members():
    section = PAGE.read_text(encoding="utf-8").split("## Batch")[1].split("## Rewards")[0]
    for name, keyword in inspect.signature(Batch).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY:
            default = repr(keyword.default).replace("'", '"')
            assert re.search(rf"\| `{name}` \| `?{default}`? \|", section)
    members = re.findall(r"^\| `(\w+)", section.split("| Member |")[1], re.M)
    assert members and all(hasattr(Batch, name) for name in members)


if __name__ == "__main__":
    print(*tables().values(), sep="\n\n")
