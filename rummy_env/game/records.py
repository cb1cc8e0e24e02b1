"""Game records: JSON that holds the rules, the start and the moves, and replays exactly."""

from __future__ import annotations

import inspect
import json
import re
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from rummy_env._support import files
from rummy_env._support.checks import listed, whole
from rummy_env.cards import texts
from rummy_env.engine.position import set_bits
from rummy_env.game import positions
from rummy_env.rules import Rules

if TYPE_CHECKING:
    from rummy_env.game.game import Game

GameT = TypeVar("GameT", bound="Game")

FORMAT = "rummy-record"
VERSION = 1
_MAX_EXACT = 2**53 - 1  # JavaScript and jq hold numbers as doubles, and round larger ones
_KEYS = (
    "format", "version", "rules", "names", "notes", "seed", "decks", "position", "moves", "forfeit",
)  # fmt: skip


def write_record(game: Game) -> str:
    start = game.rewind()
    record: dict[str, Any] = {"format": FORMAT, "version": VERSION, "rules": game.rules._in_use()}
    if game.names is not None:
        record["names"] = _names(game.names, game.rules)
    if game.notes:
        record["notes"] = _notes(game.notes)
    record["seed"] = game.seed if game.seed <= _MAX_EXACT else str(game.seed)
    if len(game._decks):
        record["decks"] = positions.deck_texts(game.rules, game._decks)
    if not game._dealt:
        position, defaults = keywords_of(start), _keywords(type(game))
        record["position"] = {k: v for k, v in position.items() if v != defaults[k]}
    record["moves"] = [str(move) for move in game.moves]
    if game.forfeited != start.forfeited:
        record["forfeit"] = True
    return json.dumps(record, indent=1) + "\n"


def keywords_of(game: Game) -> dict[str, Any]:
    """Return the keywords from which `Game.from_position` makes this game's position."""

    def lines(rows: Iterable[Iterable[str]]) -> list[str] | None:
        found = [" ".join(cards) for cards in rows]
        return found if any(found) else None

    rules, melds = game.rules, game.melds
    keywords = {
        "hands": [" ".join(hand) for hand in game.hands],
        "pile": " ".join(game.pile),
        "melds": [str(meld) for meld in melds],
        **{name: getattr(game, name) for name in ("to_play", "phase", "owed", "taken")},
        "points": list(game.points),
        "totals": list(game.scores),
        "scorers": [list(meld.scorers) for meld in melds] or None,
        "stock_top": " ".join(game.stock),
        "known": lines(game.known),
        "discarded": lines(map(texts, map(set_bits, game._by_seat("discarded")))),
        "passed": lines(map(texts, map(set_bits, game._by_seat("passed")))),
        "round_number": game.round_number,
        "turns_played": rules.max_turns - game.turns_left,
        "new_melds": len(melds) - game._number("first_open") if rules.layoffs == "none" else 0,
        "forfeited": game.forfeited,
    }
    if rules.layoffs == "after_meld":
        keywords["yet_to_meld"] = list(game.yet_to_meld)
    if rules.reshuffles:
        keywords["reshuffles_left"] = game.reshuffles_left
        keywords["reshuffled"] = " ".join(game.reshuffled)
    return keywords


def read_record(cls: type[GameT], text: str | bytes, what: str) -> GameT:
    if isinstance(text, bytes | bytearray):
        text = files.decode(text, what)
    if not isinstance(text, str):
        raise TypeError(f"a record is JSON text, not {reprlib.repr(text)}; load_game reads a file")
    record = files.parse_json(text, what, verbatim=("notes",))
    try:
        return _replay(cls, _with_integers(record))
    except (TypeError, ValueError) as error:
        seed = record.get("seed") if isinstance(record, dict) else None
        is_large = isinstance(seed, int | float) and seed > _MAX_EXACT
        hint = " (a program that rewrote the file may have rounded its large seed)" * is_large
        raise ValueError(f"{what}: {error}{hint}") from None


def _with_integers(value: Any) -> Any:
    """Undo what programs that hold numbers as doubles write: 7.0 for 7. Notes stay as they are."""
    if isinstance(value, dict):
        return {key: v if key == "notes" else _with_integers(v) for key, v in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    is_exact = isinstance(value, float) and value.is_integer() and abs(value) <= _MAX_EXACT
    return int(value) if is_exact else value


def _replay(cls: type[GameT], record: Any) -> GameT:
    if not isinstance(record, dict) or str(record.get("format")).strip().lower() != FORMAT:
        raise ValueError(f'this is not a game record, which has "format": "{FORMAT}"')
    version = whole("version", record.get("version", VERSION), 0, 2**31)
    if version != VERSION:
        raise ValueError(f"it has version {version}, and this release reads version {VERSION}")
    files.check_keys(record, _KEYS)
    for key in ("version", "rules", "seed", "moves"):
        if record.get(key) is None:
            raise ValueError(f"{key!r} is missing")
    game = _start(cls, record)
    if record.get("names") is not None:
        game.names = _names(record["names"], game.rules)
    if record.get("notes") is not None:
        game.notes = _notes(record["notes"])
    for number, move in enumerate(listed("moves", record["moves"], files.MAX_FILE_BYTES), 1):
        if not isinstance(move, str):
            raise ValueError(f"move {number} must be text, not {reprlib.repr(move)}")
        try:
            game.play(move)
        except ValueError as error:
            raise ValueError(f"move {number}: {error}") from None
    forfeit = record.get("forfeit")
    if not isinstance(forfeit, bool | None):
        raise ValueError(f"forfeit must be true or false, not {reprlib.repr(forfeit)}")
    if forfeit:
        game.forfeit()
    return game


def _start(cls: type[GameT], record: dict[str, Any]) -> GameT:
    rules, position = Rules.from_dict(record["rules"]), record.get("position")
    seed = record["seed"]
    if isinstance(seed, str) and re.fullmatch("[0-9]{1,30}", seed):
        seed = int(seed)
    if position is None:
        return cls(rules, seed, record.get("decks"))
    if not isinstance(position, dict):
        raise ValueError(f"position must be a JSON object, not {reprlib.repr(position)}")
    files.check_keys(position, _keywords(cls), "position key")
    if "hands" not in position:
        raise ValueError("the position has no 'hands'")
    game = cls.from_position(rules, **position, seed=seed)
    game._decks = positions.stacked_decks(rules, record.get("decks"))
    return game


def _keywords(cls: type[Game]) -> dict[str, Any]:
    """The keys of a position, with their defaults."""
    parameters = inspect.signature(cls.from_position).parameters
    return {name: p.default for name, p in parameters.items() if name not in ("rules", "seed")}


def _names(names: Any, rules: Rules) -> tuple[str, ...]:
    names = listed("names", names, rules.players)
    if len(names) != rules.players or not all(isinstance(name, str) for name in names):
        raise ValueError(f"names must be {rules.players} texts, one for each seat")
    return tuple(names)


def _notes(notes: Any) -> dict[str, Any]:
    if not isinstance(notes, dict):
        raise ValueError(f"notes must be a JSON object, not {reprlib.repr(notes)}")
    # What is written must be readable again, within the reader's limit on nesting.
    files.parse_json(json.dumps({"notes": notes}), "notes", verbatim=("notes",))
    return notes
