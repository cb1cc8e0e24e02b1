"""What the page may choose: only names that the server lists, never a path or a module."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from rummy_env import Game, Rules
from rummy_env._support import files
from rummy_env.options import OPTIONS, Option
from rummy_env.record import load_game
from rummy_env.render.scene import scene_of
from rummy_training.loading import is_script
from rummy_training.outputs import claim
from rummy_training.play.page import Data
from rummy_training.play.seating import Seating, new_seating, resume_command, saved_seating

_AGENTS = (
    "random", "greedy", "expert", "expert-v2", "champion", "champion-v2", "champion-v3", "search",
    "search-v2", "search-v3", "training-v1",
)  # fmt: skip
_GIVEN = "As on the command line"  # where those rules are no preset's
_PRESET_LABELS = {"round": "One round", "match300": "Match to 300", "match500": "Match to 500"}
_MOST_RECORDS = 20


class Setup(msgspec.Struct):
    preset: str = ""
    typed: dict[str, bool | str] = {}  # the fields that the player has set, as they stand
    seat: int = 0
    against: tuple[str, ...] = ()


class StartScreen:
    """It opens with the rules, seating and file of the command line."""

    def __init__(self, rules: Rules, seating: Seating, save: Path | None) -> None:
        self._seating, self._save = seating, save
        self._agents = tuple(dict.fromkeys([*_AGENTS, *seating.opponents]))
        self._presets: dict[str, str | Rules] = {name: name for name in files.preset_names("rules")}
        self._preset = next((name for name in self._presets if Rules.load(name) == rules), _GIVEN)
        self._presets.setdefault(self._preset, rules)

    def offers(self) -> Data:
        return {
            "presets": {
                name: _PRESET_LABELS.get(name, name.capitalize()) for name in self._presets
            },
            "preset": self._preset,
            "options": [vars(each) | {"is_switch": each.is_switch} for each in OPTIONS.values()],
            "agents": self._agents,
            "seat": self._seating.seat,
            "against": self._seating.opponents,
            "records": list(islice(self._unfinished(), _MOST_RECORDS)),
        }

    def data(self, setup: Setup) -> Data:
        rules = self._rules(setup)
        return {"values": rules.to_dict(), "rules": rules.describe()}

    def new_game(self, setup: Setup) -> tuple[Game, Seating]:
        game = Game(self._rules(setup))
        return game, self._seated(game, setup.seat, setup.against, self._seating.sample)

    def resumed(self, name: str) -> tuple[Game, Seating, Path]:
        if not any(record["name"] == name for record in self._unfinished()):
            raise ValueError("that is not one of the games that can go on")
        game = load_game(path := Path(name))
        return game, self._seated(game, *saved_seating(game, path)), path

    def _seated(self, game: Game, seat: int, against: tuple[str, ...], sample: bool) -> Seating:
        if not set(against) <= set(self._agents):
            raise ValueError("an opponent must be built in, or named on the command line")
        sample = sample and not all(map(is_script, against))
        return new_seating(game.rules.players, seat, against, sample)

    def _rules(self, setup: Setup) -> Rules:
        if (source := self._presets.get(setup.preset or self._preset)) is None:
            raise ValueError("the rules must be one of the presets")
        files.check_keys(setup.typed, tuple(OPTIONS), "rule")
        changes = {
            name: _read(OPTIONS[name], typed)
            for name, typed in setup.typed.items()
            if str(typed).strip() or OPTIONS[name].blank  # any other empty field is as usual
        }
        if changes.get("teams") and Rules.load(source).players < 4:
            changes.setdefault("players", 4)
        try:
            return Rules.load(source, **changes)
        except ValueError as error:
            raise ValueError(_in_labels(str(error))) from None

    def _unfinished(self) -> Iterator[Data]:
        """The games in `--save` and the working folder that nobody is playing, latest first."""
        named = [*filter(None, [self._save]), *Path().glob("*.json")]
        paths = {path.resolve(): path for path in named if path.is_file()}
        dated = [(path.stat().st_mtime, path) for path in paths.values()]
        for saved, path in sorted(dated, reverse=True):
            if record := _summary(path, path.resolve(), saved):
                with suppress(OSError):
                    with claim(path):
                        is_offered = set(record["against"]) <= set(self._agents)
                    yield record | {"is_offered": is_offered}


@functools.cache
def _summary(path: Path, _real: Path, saved: float) -> Data | None:
    """What tells an unfinished game from the others. A file is read again only if it changes."""
    with suppress(OSError, ValueError):
        against = saved_seating(game := load_game(path), path).opponents
        if against and not game.is_over:
            scene = scene_of(game)
            return {
                "name": str(path),
                "saved": saved,
                "against": against,
                "heading": scene.heading(),
                "score": ", ".join(f"{seat.name}: {seat.total}" for seat in scene.seats),
                "command": resume_command(game, path),
            }
    return None


def _read(option: Option, typed: bool | str) -> bool | int | str | None:
    if isinstance(typed, bool):
        return typed
    if re.fullmatch(r"\d{1,9}|\d{1,3}([,\s]\d{3}){1,2}", text := typed.strip()):
        return int(re.sub(r"\D", "", text))
    return {label: choice for choice, label in option.choices.items()}.get(text, text or None)


def _in_labels(message: str) -> str:
    """A refusal of some rules, with the screen's labels for the options' names and choices."""
    for name, option in OPTIONS.items():
        message = re.sub(rf"^{name}(?= must)", f"“{option.label}”", message)
        message = re.sub(rf"\b{name}=", f"“{option.label}” at ", message)
        for choice, label in option.choices.items():
            message = message.replace(repr(choice), f"“{label}”")
    return message
