"""The move with which some words begin, put into the notation: "pick up the top two cards"."""

import re

from rummy_env.cards import RANKS

_NUMBERS = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_RANK_WORDS = dict(zip(["ace", *_NUMBERS[1:], "jack", "queen", "king"], RANKS, strict=True))
_IN_WORDS = re.compile(
    rf"(?i)\b({'|'.join(_RANK_WORDS)}|10|[2-9TJQKA])(?: of | ?- ?| )(club|diamond|heart|spade)s?\b"
)
# In "the five, six and seven of hearts" the suit is that of each.
_SHARED_SUIT = re.compile(
    rf"(?i)\b({'|'.join(_RANK_WORDS)}|10|[2-9TJQKA])(?=(?:(?:,? and |, ?|-| )(?:the )?"
    rf"(?:{'|'.join(_RANK_WORDS)}|10|[2-9TJQKA])){{1,3}}( of (?:club|diamond|heart|spade))s?\b)"
)

# "as" and "ah" in small letters are cards only where no words follow.
_NATURAL = (
    r"(?:(?:10|[2-9TJQK]) ?[♣♦♥♠]|A[♣♦♥♠]|[♣♦♥♠](?:10|[2-9TJQKA])|(?:10|[2-9TJQK])[CDHS]|A[CD]"
    r"|(?-i:A[HSsh])|a[hs](?= *(?:$|[,.]|[2-9TJQKAX]\w?\b|10|low|high|set)))(?!\w)"
)
_CARD = rf"(?:(?:X|joker)(?:(?: ?= ?| as (?:the |an? )?)(?:{_NATURAL}|(?:10|[2-9TJQKA])\b)|\b)|{_NATURAL})"  # noqa: E501
_THE = r"(?:(?:the|my|an?) )?"
_CARDS = rf"(?P<cards>{_THE}{_CARD}(?:(?:,? and |, ?| ?- ?| ){_THE}{_CARD}){{0,14}})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})\b"
_FROM_STOCK = r" (?:from|off|of) (?:the )?(?:top of the )?(?:stock(?: ?pile)?|deck|draw pile)\b"
_FROM_PILE = r" (?:from|off|of|on|in) (?:the )?(?:top of the )?(?:discard pile|pile|discards?)\b"
_A_CARD = r"(?: (?:a|one|1|the)(?: top| new| fresh)? card)?"
_TAKE = r"(?:tak(?:e|ing)|pick(?:ing)?[ -]?up|grab(?:bing)?)"
_DRAW = r"draw(?:ing)?\b"
_PLACE = r"(?P<place>low|high|set|run)\b(?: end| side)?(?: of(?: the)?)?"
_MELD = rf"(?: ?(?:run|set|meld)\b)?(?: ?(?P<meld>{_CARD}(?:[ ,-]+{_CARD}){{1,12}})(?: run| set| meld)?)?"  # noqa: E501

# The first that fits is the reading, so a longer form comes before its beginning.
_FORMS = [
    (re.compile(f"(?i){form}"), notation)
    for form, notation in (
        (rf"(?:{_DRAW}|{_TAKE}){_A_CARD}{_FROM_STOCK}", "draw"),
        (rf"{_DRAW}{_A_CARD}{_FROM_PILE}", "take 1"),
        (rf"{_DRAW} {_CARDS}{_FROM_PILE}", "take {cards}"),
        (rf"{_DRAW}(?: (?:a|one)(?: new| fresh)? card)?", "draw"),
        (rf"{_TAKE} (?:the )?top (?:card|discard)\b(?:{_FROM_PILE})?", "take 1"),
        (rf"{_TAKE}(?:{_FROM_PILE})?:? (?:down to )?{_CARDS}(?:{_FROM_PILE})?", "take {cards}"),
        (
            rf"{_TAKE}:? (?:(?:the )?top |the (?=\w+ card))?{_COUNT}(?: cards?)?(?:{_FROM_PILE})?",
            "take {count}",
        ),
        (
            rf"(?:meld(?:ing)?|lay(?:ing)? down)(?: (?:the|a|my) (?:run|set)(?: of)?)?:? {_CARDS}"
            r"(?: as a (?:run|set))?",
            "meld {cards}",
        ),
        (
            rf"lay(?:ing)?[ _-]?off:? {_CARDS}(?:(?: (?:on|onto|to|at) (?:the |a |my )?| )"
            rf"(?={_CARD}|low|high|set|run|meld)(?:{_PLACE})?{_MELD})?",
            "layoff {cards} {place}",
        ),
        (
            rf"(?:discard(?:ing)?|throw(?:ing)?(?: away)?):? {_CARDS}(?: from (?:my|the) hand)?",
            "discard {cards}",
        ),
    )
]
VERB = rf"\b(?:{_DRAW}|{_TAKE}|meld(?:ing)?|lay(?:ing)?[ _-]?(?:off|down)|discard(?:ing)?(?! pile)|throw(?:ing)?)\b"  # noqa: E501
ANY_CARD = rf"(?<!\w){_CARD}"


def cards_in_notation(text: str) -> str:
    """ "The seven of hearts" becomes "The 7H"."""
    text = _SHARED_SUIT.sub(r"\1\2", text)
    return _IN_WORDS.sub(lambda m: (_RANK_WORDS.get(m[1].lower(), m[1]) + m[2][0]).upper(), text)


def leading_move(text: str) -> tuple[str, str] | None:
    """The move in the notation, where a lay-off's place may be "run", and the words after it."""
    for form, notation in _FORMS:
        if found := form.match(text):
            parts = {key: value or "" for key, value in found.groupdict().items()}
            if (count := parts.get("count", "").lower()) in _NUMBERS:
                parts["count"] = str(_NUMBERS.index(count) + 1)
            if (meld := parts.get("meld", "").upper()) and not parts["place"]:
                ranks = set(re.findall(rf"(10|[{RANKS}]) ?[CDHS♣♦♥♠]", meld))
                parts["place"] = "set" if len(ranks) == 1 else "run"
            cards = re.sub(
                r"(?i)\b(?:and|the|my|an?) | (?=[♣♦♥♠](?!\w))", "", parts.get("cards", "")
            )
            return notation.format_map(parts | {"cards": cards}).strip(), text[found.end() :]
    return None
