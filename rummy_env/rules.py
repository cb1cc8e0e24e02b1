"""The options of the game, checked once so that the engine can trust them."""

import dataclasses
import numbers
import os
import reprlib
from collections.abc import Mapping
from typing import Any, Literal

from rummy_env._support import files
from rummy_env.rules_text import in_words

__all__ = ["Rules"]

_RANGES = {
    "players": (2, 8),
    "packs": (1, 2),
    "jokers": (0, 2),
    "hand_size": (3, 13),
    "target": (1, 10_000),
    "max_turns": (1, 10_000),
    "max_rounds": (1, 1_000),
    "ace_points": (1, 25),
    "low_ace_points": (1, 25),
    "joker_points": (0, 50),
    "reshuffles": (0, 10),
    "going_out_bonus": (0, 100),
}
_CHOICES = {
    "scoring": ("simple", "pips"),
    "top_discard": ("free", "must_play"),
    "layoffs": ("any", "none", "after_meld"),
    "empty_stock": ("play_on", "stop"),
    "joker_points": ("card",),
    "pickup": ("deep", "top"),
    "counting": ("melds", "hands"),
}
_SWITCHES = ("final_discard", "rediscard", "high_ace", "teams")
_MAY_BE_NONE = ("target", "low_ace_points")


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules:
    """The rules of a game. Frozen and hashable; a bad value raises ValueError naming its field.

    Attributes:
        players: 2 to 8.
        packs: 1 or 2. Left out, one pack for up to four players and two for more.
        jokers: Jokers in each pack, 0 to 2.
        hand_size: Cards dealt to each player, 3 to 13.
        target: The total that ends a match, up to 10,000. None plays one round.
        scoring: "simple" counts cards as 5, 10 or 15; "pips" counts 2-10 at face value.
        final_discard: Whether going out takes a discard. If not, a meld may empty the hand.
        top_discard: "free", or "must_play": a card taken alone from the pile is owed too.
        rediscard: Whether a card taken alone from the pile may be discarded at once.
        layoffs: "any"; "none": only a meld made this turn may be extended; or "after_meld": only
            a player who has made a meld in this round may lay off.
        empty_stock: "play_on" from the pile, or "stop" with the turn that drew the last card.
        max_turns: Discards, all players' together, that end a round; up to 10,000.
        max_rounds: Rounds that end a match; up to 1,000.
        ace_points: What an ace counts, 1 to 25.
        low_ace_points: What it counts at the low end of a run. None is 1 by pips, else the same.
        joker_points: 0 to 50, or "card": on the table what its card would count, and 15 in hand.
        high_ace: Whether an ace may go above a king.
        pickup: "deep", or "top": only the top card of the pile may be taken.
        reshuffles: How often in a round the pile may become a new stock, 0 to 10.
        going_out_bonus: Points for going out, 0 to 100.
        counting: "melds", or "hands": the round's winner alone scores, from the other hands.
        teams: Whether the even seats play against the odd, with one total for each side.
    """

    players: int = 2
    packs: int = None  # type: ignore[assignment]  # a number once constructed
    jokers: int = 2
    hand_size: int = 7
    target: int | None = None
    scoring: Literal["simple", "pips"] = "simple"
    final_discard: bool = True
    top_discard: Literal["free", "must_play"] = "free"
    rediscard: bool = False
    layoffs: Literal["any", "none", "after_meld"] = "any"
    empty_stock: Literal["play_on", "stop"] = "play_on"
    max_turns: int = 300
    max_rounds: int = 100
    ace_points: int = 15
    low_ace_points: int | None = None
    joker_points: int | Literal["card"] = 15
    high_ace: bool = True
    pickup: Literal["deep", "top"] = "deep"
    reshuffles: int = 0
    going_out_bonus: int = 0
    counting: Literal["melds", "hands"] = "melds"
    teams: bool = False

    def __post_init__(self) -> None:
        for name in _FIELDS:
            value = getattr(self, name)
            if value is None and name == "packs":
                value = _usual_packs(self.players)
            if value is not None or name not in _MAY_BE_NONE:
                object.__setattr__(self, name, _checked(name, value))
        needed = self.players * self.hand_size + 2
        if needed > self.deck_size:
            raise ValueError(
                f"players={self.players} with hand_size={self.hand_size} need {needed} cards to "
                f"leave a pile and a stock, but packs={self.packs} holds {self.deck_size}"
            )
        if self.teams and self.players not in (4, 6, 8):
            raise ValueError(f"teams need players=4, 6 or 8, not {self.players}")
        if self.teams and self.counting == "hands":
            raise ValueError("teams need counting='melds', since under 'hands' one player scores")

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{name}={own!r}' for name, own in self._in_use().items())})"

    def _in_use(self) -> dict[str, Any]:
        """Every field but the house rules that are not in use, which earlier releases lack."""
        return {name: getattr(self, name) for name in _FIELDS[:_HOUSE_AT]} | self.house_rules

    @property
    def deck_size(self) -> int:
        """The number of cards in play."""
        return self.packs * (52 + self.jokers)

    @property
    def house_rules(self) -> dict[str, Any]:
        """The options in use that the planes do not show, and that networks must be told."""
        usual = {name: getattr(Rules, name) for name in _FIELDS[_HOUSE_AT:]}
        used = {name: own for name in usual if (own := getattr(self, name)) != usual[name]}
        return used | ({"layoffs": self.layoffs} if self.layoffs == "after_meld" else {})

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Rules" = "round", /, **changes: Any) -> "Rules":
        """Return a preset, by name, or the rules in a TOML file, with any fields changed.

        A file holds fields of `Rules`. Those in its table ``[two_players]`` apply only when two
        play. Given a `Rules`, this is `replace`.
        """
        if isinstance(source, Rules):
            return source.replace(**changes)
        if not isinstance(source, str | os.PathLike):
            raise TypeError(
                f"rules must be a Rules, a preset's name or a file, not {reprlib.repr(source)}"
            )
        path = files.find_config("rules", source)
        fields = files.read_toml(path)
        for_two = fields.pop("two_players", {})
        try:
            if not isinstance(for_two, dict) or "two_players" in for_two:
                raise ValueError("two_players must be a table of rules")
            for name, value in [*fields.items(), *for_two.items()]:
                _check_names({name: value}, "two_players")
                _checked(name, value)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        if changes.get("players", fields.get("players", cls.players)) == 2:
            fields |= for_two
        return cls.from_dict(fields | changes)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Rules":
        """Return the rules with these fields. A misspelt one names the nearest right one."""
        if not isinstance(fields, Mapping):
            raise ValueError(f"rules must map options to values, not {reprlib.repr(fields)}")
        _check_names(fields)
        return cls(**fields)

    def to_dict(self) -> dict[str, Any]:
        """Return every field, as plain values that `from_dict` reads."""
        return {name: getattr(self, name) for name in _FIELDS}

    def replace(self, **changes: Any) -> "Rules":
        """Return a copy with fields changed. The usual number of packs follows the players."""
        fields = self.to_dict()
        if self.packs == _usual_packs(self.players):
            fields["packs"] = None
        return self.from_dict(fields | changes)

    def describe(self) -> str:
        """Return these rules in plain words, one to a line."""
        return "\n".join(in_words(self))


_FIELDS = tuple(field.name for field in dataclasses.fields(Rules))
_HOUSE_AT = _FIELDS.index("ace_points")


def _usual_packs(players: int) -> int:
    return 1 if players <= 4 else 2


def _check_names(fields: Mapping[str, Any], *tables: str) -> None:
    if "partners" in fields:  # the preset's name, which is nearest to `players`
        raise ValueError("unknown rule 'partners'; did you mean 'teams'?")
    files.check_keys(fields, (*_FIELDS, *tables), "rule")


def _checked(name: str, value: Any) -> Any:
    """Return a field's value as a plain Python value, or say what it must be."""
    if name in _SWITCHES:
        is_numpy_bool = getattr(value, "dtype", None) == "bool" and value.shape == ()
        if isinstance(value, bool) or is_numpy_bool:
            return bool(value)
        expected = "true or false"
    else:
        choices = _CHOICES.get(name, ())
        if isinstance(value, str) and value.strip().lower() in choices:
            return value.strip().lower()
        allowed = list(map(repr, choices))
        if name in _RANGES:
            low, high = _RANGES[name]
            is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
            if is_whole and low <= int(value) <= high:
                return int(value)
            allowed.insert(0, f"a whole number from {low} to {high:,}")
        expected = " or ".join(allowed)
    if isinstance(value, int) and value.bit_length() > 128:  # Python refuses to print the largest
        raise ValueError(f"{name} must be {expected}, not a number so large")
    raise ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def checked_rules(rules: Any) -> Rules:
    """Return the argument if it is a `Rules`, and otherwise raise TypeError."""
    if not isinstance(rules, Rules):
        raise TypeError(
            f"rules must be a Rules, such as Rules.load('match500'), not {reprlib.repr(rules)}"
        )
    return rules
