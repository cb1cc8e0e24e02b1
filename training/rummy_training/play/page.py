"""A replay as one self-contained web page."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader

from rummy_env.render.picture import SEAT_COLOURS
from rummy_env.rules import Rules
from rummy_training.play.advice import Opinion
from rummy_training.play.frames import Frame
from rummy_training.play.review import ReviewedMove, pricing_notes

_MOVES_LISTED = 6
_ONLOOKER = -1  # a viewer who holds no hand


def page(
    frames: Sequence[Frame],
    rules: Rules,
    viewer: int | None,
    agent: str | None,
    reviewed: Mapping[int, ReviewedMove] | None = None,
) -> str:
    """The page holds every hand; the viewer only sets the view that it opens with."""
    names = [seat.name for seat in frames[0].scene.seats]
    replay = {
        "names": names,
        "colours": SEAT_COLOURS,
        "agent": agent,
        "reviewed": reviewed is not None,
        "frames": [_frame(frame, reviewed or {}) for frame in frames],
    }
    templates = Environment(loader=PackageLoader("rummy_training.play", "."), autoescape=True)
    return templates.get_template("page.html").render(
        replay=replay,
        names=names,
        seat=viewer,
        agent=agent,
        rules=rules.describe(),
        notes=[] if reviewed is None else list(pricing_notes(rules)),
    )


def _frame(frame: Frame, reviewed: Mapping[int, ReviewedMove]) -> dict[str, Any]:
    scene = frame.scene
    in_play = scene.to_play is not None
    coming = reviewed.get(frame.moves + 1) if in_play else None
    seats = [
        vars(seat)
        | {"cards": " ".join(seat.cards), "known": " ".join(seat.known)}
        | {"standing": scene.standing(number)}
        for number, seat in enumerate(scene.seats)
    ]
    return {
        "moves": frame.moves,
        "round": scene.round_number,
        "heading": scene.heading(),
        "status": scene.status(),
        "caption": frame.caption(None),
        "public_caption": frame.caption(_ONLOOKER),
        "mover": frame.mover,
        "drew": frame.move is not None and frame.move.kind == "draw",
        "gained": " ".join(frame.gained),
        "to_play": scene.to_play,
        "owed": scene.owed,
        "seats": seats,
        "stock": scene.stock,
        "pile": " ".join(scene.pile),
        "melds": [list(zip(meld.cards, meld.scorers, strict=True)) for meld in scene.melds],
        "opinion": frame.opinion and _opinion(frame.opinion),
        "price": coming and {"loss": round(coming.loss, 1), "verdict": coming.verdict()},
    }


def _opinion(opinion: Opinion) -> dict[str, Any]:
    values = {move: opinion.values[move] for move in opinion.leaders(_MOVES_LISTED)}
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    if opinion.probabilities:
        low, high = 0, 1
    span = high - low
    return {
        "choice": str(opinion.choice),
        "played": opinion.played and str(opinion.played),
        "forced": opinion.forced,
        "differs": opinion.differs,
        "beliefs": [
            (seat, [(card, f"{chance:.0%}") for card, chance in cards.items()])
            for seat, cards in opinion.beliefs.items()
        ],
        # Each move's text, its rating and the length of its bar.
        "moves": [
            (str(move), opinion.rating(move), round((v - low) / span, 2) if span else 1)
            for move, v in values.items()
        ],
    }
