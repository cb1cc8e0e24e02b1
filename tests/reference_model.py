"""A slow, plain model of the rules, to check the engine against. It imports nothing from it.

Cards and moves are text. A move is legal when a search finds some way to finish the turn after it.
"""

from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

RANKS = "A23456789TJQK"
SUITS = "CDHS"
LADDER = RANKS + "A"  # the places in a run: the ace is at both ends
SEARCH_BUDGET = 2000
SMALL_HAND = 9


class GaveUp(Exception):
    """The search passed its budget."""


class Run(NamedTuple):
    suit: str
    low: int
    high: int


class Set(NamedTuple):
    rank: str
    suits: str  # of its natural cards
    size: int


class Play(NamedTuple):
    """A meld or a lay-off: the cards it takes from the hand, and the table afterwards."""

    text: str
    cards: tuple
    places: tuple  # of each card in LADDER; in a set an ace is the high one
    table: tuple


def written(card, suit, place):
    return card if card != "X" else f"X={LADDER[place]}{suit}"


@cache
def melds_of(three):
    """Every (text, meld, cards, their places) that these three cards make."""
    naturals = [card for card in three if card != "X"]
    if not naturals:
        return []
    found = set()
    rank, suit = naturals[0]
    suits = "".join(sorted({card[1] for card in naturals}))
    if all(card[0] == rank for card in naturals) and len(suits) == len(naturals):
        cards = [rank + s for s in suits] + ["X"] * (3 - len(naturals))
        found.add(
            (
                "meld " + " ".join(cards),
                Set(rank, suits, 3),
                tuple(cards),
                (LADDER.rindex(rank),) * 3,
            )
        )
    for order in permutations(three):
        for low in range(len(LADDER) - 2):
            if all(card in ("X", LADDER[low + i] + suit) for i, card in enumerate(order)):
                text = " ".join(written(card, suit, low + i) for i, card in enumerate(order))
                found.add(("meld " + text, Run(suit, low, low + 2), order, (low, low + 1, low + 2)))
    return sorted(found, key=str)


@cache
def layoffs_on(meld):
    """Every (text, card, longer meld, place) that this meld accepts."""
    found = []
    if isinstance(meld, Run):
        for end, place in (("low", meld.low - 1), ("high", meld.high + 1)):
            if 0 <= place < len(LADDER):
                longer = meld._replace(**{end: place})
                for card in (LADDER[place] + meld.suit, "X"):
                    text = f"layoff {written(card, meld.suit, place)} {end}"
                    found.append((text, card, longer, place))
    elif meld.size == 3:
        full = meld._replace(size=4)
        found.append((f"layoff X={meld.rank} set", "X", full, LADDER.rindex(meld.rank)))
        for card in (meld.rank + suit for suit in SUITS if suit not in meld.suits):
            found.append((f"layoff {card} set", card, full, LADDER.rindex(meld.rank)))
    return found


def plays(hand, table, high_ace, may_lay_off):
    """Every meld and lay-off of these cards, whether or not the turn could then be finished."""
    found = {}
    for i, meld in enumerate(table if may_lay_off else ()):
        for text, card, longer, place in layoffs_on(meld):
            if card in hand and text not in found:  # the oldest meld gets it
                found[text] = Play(text, (card,), (place,), (*table[:i], longer, *table[i + 1 :]))
    for three in combinations(sorted(hand), 3):
        for text, meld, cards, places in melds_of(three):
            found[text] = Play(text, cards, places, (*table, meld))
    return [play for play in found.values() if high_ace or not any(map(has_high_ace, play.table))]


def has_high_ace(meld):
    return isinstance(meld, Run) and meld.high == len(RANKS)


def without(hand, cards):
    rest = list(hand)
    for card in cards:
        rest.remove(card)
    return rest


class Model:
    """One game. `decks(n)` gives the cards of round n, top first.

    `shuffle(cards)` gives the order of a new stock.
    """

    def __init__(self, options, decks, shuffle):
        self.shuffle = shuffle
        self.options = options
        self.players = options["players"]
        self.decks = decks
        self.round_scores = []
        self.totals = [0] * self.players
        self.winners = []
        self.deal()

    def deal(self):
        self.stock = list(self.decks(len(self.round_scores)))
        self.seat = len(self.round_scores) % self.players
        self.hands = [[] for _ in range(self.players)]
        for n in range(self.players * self.options["hand_size"]):
            self.hands[(self.seat + n) % self.players].append(self.stock.pop(0))
        self.pile = [self.stock.pop(0)]
        self.table = ()  # the melds that may be extended
        self.points = [0] * self.players
        self.discards = self.reshuffles = 0
        self.may_lay_off = [self.options["layoffs"] != "after_meld"] * self.players
        self.start_turn()

    def start_turn(self):
        self.has_drawn = False
        self.owed = self.barred = None
        if self.options["layoffs"] == "none":
            self.table = ()

    def value(self, card):
        if card[0] == "A":
            return self.options["ace_points"]
        if card[0] == "X":
            return 15 if self.options["joker_points"] == "card" else self.options["joker_points"]
        if card[0] in "TJQK":
            return 10
        return int(card[0]) if self.options["scoring"] == "pips" else 5

    def value_on_table(self, card, place):
        if self.options["counting"] == "hands":
            return 0
        if card == "X" and self.options["joker_points"] != "card":
            return self.value(card)
        if place == 0 and self.options["low_ace_points"] is not None:
            return self.options["low_ace_points"]
        return 1 if place == 0 and self.options["scoring"] == "pips" else self.value(LADDER[place])

    def plays(self, hand, table, may_lay_off):
        return plays(hand, table, self.options["high_ace"], may_lay_off)

    def can_finish(self, hand, table, owed, may_lay_off, seen):
        """Whether some sequence of plays settles what is owed and lets the turn end."""
        if owed is None:
            return bool(hand) or not self.options["final_discard"]
        position = (tuple(sorted(hand)), table)
        if position in seen:
            return False
        seen.add(position)
        if len(seen) > SEARCH_BUDGET:
            raise GaveUp
        useful = hand
        if len(hand) > SMALL_HAND and owed != "X" and may_lay_off:
            # The one shortcut, for big hands only: a natural card of another suit and another
            # rank can never lie in the same meld as the owed card.
            useful = [c for c in hand if c == "X" or c[0] == owed[0] or c[1] == owed[1]]
        for play in sorted(
            self.plays(useful, table, may_lay_off), key=lambda play: owed not in play.cards
        ):
            still_owed = None if owed in play.cards else owed
            if self.can_finish(without(hand, play.cards), play.table, still_owed, True, seen):
                return True
        return False

    def owed_after_taking(self, count):
        if count > 1 or self.options["top_discard"] == "must_play":
            return self.pile[-count]
        return None

    def legal_moves(self):
        """Return the legal moves, and the moves on which the search gave up."""
        legal, undecided = set(), set()
        if self.winners:
            return legal, undecided
        hand, is_free = self.hands[self.seat], self.may_lay_off[self.seat]
        candidates = []
        if not self.has_drawn:
            legal.add("draw")
            for n in range(1, len(self.pile) + 1)[: 1 if self.options["pickup"] == "top" else None]:
                owed = self.owed_after_taking(n)
                candidates.append((f"take {n}", hand + self.pile[-n:], self.table, owed, is_free))
        else:
            for play in self.plays(hand, self.table, is_free):
                owed = None if self.owed in play.cards else self.owed
                candidates.append((play.text, without(hand, play.cards), play.table, owed, True))
            if self.owed is None:
                legal |= {f"discard {c}" for c in hand if c != self.barred or len(hand) == 1}
        for text, *position in candidates:
            try:
                if self.can_finish(*position, set()):
                    legal.add(text)
            except GaveUp:
                undecided.add(text)
        return legal, undecided

    def play(self, text):
        hand = self.hands[self.seat]
        verb, *words = text.split()
        if verb == "draw" and not self.stock and self.may_reshuffle() and len(self.pile) > 1:
            self.stock, self.pile = self.shuffle(self.pile[:-1]), self.pile[-1:]
            self.reshuffles += 1
        if verb == "draw" and not self.stock:
            self.end_round()
        elif verb == "draw":
            hand.append(self.stock.pop(0))
            self.has_drawn = True
        elif verb == "take":
            count = int(words[0])
            self.owed = self.owed_after_taking(count)
            if count == 1 and not self.options["rediscard"] and self.pile[-1] not in hand:
                self.barred = self.pile[-1]
            hand.extend(self.pile.pop() for _ in range(count))
            self.has_drawn = True
        elif verb == "discard":
            self.discard(words[0])
        else:
            self.put_down(
                next(play for play in self.plays(hand, self.table, True) if play.text == text)
            )

    def may_reshuffle(self):
        return self.reshuffles < self.options["reshuffles"]

    def discard(self, card):
        self.hands[self.seat].remove(card)
        self.pile.append(card)
        self.discards += 1
        stopped = (
            not self.stock and self.options["empty_stock"] == "stop" and not self.may_reshuffle()
        )
        if not self.hands[self.seat] or stopped or self.discards == self.options["max_turns"]:
            self.end_round()
        else:
            self.seat = (self.seat + 1) % self.players
            self.start_turn()

    def put_down(self, play):
        self.hands[self.seat] = without(self.hands[self.seat], play.cards)
        self.table = play.table
        self.points[self.seat] += sum(map(self.value_on_table, play.cards, play.places))
        self.may_lay_off[self.seat] = True
        if self.owed in play.cards:
            self.owed = None
        if not self.hands[self.seat]:
            self.end_round()

    def end_round(self):
        seats = range(self.players)
        held = [sum(map(self.value, hand)) for hand in self.hands]
        out = [s for s in seats if not self.hands[s]]
        scores = [self.points[s] - held[s] for s in seats]
        if self.options["counting"] == "hands":
            best = out or [s for s in seats if held[s] == min(held)]
            scores = [sum(h - held[s] for h in held) if best == [s] else 0 for s in seats]
        for s in out:
            scores[s] += self.options["going_out_bonus"]
        if self.options["teams"]:
            scores = [sum(scores[s % 2 :: 2]) for s in seats]
        self.round_scores.append(scores)
        self.totals = [self.totals[s] + scores[s] for s in seats]
        leaders = [s for s in seats if self.totals[s] == max(self.totals)]
        target = self.options["target"]
        most = self.options["max_rounds"] if target else self.options["rounds"] or 1
        is_last = len(self.round_scores) == most
        sides = {s % 2 if self.options["teams"] else s for s in leaders}
        if is_last or (target and max(self.totals) >= target and len(sides) == 1):
            self.winners = leaders
        else:
            self.deal()
