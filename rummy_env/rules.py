"""The options of the game, checked once so that the engine can trust them."""

import dataclasses
import numbers
import os
import reprlib
from collections.abc import Mapping
from typing import Any, Literal

from rummy_env import files
from rummy_env.cards import count_of

__all__ = ["Rules"]

_RANGES = {
    "players": (2, 8),
    "packs": (1, 2),
    "jokers": (0, 2),
    "hand_size": (3, 13),
    "target": (1, 10_000),
    "max_turns": (1, 10_000),
    "max_rounds": (1, 1_000),
}
_CHOICES = {
    "scoring": ("simple", "pips"),
    "top_discard": ("free", "must_play"),
    "layoffs": ("any", "none"),
    "empty_stock": ("play_on", "stop"),
}
_SWITCHES = ("final_discard", "rediscard")


@dataclasses.dataclass(frozen=True, kw_only=True)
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
        layoffs: "any", or "none": only a meld made this turn may be extended.
        empty_stock: "play_on" from the pile, or "stop" with the turn that drew the last card.
        max_turns: Discards, all players' together, that end a round; up to 10,000.
        max_rounds: Rounds that end a match; up to 1,000.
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
    layoffs: Literal["any", "none"] = "any"
    empty_stock: Literal["play_on", "stop"] = "play_on"
    max_turns: int = 300
    max_rounds: int = 100

    def __post_init__(self) -> None:
        for name in _FIELDS:
            value = getattr(self, name)
            if value is None and name == "packs":
                value = _usual_packs(self.players)
            if value is not None or name != "target":
                object.__setattr__(self, name, _checked(name, value))
        needed = self.players * self.hand_size + 2
        if needed > self.deck_size:
            raise ValueError(
                f"players={self.players} with hand_size={self.hand_size} need {needed} cards to "
                f"leave a pile and a stock, but packs={self.packs} holds {self.deck_size}"
            )

    @property
    def deck_size(self) -> int:
        """The number of cards in play."""
        return self.packs * (52 + self.jokers)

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
                files.check_keys({name: value}, (*_FIELDS, "two_players"), "rule")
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
        files.check_keys(fields, _FIELDS, "rule")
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
        packs = "one pack" if self.packs == 1 else "two packs"
        jokers = count_of(self.packs * self.jokers, "joker") if self.jokers else "no jokers"
        lines = [
            f"Rummy for {self.players} players, with {packs} and {jokers}. "
            f"Each is dealt {self.hand_size} cards.",
            "Start a turn by drawing from the stock or taking cards from the top of the pile.",
            "If you take several, the deepest is owed: you must play it this turn."
            if self.top_discard == "free"
            else "The deepest card you take, even a single one, is owed: "
            "you must play it this turn.",
            "Then meld if you like: a run of three or more in one suit, or a set of three or four "
            "of one rank in different suits. Aces are low or high, but runs do not wrap.",
        ]
        if self.jokers:
            lines.append("A joker stands for any card, but a new meld needs a natural card.")
        lines.append(
            "You may lay off cards on anyone's meld, and they score for you."
            if self.layoffs == "any"
            else "You may lay off cards only on a meld that you made this turn."
        )
        lines.append(
            "End every turn with a discard, the last one too."
            if self.final_discard
            else "End your turn with a discard, unless you have played your last card."
        )
        if not self.rediscard and self.top_discard == "free":
            lines.append(
                "A card taken alone from the pile may not be discarded that turn, "
                "unless it is your last or you already held one like it."
            )
        stock = (
            "a player draws from the empty stock"
            if self.empty_stock == "play_on"
            else "the turn that drew the last stock card is over"
        )
        lines += [
            f"The round ends when a hand is empty, when {stock}, "
            f"or after {count_of(self.max_turns, 'turn')}.",
            "You score the cards you put on the table, less those left in your hand.",
            "2-9 count 5; 10, J, Q and K count 10; aces and jokers count 15."
            if self.scoring == "simple"
            else "2-10 count their face value; J, Q and K count 10; jokers 15; "
            "aces 15, but 1 at the low end of a run.",
            "The highest score in one round wins."
            if self.target is None
            else f"The highest total wins once a player leads alone with {self.target} or more, "
            f"or after {count_of(self.max_rounds, 'round')}.",
        ]
        return "\n".join(lines)


_FIELDS = tuple(field.name for field in dataclasses.fields(Rules))


def _usual_packs(players: int) -> int:
    return 1 if players <= 4 else 2


def _checked(name: str, value: Any) -> Any:
    """Return a field's value as a plain Python value, or say what it must be."""
    if name in _SWITCHES:
        is_numpy_bool = getattr(value, "dtype", None) == "bool" and value.shape == ()
        if isinstance(value, bool) or is_numpy_bool:
            return bool(value)
        expected = "true or false"
    elif name in _CHOICES:
        if isinstance(value, str) and value.strip().lower() in _CHOICES[name]:
            return value.strip().lower()
        expected = " or ".join(map(repr, _CHOICES[name]))
    else:
        low, high = _RANGES[name]
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if is_whole and low <= int(value) <= high:
            return int(value)
        expected = f"a whole number from {low} to {high:,}"
    if isinstance(value, int) and value.bit_length() > 128:  # Python refuses to print the largest
        raise ValueError(f"{name} must be {expected}, not a number so large")
    raise ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")
