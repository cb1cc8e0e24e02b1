"""Who sits where in `rummy play`, and how a record remembers it."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rummy_env._support.files import shell_quote
from rummy_env.game import Game
from rummy_training.loading import is_script
from rummy_training.play.advice import Adviser

DEFAULT_AGENT = "expert"
_NOTE = "play"
_GUIDED = re.compile(r"^(search[^:]*:)+")


class Seating(NamedTuple):
    seat: int  # the person's
    opponents: tuple[str, ...]  # clockwise from the person
    sample: bool = False  # whether the networks among them draw their moves

    def take_seats(self, game: Game) -> dict[int, Adviser]:
        """Load the opponents, by seat, and write everyone into the game's record."""
        players = game.rules.players
        seats = [(self.seat + step) % players for step in range(1, players)]
        named = dict(zip(seats, self.opponents, strict=True))
        # If all are scripted, the first one refuses to sample.
        drawing = [name for name in self.opponents if not is_script(name)] or self.opponents
        agents = {
            seat: Adviser(
                name, game.rules, _agent_seed(game, seat), self.sample and name in drawing
            )
            for seat, name in named.items()
        }
        game.names = [named.get(seat, "you") for seat in range(players)]
        game.notes[_NOTE] = {"seat": self.seat, "against": list(self.opponents)}
        if self.sample:
            game.notes[_NOTE]["sample"] = True
        return agents


def new_seating(players: int, seat: int, against: Sequence[str], sample: bool) -> Seating:
    check_seat(seat, players)
    against = tuple(against) or (DEFAULT_AGENT,)
    if len(against) not in (1, players - 1):
        raise ValueError(
            f"{len(against)} opponents do not fit a game of {players} players: "
            "name one for all the other seats, or one for each"
        )
    return Seating(seat, against * (players - 1) if len(against) == 1 else against, sample)


def was_played(game: Game) -> bool:
    """Whether `rummy play` wrote this record."""
    return _NOTE in game.notes


def resumed_seating(
    game: Game, path: Path, seat: int | None, against: Sequence[str], sample: bool | None
) -> Seating:
    """The seating in a record, with whatever the command line changes."""
    saved = saved_seating(game, path)
    for name in () if against else saved.opponents:
        if _needs_trust(name):
            raise ValueError(
                f"{path} names the opponent {name[:80]!r}, which runs code or calls a server; "
                "if you trust it, name the opponents again with --against"
            )
    against = against or saved.opponents
    if sample is None:
        sample = saved.sample and not all(map(is_script, against))
    return new_seating(game.rules.players, saved.seat if seat is None else seat, against, sample)


def resume_command(game: Game, path: Path) -> str:
    names = saved_seating(game, path).opponents
    again = [f" --against {shell_quote(name)}" for name in names] * any(map(_needs_trust, names))
    return f"rummy play --resume {shell_quote(path)}{''.join(again)}"


def _needs_trust(name: str) -> bool:
    """A record may come from anyone, and these kinds of name run code or spend a key."""
    return bool(re.match(r"sb3:|llm:|[\w.]+:[\w.]+$", _GUIDED.sub("", name)))


def persons_seat(game: Game, path: Path) -> int:
    """The person's, or else the evaluated agent's, or else 0."""
    seat = game.notes.get("evaluated_seat", -1)
    if not was_played(game) and seat in range(game.rules.players):
        return int(seat)
    return saved_seating(game, path).seat


def saved_seating(game: Game, path: Path) -> Seating:
    match note := game.notes.get(_NOTE, {"seat": 0, "against": []}):
        # A program that rewrote the record may have made the seat 1.0.
        case {"seat": seat, "against": list(names)} if seat in range(game.rules.players):
            if all(type(name) is str for name in names):
                return Seating(int(seat), tuple(names), note.get("sample") is True)
    raise ValueError(f"{path}: the note {_NOTE!r} must hold a seat and a list of opponents")


def check_seat(seat: int, players: int) -> None:
    if not 0 <= seat < players:
        raise ValueError(f"--seat must be from 0 to {players - 1}, not {seat}")


def _agent_seed(game: Game, seat: int) -> int:
    """Repeats with the game's seed, without handing an agent the seed of the deals."""
    return int.from_bytes(hashlib.sha256(f"{game.seed} {seat}".encode()).digest()[:7])
