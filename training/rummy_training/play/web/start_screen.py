"""What the page may choose: only names that the server lists, never a path or a module."""

import typing
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from rummy_env import Game, Rules
from rummy_env._support import files
from rummy_env.record import load_game
from rummy_training.loading import is_script
from rummy_training.outputs import claim
from rummy_training.play.seating import Seating, new_seating, opponents_in, resumed_seating

_AGENTS = (
    "random", "greedy", "expert", "expert-v2", "champion", "champion-v2", "search", "search-v2",
    "training-v1",
)  # fmt: skip
_GIVEN = "as given"  # the rules of the command line, where they are no preset's
_MOST_RECORDS = 20
_LABELS = {
    "players": "Players",
    "teams": "Two teams",
    "target": "Play a match to",
    "hand_size": "Cards dealt",
    "packs": "Packs",
    "jokers": "Jokers in a pack",
    "scoring": "Card values",
    "ace_points": "An ace counts",
    "low_ace_points": "A low ace counts",
    "joker_points": 'A joker counts (or "card")',
    "counting": "What is counted",
    "going_out_bonus": "Bonus for going out",
    "pickup": "Pickups from the pile",
    "top_discard": "The top card, if taken",
    "layoffs": "Lay-offs",
    "empty_stock": "When the stock is empty",
    "reshuffles": "Reshuffles a round",
    "max_turns": "Most turns a round",
    "max_rounds": "Most rounds",
    "high_ace": "Aces may be high",
    "final_discard": "Going out takes a discard",
    "rediscard": "A card taken may go straight back",
}


class Setup(msgspec.Struct):
    preset: str = ""
    changes: dict[str, bool | int | str | None] = {}
    seat: int = 0
    against: tuple[str, ...] = ()


class StartScreen:
    """`rules` and `seating` are those of the command line, which the screen opens with."""

    def __init__(self, rules: Rules, seating: Seating) -> None:
        self._seating = seating
        self._agents = tuple(dict.fromkeys([*_AGENTS, *seating.opponents]))
        self._presets: dict[str, str | Rules] = {name: name for name in files.preset_names("rules")}
        self._preset = next((name for name in self._presets if Rules.load(name) == rules), _GIVEN)
        self._presets.setdefault(self._preset, rules)

    def data(self, setup: Setup) -> dict[str, Any]:
        rules, kinds = self._rules(setup), typing.get_type_hints(Rules)
        fields = [
            {"name": name, "label": label, "value": getattr(rules, name)}
            | {
                "choices": typing.get_args(kinds[name])
                * (typing.get_origin(kinds[name]) is Literal)
            }
            for name, label in _LABELS.items()
        ]
        return {
            "presets": list(self._presets),
            "preset": setup.preset or self._preset,
            "fields": fields,
            "rules": rules.describe(),
            "agents": self._agents,
            "seat": self._seating.seat,
            "against": self._seating.opponents,
            "records": list(self._unfinished()),
        }

    def new_game(self, setup: Setup) -> tuple[Game, Seating]:
        rules = self._rules(setup)
        if not set(setup.against) <= set(self._agents):
            raise ValueError("an opponent must be built in, or named on the command line")
        sample = self._seating.sample and not all(map(is_script, setup.against))
        return Game(rules), new_seating(rules.players, setup.seat, setup.against, sample)

    def resumed(self, name: str) -> tuple[Game, Seating, Path]:
        if (game := self._unfinished().get(name)) is None:
            raise ValueError("that is not one of the games that can go on")
        path = Path(name)
        return game, resumed_seating(game, path, None, opponents_in(game, path), None), path

    def _rules(self, setup: Setup) -> Rules:
        if (source := self._presets.get(setup.preset or self._preset)) is None:
            raise ValueError("the rules must be one of the presets")
        wants_four = setup.changes.get("teams") and Rules.load(source).players < 4
        return Rules.load(source, **({"players": 4} if wants_four else {}) | setup.changes)

    def _unfinished(self) -> dict[str, Game]:
        """The working folder's latest games that nobody is playing, against agents on offer."""
        found = {}
        paths = sorted(Path().glob("rummy-[0-9]*.json"), key=lambda p: (len(p.name), p.name))
        for path in paths[::-1][:_MOST_RECORDS]:
            with suppress(OSError, ValueError), claim(path):
                against = opponents_in(game := load_game(path), path)
                if against and not game.is_over and set(against) <= set(self._agents):
                    found[path.name] = game
        return found
