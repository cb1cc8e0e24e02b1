"""Which melds, of any length, some cards could be: grown from the moves that start one."""

import functools
from collections import Counter
from collections.abc import Sequence

from rummy_env.cards import CARD_TEXTS, JOKER
from rummy_env.engine.actions import ACTION_CARDS, ACTIONS, DETAIL, SPOT, is_new_meld
from rummy_env.engine.fits import meld_ends

NEW_MELDS = {tuple(ACTION_CARDS[a].tolist()): a for a in range(ACTIONS) if is_new_meld(a)}


@functools.cache
def _natural_melds(size: int) -> list[tuple[int, int, list[str]]]:
    """Every meld of this size without jokers: its lowest spot, a set's suits, and its cards."""
    if size == 3:
        return [
            (SPOT.item(action), DETAIL.item(action), [CARD_TEXTS[card] for card in cards])
            for cards, action in NEW_MELDS.items()
            if JOKER not in cards
        ]
    return [
        (low, suits, [*cards, CARD_TEXTS[(end.bit_length() - 1) % 52]])
        for low, suits, cards in _natural_melds(size - 1)
        if (end := max(meld_ends(low, size - 1, suits)[1:]))
    ]


def _run(places: list[str], naturals: list[str]) -> tuple[str, ...]:
    """Each natural card in its first place, and jokers in the others."""
    run = ["X=" + card for card in places]
    for card in naturals:
        run[run.index("X=" + card)] = card
    return tuple(run)


def melds_of(cards: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each meld that these cards could be, as moves write it, or say why there is none."""
    naturals = sorted(card for card in cards if card[0] != "X")
    declared = [card[2:] for card in cards if card.startswith("X=")]
    if len(cards) < 3:
        raise ValueError("a meld needs three cards, as in 'meld 5H 6H 7H'")
    if not naturals:
        raise ValueError("a new meld needs at least one natural card")
    one_rank = len({card[0] for card in naturals + declared}) == 1
    one_suit = len({card[1:] for card in naturals + declared} - {""}) == 1
    runs = []
    for _, is_set, meld in _natural_melds(len(cards)):
        if naturals[0] not in meld or Counter(naturals) - Counter(meld):
            continue
        if is_set and one_rank:
            return [(*naturals, *["X"] * (len(cards) - len(naturals)))]
        # A run from ace to ace has two places for one natural ace.
        for run in dict.fromkeys((_run(meld, naturals), _run(meld[::-1], naturals)[::-1])):
            jokers = Counter(card[2] for card in run if card[0] == "X")
            if not is_set and one_suit and not Counter(card[0] for card in declared) - jokers:
                runs.append(run)
    if runs:
        return runs
    if one_rank:
        reason = "has at most four cards" if len(cards) > 4 else "has no two cards of one suit"
        raise ValueError(f"{' '.join(cards)} is not a set: a set {reason}")
    if one_suit:
        wraps = {"K", "2"} <= {card[0] for card in naturals + declared}
        reason = "runs do not wrap" if wraps else "its cards must be in sequence"
        raise ValueError(f"{' '.join(cards)} is not a run: {reason}")
    raise ValueError(
        f"{' '.join(cards)} is not a meld: a run is all one suit, and a set all one rank"
    )
