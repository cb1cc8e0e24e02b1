"""The one tokenizer for cards as people write them, in moves, positions and decks alike."""

import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

from rummy_env.cards import RANKS, SUITS

# U+FE0E and U+FE0F ask for a suit symbol to be drawn as text or as an emoji.
_PLAIN = str.maketrans(
    "🃏,;\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d",
    "X  -----''\"\"",
    "\ufe0e\ufe0f\u200b\ufeff",
)
_SUIT_LETTERS = str.maketrans("♣♦♥♠♧♢♡♤", SUITS * 2)
_QUOTES = "\"'`"
_RANK, _SUIT = f"[{RANKS}]", f"[{SUITS}]"
# No letter is both a rank and a suit, so cards need nothing between them.
_SPELLINGS = [
    re.compile(f"X(?:=(?:{card}|{_RANK}))?|{card}") for card in (_RANK + _SUIT, _SUIT + _RANK)
]
_SHORT_RANGE = re.compile(f"({_RANK})({_SUIT})?-({_RANK})({_SUIT})?")
# Words that also spell one card, and those that spell several: "asks" is AS KS.
_WORD_OR_CARD = re.compile(r"\b(?:as|ah|ad|ha)\b")
_WORD_OR_CARDS = re.compile(
    r"(?<![\w♣♦♥♠♧♢♡♤])"
    r"(?:[Aa]sks|[CDHScdhs]a(?:[cdhs][atk]|x)|[Aa]h(?:-?ah)+|[Hh]a(?:-?ha)+)"
    r"(?![\w♣♦♥♠♧♢♡♤])"
)
_JOKER_AS = re.compile(
    r"(?<![\w*])(?:(?:(?i:joker|x)|\*) as|Joker As|JOKER AS) "
    r"(?i:an? (?!a)|the )?(?!(?i:joker|x)|\*)"
)

Reading = tuple[str, ...]
Source = TypeVar("Source")
Found = TypeVar("Found")


def tidy(text: str) -> str:
    """Return text with plain marks and single spaces, and no quotes around it."""
    if not isinstance(text, str):
        raise TypeError(f"a card is text such as '9C', and so is a move; not {reprlib.repr(text)}")
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    later = [line.strip() for line in text.strip().splitlines()[1:] if line.strip()]
    if later and all(line.startswith(("* ", "- ")) for line in later):
        raise ValueError("a bullet could be a joker or mark a range: write the cards on one line")
    return " ".join(text.split()).strip(_QUOTES + ". ")


def card_readings(text: str) -> list[Reading]:
    """Return the cards in a text, as the product writes them, or raise ValueError.

    There are more readings where a dash could mark a range as well as separate two cards, and
    where the "as" of "joker as 4h" could be the ace of spades.
    """
    return from_any(_literal_readings, with_meaning(tidy(text), _JOKER_AS, "X="))


def from_any(read: Callable[[Source], list[Found]], sources: Iterable[Source]) -> list[Found]:
    """All that is read from those sources that can be; if none can, the first one's refusal."""
    readings, refusals = [], []
    for source in sources:
        try:
            readings += read(source)
        except ValueError as refusal:
            refusals.append(refusal)
    if not readings:
        raise refusals[0]
    return readings


def read_cards(text: str) -> Reading:
    """Return the cards in a text that must have one reading, such as a hand."""
    text = tidy(text)
    _refuse_stray_word(text)
    first, *others = _literal_readings(text)
    if others:
        raise ValueError(
            f"a dash in {reprlib.repr(text)} could mark a range or separate two cards: "
            "write each card, with spaces between them"
        )
    return first


def loose_card_readings(text: str) -> list[Reading]:
    """As `card_readings`, for cards that make no meld, which would show if a word is one."""
    _refuse_stray_word(_JOKER_AS.sub("X=", tidy(text)))
    return card_readings(text)


def with_meaning(text: str, phrase: re.Pattern[str], meaning: str) -> list[str]:
    """The text with a phrase's meaning in its place, and as it is if the phrase could be cards."""
    meant = phrase.sub(meaning, text)
    return [meant] if meant == text or _stray_word(text) else [meant, text]


def _stray_word(text: str) -> str | None:
    """A word such as "as" among cards that are otherwise all in capitals."""
    word = _WORD_OR_CARD.search(text)
    others = re.findall(r"(?i)\b(?:(?:10|[2-9TJQKA])[CDHS])+\b", _WORD_OR_CARD.sub("", text))
    return word[0] if word and "".join(others).isupper() else None


def _refuse_stray_word(text: str) -> None:
    if word := _stray_word(text):
        raise _word_or_cards(word)


def _word_or_cards(word: str) -> ValueError:
    cards = " ".join(_split(word.upper().replace("-", "")))
    return ValueError(
        f"{word!r} could be a word or stand for {cards}: leave it out, or write cards in capitals"
    )


def _literal_readings(text: str) -> list[Reading]:
    if doubtful := _WORD_OR_CARDS.search(text):
        raise _word_or_cards(doubtful[0])
    text = text.upper().translate(_SUIT_LETTERS)
    if wrapped := re.fullmatch(r"\*\*(\w[^*]*(?<! ))\*\*|\[(.*)\]|\((.*)\)|\{(.*)\}", text):
        text = wrapped[wrapped.lastindex or 0]
    text = re.sub(r"JOKER(?!S\b)", "X", re.sub(" ?([=-]) ?", r"\1", text))
    words = [_word_readings(word) for part in text.split() if (word := part.strip(_QUOTES))]
    readings = (tuple(card for word in words for card in word[k]) for k in (0, -1))
    return list(dict.fromkeys(readings))


def _word_readings(word: str) -> list[Reading]:
    plain = word.replace("10", "T")
    ends = _SHORT_RANGE.fullmatch(plain)
    if ends and bool(ends[2]) != bool(ends[4]):  # 9C-Q and 9-QC can only be ranges
        suit = ends[2] or ends[4]
        if cards := _range(ends[1] + suit, ends[3] + suit):
            return [cards]
    groups = [_split(group) for group in plain.split("-")]
    if not all(groups):
        raise not_a_card(word)
    listed = tuple(card for group in groups for card in group)
    if len(groups) != 2:
        return [listed]
    left, right = groups
    between = _range(left[-1], right[0])[1:-1]
    return [listed, (*left, *between, *right)]


def _split(group: str) -> Reading:
    """The cards written together here, all rank first or all suit first; none if it is not so."""
    # A star among other marks may be emphasis, so it is a joker only where it stands alone.
    if "*" in group[1:] or (group[:1] == "*" and group[1:2] not in ("", "=")):
        return ()
    for spelling in _SPELLINGS:
        cards = spelling.findall(group.replace("*", "X"))
        if sum(map(len, cards)) == len(group):
            return tuple(re.sub(f"({_SUIT})({_RANK})", r"\2\1", card) for card in cards)
    return ()


def _range(first: str, last: str) -> Reading:
    """The cards of one suit from `first` to `last`. An ace is low at the start, high at the end."""
    if "X" in first + last or first[1] != last[1]:
        return ()
    start, stop = RANKS.index(first[0]), RANKS.index(last[0]) or len(RANKS)
    step = 1 if start < stop else -1
    ranks = [(RANKS + "A")[place] for place in range(start, stop + step, step)]
    return tuple(rank + first[1] for rank in ranks) if start != stop else ()


def not_a_card(word: str) -> ValueError:
    return ValueError(
        f"{reprlib.repr(word)} is not a card: write a rank from {RANKS} and a suit from {SUITS}, "
        "as in 7H, or X for a joker"
    )
