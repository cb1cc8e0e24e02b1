"""A seat's view as a question. Version 1 is frozen: other words need a version beside it."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from rummy_env._support.checks import switch
from rummy_env.agents.base import check_turn
from rummy_env.cards import count_of, texts
from rummy_env.engine.position import read_held
from rummy_env.game.log import Chain
from rummy_env.game.view import View
from rummy_env.rules import Rules

_NOTATION = (
    "A card is a rank, A 2-9 T J Q K, and a suit, C D H S. X is a joker, and X=6H one that stands "
    "for 6H."
)
_MOVES = """\
A turn is several moves, and you give one at a time:
draw - the top card of the stock
{take}
meld 5H 6H 7H - exactly three cards; add any more as lay-offs
layoff 8H high - one card, at the low or high end of a run, or on a set
discard 9C - which ends your turn"""
_TAKE = {"deep": "take 3 - the top 3 cards of the pile", "top": "take 1 - the top card of the pile"}
_IN_BRIEF = "Rummy. Draw or take, meld or lay off, then discard."
_COUNTING = {"melds": " Melded cards score; held ones cost.", "hands": ""}
_POINTS = "Points: 2-9 5, T-K 10, A and X (joker) 15."
_TURNS_IN_BRIEF = 2


class _Worded(NamedTuple):
    turns: list[str]
    mover: int | None  # of the last of them
    chains: tuple[Chain, Chain]  # held, so that no other object takes their ids


# By the viewer, and the ids of the log and of the viewer's cards, which a game's views share.
_worded: dict[tuple[int, int, int], _Worded] = {}
_MOST_WORDED = 256


def prompt(view: View, *, compact: bool = False, legal_moves: bool = True, version: int = 1) -> str:
    """The rules, the position, this round's moves and the form of the answer, for the mover.

    Args:
        compact: The rules in a line, and only the latest turns.
        legal_moves: List them. Without the list, the model must know what the rules allow.
    """
    checked_form(compact, legal_moves, version)
    check_mover(view)
    legal = ["Legal moves: " + ", ".join(map(str, view.legal_moves()))] if legal_moves else []
    turns = _turns(view)
    if compact:
        latest = ["Latest: " + "; ".join(turns[-_TURNS_IN_BRIEF:])] if turns else []
        latest += [f"This is round {view.round_number}."] * bool(view.rules.rounds)
        form = "<move>" if legal_moves else "draw|take N|meld 5H 6H 7H|layoff 8H|discard 9C"
        request = f'Answer with one move, as "Move: {form}".'
        return "\n".join([_brief_rules(view.rules), *latest, *_position(view), *legal, request])
    return "\n\n".join(
        [
            _introduction(view.rules, view.seat),
            "\n".join(["This round so far:", *(turns or ["no moves"])]),
            "\n".join([*_position(view), *_limits(view)]),
            *legal,
            'End your reply with one move, on a line of its own: "Move: <move>".',
        ]
    )


def after_refusal(question: str, reason: object) -> str:
    """The same question, for a second try."""
    return f"{question}\n\nYour last answer was refused: {reason}. Answer again."


def checked_form(compact: bool, legal_moves: bool, version: int) -> dict[str, Any]:
    """These keywords of `prompt`, if they are valid."""
    switch("compact", compact), switch("legal_moves", legal_moves)
    if version != 1 or isinstance(version, bool):
        raise ValueError(f"the only version of the prompt is 1, not {version!r}")
    return {"compact": compact, "legal_moves": legal_moves, "version": version}


def check_mover(view: View) -> None:
    """Refuse anything but the view of a seat that is to move."""
    check_turn(view, view.rules if isinstance(view, View) else Rules())


@functools.lru_cache(maxsize=64)
def _introduction(rules: Rules, seat: int) -> str:
    others = "the other team" if rules.teams else "the others"
    aim = f"You are playing in seat {seat}. Aim to score more than {others}."
    return f"{aim}\n\n{rules.describe()}\n{_NOTATION}\n\n{_MOVES.format(take=_TAKE[rules.pickup])}"


@functools.lru_cache(maxsize=64)
def _brief_rules(rules: Rules) -> str:
    """The usual rules in a line, and then those that differ."""
    usual = Rules(players=rules.players).describe().splitlines()
    options = [line for line in rules.describe().splitlines() if line not in usual]
    points = [] if any(line.startswith("2-") for line in options) else [_POINTS]
    return "\n".join([_IN_BRIEF + _COUNTING[rules.counting], *points, *options])


def _who(seat: int, viewer: int) -> str:
    return "You" if seat == viewer else f"Seat {seat}"


def _turns(view: View) -> list[str]:
    """A line for each turn of this round. Only moves since the seat's last prompt are worded."""
    viewer, log, drawn = view.seat, view._log, view._received
    key, unworded = (viewer, id(log), id(drawn)), []
    while not (known := _worded.pop((viewer, id(log), id(drawn)), None)) and log and log[0][1]:
        (seat, move, shown), log = log
        if shown is None and seat == viewer and drawn:  # drawn face down
            shown, drawn = drawn
        unworded.append((seat, f"{move} ({' '.join(texts(shown))})" if shown else str(move)))
    turns, mover = (known.turns.copy(), known.mover) if known else ([], None)
    for seat, told in reversed(unworded):
        turns.append(f"{turns.pop()}, {told}" if seat == mover else f"{_who(seat, viewer)}: {told}")
        mover = seat
    if len(_worded) >= _MOST_WORDED:
        _worded.clear()
    _worded[key] = _Worded(turns, mover, (view._log, view._received))
    return turns


def _seats(view: View) -> Iterator[str]:
    """A line for each seat in order of play, the viewer's last."""
    rules, viewer = view.rules, view.seat
    sizes, points, yet_to_meld = view.hand_sizes, view.points, view.yet_to_meld
    for step in range(1, rules.players + 1):
        seat = (viewer + step) % rules.players
        facts = ["your partner"] if rules.teams and seat != viewer and step % 2 == 0 else []
        facts.append(count_of(sizes[seat], "card"))
        if rules.counting == "melds":
            facts.append(f"{points[seat]} melded")
        if seat in yet_to_meld:
            facts.append("no meld yet")
        if rules.is_match:
            facts.append(f"total {view.scores[seat]}")
        if seat != viewer and (known := read_held(view._bytes, "known", seat)):
            facts.append(f"holds {' '.join(texts(known))}")
        yield f"{_who(seat, viewer)}: {', '.join(facts)}"


def _position(view: View) -> Iterator[str]:
    yield from _seats(view)
    yield f"Melds: {', '.join(map(str, view.melds)) or 'none'}"
    yield f"Stock: {view.stock_size}"
    if view.rules.reshuffles:
        made = f"; the stock was made from {' '.join(view.reshuffled)}" if view.reshuffled else ""
        yield f"Reshuffles left: {view.reshuffles_left}{made}"
    yield f"Pile, top first: {' '.join(view.pile[::-1]) or 'empty'}"
    yield f"Your hand: {' '.join(view.hand)}"
    if view.owed:
        yield f"You owe {view.owed}: meld it or lay it off before you discard."
    elif view.phase == "play":
        yield "Meld, lay off or discard."
    else:
        yield "Take, or draw to end the round." if view.draw_ends_round else "Draw or take."


def _limits(view: View) -> Iterator[str]:
    if view.turns_left <= 4 * view.rules.players:
        yield f"The round ends after {count_of(view.turns_left, 'more turn')} at most."
    if view.rules.is_match:
        yield f"This is round {view.round_number}."
