"""Every option of the game, declared once.

Validation, the engine's record, the start screen, OpenSpiel's parameters, the manual's tables and
the random tests all read `OPTIONS`.
"""

import dataclasses
import numbers
import reprlib
from typing import Any, Literal

# The engine's fields that the observation shows. Setting any other field is a house rule.
OBSERVED = (
    "players", "packs", "pack_jokers", "deal_size", "target", "pips", "final_discard", "must_play",
    "rediscard", "no_layoffs", "stop_at_empty", "max_turns", "max_rounds", "rounds",
)  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Option:
    """What one option may be, what a card player calls it, and where the engine keeps it."""

    name: str
    default: Any
    label: str
    span: tuple[int, int] | None = None  # the least and the greatest number, if it takes numbers
    blank: str = ""  # what None means, if it takes None
    choices: dict[str, str] = dataclasses.field(default_factory=dict)  # each text, and its label
    field: str = ""  # the engine's name for the number or switch, if that is not `name`
    flags: dict[str, str] = dataclasses.field(default_factory=dict)  # engine's names for choices

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        span = ["a whole number from {} to {:,}".format(*self.span)] if self.span else []
        return "true or false" if self.is_switch else " or ".join([*span, *map(repr, self.choices)])

    def checked(self, value: Any) -> Any:
        """Return the value as a plain Python one, or raise ValueError."""
        if isinstance(value, bool) or (getattr(value, "dtype", None) == "bool" and not value.shape):
            if self.is_switch:
                return bool(value)
        elif isinstance(value, numbers.Integral):
            if self.span and self.span[0] <= int(value) <= self.span[1]:
                return int(value)
        elif isinstance(value, str):
            if value.strip().lower() in self.choices:
                return value.strip().lower()
        elif value is None and self.blank:
            return None
        is_huge = isinstance(value, int) and value.bit_length() > 128  # Python may not print it
        shown = "a number so large" if is_huge else reprlib.repr(value)
        raise ValueError(f"{self.name} must be {self.allowed}, not {shown}")

    def stored(self, value: Any) -> dict[str, int]:
        """The engine's fields: any number, and a flag for each choice but the default."""
        others = [choice for choice in self.choices if choice != self.default]
        fields = {self.flags.get(choice, choice): int(value == choice) for choice in others}
        if self.span or self.is_switch:
            number = self.default if value in self.choices else value  # a choice leaves it alone
            fields[self.field or self.name] = int(number or 0)
        return fields

    def is_house_rule(self, value: Any) -> bool:
        """Whether this value changes play in a way that the observation does not show."""
        changed = self.stored(value).items() - self.stored(self.default).items()
        return any(field not in OBSERVED for field, _ in changed)

    @property
    def is_observed(self) -> bool:
        """Whether the observation has an entry for it."""
        return any(field in OBSERVED for field in self.stored(self.default))


def _option(default: Any, label: str, span: tuple[int, int] | None = None, **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"label": label, "span": span, **more})


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Options:
    """The fields of `Rules`. A new one goes last, with a default that keeps today's play."""

    players: int = _option(2, "Players", (2, 8))
    packs: int = _option(None, "Packs", (1, 2), blank="One, or two for five or more players")
    jokers: int = _option(2, "Jokers in a pack", (0, 2), field="pack_jokers")
    hand_size: int = _option(7, "Cards dealt", (3, 13), field="deal_size")
    target: int | None = _option(None, "Play a match to", (1, 10_000), blank="One round")
    scoring: Literal["simple", "pips"] = _option(
        "simple", "Card values", choices={"simple": "5, 10 or 15", "pips": "Face value"}
    )
    final_discard: bool = _option(True, "Going out takes a discard")
    top_discard: Literal["free", "must_play"] = _option(
        "free", "A card taken alone", choices={"free": "May be kept", "must_play": "Must be played"}
    )
    rediscard: bool = _option(False, "A card taken alone may go straight back")
    layoffs: Literal["any", "none", "after_meld"] = _option(
        "any",
        "Lay-offs",
        choices={
            "any": "On any meld",
            "none": "On this turn's melds",
            "after_meld": "After a meld",
        },
        flags={"none": "no_layoffs"},
    )
    empty_stock: Literal["play_on", "stop"] = _option(
        "play_on",
        "When the stock is empty",
        choices={"play_on": "Play on from the pile", "stop": "The round ends"},
        flags={"stop": "stop_at_empty"},
    )
    max_turns: int = _option(300, "Most turns a round", (1, 10_000))
    max_rounds: int = _option(100, "Most rounds", (1, 1_000))
    ace_points: int = _option(15, "An ace counts", (1, 25))
    low_ace_points: int | None = _option(
        None, "A low ace counts", (1, 25), blank="1 at face value, or else as any ace"
    )
    joker_points: int | Literal["card"] = _option(
        15,
        "A joker counts",
        (0, 50),
        choices={"card": "As its card, and 15 in hand"},
        flags={"card": "joker_as_card"},
    )
    high_ace: bool = _option(True, "Aces may be high")
    pickup: Literal["deep", "top"] = _option(
        "deep",
        "Pickups from the pile",
        choices={"deep": "Any number of cards", "top": "The top card only"},
        flags={"top": "top_only"},
    )
    reshuffles: int = _option(0, "Reshuffles a round", (0, 10))
    going_out_bonus: int = _option(0, "Bonus for going out", (0, 100))
    counting: Literal["melds", "hands"] = _option(
        "melds",
        "What is counted",
        choices={"melds": "Melds, minus hands", "hands": "The losers' hands"},
        flags={"hands": "counts_hands"},
    )
    teams: bool = _option(False, "Two teams")
    rounds: int | None = _option(
        None, "Play so many rounds", (1, 1_000), blank="One, or to a target"
    )

    def _stored(self) -> dict[str, int]:
        """Every field that the engine keeps of these options."""
        parts = (option.stored(getattr(self, name)) for name, option in OPTIONS.items())
        return {field: number for part in parts for field, number in part.items()}


OPTIONS = {f.name: Option(f.name, f.default, **f.metadata) for f in dataclasses.fields(Options)}
