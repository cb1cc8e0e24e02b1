"""A replay as text."""

from collections.abc import Iterable, Iterator, Mapping

from rummy_env.render.text import TextStyle, scene_text
from rummy_training.play.advice import Opinion
from rummy_training.play.frames import Frame
from rummy_training.play.review import ReviewedMove

_INDENT = " " * 9


def transcript(
    frames: Iterable[Frame],
    viewer: int | None,
    style: TextStyle,
    tables: bool,
    reviewed: Mapping[int, ReviewedMove] | None,
) -> Iterator[str]:
    """Numbered moves, with the position where a round starts or stops, or after every turn.

    With the `reviewed` moves, by number, the marks are theirs and not those of the opinions.
    """
    opinion = unshown = None
    for frame in frames:
        if frame.mover is not None:
            move = reviewed.get(frame.moves) if reviewed and frame.move else None
            is_marked = opinion and opinion.differs if reviewed is None else move and move.better
            mark = "!" if is_marked else " "
            number = frame.moves if frame.move else ""
            yield style.paragraph(frame.caption(viewer), f"{mark}{number:4}  ", _INDENT)
            if move and move.better:
                yield style.paragraph(move.verdict(), _INDENT, _INDENT + "  ")
            if opinion and frame.move and (remark := _remark(opinion)):
                yield style.paragraph(remark, _INDENT, _INDENT + "  ")
        opinion, unshown = frame.opinion_for(viewer), frame
        if frame.mover is None or frame.scene.to_play is None or (tables and not frame.scene.drawn):
            yield f"\n{scene_text(frame.scene.seen_by(viewer), style)}\n"
            if sums := frame.scene.sums():
                yield f"{style.paragraph(sums)}\n"
            unshown = None
    if unshown:
        yield f"\n{scene_text(unshown.scene.seen_by(viewer), style)}\n"


def _remark(opinion: Opinion) -> str:
    if opinion.values:
        ratings = [f"{move} ({opinion.rating(move)})" for move in opinion.leaders(3)]
        return f"{opinion.agent} {'prefers' if opinion.differs else 'agrees:'} {', '.join(ratings)}"
    return f"{opinion.agent} prefers {opinion.choice}" if opinion.differs else ""
