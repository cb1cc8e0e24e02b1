"""The positions that `rummy hint` is asked about."""

import re
import reprlib
from collections.abc import Sequence
from typing import Any

from rummy_env import Move
from rummy_env.game import Game
from rummy_env.rules import Rules


def recorded_position(record: Game, move: int | None) -> tuple[Game, Move | None]:
    """The game just before a move, numbered from 1, and that move. By default, where it stops."""
    moves = record.moves
    last = len(moves) + (not record.is_over)
    if last == 0:
        raise ValueError("the record has no moves, and its game is over")
    if move is None and record.is_over:
        raise ValueError(f"the game is over: choose a move from 1 to {last} with --move")
    move = last if move is None else move
    if not 1 <= move <= last:
        raise ValueError(f"--move must be from 1 to {last}, not {move}")
    return record.rewind(move - 1), moves[move - 1] if move <= len(moves) else None


def typed_position(
    rules: str,
    hand: str,
    pile: str,
    melds: Sequence[str],
    drawn: bool,
    melded: bool | None,
    round_number: int,
    **typed: str | None,
) -> Game:
    """A game that fits what someone with real cards can see. They are seat 0, and to move."""
    owed, taken = typed["owed"], typed["taken"]
    points, totals = _numbers("--points", typed["points"]), _numbers("--totals", typed["totals"])
    sizes = _numbers("--others", typed["others"])
    if sizes is not None and not 1 <= len(sizes) <= 7:
        raise ValueError(f"--others needs a hand size for each of 1 to 7 others, not {len(sizes)}")
    chosen = Rules.load(rules) if sizes is None else Rules.load(rules, players=len(sizes) + 1)
    hands: list[str | int] = [hand, *(sizes or [chosen.hand_size] * (chosen.players - 1))]
    drawn = drawn or owed is not None or taken is not None
    turn: dict[str, Any] = {"phase": "play" if drawn else "draw", "owed": owed, "taken": taken}
    if melded is not None and chosen.layoffs != "after_meld":
        raise ValueError("--melded and --no-melded matter only under layoffs='after_meld'")
    if melded and not melds:
        raise ValueError("--melded says that you have made a meld, but no --meld is on the table")
    if melded is False and points and points[0]:
        raise ValueError("--no-melded does not fit --points: you cannot score before a first meld")
    if melded is not None:
        turn["yet_to_meld"] = [0] * (not melded)
    elif chosen.layoffs == "after_meld" and melds and not any(points or ()):
        raise ValueError("under layoffs='after_meld', say --melded or --no-melded")
    turn |= {"points": points, "totals": totals, "round_number": round_number}
    game = Game.from_position(chosen, hands, pile, melds, **turn)
    # A position set up for study may break these two; one from a real game cannot.
    if not drawn and not game.pile:
        raise ValueError("a turn never starts with an empty pile: give --pile, or say --drawn")
    if points is not None:
        worth = Game.from_position(chosen, hands, pile, melds, scorers=[0] * len(melds)).points[0]
        if sum(game.points) != worth:
            raise ValueError(f"--points add up to {sum(game.points)}, but the melds count {worth}")
    return game


def _numbers(option: str, text: str | None) -> list[int] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not all(re.fullmatch(r"[+-]?[0-9]{1,9}", word) for word in words):
        raise ValueError(f"{option} takes whole numbers, as in 7,5; not {reprlib.repr(text)}")
    return [int(word) for word in words]
