"""Finding the move that a reply chooses.

A sentence chooses a move only if it has one of a few known forms, so one that merely considers a
move chooses nothing. A later sentence can take a choice back. What is left must be one move.
"""

import json
import re
import reprlib
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from rummy_env.agents.base import check_turn
from rummy_env.errors import IllegalMoveError
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules
from rummy_env.text.phrases import ANY_CARD, VERB, cards_in_notation, leading_move

_HOW = 'end with one line such as "Move: draw"'
# A longer sentence chooses nothing, which keeps the time linear.
_LONGEST_SENTENCE = 1000


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad|analysis)"
_THOUGHT_ENDS = _words(rf"</{_THOUGHT}>|\[/think\]|<\|channel\|>final<\|message\|>")
_THOUGHT_BEGINS = _words(rf"<{_THOUGHT}>|\[think\]|<\|channel\|>analysis")
_TAGGED = _words(r"<(answer|move|action|final_answer)>([^<]{0,1000})</\1>")
_BOXED = _words(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,300})\}")
_TEX = _words(r"\\(?:text\w{0,4}|math\w{0,4})|[{}]")
_MARKUP = _words(
    r"```\w{0,12}(?=\n)|<\|\w{1,20}\|>|</s>|\\[][()]|[*`$\"“”«»\ufe0e\ufe0f\u200b\ufeff]"
)
_EMPHASIS = re.compile(r"(?<!\w)[_']{1,3}|[_']{1,3}(?!\w)")
_ITEM = re.compile(r"[ \t]{0,9}(?:[-+•*]|\d{1,2}[.)])[ \t]")
_ANSWER_KEYS = ("move", "action", "answer", "final_answer", "final_move")
_DETAIL_KEYS = ("card", "cards", "count", "depth", "place")

_OPENING = r"(?:(?:ok(?:ay)?|alright|sure|yes|so|well|now|thus|hence|therefore|wait|no|actually|instead|on second thoughts?|in conclusion|for now|this turn)\b[,:!]? ){0,3}"  # noqa: E501
_ADJECTIVES = r"(?:(?:my|the|your) )?(?:(?:final|best|chosen|next|correct|optimal|right) ){0,2}"
_NOUN = r"(?:move|answer|action|choice|decision|play)"
_LABEL = _words(rf"{_OPENING}(?:here(?: is|'s) )?{_ADJECTIVES}(?:{_NOUN}|final)(?: is)? ?[:=] ?")
_I_WILL = (
    r"(?:i (?:think|believe) (?:that )?)?(?:"
    r"i(?:'ll| will| shall| should| must|'m| am|'d| would(?= like))?(?: now| just| therefore)?"
    r"(?: (?:going to|like to|(?:choose|chose|decide|have decided|opt|want)(?: to)?|go with|play))?"
    rf"|let(?:'s| me| us)|{_ADJECTIVES}{_NOUN}(?: here| now| for me)? (?:is|will be)(?: to)?"
    r")(?: to)?:? "
)
# A reason may come first: "Since the pile is no use, I will draw."
_GROUNDS = (
    r"(?:(?:since|because|as|given|based on|considering|looking at|with|to)\b.{0,300}?, "
    r"|.{0,300}?[,;] (?:so|therefore|thus),? )"
)
_PROSE = _words(rf"{_OPENING}(?:(?P<grounds>{_GROUNDS}))??(?:{_I_WILL})(?={VERB})")
_INTRODUCTION = _words(rf"{_OPENING}{_I_WILL}$")
_REASON = _words(
    r"(?: (?:now|first|here|this turn|instead(?! of)))?(?:[.!,; ]*$| ?[(:;—–]| -+ |,? (?:because|since|as(?! soon| long)"  # noqa: E501
    r"|so|to|in order|for(?! now)|hoping|which|keeping|leaving|instead of|rather than|then|and)\b)"
)
_UNSURE = _words(
    r"\?|(?<!see )\b(?:if|unless|whether|suppose|otherwise|or|maybe|perhaps|normally|usually|"
    r"example|e\.g|says?|said|thought|tempt\w+|later|next turn|last turn|earlier)\b"
)
_SECOND_THOUGHT = _words(
    r"^(?:but,? |oh,? )?(?:wait|no[,.!]|no$|nope|nah|actually|hmm|oops|sorry|or\b|else|not\b|"
    r"instead(?! of)|correction|edit\b|update\b|alternatively|unless|maybe|perhaps|rejected)|"
    r"\b(?:second thought|scratch that|strike that|never ?mind|reconsider|rethink|kidding|"
    r"not really|changed? my (?:mind|move|answer)|take (?:that|it) back|disregard|"
    r"ignore (?:that|this|the above)|i meant?\b|not sure|decided? against)"
)
_BAD = r"\b(?:bad|mistake|blunder|wrong|illegal|worse|worst|risky|terrible|poor|weak|los(?:e|es|ing)|rejected|avoid|not|no good|never|cannot)\b|n't\b"  # noqa: E501
_VERDICT = _words(
    rf"(?:^|\b(?:but|however|though|which),? )(?:that|this|it|is|would)\b.{{0,40}}?(?:{_BAD})"
)
_DISMISSED = _words(rf"(?:than|instead of|over|not|n't|never|avoid)(?: to| want to)? {VERB}")
_PREFERENCE = _words(
    r"\b(?:better|best|stronger|safer|wiser|superior|prefer\w*|should|will|instead|rather|"
    r"go with|going|choose|choice|final|but|however|though|although|alternative|option)\b|'ll\b"
)
_AFTERWARDS = _words(r"\b(?:then|next|after\w*|later|follow\w+)\b")
_MENTION = _words(f"{VERB}|{ANY_CARD}(?= (?:is|would be) (?:the )?(?:better|best|safer))")


class _Force(IntEnum):
    """A firmer form overrules what came before it in a looser one."""

    SAID, LABELLED, FINAL = range(3)


class _Choice(NamedTuple):
    force: _Force
    move: str


def extract_move(view: View, reply: str) -> Move:
    """The legal move that a model's reply chooses.

    Otherwise IllegalMoveError, with a reason that can be sent back to the model. A reply that
    leaves any doubt about its choice is refused.
    """
    check_turn(view, getattr(view, "rules", Rules()))
    if not isinstance(reply, str):
        raise TypeError(f"a reply is text, not {reprlib.repr(reply)}")
    choices = _choices(_answer_in(reply))
    if not choices:
        raise IllegalMoveError(f"the reply does not clearly choose one move; {_HOW}")
    firmest = max(choice.force for choice in choices)
    first = next(place for place, choice in enumerate(choices) if choice.force == firmest)
    moves = {_parsed(view, text) for text in dict.fromkeys(each.move for each in choices[first:])}
    if len(moves) > 1:
        listed = " and ".join(sorted(f"'{move}'" for move in moves)[:3])
        raise IllegalMoveError(f"the reply gives {listed}, but one move is wanted; {_HOW}")
    return moves.pop()


def _parsed(view: View, text: str) -> Move:
    if not text.lower().endswith(" run"):
        return view.parse(text)
    if (move := view.parse(text[:-4])).place == "set":
        raise IllegalMoveError(f"{move.cards[0]} fits on no run")
    return move


def _answer_in(reply: str) -> str:
    """The reply without its thoughts, and with each marked answer as a labelled sentence."""
    text = _THOUGHT_ENDS.split(reply)[-1]
    if _THOUGHT_BEGINS.search(text):
        raise IllegalMoveError(f"the reply ends while it is still thinking; {_HOW}")
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("…", "...")
    text = _with_json_read(text)
    text = _BOXED.sub(lambda box: _marked(_TEX.sub("", box[1].replace("\\ ", " "))), text)
    return _TAGGED.sub(lambda tag: _marked(tag[2]), text)


def _marked(answer: str) -> str:
    """Between marks that no reply has, so that its own sentence can still be read."""
    return f"\ufdd0{' '.join(answer.split())}\ufdd1"


def _with_json_read(text: str) -> str:
    start, stop = text.find("{"), text.rfind("}") + 1
    try:
        pairs: Any = json.loads(text[start:stop], object_pairs_hook=list, strict=False)
    except (ValueError, RecursionError):
        # Quoted in JSON that cannot be read, a move may be under any key.
        if re.search(r"\{\s{0,99}[\"']", text):
            return (
                re.sub(r"(?s)\{.*", "\nNot JSON.", text[:stop] or text, count=1)
                + text[stop or len(text) :]
            )
        return text

    def words(keys: tuple[str, ...]) -> list[str]:
        values = (value for key, value in pairs if key.lower() in keys and value is not None)
        return [" ".join(map(str, v)) if isinstance(v, list) else str(v) for v in values]

    details = " ".join(words(_DETAIL_KEYS))
    answers = (each if " " in each.strip() else f"{each} {details}" for each in words(_ANSWER_KEYS))
    return text[:start] + "\n".join(map(_marked, answers)) + text[stop:]


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each, plain, and whether it is an item of a list."""
    for line in text.splitlines():
        is_item = bool(item := _ITEM.match(line))
        line = _EMPHASIS.sub("", _MARKUP.sub("", f"{line[item.end() if item else 0 :]}\n"))
        for sentence in re.split(r"(?<=[.!?]) ", " ".join(line.split()).lstrip("#> ")):
            if sentence:
                yield sentence, is_item


def _choices(text: str) -> list[_Choice]:
    """Those that still stand when the reply ends."""
    choices: list[_Choice] = []
    previous = ""
    for sentence, is_item in _sentences(text):
        if _SECOND_THOUGHT.search(sentence):
            choices = []
        found, rest = None, sentence
        if len(sentence) <= _LONGEST_SENTENCE:
            found, rest = _choice_in(cards_in_notation(sentence), previous, is_item)
        if found:
            choices.append(found)
        if choices and _casts_doubt(rest, choices[-1].move):
            choices = []
        previous = sentence
    return choices


def _choice_in(sentence: str, previous: str, is_item: bool) -> tuple[_Choice | None, str]:
    """The sentence's choice, if it makes one, and the rest of it."""
    before, is_marked, rest = sentence.partition("\ufdd0")
    if is_marked:
        answer, _, after = rest.partition("\ufdd1")
        lead = before or previous * previous.endswith(":")
        if _UNSURE.search(lead) or re.search(f"(?i){_BAD}|could|might|would(?! like)", lead):
            return None, sentence
        if (
            "\ufdd0" in after
            or "?" in after
            or re.match(r"(?i),? (?:or|if|unless|is|would)\b", after)
        ):
            return None, "Not one answer."
        label = _LABEL.match(answer)
        found, reason = _labelled(_Force.FINAL, answer[label.end() if label else 0 :])
        return found, reason + after
    if label := _LABEL.match(sentence):
        if not (answer := sentence[label.end() :]):
            return None, ""
        return _labelled(_force_of(label[0]), answer)
    if prose := _PROSE.match(sentence):
        is_sure = not _UNSURE.search(prose["grounds"] or "") and not _is_under_a_heading(previous)
        return _stated(sentence[prose.end() :]) if is_sure else (None, sentence)
    if len(previous) < 99 and (heading := _LABEL.fullmatch(previous.rstrip(":") + ":")):
        return _labelled(_force_of(heading[0]), sentence)
    is_introduced = len(previous) < 99 and _INTRODUCTION.match(f"{previous} ")
    if not previous or is_introduced or (previous[-1] in ".!" and not is_item):
        found, reason = _stated(re.sub(f"(?i)^{_OPENING}", "", sentence))
        # With no "I will", it may be the heading of an option, or a sentence's subject.
        is_doubtful = re.search(f"(?i){_BAD}", reason) or re.match(r"(?i)\S+ing\b", sentence)
        if found and not is_doubtful and not re.match(r" ?:| (?:and|to|for|as)\b", reason):
            return found, reason
    return None, sentence


def _is_under_a_heading(previous: str) -> bool:
    """As after "If it were my last turn:" or "Option 1:"."""
    return previous.endswith(":") and not _LABEL.fullmatch(previous)


def _force_of(label: str) -> _Force:
    return _Force.FINAL if "final" in label.lower() else _Force.LABELLED


def _labelled(force: _Force, answer: str) -> tuple[_Choice, str]:
    """What follows a label is the answer even if it is no move, so that nothing else is played."""
    answer = re.sub(r"^[<\[](.*)[>\]]\.?$", r"\1", answer.strip())
    prose = _PROSE.match(answer)
    found, reason = _stated(answer[prose.end() :] if prose and not prose["grounds"] else answer)
    return _Choice(force, found.move if found else answer), reason if found else ""


def _stated(words: str) -> tuple[_Choice | None, str]:
    move, reason = leading_move(words) or ("", "")
    if (
        move
        and _REASON.match(reason)
        and not re.search(r"(?i)\?|\b(?:unless|or else)\b|(?<!see )\bif\b", reason)
    ):
        return _Choice(_Force.SAID, move), reason
    return None, words


def _casts_doubt(words: str, move: str) -> bool:
    """Whether what follows a choice calls it bad, or may prefer another."""
    words = words.lstrip(" ,;:(—–-")
    if _SECOND_THOUGHT.search(words) or _VERDICT.search(words):
        return True
    words = _DISMISSED.sub("", _AFTERWARDS.split(cards_in_notation(words), maxsplit=1)[0])
    for mention in _MENTION.finditer(words):
        phrase = words[mention.start() : mention.start() + 200]
        is_same = (leading_move(phrase) or ("",))[0].upper() == move.upper()
        near = words[max(mention.start() - 60, 0) : mention.end() + 80]
        if re.search(f"(?i){_BAD}", near) if is_same else _PREFERENCE.search(near):
            return True
    return False
