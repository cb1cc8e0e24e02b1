"""A replay as text."""

from collections.abc import Iterable, Iterator, Mapping

from rummy_env.render.text import TextStyle, scene_text
from rummy_training.play.advice import Opinion
from rummy_training.play.frames import Frame
from rummy_training.play.review import ReviewedMove

_INDENT = " " * 9


def transcript(
    frames: Iterable[Frame],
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
            priced = reviewed.get(frame.moves) if reviewed and frame.move else None
            verdict = priced.verdict() if priced and priced.better else ""
            is_marked = opinion and opinion.differs if reviewed is None else verdict
            label = f"{'!' if is_marked else ' '}{frame.moves if frame.move else '':4}  "
            yield style.paragraph(frame.caption(), label, _INDENT)
            for note in filter(None, [verdict, _remark(opinion) if opinion and frame.move else ""]):
                yield style.paragraph(note, _INDENT, _INDENT + "  ")
        opinion, scene = frame.opinion, frame.scene
        unshown = scene
        if frame.mover is None or scene.to_play is None or (tables and not scene.drawn):
            yield f"\n{scene_text(scene, style)}\n"
            if sums := scene.sums():
                yield f"{style.paragraph(sums)}\n"
            unshown = None
    if unshown:
        yield f"\n{scene_text(unshown, style)}\n"


def _remark(opinion: Opinion) -> str:
    if opinion.values:
        ratings = [f"{move} ({opinion.rating(move)})" for move in opinion.leaders(3)]
        return f"{opinion.agent} {'prefers' if opinion.differs else 'agrees:'} {', '.join(ratings)}"
    return f"{opinion.agent} prefers {opinion.choice}" if opinion.differs else ""
