"""One person playing against agents, in the terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from rummy_env import Move, View
from rummy_env.errors import IllegalMoveError
from rummy_env.render.scene import Scene, scene_of
from rummy_env.render.text import COLUMNS, TextStyle, scene_text
from rummy_training.play.frames import Frame
from rummy_training.play.live_game import LiveGame
from rummy_training.play.review import KINDS, price_list, review_with_a_bar

_HELP = """\
Type a move's number, or the move itself:
  draw              draw from the stock
  take 3, take 8h   take the top three cards of the pile, or those down to 8h
  meld 5h 6h 7h 8h  a run or a set, of any length; x is a joker, as in x=8h
  layoff 9h 10h     add cards to melds; say low, high or set if several fit
  discard 10c       end your turn; the card alone will do
Or:
  hint   what {adviser} would play
  prices the points that each move would lose
  undo   take back your last move
  moves  every legal move
  table  the table again
  rules  the rules of this game
  quit   save the game and leave"""

_MOVES_SHOWN = 36  # a big hand with jokers has hundreds
_HINTS_SHOWN = 5


class TerminalGame:
    def __init__(self, live: LiveGame, style: TextStyle) -> None:
        self._live, self._seat, self._style = live, live.seat, style

    def run(self) -> None:
        """Play until the game ends or the person leaves. However it stops, the game is saved."""
        self._say("Type a move or its number, or help, hint or quit.")
        try:
            while not self._live.game.is_over:
                if self._live.game.to_play != self._seat:
                    self._opponents_turn()
                elif not self._own_move(self._live.view):
                    break
        except (EOFError, KeyboardInterrupt):
            print()
        finally:
            self._live.save()
            line = f"\n{self._live.farewell()}"
            print(line if self._style.unicode else self._style.spell(line))
        # A program at the other end of a pipe expects no further question.
        if self._live.game.is_over and sys.stdin.isatty():
            with suppress(EOFError, KeyboardInterrupt):
                if input("Review your moves now? [y/N] ").strip().lower() in ("y", "yes"):
                    print(review_with_a_bar(self._live.game, self._seat).text(self._style))

    def _opponents_turn(self) -> None:
        frames: list[Frame] = []
        while not frames or frames[-1].scene.drawn:
            frames += self._live.let_opponent_move()
        self._report(frames)

    def _report(self, frames: list[Frame]) -> None:
        """One player's moves on one line, and the scores if they ended the round."""
        first, *rest = moves = [frame for frame in frames if frame.move]
        line = ", ".join([first.caption(), *(frame.action() for frame in rest)])
        print(self._style.paragraph(line, indent="  "))
        if self._live.unsaved:
            self._say(self._live.unsaved)
        if moves[-1].scene.to_play is None:
            self._show(moves[-1].scene)
            self._say(moves[-1].scene.sums())
            scores = zip(moves[-1].scene.seats, self._live.game.round_scores[-1], strict=True)
            self._say("This round: " + ", ".join(f"{s.name} {score:+}" for s, score in scores))
            print("=" * COLUMNS)

    def _own_move(self, view: View) -> bool:
        """Ask until the position changes. False if the person leaves."""
        legal = sorted(view.legal_moves(), key=lambda m: (KINDS.index(m.kind), m.depth))
        self._show_choices(legal)
        while True:
            match (typed := input("> ").strip()).lower():
                case "quit" | "exit" | "q":
                    return False
                case "help" | "?":
                    print(self._style.spell(_HELP.format(adviser=self._live.adviser.name)))
                case "hint":
                    self._hint(view)
                case "prices":
                    print(price_list(view, self._style))
                case "undo" | "u" if self._live.can_take_back:
                    self._say(f"Taken back: {', '.join(self._live.take_back())}.")
                    return True
                case "undo" | "u":
                    self._say("You have made no move in this round.")
                case "moves":
                    print(*self._menu(legal), sep="\n")
                case "table":
                    self._show_choices(legal)
                case "rules":
                    for rule in view.rules.describe().splitlines():
                        print(self._style.paragraph(rule, indent="  "))
                case _ if typed:
                    try:
                        self._report(self._live.play(_read_moves(typed, view, legal)))
                        return True
                    except IllegalMoveError as refusal:
                        self._say(str(refusal))

    def _hint(self, view: View) -> None:
        try:
            opinion = self._live.adviser.opinion(view)
            print(opinion.text(self._style, scene_of(self._live.game), _HINTS_SHOWN))
        except ValueError as failure:  # the game can go on without its adviser
            self._say(str(failure))

    def _show_choices(self, legal: list[Move]) -> None:
        self._show(scene_of(self._live.game).seen_by(self._seat))
        print(*self._menu(legal[:_MOVES_SHOWN]), sep="\n")
        if len(legal) > _MOVES_SHOWN:
            self._say(f"Type 'moves' for the other {len(legal) - _MOVES_SHOWN}.")

    def _menu(self, moves: list[Move]) -> Iterator[str]:
        items = [self._style.spell(f"{number:3}) {move}") for number, move in enumerate(moves, 1)]
        width = max(map(len, items)) + 1
        across = COLUMNS // width
        for start in range(0, len(items), across):
            row = "".join(item.ljust(width) for item in items[start : start + across])
            yield self._style.paint(row.rstrip())

    def _show(self, scene: Scene) -> None:
        print(f"\n{scene_text(scene, self._style)}")

    def _say(self, text: str) -> None:
        print(self._style.paragraph(text))


def _read_moves(typed: str, view: View, legal: list[Move]) -> list[Move]:
    """What a line asks for: a move's number, a move, a long meld, or a card to discard."""
    if re.fullmatch(r"[0-9]{1,9}\)?", typed):
        number = int(typed.rstrip(")"))
        if not 1 <= number <= len(legal):
            raise IllegalMoveError(f"there is no move {number}: choose from 1 to {len(legal)}")
        return [legal[number - 1]]
    with suppress(IllegalMoveError):  # unless it is a lone card
        typed = str(Move.parse(f"discard {typed}"))
    return view.parse_line(typed)
