"""One person's game against agents, saved after every move, for the terminal and the browser."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from rummy_env import Game, Move, View
from rummy_env._support.files import shell_quote
from rummy_env.record import save_game
from rummy_training.outputs import claim
from rummy_training.play.advice import Adviser
from rummy_training.play.frames import Frame, advance, frames_of
from rummy_training.play.seating import Seating, resume_command

# The record's notes, so that a resumed game goes on as it would have.
TAKEN_BACK = "taken_back"
_JOINED = "joined_moves"  # the numbers of this round's moves that were played with the one before
_PAUSED = "between_rounds"


class LiveGame(ExitStack):
    """It holds its record until it is closed: `save`, or else `resumed`, or else a new one.

    `frames` are all that the person has seen. `unsaved` says why the latest save failed, if it did.
    The game goes on, and saves again.
    """

    def __init__(
        self, game: Game, seating: Seating, adviser: str, save: Path | None, resumed: Path | None
    ) -> None:
        super().__init__()
        self.game, self.seat, self._seating, self.unsaved = game, seating.seat, seating, ""
        with ExitStack() as stack:
            self.path = _claim_record(save, resumed, stack)
            self._file = self.path.absolute()  # finds a folder that was removed and made again
            self._opponents, self.adviser = seating.take_seats(game), Adviser(adviser, game.rules)
            self.frames = list(frames_of(game, viewer=self.seat))
            self.save()
            self.push(stack.pop_all())

    @property
    def view(self) -> View:
        return self.game.view(self.seat)

    @property
    def can_take_back(self) -> bool:
        return not self.game.is_over and bool(self._line_starts())

    @property
    def is_paused(self) -> bool:
        """Whether the person is still looking at a round's end, though the next has been dealt."""
        return _PAUSED in self.game.notes and len(self.frames) > 1 and not self.frames[-1].move

    def pause(self, is_paused: bool) -> None:
        self._note(_PAUSED, is_paused)
        self._try_to_save()

    def frames_of_round(self, number: int) -> list[Frame]:
        return [frame for frame in self.frames if frame.scene.round_number == number]

    def play(self, moves: Sequence[Move]) -> list[Frame]:
        """Play one line of the person's, which `view` has found legal."""
        first = self.frames[-1].moves + 1
        self._note(_JOINED, [*self._listed(_JOINED), *range(first + 1, first + len(moves))])
        return self._advance(moves)

    def let_opponent_move(self) -> list[Frame]:
        seat = self.game.to_play
        return self._advance([self._opponents[seat].choose(self.game.view(seat))])

    def take_back(self) -> list[str]:
        """Go back to before the person's last line in this round. Return the moves undone."""
        first, joined = self._line_starts()[-1], self._listed(_JOINED)
        moves = [str(move) for move in self.game.moves[first - 1 :]]
        game = self.game.rewind(first - 1)
        # Afresh, so that none remembers moves that were never made.
        self._opponents, self.game = self._seating.take_seats(game), game
        self.frames = [frame for frame in self.frames if frame.moves < first]
        self._note(TAKEN_BACK, [*self._listed(TAKEN_BACK), {"from_move": first, "moves": moves}])
        self._note(_JOINED, [number for number in joined if number in range(first)])
        self._try_to_save()
        return moves

    def save(self) -> None:
        save_game(self.game, self._file)

    def farewell(self) -> str:
        path = shell_quote(self.path)
        if self.game.is_over:
            return (
                f"Saved. To watch it: rummy replay {path}\n"
                f"To see what each move cost: rummy review {path}"
            )
        return f"Saved. To go on: {resume_command(self.game, self.path)}"

    def _advance(self, moves: Sequence[Move]) -> list[Frame]:
        numbered = enumerate(moves, self.frames[-1].moves + 1)
        frames = [frame for number, move in numbered for frame in advance(self.game, move, number)]
        frames = [frame.seen_by(self.seat) for frame in frames]
        self.frames += frames
        self._note(_PAUSED, False)
        if any(frame.scene.to_play is None for frame in frames):
            self._note(_JOINED, [])
        self._try_to_save()
        return frames

    def _try_to_save(self) -> None:
        try:
            self.save()
            self.unsaved = ""
        except OSError as error:
            self.unsaved = f"The game is not saved: {error}"

    def _line_starts(self) -> list[int]:
        """The number of the first move of each line that the person has played in this round."""
        own = [
            f.moves for f in self.frames_of_round(self.game.round_number) if f.mover == self.seat
        ]
        return [number for number in own if number not in self._listed(_JOINED)]

    def _listed(self, name: str) -> list[Any]:
        note = self.game.notes.get(name)
        return note if isinstance(note, list) else []

    def _note(self, name: str, value: object) -> None:
        """An empty or false note is left out of the record."""
        self.game.notes[name] = value
        if not value:
            del self.game.notes[name]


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
