"""One person's game against agents, saved after every move, for the terminal and the browser."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from rummy_env import Game, Move, View
from rummy_env._support.files import shell_quote
from rummy_env.record import save_game
from rummy_training.outputs import claim
from rummy_training.play.advice import Adviser
from rummy_training.play.frames import Frame, advance
from rummy_training.play.seating import Seating, resume_command

TAKEN_BACK = "taken_back"  # the record's note of them


class LiveGame(ExitStack):
    """It holds its record until it is closed: `save`, or else `resumed`, or else a new one.

    `unsaved` says why the latest save failed, if it did. The game goes on, and saves again.
    """

    def __init__(
        self, game: Game, seating: Seating, adviser: str, save: Path | None, resumed: Path | None
    ) -> None:
        super().__init__()
        self.game, self.seat, self._seating, self.unsaved = game, seating.seat, seating, ""
        self._line_starts: list[int] = []  # so that a long meld is taken back whole
        with ExitStack() as stack:
            self.path = _claim_record(save, resumed, stack)
            self._opponents, self.adviser = seating.take_seats(game), Adviser(adviser, game.rules)
            self.save()
            self.push(stack.pop_all())

    @property
    def view(self) -> View:
        return self.game.view(self.seat)

    @property
    def can_take_back(self) -> bool:
        return not self.game.is_over and self._last_own_move() is not None

    def play(self, moves: Sequence[Move]) -> list[Frame]:
        """Play one line of the person's, which `view` has found legal."""
        self._line_starts.append(len(self.game.moves))
        return self._advance(moves)

    def let_opponent_move(self) -> list[Frame]:
        seat = self.game.to_play
        return self._advance([self._opponents[seat].choose(self.game.view(seat))])

    def take_back(self) -> list[str]:
        """Go back to before the person's last line in this round. Return the moves undone."""
        kept = self._line_starts[-1] if self._line_starts else self._last_own_move()
        assert kept is not None
        game, earlier = self.game.rewind(kept), self.game.notes.get(TAKEN_BACK)
        moves = [str(move) for move in self.game.moves[kept:]]
        undone = {"from_move": kept + 1, "moves": moves}
        game.notes[TAKEN_BACK] = [*(earlier if isinstance(earlier, list) else ()), undone]
        # Afresh, so that none remembers moves that were never made.
        self._opponents, self.game = self._seating.take_seats(game), game
        del self._line_starts[-1:]
        self._advance([])
        return moves

    def save(self) -> None:
        save_game(self.game, self.path)

    def farewell(self) -> str:
        path = shell_quote(self.path)
        if self.game.is_over:
            return (
                f"Saved. To watch it: rummy replay {path}\n"
                f"To see what each move cost: rummy review {path}"
            )
        return f"Saved. To go on: {resume_command(self.game, self.path)}"

    def _advance(self, moves: Sequence[Move]) -> list[Frame]:
        frames = [frame for move in moves for frame in advance(self.game, move)]
        try:
            self.save()
            self.unsaved = ""
        except OSError as error:
            self.unsaved = f"The game is not saved: {error}"
        return frames

    def _last_own_move(self) -> int | None:
        """How many moves came before it, if it was in this round."""
        events = [event for event in self.view.history if event.move]
        own = [
            number
            for number, event in enumerate(events)
            if (event.seat, event.round_number) == (self.seat, self.game.round_number)
        ]
        return own[-1] if own else None


def _claim_record(save: Path | None, resumed: Path | None, stack: ExitStack) -> Path:
    """No file is written over, but the record of the game that goes on."""
    if named := save or resumed:
        path = stack.enter_context(claim(named))
        if path.is_file() and not (resumed and path.samefile(resumed)):
            raise FileExistsError(f"{path} exists; give --save a new file, or go on with --resume")
        return path
    names = (Path(f"rummy-{number}.json") for number in count(1))
    while True:
        with suppress(FileExistsError):  # another game has it
            if not (path := next(names)).exists():
                return _claim_record(path, None, stack)
