"""The move in a reply, found by the reply's form and never by the sense of its sentences.

After any thoughts, the answer is the whole reply, its last line after "Move:", or the tag, box or
JSON object with which it ends. All of the answer must be one move.
"""

import json
import re
import reprlib
import unicodedata

from rummy_env.cards import RANKS
from rummy_env.errors import IllegalMoveError
from rummy_env.game import moves
from rummy_env.game.moves import Move
from rummy_env.game.numbering import DEPTHS, IDS
from rummy_env.game.view import View
from rummy_env.text.prompts import check_mover

_FORM = 'end with one move on a line of its own, such as "Move: draw"'

# Model families mark thoughts in many ways: <think>, [THINK], <|begin_of_thought|>, and channels.
_THOUGHT = r"(?:think|thought|reason|scratchpad|analysis|reflection|explanation)"
_THOUGHT_ENDS = re.compile(
    rf"(?i)[<\[◁]\|?(?:/|end_)[\w:]{{0,20}}{_THOUGHT}\w{{0,20}}\|?[>\]▷]"
    r"|<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal"
)
_THOUGHT_BEGINS = re.compile(
    rf"(?i)[<\[◁]\|?[\w:]{{0,20}}{_THOUGHT}\w{{0,20}}\|?[>\]▷]|<\|channel\|?>"
    r"|\A\s*<(\w+)(?: [^<>]*)?>(?!(?s:.*)</\1>)"  # a reply that opens any tag and never closes it
)

# What may follow an answer: a full stop, and the close of a fence, a tag or the model's turn.
_CLOSING = re.compile(
    r"(?:[\s.。!`$]|(?<! )\*|\\[])]|</[\w:-]+>|<\|[\w▁]+\|>|<end_of_turn>|<turn\|>)*\Z"
)
_LONGEST_CLOSING = 200  # characters searched for it, which keeps the time linear
_ANSWER_NAMES = "answer", "move", "action", "final_answer", "final_move"
_CLOSING_TAG = re.compile(rf"</({'|'.join(_ANSWER_NAMES)})>", re.IGNORECASE)
_BOX = re.compile(r"((?:[^{}]|\{[^{}]*\})*)\}")
_TEX = re.compile(r"\\(?:text|math)\w*|[{}]|\\(?=[ ,;])")
_OBJECT_BEGINS = re.compile(r'\{\s*"')
# In small letters after a word, as in "a bad move: draw", it is no label.
_LABEL = re.compile(r"(?:\bMove|(?:^|[^\w\s] ?)_{0,2}(?i:move))[*_]{0,2} ?:[*_]{0,2}")
_MARKUP = re.compile(r"^\s*```\w*\n|\*\*|`")
_BRACKETED = re.compile(r"<(.*)>|\[(.*)\]|_+(.*?)_+")

# The only words that are read besides the notation. Each form must be the whole answer.
_NUMBERS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_RANK_NAMES = dict(zip(["ace", *_NUMBERS[1:], "jack", "queen", "king"], RANKS, strict=True))
_I_WILL = re.compile(r"(?i)^I(?: will|['’]ll)? ")
_CARD_NAME = re.compile(
    rf"(?i)\b(?:the )?({'|'.join(_RANK_NAMES)}|10|[2-9]) of (club|diamond|heart|spade)s\b"
)
_DRAW = re.compile(r"(?i)draw(?: a card)?(?: from the (?:stock|deck))?")
_TAKE = re.compile(
    rf"(?i)take (?:the top )?(\d+|{'|'.join(_NUMBERS)})(?: cards?)?(?: from the (?:discard )?pile)?"
)


def extract_move(view: View, reply: str) -> Move:
    """The legal move that a model's reply ends with.

    Otherwise IllegalMoveError, with a reason that can be sent back to the model.
    """
    check_mover(view)
    if not isinstance(reply, str):
        raise TypeError(f"a reply is text, not {reprlib.repr(reply)}")
    answer = reply.removeprefix("Move: ")
    if answer not in IDS and answer not in DEPTHS:  # it is not just a move as the prompt lists it
        answer = _in_notation(_answer_in(_after_thoughts(unicodedata.normalize("NFKC", reply))))
    try:
        return view.parse(answer)
    except IllegalMoveError:
        _check_is_a_move(answer)
        raise


def _after_thoughts(reply: str) -> str:
    text = _THOUGHT_ENDS.split(reply)[-1]
    if _THOUGHT_BEGINS.search(text):
        raise IllegalMoveError(f"the reply ends while it is still thinking; {_FORM}")
    return text


def _answer_in(text: str) -> str:
    text = text.strip()
    closing = _CLOSING.search(text, max(len(text) - _LONGEST_CLOSING, 0))
    assert closing  # it may be empty
    text = text[: closing.start()]
    if text.endswith("}"):
        _, is_boxed, rest = text.rpartition("\\boxed{")
        box = _BOX.fullmatch(rest) if is_boxed else None
        text = _TEX.sub("", box[1]) if box else _answer_in_json(text)
    elif tag := _CLOSING_TAG.search(closing[0]):
        text = text.rpartition(f"<{tag[1]}>")[2]
    last_line = text.rpartition("\n")[2].lstrip()
    label = _LABEL.search(last_line)
    return last_line[label.end() :] if label else text


def _answer_in_json(text: str) -> str:
    """The move in the object that ends the text. Only thoughts may come before it there."""
    decoder, end = json.JSONDecoder(object_pairs_hook=list, strict=False), 0
    pairs: list[tuple[str, object]] = []
    try:
        while opening := _OBJECT_BEGINS.search(text, end):
            pairs, end = decoder.raw_decode(text, opening.start())
    except (ValueError, RecursionError):
        pairs = []
    match pairs:
        case [*thoughts, (key, str(answer))] if end == len(text) and key.lower() in _ANSWER_NAMES:
            if all(re.search(f"(?i){_THOUGHT}", name) for name, _ in thoughts):
                return answer
    raise IllegalMoveError(f'the reply does not end with JSON like {{"move": "draw"}}; {_FORM}')


def _in_notation(answer: str) -> str:
    """Turn "I will discard the seven of hearts" into "discard 7H". Other text stays as it is."""
    if len(answer) > moves.MAX_MOVE_LENGTH:
        return answer
    answer = " ".join(_MARKUP.sub("", answer).split()).rstrip(".。")
    if bracketed := _BRACKETED.fullmatch(answer):
        answer = bracketed[bracketed.lastindex or 0]
    answer = _I_WILL.sub("", answer)
    if _DRAW.fullmatch(answer):
        return "draw"
    if take := _TAKE.fullmatch(answer):
        count = take[1].lower()
        return f"take {_NUMBERS.index(count) + 1 if count in _NUMBERS else count}"
    return _CARD_NAME.sub(_card, answer)


def _card(name: re.Match[str]) -> str:
    return (_RANK_NAMES.get(name[1].lower(), name[1]) + name[2][0]).upper()


def _check_is_a_move(answer: str) -> None:
    try:
        moves.readings(answer)
    except IllegalMoveError:
        shown = reprlib.repr(answer.strip())
        raise IllegalMoveError(f"{shown} is not exactly one move; {_FORM}") from None
