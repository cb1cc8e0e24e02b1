"""The options of the game, checked once so that the engine can trust them."""

import dataclasses
import os
import reprlib
from collections.abc import Mapping
from typing import Any

from rummy_env._support import files
from rummy_env.options import OPTIONS, Options
from rummy_env.rules_text import in_words

__all__ = ["Rules"]

_ALWAYS_STATED = [name for name, each in OPTIONS.items() if each.is_observed and name != "rounds"]


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Rules(Options):
    """The rules of a game. Frozen and hashable; a bad value raises ValueError naming its field.

    [The rules](rules.md#options) says what each field means, and which values it takes.
    """

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.checked(getattr(self, name)))
        object.__setattr__(self, "packs", self.packs or _usual_packs(self.players))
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
        if self.rounds and self.target:
            raise ValueError(
                f"a match ends at target={self.target} or after rounds={self.rounds}, not both: "
                "set one to None. max_rounds caps a match to a target"
            )
        if Rules.max_rounds != self.max_rounds < (self.rounds or 0):
            raise ValueError(f"max_rounds={self.max_rounds} contradicts rounds={self.rounds}")

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{name}={own!r}' for name, own in self._in_use().items())})"

    def _in_use(self) -> dict[str, Any]:
        """Every field but the later ones that are not in use, which earlier releases lack."""
        rounds = {"rounds": self.rounds} if self.rounds else {}
        return {name: getattr(self, name) for name in _ALWAYS_STATED} | self.house_rules | rounds

    @property
    def is_match(self) -> bool:
        """Whether rounds add up, to a `target` or over so many `rounds`."""
        return bool(self.target or self.rounds)

    @property
    def most_rounds(self) -> int:
        """The rounds after which a game ends, if it has not before."""
        return self.max_rounds if self.target else self.rounds or 1

    @property
    def deck_size(self) -> int:
        """The number of cards in play."""
        return self.packs * (52 + self.jokers)

    @property
    def house_rules(self) -> dict[str, Any]:
        """The options in use that the planes do not show, and that networks must be told."""
        changed = {n: own for n, own in self.to_dict().items() if own != OPTIONS[n].default}
        return {name: own for name, own in changed.items() if OPTIONS[name].is_house_rule(own)}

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
                OPTIONS[name].checked(value)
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
        return {name: getattr(self, name) for name in OPTIONS}

    def replace(self, **changes: Any) -> "Rules":
        """Return a copy with fields changed. The usual number of packs follows the players."""
        fields = self.to_dict()
        if self.packs == _usual_packs(self.players):
            fields["packs"] = None
        return self.from_dict(fields | changes)

    def describe(self) -> str:
        """Return these rules in plain words, one to a line."""
        return "\n".join(in_words(self))


def _usual_packs(players: int) -> int:
    return 1 if players <= 4 else 2


def _check_names(fields: Mapping[str, Any], *tables: str) -> None:
    if "partners" in fields:  # the preset's name, which is nearest to `players`
        raise ValueError("unknown rule 'partners'; did you mean 'teams'?")
    files.check_keys(fields, (*OPTIONS, *tables), "rule")


def checked_rules(rules: Any) -> Rules:
    """Return the argument if it is a `Rules`, and otherwise raise TypeError."""
    if not isinstance(rules, Rules):
        raise TypeError(
            f"rules must be a Rules, such as Rules.load('match500'), not {reprlib.repr(rules)}"
        )
    return rules
