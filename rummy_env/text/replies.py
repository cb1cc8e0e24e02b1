"""Finding the move that a reply chooses.

A sentence chooses a move only if it has one of a few known forms, so one that merely considers a
move chooses nothing. A later sentence can take a choice back. What is left must be one move.
"""

import re
import reprlib
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from rummy_env.agents.base import check_turn
from rummy_env.errors import IllegalMoveError
from rummy_env.game.moves import Move
from rummy_env.game.view import View
from rummy_env.rules import Rules
from rummy_env.text import english
from rummy_env.text.markup import CLOSE, OPEN, sentences
from rummy_env.text.phrases import CARD, DRAWING, PLAYING, Phrase, cards_in_notation, leading_phrase

_HOW = 'end with one line such as "Move: draw"'
# A longer sentence chooses nothing, which keeps the time linear.
_LONGEST_SENTENCE = 1000
_RIVALS = {
    "draw": re.compile(f"(?i){DRAWING}"),
    "play": re.compile(f"(?i){PLAYING}|{CARD}(?= (?:is|would be) (?:the )?(?:better|best|safer))"),
}


class _Force(IntEnum):
    SAID, LABELLED, FINAL = range(3)


class _Choice(NamedTuple):
    force: _Force
    phrase: Phrase
    sentence: int = 0


def extract_move(view: View, reply: str) -> Move:
    """The legal move that a model's reply chooses.

    Otherwise IllegalMoveError, with a reason that can be sent back to the model. A reply that
    leaves any doubt about its choice is refused.
    """
    check_turn(view, getattr(view, "rules", Rules()))
    if not isinstance(reply, str):
        raise TypeError(f"a reply is text, not {reprlib.repr(reply)}")
    choices, length = _standing(reply, view.phase)
    if not choices:
        raise IllegalMoveError(f"the reply does not clearly choose one move; {_HOW}")
    answer = next((each for each in choices[::-1] if each.force), choices[-1])
    move, legal = answer.phrase.move(view), {}
    for phrase in {each.phrase for each in choices}:
        with suppress(IllegalMoveError):
            legal[phrase] = phrase.move(view)
    for each in choices:
        other = legal.get(each.phrase)
        if other and other.kind in ("meld", "layoff") and move.kind == "discard":
            raise IllegalMoveError(f"the reply gives '{other}' too: give only your first move")
        is_planned = other and other.kind == "discard" and move.kind in ("meld", "layoff")
        if (
            other != move
            and not is_planned
            and not _overrules(answer, each, other is not None, length)
        ):
            also = other or each.phrase.words[:40]
            raise IllegalMoveError(f"the reply gives both '{also}' and '{move}'; {_HOW}")
    return move


def _overrules(answer: _Choice, other: _Choice, is_legal: bool, length: int) -> bool:
    if other.sentence > answer.sentence or not answer.force:
        return False
    # The prompt asks for a last line. One straight after another may be a list of options.
    ends_reply = answer.sentence == length - 1 > other.sentence + 1
    return not is_legal or answer.force > other.force or (ends_reply and other.force < _Force.FINAL)


def _standing(reply: str, phase: str) -> tuple[list[_Choice], int]:
    """The choices that have not been taken back when the reply ends, and its sentences' number."""
    choices: list[_Choice] = []
    previous, length = "", 0
    for length, (sentence, is_item) in enumerate(sentences(reply), 1):
        if english.SECOND_THOUGHT.search(sentence):
            choices = []
        found, rest = None, sentence
        is_a_later_step = choices and english.LATER_STEP.match(sentence)
        if len(sentence) <= _LONGEST_SENTENCE and not is_a_later_step:
            found, rest = _choice_in(cards_in_notation(sentence), previous, is_item)
        if found:
            choices.append(found._replace(sentence=length - 1))
        if choices and _casts_doubt(rest, choices[-1], phase, is_its_own=bool(found)):
            choices = []
        previous = sentence[-200:]
    return choices, length


def _choice_in(sentence: str, previous: str, is_item: bool) -> tuple[_Choice | None, str]:
    """The sentence's choice, if it makes one, and the rest of it."""
    before, is_marked, rest = sentence.partition(OPEN)
    if is_marked:
        answer, _, after = rest.partition(CLOSE)
        if english.HEDGED.search(before or previous * previous.endswith(":")):
            return None, sentence
        if OPEN in after or english.HEDGED_AFTER.search(after):
            return None, "Not one answer."
        label = english.LABEL.match(answer)
        marked, reason = _labelled(_Force.FINAL, answer[label.end() if label else 0 :])
        return marked, reason + after
    if step := english.STEP.match(sentence):
        return _said(sentence[step.end() :])
    if label := english.LABEL.match(sentence):
        answer, is_hedged = sentence[label.end() :], english.UNSURE.search(label[0])
        return _labelled(_force_of(label[0]), answer) if answer and not is_hedged else (None, "")
    if heading := english.LABEL.fullmatch(previous.rstrip(":") + ":"):
        return _labelled(_force_of(heading[0]), sentence)
    if verdict := english.BEST_IS.fullmatch(sentence):
        return _said(verdict["move"] or f"discard {verdict['card']}")
    if prose := english.PROSE.match(sentence):
        is_sure = not english.UNSURE.search(prose[0]) and not previous.endswith(":")
        is_sure &= not english.NO_CARD.search(sentence)
        return _said(sentence[prose.end() :]) if is_sure else (None, sentence)
    is_introduced = english.INTRODUCTION.match(f"{previous} ")
    if not previous or is_introduced or (previous[-1] in ".!" and not is_item):
        found, reason = _said(english.OPENING.sub("", sentence, count=1))
        # With no "I will", it may be the heading of an option, or a sentence's subject.
        is_subject = re.match(r"(?i)\S+ing\b", sentence) and reason.strip(".!")
        if found and not (is_subject or english.BAD.search(reason) or reason.startswith(":")):
            return found, reason
    return None, sentence


def _force_of(label: str) -> _Force:
    return _Force.FINAL if "final" in label.lower() else _Force.LABELLED


def _labelled(force: _Force, answer: str) -> tuple[_Choice, str]:
    """What follows a label is the answer even if it is no move, so that nothing else is played."""
    answer = re.sub(r"^[<\[](.*)[>\]]\.?$", r"\1", answer.strip())
    prose = english.PROSE.match(answer)
    is_plain = prose and not english.UNSURE.search(prose[0])
    found, reason = _said(answer[prose.end() :] if prose and is_plain else answer)
    return _Choice(force, found.phrase if found else Phrase(answer)), reason if found else ""


def _said(words: str) -> tuple[_Choice | None, str]:
    found = leading_phrase(words)
    if found and not english.CONDITIONAL.search(found[1]):
        return _Choice(_Force.SAID, found[0]), found[1]
    return None, words


def _casts_doubt(words: str, choice: _Choice, phase: str, is_its_own: bool) -> bool:
    """Whether what follows a choice calls it bad, or may prefer another."""
    words = english.DISMISSED.sub("", words).lstrip(" ,;:(—–-")
    if english.SECOND_THOUGHT.search(words) or english.VERDICT.search(words):
        return True
    if not (choice.force or is_its_own) and english.WAVERING.search(words):
        return True
    words = english.AFTERWARDS.split(cards_in_notation(words), maxsplit=1)[0]
    for mention in _RIVALS[phase].finditer(words):
        start, stop = mention.span()
        following = re.sub(r"^(\w+)ing\b", r"\1", words[start : start + 200].lower())
        is_named = re.match(rf"{re.escape(choice.phrase.words.lower())}\b", following)
        if is_named and english.BAD.search(words, stop, stop + 40):
            return True
        # A lay-off may have another place, and a draw may be from the pile.
        is_same = is_named and not (choice.phrase.details or english.ELSEWHERE.search(following))
        if not is_same and english.PREFERENCE.search(words[max(start - 60, 0) : stop + 80]):
            return True
    return False
