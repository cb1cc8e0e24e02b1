"""A replay as an animated GIF."""

from collections.abc import Sequence

import numpy as np
from PIL import GifImagePlugin, Image

from rummy_env.render.picture import draw_scene
from rummy_training.play.frames import Frame

_MOVE_MS, _PAUSE_MS = 900, 3500
_UNCHANGED = 255  # the palette's one transparent entry


def animation(frames: Sequence[Frame]) -> bytes:
    """Encode frame by frame: Pillow's `save` would hold a whole match's pictures in memory."""
    # One palette for all frames, so that what stays on the table does not flicker.
    some = np.unique(np.linspace(0, len(frames) - 1, 6, dtype=int))
    sample = np.vstack([np.asarray(_picture(frames, number)) for number in some])
    palette = Image.fromarray(sample).quantize(_UNCHANGED, Image.Quantize.FASTOCTREE)
    chunks: list[bytes] = []
    shown = None
    for number, frame in enumerate(frames):
        picture = _picture(frames, number)
        picture = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        pixels = np.asarray(picture)
        if shown is None:
            chunks += GifImagePlugin.getheader(picture, info={"loop": 0, "optimize": False})[0]
        else:
            picture = Image.fromarray(np.where(pixels == shown, np.uint8(_UNCHANGED), pixels))
        lingers = frame.scene.to_play is None or number == len(frames) - 1
        duration = _PAUSE_MS if lingers else _MOVE_MS
        chunks += GifImagePlugin.getdata(
            picture, duration=duration, transparency=_UNCHANGED, disposal=1
        )
        shown = pixels
    return b"".join(chunks) + b";"


def _picture(frames: Sequence[Frame], number: int) -> Image.Image:
    frame = frames[number]
    caption = frame.caption()
    opinion = frames[number - 1].opinion if number else None
    if frame.scene.to_play is None:
        caption += f". {frame.scene.status()}"
    elif opinion and opinion.differs:
        caption += f"    ({opinion.agent} prefers {opinion.choice})"
    return draw_scene(frame.scene, caption)
