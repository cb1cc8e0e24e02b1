"""A quick guess at what a hand can put down. It only ranks moves; the mask says which are legal."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int, count, lowest
from rummy_env.agents.scripts.expert.card_count import CardCount
from rummy_env.engine import fits
from rummy_env.engine.actions import ACTION_BOARD, ACTION_JOKERS, cards_laid
from rummy_env.engine.bitboards import NATURALS, cards_at, completing_sets, spots
from rummy_env.engine.fits import Ends, pairing, run_starts, with_layoff, with_meld
from rummy_env.engine.points import laid_points, worth

# The spots of a run of three that starts at spot 0.
_RUN = 0x111


class Plan(NamedTuple):
    """A hand and the open ends of the table, after some cards have been put down."""

    cards: int
    jokers: int
    size: int
    ends: Ends
    gained: int


@helper
def _may_lay_off(plan: Plan, seen: CardCount) -> bool:
    has_melded = plan.gained > 0  # a meld has a natural card, which counts
    return has_melded or not (seen.no_layoffs and seen.house.after_meld)


@helper
def _put(plan: Plan, cards: int, jokers: int, ends: Ends, seen: CardCount) -> Plan:
    # A twin stays behind, but is left out of the rest of this plan. It still counts in `size`.
    size, ends = plan.size - count(cards) - jokers, fits.allowed_ends(ends, seen.house)
    gained = plan.gained + worth(cards, seen.house) + seen.house.joker_points * jokers
    return Plan(plan.cards & ~cards, plan.jokers - jokers, size, ends, gained)


@helper
def after(plan: Plan, action: int, seen: CardCount) -> Plan:
    """The plan once a meld or lay-off has been made."""
    ends = fits.with_move(plan.ends, action)
    laid = _put(plan, ACTION_BOARD[action] & ~seen.twins, as_int(ACTION_JOKERS[action]), ends, seen)
    gained = plan.gained + laid_points(action, seen.house)
    return Plan(laid.cards, laid.jokers, plan.size - cards_laid(action), laid.ends, gained)


@helper
def _lay_naturals(plan: Plan, seen: CardCount, sets_first: bool) -> Plan:
    while plan.size > seen.keep:
        room = plan.size - seen.keep >= 3
        starts = run_starts(plan.cards, seen.house) * room
        threes = (plan.cards & completing_sets(plan.cards)) * room
        layoffs = plan.cards & fits.fitting(plan.ends) * _may_lay_off(plan, seen)
        if threes and (sets_first or not starts):
            rank = lowest(threes) & ~3
            cards = threes & 15 << rank
            if count(cards) == 4:
                # The fourth can still be laid off, so leave the one that a run might want.
                in_runs = cards & cards_at(starts | starts << 4 | starts << 8)
                cards ^= 1 << lowest(in_runs or cards)
            plan = _put(plan, cards, 0, with_meld(plan.ends, rank, 3, cards >> rank), seen)
        elif starts:
            start = lowest(starts)
            plan = _put(plan, cards_at(_RUN << start), 0, with_meld(plan.ends, start, 3, 0), seen)
        elif layoffs:
            card = 1 << lowest(layoffs)
            high = plan.ends[1] & spots(card)
            low = 0 if high else plan.ends[0] & card
            ends = with_layoff(plan.ends, low, high, 0 if low | high else 15 << (lowest(card) & ~3))
            plan = _put(plan, card, 0, ends, seen)
        else:
            break
    return plan


@helper
def lay_naturals(plan: Plan, seen: CardCount) -> Plan:
    """Put down all that needs no joker: runs first, or sets if they clash and sets pay more."""
    clash = run_starts(plan.cards, seen.house) and plan.cards & completing_sets(plan.cards)
    best = plan
    for order in range(2 if clash else 1):
        laid = _lay_naturals(plan, seen, order == 1)
        if laid.gained > best.gained:
            best = laid
    return best


@helper
def spend_joker(plan: Plan, wanted: int, seen: CardCount) -> Plan:
    """Play a joker, if possible so as to get one of the `wanted` cards down."""
    room, (lows, highs, fourths) = plan.size - seen.keep, plan.ends
    paired = wanted & pairing(plan.cards, seen.house)
    if room >= 3 and paired:
        card = lowest(paired)
        partner = lowest(plan.cards & pairing(1 << card, seen.house))
        if card >> 2 == partner >> 2:
            ends = with_meld(plan.ends, card & ~3, 3, 1 << card % 4 | 1 << partner % 4)
        else:
            # Cards more than two ranks apart can only be a high ace and its partner.
            start = min(card, partner) if abs(card - partner) <= 8 else 44 + card % 4
            last_start = (44 if seen.house.high_ace else 40) + card % 4
            ends = with_meld(plan.ends, min(start, last_start), 3, 0)
        return _put(plan, 1 << card | 1 << partner, 1, ends, seen)
    low, high = lows & spots(wanted) << 4, highs & spots(wanted) >> 4
    if room >= 3 and plan.jokers >= 2 and wanted and not low | high:
        card = lowest(wanted)
        return _put(plan, 1 << card, 2, with_meld(plan.ends, card & ~3, 3, 1 << card % 4), seen)
    if not low | high:
        low, high = lows, highs
    if room < 1 or not _may_lay_off(plan, seen) or not low | high | fourths:
        return plan
    high &= -high
    low = 0 if high else low & -low
    sets = 0 if low | high else 15 << (lowest(fourths) & ~3) & NATURALS
    return _put(plan, 0, 1, with_layoff(plan.ends, low, high, sets), seen)


@helper
def lay_all(plan: Plan, seen: CardCount) -> Plan:
    """Go on from `lay_naturals`, spending every joker."""
    while plan.jokers > 0:
        laid = spend_joker(plan, plan.cards, seen)
        if laid.jokers == plan.jokers:
            break
        plan = lay_naturals(laid, seen)
    return plan
