"""The tables on the rules, games and records against the code."""

import ast
import re
from pathlib import Path

from rummy_env import Game, Move, Rules
from rummy_env._support import files
from rummy_env.game import moves, positions, records
from rummy_env.game.card_text import read_cards

PAGE = "\n".join(
    (Path(__file__).parents[2] / "docs" / "reference" / f"{name}.md").read_text(encoding="utf-8")
    for name in ("rules", "games", "formats")
)


def table(heading):
    blocks = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", PAGE, re.M)
    assert blocks
    return [row[2:-2].split(" | ") for row in "".join(blocks).splitlines()]


def code(cell):
    return re.findall("`(.*?)`", cell)


def test_the_presets():
    rows = {code(name)[0]: code(changes) for name, changes in table("Preset")}
    assert sorted(rows) == files.preset_names("rules")
    for name, changes in rows.items():
        pairs = (change.split("=") for change in changes)
        assert Rules.load(name) == Rules(**{key: ast.literal_eval(value) for key, value in pairs})


def test_the_notation():
    for written, _ in table("Written"):
        assert [str(Move.parse(text)) for text in code(written)] == code(written)


def test_the_spellings():
    for typed, read in table("Typed"):
        assert {" ".join(read_cards(text)) for text in code(typed)} == set(code(read))


def test_the_departures_that_change_play():
    assert {"Bicycle", "Pagat", "Both"} == {source for _, source, _ in table("Departure")}
    rules = Rules.load("bicycle")
    game = Game.from_position(rules, ["8S 8D 4H 2C", 3], "8H KC", ["AH 2H 3H", "5H 6H 7H"])
    for move in ("take 2", "layoff 4H low", "meld 8D 8H 8S"):  # the owed card comes last
        game.play(move)
    melds = ["4H 5H 6H", "4H 5H 6H"]
    game = Game.from_position(Rules.load("pagat", packs=2), ["7H 2C", 3], "", melds, phase="play")
    game.play("layoff 7H")
    assert [len(meld.cards) for meld in game.melds] == [4, 3]


def test_the_public_names():
    rows = {name: set(code(attributes + methods)) for name, attributes, methods in table("On")}
    for name, thing in (("`Game`", Game()), ("`View`", Game().view(0))):
        assert {n for n in dir(thing) if not n.startswith("_")} == rows["Both"] | rows[name]


def test_the_record():
    assert tuple(code(key)[0] for key, _ in table("Key")) == records._KEYS
    assert len(Game.from_json(re.search("```json(.*?)```", PAGE, re.S)[1]).moves) == 3


def test_the_limits():
    assert [most for _, most in table("Limit")] == [
        f"{files.MAX_FILE_BYTES >> 20} MiB",
        f"{files.MAX_CONFIG_BYTES >> 10} KiB",
        f"{files.MAX_NESTING} levels",
        f"{moves.MAX_MOVE_LENGTH} characters",
        f"{positions.MAX_DECKS:,}",
    ]
