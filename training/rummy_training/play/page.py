"""The replay page, and the plain data that table.js draws there and in play."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from rummy_env import Meld, Move, Rules
from rummy_env.render.picture import SEAT_COLOURS
from rummy_env.render.scene import Scene
from rummy_training.play import words
from rummy_training.play.advice import Opinion
from rummy_training.play.frames import Frame
from rummy_training.play.review import ReviewedMove, pricing_notes

Data = dict[str, Any]

_MOVES_LISTED = 6
_ONLOOKER = -1  # a viewer who holds no hand
_TEMPLATES = Environment(loader=PackageLoader("rummy_training.play", "."), autoescape=True)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(colours=SEAT_COLOURS, **values)


def page(
    frames: Sequence[Frame],
    rules: Rules,
    viewer: int | None,
    reviewed: Mapping[int, ReviewedMove] | None,
) -> str:
    """The page holds all that the frames do. Without a `viewer` it offers each seat's view."""
    return render(
        "page.html",
        frames=[_frame(frame, reviewed or {}) for frame in frames],
        names=[seat.name for seat in frames[0].scene.seats],
        viewer=viewer,
        has_agent=any(frame.opinion for frame in frames),
        has_review=reviewed is not None,
        rules=rules.describe(),
        notes=[] if reviewed is None else list(pricing_notes(rules)),
    )


def _frame(frame: Frame, reviewed: Mapping[int, ReviewedMove]) -> Data:
    scene = frame.scene
    coming = reviewed.get(frame.moves + 1) if scene.to_play is not None else None
    return table_data([frame]) | {
        "public_caption": words.what_happened([frame.seen_by(_ONLOOKER)]),
        "opinion": frame.opinion and opinion_data(frame.opinion, scene),
        "price": coming and {"loss": round(coming.loss, 1), "text": words.verdict(coming, scene)},
    }


def table_data(turn: Sequence[Frame], earlier: Sequence[Frame] = ()) -> Data:
    """The table after one player's moves in a row. It lights up those, and the `earlier` ones."""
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
            for frame in (*earlier, *turn)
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
            (seat, [(card, f"{chance:.0%}") for card, chance in opinion.beliefs[seat].items()])
            for seat in sorted(opinion.beliefs, key=lambda seat: seat < (scene.to_play or 0))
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
