"""`Rules`, presets, and files as people really save them."""

import contextlib
import dataclasses
import datetime
import itertools
import json
import os
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rummy_env import Game, Rules
from rummy_env._support import files
from rummy_env.record import load_game, save_game

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"

SAVED_AS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "two marks": lambda text: ("\ufeff" + text).encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "capitals": lambda text: text.upper().encode(),
}


def load(folder, text):
    (folder / "rules.toml").write_text(text, encoding="utf-8")
    return Rules.load(folder / "rules.toml")


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_files_read_the_same_however_they_were_saved(tmp_path, saved):
    def save(sample):
        (tmp_path / sample).write_bytes(saved((SAMPLES / sample).read_text()))
        return tmp_path / sample

    expected = Rules(players=3, target=250, scoring="pips", final_discard=False, layoffs="none")
    assert Rules.load(save("house_rules.toml")) == expected
    clean = load_game(SAMPLES / "record_v1_position.json").to_json()
    assert load_game(save("record_v1_position.json")).to_json() == clean
    assert Game.from_json(save("record_v1_position.json").read_bytes()).to_json() == clean


@pytest.mark.parametrize(
    ("saved", "reason"),
    [
        (lambda text: re.sub('"(.*?)"', "\u201c\\1\u201d", text).encode("cp1252"), "curly"),
        (lambda text: re.sub('"(.*?)"', '"\\1\u201d', text).encode(), "right double quotation"),
        (lambda text: text.replace(" ", "\u00a0").encode(), "a no-break space"),
        (lambda text: text.encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_a_file_that_only_looks_right_is_refused_with_the_cause(tmp_path, saved, reason):
    for sample, read in ("house_rules.toml", Rules.load), ("record_v1_position.json", load_game):
        (tmp_path / sample).write_bytes(saved((SAMPLES / sample).read_text("utf-8")))
        with pytest.raises(ValueError, match=reason):
            read(tmp_path / sample)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=12))
@example("功轰憋匆功轰")
@example("coding: cp1252 é")
def test_a_record_in_utf_8_keeps_any_name(name):
    record = json.loads(Game(seed=1).to_json()) | {"names": [f"a{name}z", "b"]}
    game = Game.from_json(json.dumps(record, ensure_ascii=False).encode())
    assert game.names[0] == f"a{name}z"


def test_packs_and_hands_follow_the_players():
    assert [Rules.load("Match500", players=n).packs for n in (4, 5)] == [1, 2]
    assert [Rules.load("pagat", players=n).hand_size for n in (2, 3)] == [13, 7]
    assert Rules.load("bicycle", hand_size=9).hand_size == 9
    assert Rules().replace(players=8).packs == Rules(packs=2).replace(players=3).packs == 2


def test_rules_are_frozen_plain_values():
    rules = Rules(players=np.int64(3), rediscard=np.True_, scoring="Pips")
    assert {rules} == {Rules(players=3, packs=1, rediscard=True, scoring="pips")}
    assert type(rules.players) is int and type(rules.rediscard) is bool
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 4


@pytest.mark.parametrize("field", Rules().to_dict())
@pytest.mark.parametrize("value", [-1, 10_001, 10**5000, 2.5, float("nan"), "x", [2]], ids=type)
def test_a_bad_value_names_its_field(field, value):
    with pytest.raises(ValueError, match=f"^{field} must be"):
        Rules(**{field: value})


def test_a_deal_must_leave_a_stock():
    assert Rules(players=4, hand_size=13).deck_size == 54
    with pytest.raises(ValueError, match="hand_size=13 need 54 cards"):
        Rules(players=4, hand_size=13, jokers=1)


def test_every_option_shows_in_the_description():
    match = Rules(target=300)
    changes = Rules.load("bicycle", players=5, hand_size=9, max_turns=9, max_rounds=9)._in_use()
    changes |= {"rediscard": True, "layoffs": "none", "empty_stock": "stop"}
    for field, value in changes.items():
        assert match.replace(**{field: value}).describe() != match.describe(), field


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("playres = 3", "rules.toml: unknown rule 'playres'; did you mean 'players'"),
        ("players = 3\n[two_players]\nhandsize = 9", "did you mean 'hand_size'"),
        ("[two_player]\nhand_size = 9", "did you mean 'two_players'"),
        (" \n", "rules.toml is empty"),
        ("two_players = 3", "must be a table"),
        ("players = true", "rules.toml: players must be a whole number"),
        ("players = 3\nPlayers = 4", "given twice"),
        ("players: 3", "not valid TOML.*line 1"),
        ("```toml\nplayers = 3\n```", "not valid TOML.*: '```toml'"),
        ("a = " + "[" * 5000 + "]" * 5000, "nested deeper"),
        ("a" + ".a" * 100_000 + " = 1", "nested deeper"),
        ("#" * (files.MAX_CONFIG_BYTES + 1), "larger than the limit"),
        ("players = 3\0\1\2", "not a text file"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_rules_file_is_refused_with_the_cause(tmp_path, text, reason):
    with pytest.raises(ValueError, match=reason):
        load(tmp_path, text)


def test_missing_rules_are_named(tmp_path):
    with pytest.raises(ValueError, match="did you mean 'match500'"):
        Rules.load("match5000")
    with pytest.raises(FileNotFoundError, match="cannot read .*mine.toml"):
        Rules.load(tmp_path / "mine.toml")
    with pytest.raises(OSError, match="cannot read"):
        Rules.load(tmp_path)
    with pytest.raises(ValueError, match="did you mean 'target'"):
        Rules.load("round", targte=5)


VALUES = {"0": 0, "1": 1, "2": 2, "8": 8, "-1": -1, "1e3": 1e3, "TRUE": True, '"pips"': "pips"}
VALUES |= {'"none"': "none", "[]": [], "{a=1}": {"a": 1}, "2024-01-01": datetime.date(2024, 1, 1)}


def test_a_file_gives_the_rules_that_its_settings_give_as_keywords(tmp_path):
    def outcome(make, *arguments, **keywords):
        try:
            return make(*arguments, **keywords)
        except ValueError:
            return None

    accepted = set()
    for name, (text, value) in itertools.product(Rules().to_dict(), VALUES.items()):
        expected = outcome(Rules, **{name: value})
        for table in ["", "[two_players]\n"]:
            assert outcome(load, tmp_path, f"{table}{name} = {text}") == expected
        if expected is not None:
            Game(expected, seed=0).play("draw")
            accepted.add(name)
    assert accepted >= {"players", "jokers", "target", "scoring", "layoffs", "rediscard"}


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.binary(max_size=30))
def test_stray_bytes_among_settings_are_refused_by_the_files_name(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(b"players = 3\n?" + data)
    with pytest.raises(ValueError, match="fuzzed.toml is not"):
        Rules.load(path)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_record_saved_again_keeps_its_mode_and_group(tmp_path, mode):
    save_game(Game(seed=1), path := tmp_path / "game.json")
    group = 1 if os.getuid() == 0 else max([os.getgid(), *os.getgroups()])
    os.chown(path, -1, group)
    path.chmod(mode)
    os.utime(path, (0, 0))
    save_game(Game(seed=2), path)
    kept = path.stat()
    assert (kept.st_mode & 0o777, kept.st_gid, load_game(path).seed) == (mode, group, 2)
    assert kept.st_mtime > 0


@pytest.mark.parametrize("link", ["link", "symlink", "setxattr"])
def test_a_record_saved_again_keeps_its_links_and_attributes(tmp_path, link):
    save_game(Game(seed=1), path := tmp_path / "game.json")
    other = tmp_path / "other.json"
    try:
        getattr(os, link)(path, *(["user.note", b"mine"] if link == "setxattr" else [other]))
    except (AttributeError, OSError):
        pytest.skip(f"there is no {link} here")
    save_game(Game(seed=2), other if other.exists() else path)
    assert load_game(path).seed == 2 and not list(tmp_path.glob(".*"))
    assert link != "setxattr" or os.getxattr(path, "user.note") == b"mine"


def test_a_read_only_record_is_not_replaced(tmp_path):
    save_game(Game(seed=1), path := tmp_path / "game.json")
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write any file")
    with pytest.raises(PermissionError, match="cannot write .*game.json: it is read-only"):
        save_game(Game(seed=2), path)
    assert load_game(path).seed == 1


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    files.write_atomic(tmp_path / "saved", b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="cannot write .*saved: No space left"):
        files.write_atomic(tmp_path / "saved", b"new")
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("saved", b"old")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["a=1", "players\u00a0=\u00a03\n", "#€\njokers=0\n", "# ÀÉÎÕÜ àéîõü\njokers=0"]
)
def test_short_files_that_look_nothing_like_prose_are_decoded(text, encoding):
    assert files.decode(text.encode(encoding), "it") == text


@pytest.mark.parametrize("part", ["a", '"a"', "'a.=#'", ' "\\"" '])
@pytest.mark.parametrize("frame", ["{} = 1", "[{}]", "[[{}]]", "x={{{}=1}}", "x=[{{b=1,{}=1}}]"])
def test_a_long_dotted_key_never_reaches_the_parser(tmp_path, monkeypatch, frame, part):
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    with pytest.raises(ValueError, match="nested deeper"):
        load(tmp_path, frame.format(".".join([part] * 200)))
    assert not parsed


def test_dots_outside_keys_are_no_nesting(tmp_path):
    (tmp_path / "a.toml").write_text(f"# {'.' * 80}\nrates = {[0.5] * 40}\nname = '{'a.' * 40}'")
    assert files.read_toml(tmp_path / "a.toml")["rates"] == [0.5] * 40


@pytest.mark.parametrize("refusals", [3, 100])
def test_a_write_waits_while_windows_holds_the_file(tmp_path, monkeypatch, refusals):
    waits, replace = [], os.replace

    def held(source, target):
        if len(waits) >= refusals:
            return replace(source, target)
        error = PermissionError(13, "Access is denied")
        error.winerror = 5
        raise error

    files.write_atomic(tmp_path / "saved", b"old")
    monkeypatch.setattr("os.replace", held)
    monkeypatch.setattr("time.sleep", waits.append)
    fails = pytest.raises(PermissionError, match="cannot write .*saved: .*another program")
    with fails if refusals == 100 else contextlib.nullcontext():
        files.write_atomic(tmp_path / "saved", b"new")
    left = [(path.name, path.read_bytes()) for path in tmp_path.iterdir()]
    assert left == [("saved", b"old" if refusals == 100 else b"new")] and sum(waits) < 6


def test_a_printed_path_is_quoted_for_the_systems_shell(monkeypatch):
    paths = ["runs\\a.json", "my games\\a&b.json"]
    monkeypatch.setattr("sys.platform", "win32")
    assert [*map(files.shell_quote, paths)] == [paths[0], f'"{paths[1]}"']
    monkeypatch.setattr("sys.platform", "linux")
    assert [*map(files.shell_quote, paths)] == [f"'{path}'" for path in paths]
