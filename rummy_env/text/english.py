"""The English with which a reply chooses a move, hedges, or changes its mind."""

import re

from rummy_env.text.phrases import CARD, DRAWING, PLAYING


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_VERB = rf"(?:{DRAWING}|{PLAYING}|(?:make|form|play) \w+ (?:run|set))"
_OPENING = (
    r"(?:(?:ok(?:ay)?|alright|sure|yes|so|well|now|thus|hence|therefore|wait|no|actually|instead"
    r"|on second thoughts?|in conclusion|for now|this turn|first)\b[,:!]? ){0,3}"
)
_ANSWER = (
    r"(?:(?:my|the|your) )?(?:(?:final|best|chosen|next|correct|optimal|right) ){0,2}"
    r"(?:move|answer|action|choice|decision|play)"
)
_I_WILL = (
    r"(?:i (?:think|believe) (?:that )?)?(?:"
    r"i(?:'ll| will| shall| should| must|'m| am|'d| would(?= like))?(?: now| just| therefore)?"
    r"(?: (?:going to|like to|go with|play|recommend|(?:choose|chose|decide|have decided|opt|want)"
    rf"(?: to)?|keep (?:the |my )?{CARD} and))?"
    rf"|you should|let(?:'s| me| us)|{_ANSWER}(?: here| now| for me)? (?:is|will be)(?: to)?"
    r")(?: to)?:? "
)
# A reason may come first: "Since the pile is no use, I will draw."
_SINCE = (
    r"(?:since|because|as|given|based on|considering|looking at|with|to|instead of)\b.{0,300}?, "
)
_SO = r".{0,300}?[,;] (?:so|therefore|thus),? "

OPENING = _words(_OPENING)
LABEL = _words(
    rf"(?:{_SO})??{_OPENING}(?:here(?: is|'s) |{_ANSWER} is:? )?(?:{_ANSWER}|final)(?: is)? ?[:=] ?"
)
# In a sentence, these are more likely a word and a plural than cards.
NO_CARD = re.compile(r" as$|\b(?:the|my) (?:10|[2-9])s\b")
STEP = _words(r"(?:(?:first|second|third) (?:move|step)|(?:move|step) \d):? ")
LATER_STEP = _words(r"(?:next|second|third) (?:move|step):|(?:move|step) [2-9]:")
PROSE = _words(rf"{_OPENING}(?:(?:{_SINCE}|{_SO})??{_I_WILL}|{_SO}(?!\w+ing))(?={_VERB})")
INTRODUCTION = _words(rf"{_OPENING}{_I_WILL}$")
BEST_IS = _words(
    rf"{_OPENING}(?:(?P<move>{_VERB}.{{0,60}}) is (?:the |my )?best(?: \w+)?(?: here)?"
    rf"|the best (?:card to )?discard is (?P<card>(?:the )?{CARD}))[.!]?"
)

_UNSURE = (
    r"\?|(?<!see )\b(?:if|unless|whether|suppose|otherwise|or|maybe|perhaps|normally|usually|format"
    r"|example|instance|e\.g|says?|said|i thought|tempt\w+|later|next turn|last turn|earlier)\b"
)
_BAD = (
    r"(?<!not )\b(?:bad|mistake|blunder|wrong|illegal|worse|worst|risky|terrible|poor|weak|lazy"
    r"|los(?:e|es|ing)|rejected|avoid|not(?! risky| bad)|no good|never|cannot)\b|n't\b"
)
UNSURE, BAD = _words(_UNSURE), _words(_BAD)
HEDGED = _words(rf"{_UNSURE}|{_BAD}|could|might|would(?! like)")
HEDGED_AFTER = _words(r"\?|^,? (?:or|if|unless|is|would)\b")
# What follows a move, and makes it another move or a later one.
CONDITIONAL = _words(
    r"\?|(?<!see )\bif\b|\b(?:unless|or else|example|instance)\b"
    r"|^\W*(?:after|later|once|when|last|plus|also|from|and (?:the|also|\w+ more))\b"
    rf"|^ ?[(:;—–-]+ ?(?:the |a )?(?:{CARD}|\d+\b)(?! (?:is|are|has|would|does|fits|gives|point))"
    r"|^ ?[(:;—–-]+ ?(?:illegal|bad|wrong|rejected|no)\W*$"
)
SECOND_THOUGHT = _words(
    r"^\W?(?:but,? |oh,? )?(?:wait(?! for)|no[,.!]|no$|nope|nah|actually|hmm|oops|sorry|or\b|else"
    r"|not\b|instead(?! of)|correction|typo|edit\b|update\b|alternatively|unless|maybe|perhaps"
    r"|rejected)|\b(?:second thought|scratch that|strike that|never ?mind|reconsider|rethink"
    r"|kidding|not really|changed? my (?:mind|move|answer)|take (?:that|it) back|looking again"
    r"|disregard|ignore (?:that|this)|i meant?\b|not sure|decided? against|should (?:be|read)\b)"
    rf"|^{CARD}\W?$"
)
VERDICT = _words(
    rf"(?:^|\b(?:but|however|though|which),? )(?:that|this|it|is|would)\b.{{0,40}}?(?:{_BAD})"
)
WAVERING = _words(r"\b(?:but|however|instead|option|alternative|better)\b|\bit is[.!]?$")
DISMISSED = _words(rf"(?:than|instead of|over|not|n't|never|avoid)(?: to| want to)? {_VERB}")
PREFERENCE = _words(
    r"\b(?:better|best|stronger|safer|wiser|superior|prefer\w*|should|will|instead|rather|go with"
    r"|going|choose|choice|final|but|however|though|although|alternative|option)\b|'ll\b"
)
ELSEWHERE = _words(rf"^draw.{{0,30}}(?:pile|discard|{CARD})")
AFTERWARDS = _words(r"\b(?:then|next|after\w*|later|follow\w+)\b")
