"""A replay as one self-contained web page."""

from collections.abc import Mapping, Sequence

from rummy_env.rules import Rules
from rummy_training.play import words
from rummy_training.play.frames import Frame
from rummy_training.play.page_data import Data, opinion_data, render, table_data
from rummy_training.play.review import ReviewedMove, pricing_notes

_ONLOOKER = -1  # a viewer who holds no hand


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
