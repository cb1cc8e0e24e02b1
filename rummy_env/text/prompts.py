"""A seat's view as a question. Version 1 is frozen: other words need a version beside it."""

from collections.abc import Iterator
from itertools import groupby

from rummy_env._support.checks import switch
from rummy_env.agents.base import check_turn
from rummy_env.cards import count_of
from rummy_env.game.view import Event, View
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


def prompt(view: View, *, compact: bool = False, legal_moves: bool = True, version: int = 1) -> str:
    """The rules, the position, this round's moves and the form of the answer, for the mover.

    Args:
        compact: The rules in a line, and only the latest turns.
        legal_moves: List them. Without the list, the model must know what the rules allow.
    """
    check_form(compact, legal_moves, version)
    check_turn(view, getattr(view, "rules", Rules()))
    turns = list(_turns(view))
    legal = ["Legal moves: " + ", ".join(map(str, view.legal_moves()))] * bool(legal_moves)
    if compact:
        last = ["Latest: " + "; ".join(turns[-_TURNS_IN_BRIEF:])] * bool(turns)
        form = "<move>" if legal_moves else "draw|take N|meld 5H 6H 7H|layoff 8H|discard 9C"
        options = list(_options(view.rules))
        points = [_POINTS] * (not any(line.startswith("2-") for line in options))
        parts = [
            _IN_BRIEF + _COUNTING[view.rules.counting],
            *points,
            *options,
            *last,
            *_position(view),
            *legal,
        ]
        return "\n".join([*parts, f'Answer with one move, as "Move: {form}".'])
    others = "the other team" if view.rules.teams else "the others"
    return "\n\n".join(
        [
            f"You are playing in seat {view.seat}. Aim to score more than {others}.",
            f"{view.rules.describe()}\n{_NOTATION}",
            _MOVES.format(take=_TAKE[view.rules.pickup]),
            "\n".join(["This round so far:", *(turns or ["no moves"])]),
            "\n".join([*_position(view), *_limits(view)]),
            *legal,
            'End your reply with one move, on a line of its own: "Move: <move>".',
        ]
    )


def after_refusal(question: str, reason: object) -> str:
    """The same question, for a second try."""
    return f"{question}\n\nYour last answer was refused: {reason}. Answer again."


def check_form(compact: bool, legal_moves: bool, version: int) -> None:
    switch("compact", compact), switch("legal_moves", legal_moves)
    if version != 1 or isinstance(version, bool):
        raise ValueError(f"the only version of the prompt is 1, not {version!r}")


def _options(rules: Rules) -> Iterator[str]:
    usual = Rules(players=rules.players).describe().splitlines()
    yield from (line for line in rules.describe().splitlines() if line not in usual)


def _who(view: View, seat: int | None) -> str:
    return "You" if seat == view.seat else f"Seat {seat}"


def _turns(view: View) -> Iterator[str]:
    def told(event: Event) -> str:
        return f"{event.move}" + f" ({' '.join(event.cards)})" * bool(event.cards)

    events = [e for e in view.history if e.move and e.round_number == view.round_number]
    for seat, turn in groupby(events, lambda event: event.seat):
        yield f"{_who(view, seat)}: {', '.join(map(told, turn))}"


def _position(view: View) -> Iterator[str]:
    players = view.rules.players
    for seat in ((view.seat + step) % players for step in range(1, players + 1)):
        is_partner = view.rules.teams and seat != view.seat and (seat - view.seat) % 2 == 0
        facts = ["your partner"] * is_partner + [count_of(view.hand_sizes[seat], "card")]
        facts += [f"{view.points[seat]} melded"] * (view.rules.counting == "melds")
        facts += ["no meld yet"] * (seat in view.yet_to_meld)
        facts += [f"total {view.scores[seat]}"] * (view.rules.target is not None)
        if seat != view.seat and view.known[seat]:
            facts.append(f"holds {' '.join(view.known[seat])}")
        yield f"{_who(view, seat)}: {', '.join(facts)}"
    yield f"Melds: {', '.join(map(str, view.melds)) or 'none'}"
    yield f"Stock: {view.stock_size}"
    if view.rules.reshuffles:
        made = f"; the stock was made from {' '.join(view.reshuffled)}" * bool(view.reshuffled)
        yield f"Reshuffles left: {view.reshuffles_left}{made}"
    yield f"Pile, top first: {' '.join(view.pile[::-1]) or 'empty'}"
    yield f"Your hand: {' '.join(view.hand)}"
    if view.owed:
        yield f"You owe {view.owed}: meld it or lay it off before you discard."
    elif view.phase == "draw" and view.draw_ends_round:
        yield "Take, or draw to end the round."
    else:
        yield "Draw or take." if view.phase == "draw" else "Meld, lay off or discard."


def _limits(view: View) -> Iterator[str]:
    if view.turns_left <= 4 * view.rules.players:
        yield f"The round ends after {count_of(view.turns_left, 'more turn')} at most."
    if view.rules.target is not None:
        yield f"This is round {view.round_number}."
