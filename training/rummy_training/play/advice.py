"""Asking an agent what it would play, and saying so in words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from rummy_env import IllegalMoveError, Move, View, agents
from rummy_env.agents import Driver
from rummy_env.render.scene import Scene, short_name
from rummy_env.render.text import TextStyle
from rummy_env.rules import Rules
from rummy_training.loading import is_script, load_agent

_CARDS_LISTED = 7
_RETRIES = 4  # for a language model, which is told why its answer was refused


@dataclass(frozen=True)
class Opinion:
    """What an agent makes of one decision."""

    agent: str
    moves: tuple[Move, ...]  # every legal move, its choice first
    values: dict[Move, float]  # higher is better; it need not rate every move, or any
    played: Move | None = None
    # By seat, the unseen cards that it thinks likeliest to be there, if it has beliefs.
    beliefs: dict[int, dict[str, float]] = field(default_factory=dict)
    sampled: bool = False  # its choice was drawn from the values, and need not be the best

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
        if self.sampled or self.played not in self.values:
            return True
        return self.values[self.played] < self.values[self.choice]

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

    def text(self, style: TextStyle, scene: Scene, count: int | None = None) -> str:
        """The best `count` moves, or all, one to a line, and then any beliefs."""
        verdict = f"{self.agent} would play: {self.choice}"
        lines = [
            style.paragraph(f"{self.choice} is the only legal move." if self.forced else verdict)
        ]
        rated = {
            style.spell(str(m)): self.rating(m) for m in self.moves[:count] if m in self.values
        }
        width = max(map(len, rated), default=0)
        lines += [style.paint(f"  {move:{width}}  {rating:>7}") for move, rating in rated.items()]
        unrated = [str(move) for move in self.moves[1:] if move not in self.values]
        if unrated and count is None:
            lines.append(style.paragraph(", ".join(unrated), "It does not rank: ", "  "))
        if self.beliefs:
            lines += ["", style.paragraph(f"The unseen cards that {self.agent} thinks likeliest:")]
        for seat, cards in self.beliefs.items():
            listed = ", ".join(f"{card} {chance:.0%}" for card, chance in cards.items())
            lines.append(style.paragraph(listed, f"  {scene.seats[seat].name}: ", "    "))
        return "\n".join(lines)


class Adviser:
    """An agent by name. If it fails or plays illegally, that is a ValueError which names it."""

    def __init__(self, name: str, rules: Rules, seed: int = 0, sample: bool = False) -> None:
        self.name, self._sampled = short_name(name) + " (sampled)" * sample, sample
        self._driver = self._chooser = Driver(load_agent(name, rules, seed), rules)
        if sample:
            if is_script(name):
                raise ValueError(f"{name} is scripted, and has no probabilities to sample")
            self._chooser = Driver(load_agent(name, rules, seed, sample=True), rules)

    def choose(self, view: View) -> Move:
        refusal = None
        with self._naming_the_agent():
            for _ in range(_RETRIES * hasattr(self._chooser.agent, "act_again")):
                try:
                    return self._chooser.move(view, refusal)
                except IllegalMoveError as error:
                    refusal = error
            return self._chooser.move(view, refusal)

    def opinion(self, view: View, played: Move | None = None) -> Opinion:
        legal, beliefs = view.legal_moves(), self._likeliest_cards(view)
        if len(legal) == 1:
            return Opinion(self.name, tuple(legal), {}, played, beliefs)
        with self._naming_the_agent():
            values = self._driver.preferences(view)
        best = sorted(values, key=lambda move: -values[move])
        if self._sampled or not best:
            best.insert(0, self.choose(view))
        moves = tuple(dict.fromkeys(best + legal))
        return Opinion(self.name, moves, values, played, beliefs, self._sampled)

    def _likeliest_cards(self, view: View) -> dict[int, dict[str, float]]:
        beliefs = getattr(self._driver.agent, "beliefs", None)
        if not isinstance(beliefs, agents.Beliefs):
            return {}
        seats = beliefs.of(view).items()
        return {seat: dict(islice(cards.items(), _CARDS_LISTED)) for seat, cards in seats if cards}

    @contextmanager
    def _naming_the_agent(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"agent {self.name} failed: {cause}") from error
