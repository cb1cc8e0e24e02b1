"""A game as a series of frames: the position after each deal and each move, with what happened."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from rummy_env import Game, Move
from rummy_env.render.scene import Scene, scene_of
from rummy_training.play.advice import Adviser, Opinion


@dataclass(frozen=True)
class Frame:
    scene: Scene
    moves: int  # how many have been played
    mover: int | None = None  # None: a deal, or the position that the game starts from
    move: Move | None = None  # None with a mover: a forfeit
    gained: tuple[str, ...] = ()  # the cards that the move put in the mover's hand
    opinion: Opinion | None = None  # of the decision to come
    reshuffled: bool = False
    meld: int | None = None  # the place of the meld that the move made or extended
    scores: tuple[tuple[int, ...], ...] = ()  # of each finished round, by seat

    def seen_by(self, viewer: int | None) -> Self:
        """This frame without what the viewer could not see, or could tell from an opinion."""
        is_secret = self.move and self.move.kind == "draw" and viewer not in (None, self.mover)
        return replace(
            self,
            scene=self.scene.seen_by(viewer),
            gained=() if is_secret else self.gained,
            opinion=self.opinion if viewer in (None, self.scene.to_play) else None,
        )

    def action(self) -> str:
        """The move, with the cards that were seen to go into the hand."""
        if self.move is None:
            return "forfeit"
        move = "reshuffle the pile and " * self.reshuffled + str(self.move)
        return f"{move} ({' '.join(self.gained)})" if self.gained else move

    def caption(self) -> str:
        if self.mover is None:
            return f"Round {self.scene.round_number}" if self.moves else "The start"
        return f"{self.scene.seats[self.mover].name}: {self.action()}"


def advance(game: Game, move: Move, number: int) -> list[Frame]:
    """Play a move. Return its frame, and the next deal's too if the move ended a round."""
    mover, round_number, melds = game.to_play, game.round_number, game.melds
    gained, hand = game.pile[len(game.pile) - move.depth :], Counter(game.hands[mover])
    is_drawn = move.kind == "draw" and not game.draw_ends_round
    reshuffled = is_drawn and not game.stock_size
    game.play(move)
    gained = tuple(Counter(game.hands[mover]) - hand) if is_drawn else gained
    scene, dealt = scene_of(game), []
    if game.round_number != round_number:
        dealt = [Frame(scene, number, scores=game.round_scores)]
        scene = replace(scene_of(game.round_end(round_number)), winners=())
    meld = next((k for k, each in enumerate(scene.melds) if melds[k : k + 1] != (each,)), None)
    frame = Frame(scene, number, mover, move, gained, None, reshuffled, meld, game.round_scores)
    return [frame, *dealt]


def check_round(record: Game, round_number: int | None) -> None:
    if round_number is None:
        return
    rounds = range(record.rewind().round_number, record.round_number + 1)
    if round_number not in rounds:
        held = f"rounds {rounds[0]} to {rounds[-1]}" if len(rounds) > 1 else f"round {rounds[0]}"
        raise ValueError(f"there is no round {round_number}: the record has {held}")


def frames_of(
    record: Game,
    adviser: Adviser | None = None,
    round_number: int | None = None,
    viewer: int | None = None,
) -> Iterator[Frame]:
    """A whole game, or one round of it, with the adviser's opinion before each move.

    With a `viewer`, the frames hold only what that seat saw, and the adviser is shown no more.
    """
    check_round(record, round_number)
    game = record.rewind()
    frames = [Frame(scene_of(game), 0)]
    for number, move in enumerate([*record.moves, None], 1):
        frames = [frame for frame in frames if round_number in (None, frame.scene.round_number)]
        mover = frames[-1].scene.to_play if frames else None
        if adviser and mover is not None and viewer in (None, mover):
            opinion = adviser.opinion(game.view(mover), played=move)
            frames[-1] = replace(frames[-1], opinion=opinion)
        yield from (frame.seen_by(viewer) for frame in frames)
        if move is not None:
            frames = advance(game, move, number)
    if record.forfeited != game.forfeited and round_number in (None, record.round_number):
        yield Frame(scene_of(record), number - 1, record.forfeited, scores=record.round_scores)
