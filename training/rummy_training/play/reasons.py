"""Why one move is worse than another, in facts that a player can check at the table.

The guide finishes the turn after each move, on likely deals of the unseen cards. What differs
between the two turns, to the played move's cost, is the reason.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rummy_env import Game, Move, View, spec
from rummy_env.agents.pricing import Pricer
from rummy_env.cards import CARD_TEXTS, JOKER, count_of, face

_DEALS = 40
_ALWAYS = 0.99  # in every deal, but for rounding
_MOST_FACTS = 2
_NEARLY_OUT = 4  # cards in a hand
# Less than this is not worth a sentence.
_POINTS, _CHANCE = 5, 0.15


class _Turn:
    """How the turn ends after a move: means over the deals."""

    def __init__(self, view: View, move: Move, deals: list[Game], guide: Any) -> None:
        self.move, seat, share = move, view.seat, 1 / len(deals)
        self.melded = self.laid = self.held = self.ends = self.jokers = 0.0
        # By card and depth: how often the next player can take it and play it at once, and how
        # often cards that everyone has seen are enough for that.
        self.pickups: dict[tuple[str, int], float] = defaultdict(float)
        self.proven: dict[tuple[str, int], float] = defaultdict(float)
        for game in map(Game.copy, deals):
            game.play(move)
            while not game.round_scores and game.to_play == seat:
                game.play(guide.act(game.view(seat)))
            last = game.round_end(view.round_number) if game.round_scores else game
            self.melded += share * (last.points[seat] - view.points[seat])
            self.laid += share * (_on_table(last) - _on_table(view))
            self.held += share * last.view(seat).hand_points
            self.jokers += share * last.hands[seat].count("X")
            self.ends += share * (not last.hands[seat])
            for depth, is_proven in () if game.round_scores else _playable_pickups(game):
                self.pickups[game.pile[-depth], depth] += share
                self.proven[game.pile[-depth], depth] += share * is_proven

    def chance_of(self, card: str) -> float:
        return sum(chance for (each, _), chance in self.pickups.items() if each == card)

    def is_certain(self, share: float) -> bool:
        """Whether what held in this share of the deals must hold. A draw may bring any card."""
        return share > _ALWAYS and self.move.kind != "draw"


def _on_table(table: Game | View) -> int:
    return sum(len(meld.cards) for meld in table.melds)


def _playable_pickups(game: Game) -> Iterator[tuple[int, bool]]:
    """The depths at which the mover can take a card and play it, and whether all can see that."""
    for take in (move for move in game.legal_moves() if move.kind == "take"):
        lifted = game.pile[-take.depth :]
        public = Counter(map(face, lifted + game.known[game.to_play]))
        (after := game.copy()).play(take)
        lays = [Counter(map(face, m.cards)) for m in after.legal_moves() if m.kind != "discard"]
        with_it = [cards for cards in lays if face(lifted[0]) in cards]
        if after.owed or with_it:
            yield take.depth, any(cards <= public for cards in with_it)


def reason(view: View, played: Move, better: Move, pricer: Pricer) -> str:
    deals = pricer.deals(view, _DEALS)
    worse, best = (_Turn(view, move, deals, pricer.guide) for move in (played, better))
    facts = islice(_facts(view, worse, best), _MOST_FACTS)
    return " ".join(facts) or "No one fact of this turn explains it: the loss comes later."


def _facts(view: View, worse: _Turn, best: _Turn) -> Iterator[str]:
    played, better = worse.move, best.move
    if played.kind == "discard" and played.cards == ("X",):
        yield "It gives away a joker."
    if best.ends > _ALWAYS and worse.ends < 0.5:
        surely = "" if best.is_certain(best.ends) else "probably "
        yield f"With {better} you {surely}go out this turn."
        return
    if worse.ends > _ALWAYS and best.ends < 0.5:
        surely = "" if worse.is_certain(worse.ends) else "probably "
        yield f"It {surely}leads to going out now, when playing on is worth more."
    if view.draw_ends_round and "draw" in (played.kind, better.kind):
        yield "The stock is empty, so a draw ends the round."
    yield from _openings(view, worse, best)
    if best.melded - worse.melded >= _POINTS:
        yield (
            f"With {better} you put {_about(best.melded, better)} points on the table this turn, "
            f"against {_about(worse.melded, played)}."
        )
    if view.rules.counting == "hands" and best.laid - worse.laid >= 1:
        yield f"With {better} you put down more cards this turn: {_about(best.laid, better)}."
    if played.kind == "discard" == better.kind:
        (lost,), (spare,) = played.cards, better.cards
        melds = [move.cards for move in view.legal_moves() if move.kind == "meld"]
        natural = [cards for cards in melds if JOKER not in map(face, cards)]
        if broken := [cards for cards in natural if lost in cards and spare not in cards]:
            yield f"It breaks up {' '.join(broken[0])}, which is a meld."
        elif len(partners := _partners(lost, view)) > len(_partners(spare, view)):
            yield f"It gives up {lost}, which goes with your {_listed(partners)}."
    if better.kind == "take" and played.kind == "draw":
        wanted = view.pile[-better.depth]
        if best.laid < 1 and (partners := _partners(wanted, view)):
            yield f"It leaves {wanted}, which goes with your {_listed(partners)}."
    if better.kind == "take" and better.depth > max(played.depth, 1):
        left = view.pile[-better.depth : len(view.pile) - played.depth]
        yield f"It leaves {' '.join(left)} in the pile."
    if played.kind == "take" and better.kind == "draw" and worse.laid < 0.2:
        yield f"{view.pile[-1]} melds nothing this turn, and taking it costs a draw and shows it."
    if worse.melded - best.melded >= _POINTS and "draw" not in (played.kind, better.kind):
        kept = "a joker" if best.jokers - worse.jokers > 0.5 else "cards"
        yield f"It lays down {kept} that could wait, and help with a pickup or a better meld later."
    others = [size for seat, size in enumerate(view.hand_sizes) if seat != view.seat]
    if worse.held - best.held >= _POINTS and min(others) <= _NEARLY_OUT:
        yield (
            f"It leaves {_about(worse.held, played)} points in your hand, against "
            f"{_about(best.held, better)}, while another player holds "
            f"{count_of(min(others), 'card')}."
        )
    if played.kind == "take" and better.kind == "draw" and worse.laid >= 0.2:
        yield f"It takes {count_of(played.depth, 'card')} now, from a pile that could still grow."


def _openings(view: View, worse: _Turn, best: _Turn) -> Iterator[str]:
    """The pickup that the played move does most to allow. A deeper one matters more."""
    extra = {key: chance - best.chance_of(key[0]) for key, chance in worse.pickups.items()}
    lying = (*view.pile, *worse.move.cards * (worse.move.kind == "discard"))
    likely = [key for key, more in extra.items() if more >= _CHANCE and key[0] in lying]
    if not likely:
        return
    card, depth = max(likely, key=lambda key: extra[key] * key[1])
    chance, other = worse.pickups[card, depth], best.chance_of(card)
    what = f"{card} and play it" if depth == 1 else f"{depth} cards, down to {card}"
    hands = f"with {_share(chance)} of their likely hands"
    if worse.is_certain(worse.proven[card, depth]):
        hands = "whatever they hold"
    instead = f" ({_share(other)} after {best.move})" if other else ""
    is_discard = worse.move.kind == "discard"
    how = "opens a pickup:" if is_discard else "leaves a pickup: after your likely discard,"
    yield f"It {how} the next player can take {what}, {hands}{instead}."


def _partners(card: str, view: View) -> list[str]:
    """The natural cards in the hand that could be in one meld of three with this one."""
    melds = spec(view.rules).action_cards
    mates = {CARD_TEXTS[c] for c in melds[(melds == face(card)).any(axis=1)].flat if 0 <= c < JOKER}
    if not view.rules.high_ace:
        mates = {each for each in mates if {each[0], card[0]} not in ({"A", "K"}, {"A", "Q"})}
    return [each for each in view.hand if each in mates - {card} and card != "X"]


def _listed(cards: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(cards[:-1]), cards[-1]]))


def _share(chance: float) -> str:
    """In twentieths, and never none or all: so few deals prove neither."""
    return f"about {min(max(round(20 * chance), 1), 19) / 20:.0%}"


def _about(points: float, move: Move) -> str:
    return f"{'about ' * (move.kind == 'draw')}{points:.0f}"
