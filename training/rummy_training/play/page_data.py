"""What table.js draws, as plain data, and the templates that hold it."""

from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from rummy_env import Meld, Move
from rummy_env.render.picture import SEAT_COLOURS
from rummy_env.render.scene import Scene
from rummy_training.play import words
from rummy_training.play.advice import Opinion
from rummy_training.play.frames import Frame

Data = dict[str, Any]

_MOVES_LISTED = 6
_TEMPLATES = Environment(loader=PackageLoader("rummy_training.play", "."), autoescape=True)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(colours=SEAT_COLOURS, **values)


def table_data(turn: Sequence[Frame]) -> Data:
    """The table after one player's moves in a row, which it names and lights up."""
    last, scene = turn[-1], turn[-1].scene
    return {
        "round": scene.round_number,
        "moves": last.moves,
        "heading": scene.heading(),
        "status": _status(scene),
        "mover": last.mover,
        "caption": words.what_happened(turn),
        "fresh": [
            {"kind": frame.move.kind, "cards": frame.move.cards or frame.gained, "meld": frame.meld}
            for frame in turn
            if frame.move
        ],
        "to_play": scene.to_play,
        "owed": scene.owed,
        "seats": [
            vars(seat) | {"standing": scene.standing(number)}
            for number, seat in enumerate(scene.seats)
        ],
        "stock": scene.stock,
        "pile": scene.pile,
        "melds": [meld_data(meld) for meld in scene.melds],
        "counts_melds": scene.counts_melds,
        "result": _result(last) if scene.to_play is None else None,
    }


def meld_data(meld: Meld) -> list[tuple[str, int | None]]:
    return list(zip(meld.cards, meld.scorers, strict=True))


def move_data(move: Move, scene: Scene) -> Data:
    """A move that could be made, with what to light up on the table for it."""
    text = words.to_do(move, scene)
    return {"text": text, "kind": move.kind, "cards": move.cards, "depth": move.depth}


def opinion_data(opinion: Opinion, scene: Scene) -> Data:
    values = {move: opinion.values[move] for move in opinion.leaders(_MOVES_LISTED)}
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    if opinion.probabilities:
        low, high = 0, 1
    choice = words.to_do(opinion.choice, scene)
    verdict = f"{opinion.agent} would {choice}."
    if opinion.forced:
        verdict = f"The only move is to {choice}."
    elif opinion.played and opinion.differs:
        verdict = f"{opinion.agent} would {choice}, not {words.to_do(opinion.played, scene)}."
    elif opinion.played:
        verdict = f"{opinion.agent} agrees: {words.to_do(opinion.played, scene)}."
    return {
        "verdict": verdict,
        "differs": opinion.differs,
        "moves": [
            {
                "text": words.to_do(move, scene),
                "rating": opinion.rating(move),
                "bar": round((value - low) / (high - low), 2) if high > low else 1,
                "is_played": move == opinion.played,
            }
            for move, value in values.items()
        ],
        "beliefs": [
            (seat, [(card, f"{chance:.0%}") for card, chance in cards.items()])
            for seat, cards in opinion.beliefs.items()
        ],
    }


def _status(scene: Scene) -> str:
    if scene.to_play is None:
        return scene.status()
    if scene.to_play == scene.viewer:
        return words.spoken(scene.status())
    return f"To play: {scene.seats[scene.to_play].name}."


def _result(frame: Frame) -> dict[str, Sequence[int]]:
    """The columns of a round's result, each by seat. A forfeit leaves the hands uncounted."""
    scene = frame.scene
    columns: dict[str, Sequence[int]] = {}
    if scene.held:
        if scene.counts_melds:
            columns["Melded"] = [seat.melded for seat in scene.seats]
        columns["Held"] = scene.held
        if scene.bonus:
            columns["Bonus"] = [scene.bonus * (not seat.size) for seat in scene.seats]
    if frame.scores:
        columns["Team" if scene.teams else "Score"] = frame.scores[-1]
    return columns | {"Total": [seat.total for seat in scene.seats]}
