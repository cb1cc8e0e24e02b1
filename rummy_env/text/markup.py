"""A reply as plain sentences: without thoughts or decoration, and with its marks made alike."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from rummy_env.errors import IllegalMoveError

# A marked answer is put between these, which are no characters, and stays in its sentence.
OPEN, CLOSE = "\ufdd0", "\ufdd1"

_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad|analysis)"
_THOUGHT_ENDS = re.compile(
    rf"(?i)[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final<\|message\|>|assistantfinal"
)
_THOUGHT_BEGINS = re.compile(rf"(?i)[<\[◁]{_THOUGHT}[>\]▷]|<\|channel\|>analysis")
_TAGGED = re.compile(r"(?i)<(answer|move|action|final_answer)>([^<]{0,1000})</\1>")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,300})\}")
_TEX = re.compile(r"\\(?:text\w{0,4}|math\w{0,4})|[{}]")
_DECORATION = re.compile(
    r"```\w{0,12}(?=\n)|<\|\w{1,20}\|>|</s>|</?(?:b|i|em|strong|code|p|end_of_turn)>|\\[][()]"
    r"|[*`$\"“”«»✅✔👉➡🎯\ufe0e\ufe0f\u200b\ufeff]"
)
_EMPHASIS = re.compile(r"(?<!\w)[_']{1,3}|[_']{1,3}(?!\w)")
_ITEM = re.compile(r"[ \t]{0,9}(?:[-+•*]|\d{1,2}[.)])[ \t]")
_ANSWER_KEYS = ("move", "action", "answer", "final_answer", "final_move")
_DETAIL_KEYS = ("card", "cards", "count", "depth", "place", "source", "from")


def sentences(reply: str) -> Iterator[tuple[str, bool]]:
    """Each, and whether it is in an item of a list."""
    text = _THOUGHT_ENDS.split(reply)[-1]
    if _THOUGHT_BEGINS.search(text):
        raise IllegalMoveError("the reply ends while it is still thinking")
    text = _with_json_read(unicodedata.normalize("NFKC", text).replace("’", "'"))
    text = _BOXED.sub(lambda box: _marked(_TEX.sub("", box[1].replace("\\ ", " "))), text)
    for line in _TAGGED.sub(lambda tag: _marked(tag[2]), text).splitlines():
        item = _ITEM.match(line)
        plain = _EMPHASIS.sub("", _DECORATION.sub("", f"{line[item.end() if item else 0 :]}\n"))
        for sentence in re.split(r"(?<=[.!?])(?<!e\.g\.) ", " ".join(plain.split()).lstrip("#> ")):
            if sentence:
                yield sentence, bool(item)


def _marked(answer: str) -> str:
    return f"{OPEN}{' '.join(answer.split()).rstrip('.')}{CLOSE}"


def _with_json_read(text: str) -> str:
    """An object becomes its answer. If it cannot be read, a move in it may be under any key."""
    if not (opening := re.search(r"\{\s{0,99}[\"']", text)):
        return text
    start, stop = opening.start(), max(text.rfind("}") + 1, 0)
    stop = stop if stop > start else len(text)
    source = text[start:stop] if '"' in text[start:stop] else text[start:stop].replace("'", '"')
    try:
        pairs: Any = json.loads(source, object_pairs_hook=list, strict=False)
    except (ValueError, RecursionError):
        return f"{text[:start]}\nNot JSON.\n{text[stop:]}"

    def words(keys: tuple[str, ...]) -> list[str]:
        values = (value for key, value in pairs if key.lower() in keys and value is not None)
        return [" ".join(map(str, v)) if isinstance(v, list) else str(v) for v in values]

    details = " ".join(words(_DETAIL_KEYS))[:200]
    answers = (each if " " in each.strip() else f"{each} {details}" for each in words(_ANSWER_KEYS))
    return text[:start] + "\n".join(map(_marked, answers)) + text[stop:]
