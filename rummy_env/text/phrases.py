"""A move in a card player's words, such as "pick up the top two cards", and the move it means."""

import re
from contextlib import suppress
from typing import NamedTuple

from rummy_env.cards import RANKS
from rummy_env.errors import IllegalMoveError
from rummy_env.game.card_text import card_readings
from rummy_env.game.moves import Move
from rummy_env.game.view import View

_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_RANK_WORDS = dict(zip(["ace", *_NUMBERS[1:], "jack", "queen", "king"], RANKS, strict=True))
_RANK = rf"(?:{'|'.join(_RANK_WORDS)}|10|[2-9TJQKA])"
# Without "of", "a heart" and "two spades" would be cards.
_OF_SUIT = " of (club|diamond|heart|spade)s?\\b"
_IN_WORDS = re.compile(rf"(?i)\b({_RANK}){_OF_SUIT}")
# In "the five, six and seven of hearts" the suit is that of each.
_SHARED_SUIT = re.compile(
    rf"(?i)\b(?!(?-i:a)\b)({_RANK})(?=(?:(?:,? and |, ?|-| )(?:the )?{_RANK}){{1,3}}{_OF_SUIT})"
)

# "as" and "ah" in small letters are cards only where no words follow.
_NATURAL = (
    r"(?:(?:10|[2-9TJQK]) ?[♣♦♥♠]|A[♣♦♥♠]|[♣♦♥♠](?:10|[2-9TJQKA])|(?:10|[2-9TJQK])[CDHS]|A[CD]"
    r"|(?-i:A[HSsh])|a[hs](?= *(?:$|[,.]|[2-9TJQKAX]\w?\b|10|low|high|set)))(?!\w)"
)
_JOKER = rf"(?:X|joker)(?:(?: ?= ?| as (?:the |an? )?)(?:{_NATURAL}|(?:10|[2-9TJQKA])\b)|\b)"
CARD = rf"(?<!\w)(?:{_JOKER}|{_NATURAL})"
_THE = r"(?:(?:the|my|an?) )?"
_CARDS = rf"(?P<cards>{_THE}{CARD}(?:(?:,? and |, ?| ?- ?| ){_THE}{CARD}){{0,14}})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})\b"
_FROM = r" (?:from|off|of|on|in) (?:the )?(?:top of the )?"
_STOCK, _PILE = r"(?:stock(?: ?pile)?|deck|draw pile)\b", r"(?:discard pile|pile|discards?)\b"
_A_CARD = r"(?: (?:a|one|1|the)(?: top| new| fresh)? card)?"
_PICK_UP = r"pick(?:ing)?[ -]?up"
_DRAW, _TAKE = r"draw(?:ing)?\b", rf"(?:tak(?:e|ing)|{_PICK_UP}|grab(?:bing)?)"
_MELD, _LAY_OFF = r"(?:meld(?:ing)?|lay(?:ing)? down)", r"lay(?:ing)?[ _-]?off"
_DISCARD = r"(?:discard(?:ing)?(?! pile)|throw(?:ing)?(?: away)?)"
_A_MELD = r" (?:(?:the|a|my) )?(?:run|set)(?: of| with)?"
# The verbs of each part of a turn.
DRAWING, PLAYING = rf"\b(?:{_DRAW}|{_TAKE})\b", rf"\b(?:{_MELD}|{_LAY_OFF}|{_DISCARD})\b"

# The first that fits is the reading, so a longer form comes before its beginning.
_FORMS = [
    (re.compile(f"(?i){form}"), verb)
    for form, verb in (
        (rf"(?:{_DRAW}|{_TAKE}){_A_CARD}{_FROM}{_STOCK}", "draw"),
        (rf"(?:{_DRAW}|{_TAKE}){_A_CARD}{_FROM}{_PILE}(?!:? (?:the |down|{CARD}))", "take 1"),
        (rf"{_DRAW} {_CARDS}{_FROM}{_PILE}", "take"),
        (rf"{_DRAW}(?: (?:a|one)(?: new| fresh)? card)?", "draw"),
        (rf"{_PICK_UP} the top card\b|{_TAKE} the top discard\b", "take 1"),
        (rf"{_TAKE}(?:{_FROM}{_PILE})?:? (?:down to )?{_CARDS}", "take"),
        (rf"{_TAKE}:? (?:(?:the )?top |the (?=\w+ card))?{_COUNT}(?: cards?)?", "take"),
        (rf"(?:{_MELD}(?:{_A_MELD})?|(?:make|form|play){_A_MELD}):? {_CARDS}", "meld"),
        (rf"{_LAY_OFF}:? {_CARDS}", "layoff"),
        (rf"{_DISCARD}:? {_CARDS}", "discard"),
    )
]
# Words that go on saying which move it is. They must agree with it.
_DETAILS = re.compile(
    rf"(?i)(?:[ ,:(\[—–-]{{1,4}}(?:{CARD}|(?:from|off|of|on|onto|at|in|and|as a|as(?= {CARD})"
    r"|the|my|a|top|cards?|hand|down to|to (?:get|reach|grab)|to(?= the| my| seat| \d)"
    r"|stock(?:pile)?|deck|discard pile|pile|low|high|end|side|run|set|seat \d's|opponent's"
    r"|existing)(?![\w'])))+[)\]]?"
)
_BEFORE_A_REASON = re.compile(
    rf"(?i)[.!,; ]*$| ?[(:;—–]| -+ |, (?=(?:then )?{PLAYING})|,? (?:because|since|so|to|in order"
    r"|hoping|which|keeping|leaving|instead of|rather than|then|for (?:\d|points)"
    r"|as (?:it|i|we|this|that|there|they|no|none|nothing|my|the (?:pile|stock|top|card|opponent))"
    rf"|and (?:then|{PLAYING}|hope|see|keep|wait|end|hold|go|use|try|make|form|complete))\b"
)


class Phrase(NamedTuple):
    """`words` are in the notation, and `details` are as they were said."""

    words: str
    details: str = ""

    def move(self, view: View) -> Move:
        """The legal move that agrees with all of it, or IllegalMoveError."""
        said, named = self.details.lower(), _cards_in(self.details)
        move = self._read(view, named)
        if move.kind == "layoff":
            return move
        own = view.pile[len(view.pile) - move.depth :] if move.depth else move.cards
        source = "draw" if re.search(_STOCK, said) else "take" if "pile" in said else move.kind
        is_opening = move.kind in ("draw", "take")
        if (is_opening and source != move.kind) or not set(named) <= {*own, *(c[2:] for c in own)}:
            raise IllegalMoveError(f"'{move}' does not agree with '{self.details.strip()[:80]}'")
        return move

    def _read(self, view: View, named: tuple[str, ...]) -> Move:
        verb, _, rest = self.words.partition(" ")
        if verb == "take" and len(cards := _cards_in(rest)) > 1:
            if sorted(cards) == sorted(view.pile[-len(cards) :]):
                return view.parse(f"take {len(cards)}")
        if verb != "layoff" or not self.details:
            return view.parse(self.words)
        places = set(re.findall("low|high|set|run", self.details.lower()))
        ranks = {card[0] for card in named if card[0] != "X"}
        places |= {"set" if len(ranks) == 1 else "run"} if len(named) > 1 else set()
        if "set" in places and len(places) > 1:
            raise IllegalMoveError("a lay-off goes on a set or on a run, not both")
        if places != {"run"}:
            return view.parse(" ".join([self.words, *places - {"run"}]))
        ends = []
        for end in ("low", "high"):
            with suppress(IllegalMoveError):
                ends.append(view.parse(f"{self.words} {end}"))
        if len(ends) != 1:
            problem = "both ends: say low or high" if ends else "no run"
            raise IllegalMoveError(f"{rest} fits on {problem}")
        return ends[0]


def cards_in_notation(text: str) -> str:
    """Turn "the seven of hearts" into "the 7H"."""
    text = _SHARED_SUIT.sub(r"\1 of \2s", text)
    return _IN_WORDS.sub(lambda m: (_RANK_WORDS.get(m[1].lower(), m[1]) + m[2][0]).upper(), text)


def leading_phrase(text: str) -> tuple[Phrase, str] | None:
    """The move with which a text begins, and the reason after it. Nothing else may follow."""
    for form, verb in _FORMS:
        if found := form.match(text):
            parts, rest = found.groupdict(), text[found.end() :]
            count = (parts.get("count") or "").lower()
            count = str(_NUMBERS.index(count) + 1) if count in _NUMBERS else count
            words = " ".join(filter(None, [verb, count, _plain(parts.get("cards") or "")]))
            details = _DETAILS.match(rest)
            # "(the pile is poor)" is a reason, though it begins as details do.
            for said in (details[0] if details else "", ""):
                if _BEFORE_A_REASON.match(rest, len(said)):
                    return Phrase(words, said), rest[len(said) :]
            return None
    return None


def _plain(cards: str) -> str:
    return re.sub(r"(?i)\b(?:and|the|my|an?) | (?=[♣♦♥♠](?!\w))", "", cards)


def _cards_in(text: str) -> tuple[str, ...]:
    try:
        return card_readings(_plain(" ".join(re.findall(f"(?i){CARD}", text))))[0]
    except ValueError as error:
        raise IllegalMoveError(str(error)) from None
