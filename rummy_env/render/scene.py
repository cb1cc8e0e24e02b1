"""What there is to show at one moment. The text, the picture and the web page all draw this."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol

from rummy_env.cards import Meld, count_of
from rummy_env.engine.state import Ending

_LONGEST_NAME = 24


class Table(Protocol):
    """A `View` or a `Game`. They print themselves, so they are not imported here."""

    @property
    def hand_sizes(self) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class Seat:
    name: str
    size: int
    cards: tuple[str, ...]  # those shown face up
    known: tuple[str, ...]  # those that everyone saw it take
    melded: int
    total: int


@dataclass(frozen=True)
class Scene:
    """A table as one viewer may see it, ready to be drawn."""

    seats: tuple[Seat, ...]
    viewer: int | None  # None: every hand is open
    to_play: int | None  # None: the round is over
    drawn: bool
    owed: str | None
    taken: str | None
    pile: tuple[str, ...]
    stock: int
    melds: tuple[Meld, ...]
    round_number: int
    turns_left: int
    target: int | None
    winners: tuple[int, ...]
    forfeited: int | None
    ending: Ending | None
    teams: bool = False
    reshuffles: int | None = None  # those left, if the rules have any
    renews: bool = False  # the stock is empty, and a draw reshuffles the pile
    yet_to_meld: tuple[int, ...] = ()
    counts_melds: bool = True
    held: tuple[int, ...] = ()  # the points left in each hand, once a round has been played out
    bonus: int = 0  # for going out
    rounds: int | None = None  # of a match that has no target

    def seen_by(self, viewer: int | None) -> Scene:
        """This open scene with the other hands turned over. A round's end shows them all."""
        if viewer is None or self.to_play is None:
            return self
        seats = [s if i == viewer else replace(s, cards=s.known) for i, s in enumerate(self.seats)]
        return replace(self, seats=tuple(seats), viewer=viewer)

    def heading(self) -> str:
        """A line on the round and the turns that are left."""
        game = "One round"
        if self.target is not None:
            game = f"Round {self.round_number} of a match to {self.target}"
        elif self.rounds is not None:
            # At a round's end the match is cut short there, so its length is not known.
            game = f"Round {self.round_number}" + f" of {self.rounds}" * (self.to_play is not None)
        if self.to_play is None:
            return f"{game}."
        left = "" if self.reshuffles is None else f" and {count_of(self.reshuffles, 'reshuffle')}"
        return f"{game}. At most {count_of(self.turns_left, 'more turn')}{left}."

    def standing(self, number: int) -> int:
        """A seat's total, with what it or its team has on the table in a round still in play."""
        side = self.seats[number % 2 :: 2] if self.teams else [self.seats[number]]
        return self.seats[number].total + sum(s.melded for s in side) * (self.to_play is not None)

    def status(self) -> str:
        """Who is to do what, or how it ended."""
        if self.to_play is None:
            return self._ending()
        turn = f"To play: {self.seats[self.to_play].name}."
        if self.to_play == self.viewer:
            turn = "Your turn."
        if not self.drawn:
            if self.renews:
                return f"{turn} Take from the pile, or draw to shuffle it into a new stock."
            if self.stock == 0:
                return f"{turn} Take from the pile, or draw to end the round."
            return f"{turn} Draw, or take from the pile."
        if self.owed:
            return f"{turn} {self.owed} is owed: it must be played before the discard."
        taken = f" {self.taken} was taken from the pile." if self.taken else ""
        if self.to_play in self.yet_to_meld:
            return f"{turn}{taken} Meld or discard; lay-offs must wait for a meld."
        return f"{turn}{taken} Meld, lay off or discard."

    def sums(self) -> str:
        """What each seat's score is made of, at a round's end with every hand open."""
        parts = []
        for seat, held in zip(self.seats, self.held, strict=False):
            melded = f"melded {seat.melded}, " * self.counts_melds
            bonus = f", bonus {self.bonus}" * bool(self.bonus and not seat.size)
            parts.append(f"{seat.name}: {melded}held {held}{bonus}.")
        return " ".join(parts)

    def _ending(self) -> str:
        how = "no turns are left" if self.ending == Ending.TURN_CAP else "the stock ran out"
        if self.forfeited is not None:
            how = f"{self.seats[self.forfeited].name} forfeited"
        elif self.ending == Ending.WENT_OUT:
            how = f"{min(self.seats, key=lambda seat: seat.size).name} went out"
        if not self.winners:
            return f"Round over: {how}."
        names = ", ".join(self.seats[seat].name for seat in self.winners)
        title = "Winner" if len(self.winners) == 1 else "Shared win"
        if self.teams and len(self.winners) < len(self.seats):
            title = "Winners"
        return f"Game over: {how}. {title}: {names}, with {self.seats[self.winners[0]].total}."


def scene_of(source: Table) -> Scene:
    """What a view's seat sees, or a game with every hand open."""
    if not hasattr(source, "hand_sizes"):
        raise TypeError(f"expected a View or a Game, not {type(source).__name__}")
    shown: Any = source
    viewer = getattr(shown, "seat", None)  # a game has none
    if viewer is None:
        names, hands = _names(shown), shown.hands
    else:
        names = [f"seat {s}" + " (you)" * (s == viewer) for s in range(shown.rules.players)]
        hands = [shown.hand if s == viewer else known for s, known in enumerate(shown.known)]
    if shown.rules.teams:
        names = [f"{name} [{'AB'[seat % 2]}]" for seat, name in enumerate(names)]
    seats = map(Seat, names, shown.hand_sizes, hands, shown.known, shown.points, shown.scores)
    is_counted = viewer is None and shown.is_over and shown.forfeited is None
    return Scene(
        seats=tuple(seats),
        viewer=viewer,
        to_play=None if shown.is_over else shown.to_play,
        drawn=shown.phase == "play",
        owed=shown.owed,
        taken=shown.taken,
        pile=shown.pile,
        stock=shown.stock_size,
        melds=shown.melds,
        round_number=shown.round_number,
        turns_left=shown.turns_left,
        target=shown.rules.target,
        rounds=shown.rules.rounds,
        winners=shown.winners,
        forfeited=shown.forfeited,
        ending=shown.ending,
        teams=shown.rules.teams,
        reshuffles=shown.reshuffles_left if shown.rules.reshuffles else None,
        renews=not (shown.stock_size or shown.draw_ends_round),
        yet_to_meld=shown.yet_to_meld,
        counts_melds=shown.rules.counting == "melds",
        held=tuple(shown.view(seat).hand_points for seat in range(len(names) * is_counted)),
        bonus=shown.rules.going_out_bonus,
    )


def _names(game: Any) -> list[str]:
    """The players' names, fit to show: one short line each, and no two alike."""
    given = game.names or [""] * game.rules.players
    names = [short_name(name) or f"seat {seat}" for seat, name in enumerate(given)]
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def short_name(name: str) -> str:
    """A name without control characters. A long one is usually a path, so its end is kept."""
    name = name.removesuffix(".safetensors")
    name = "".join(c if c.isprintable() else "?" for c in " ".join(name[-200:].split()))
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]
