"""Asking an agent what it would play, and saying so in words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rummy_env.agents import Driver
from rummy_env.moves import Move
from rummy_env.render.scene import short_name
from rummy_env.render.text import TextStyle
from rummy_env.rules import Rules
from rummy_env.view import View
from rummy_training.loading import load_agent


@dataclass(frozen=True)
class Opinion:
    """What an agent makes of one decision."""

    agent: str
    moves: tuple[Move, ...]  # every legal move, its choice first
    values: dict[Move, float]  # higher is better; it need not rate every move, or any
    played: Move | None = None

    @property
    def choice(self) -> Move:
        return self.moves[0]

    @property
    def forced(self) -> bool:
        return len(self.moves) == 1

    @property
    def differs(self) -> bool:
        """Whether it would have played otherwise. A move that it rates as highly is as good."""
        if self.played in (None, self.choice):
            return False
        return self.played not in self.values or self.values[self.played] < self.values[self.choice]

    @property
    def probabilities(self) -> bool:
        values = self.values.values()
        return abs(sum(values) - 1) < 1e-3 and min(values) >= 0

    def rating(self, move: Move) -> str:
        if move not in self.values:
            return ""
        return format(self.values[move], ".0%" if self.probabilities else "z.1f")

    def leaders(self, count: int) -> list[Move]:
        """The best few of the moves that it rated, and the one played."""
        rated = [move for move in self.moves if move in self.values]
        return [move for place, move in enumerate(rated) if place < count or move == self.played]

    def ranking(self, style: TextStyle, count: int | None = None) -> str:
        """The moves, best first, one to a line."""
        if self.forced:
            return style.paragraph(f"{self.choice} is the only legal move.")
        lines = [style.paragraph(f"{self.agent} would play: {self.choice}")]
        rated = [move for move in self.moves[:count] if move in self.values]
        width = max((len(style.spell(str(move))) for move in rated), default=0)
        for move in rated:
            lines.append(style.paint(f"  {style.spell(str(move)):{width}}  {self.rating(move):>7}"))
        unrated = [str(move) for move in self.moves[1:] if move not in self.values]
        if unrated and count is None:
            lines.append(style.paragraph(", ".join(unrated), "It does not rank: ", "  "))
        return "\n".join(lines)


class Adviser:
    """An agent by name. If it fails or plays illegally, that is a ValueError which names it."""

    def __init__(self, name: str, rules: Rules, seed: int = 0) -> None:
        self.name = short_name(name)
        self._driver = Driver(load_agent(name, rules, seed), rules)

    def choose(self, view: View) -> Move:
        with self._blamed():
            return self._driver.move(view)

    def opinion(self, view: View, played: Move | None = None) -> Opinion:
        legal = view.legal_moves()
        if len(legal) == 1:
            return Opinion(self.name, tuple(legal), {}, played)
        with self._blamed():
            values = self._driver.preferences(view)
        best = sorted(values, key=lambda move: -values[move]) or [self.choose(view)]
        return Opinion(self.name, tuple(dict.fromkeys(best + legal)), values, played)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ValueError(
                f"agent {self.name} failed: {type(error).__name__}: {error}"
            ) from error
