"""A replay as one self-contained web page."""

from collections.abc import Mapping, Sequence
from typing import Any

from rummy_env.rules import Rules
from rummy_training.play.frames import Frame
from rummy_training.play.page_data import opinion_data, render, table_data
from rummy_training.play.review import ReviewedMove, pricing_notes

_ONLOOKER = -1  # a viewer who holds no hand


def page(
    frames: Sequence[Frame],
    rules: Rules,
    viewer: int | None,
    agent: str | None,
    reviewed: Mapping[int, ReviewedMove] | None = None,
) -> str:
    """The page holds all that the frames do. Without a `viewer` it offers each seat's view."""
    names = [seat.name for seat in frames[0].scene.seats]
    replay = {
        "names": names,
        "agent": agent,
        "reviewed": reviewed is not None,
        "frames": [_frame(frame, reviewed or {}) for frame in frames],
    }
    return render(
        "page.html",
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
    return table_data(scene) | {
        "moves": frame.moves,
        "caption": frame.caption(None),
        "public_caption": frame.caption(_ONLOOKER),
        "mover": frame.mover,
        "drew": frame.move is not None and frame.move.kind == "draw",
        "gained": " ".join(frame.gained),
        "opinion": frame.opinion and opinion_data(frame.opinion),
        "price": coming and {"loss": round(coming.loss, 1), "verdict": coming.verdict()},
    }
