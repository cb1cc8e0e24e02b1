"""What `expert` makes of an observation: where each card is, and how near the end is."""

from typing import NamedTuple

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import as_int, count, short_loop
from rummy_env.agents.scripts.expert.weights import CLOCKS, Weights
from rummy_env.cards import JOKER
from rummy_env.engine.house import House, are_partners, read_house
from rummy_env.engine.state import Array
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.layout import COMMON_SIZE, SEAT_SIZE
from rummy_env.observation.planes_v0.read import number, plane, seat_at, total_of, unseen_cards

# Going out outweighs everything when it wins the match.
_MATCH_WON = 1000.0
# A guess at the points of a card that it cannot see.
_CARD_POINTS = 7


class CardCount(NamedTuple):
    house: House
    no_layoffs: bool  # on older melds: ever or, with `house.after_meld`, until it has made a meld
    stock: int  # with a pile that may be reshuffled
    twins: int  # cards that it holds twice
    unseen: int  # cards with a copy in the stock or hidden in a hand
    held: int  # cards known to be in other hands
    # The next player: cards and jokers it is known to hold, cards it did not want, and the chance
    # that it holds any one unseen card.
    known: int
    known_jokers: int
    shunned: int
    chance: float
    # The clock's weights.
    horizon: float
    deadwood: float
    joker: float
    urgency: float
    threat: float
    draw: float
    last_turn: bool
    out: float  # what going out is worth
    last_card: int  # 1 if it sees that discarding its last card goes out
    keep: int  # cards that it must not play: the last discard, and one more to stay in


@helper
def _standing(observation: Array, players: int, place: int, house: House) -> int:
    """A seat's match total once the observer has gone out, but for the observer's own hand."""
    total = total_of(observation, seat_at(place))
    for other in range(players):
        short_loop()
        at = seat_at(other)
        caught = _CARD_POINTS * observation[at + layout.HAND_SIZE] * (other > 0)
        if house.counts_hands:
            total += caught * (place == 0)
        elif are_partners(place, other, house):
            total += number(observation, at + layout.POINTS) - caught
    return total


@helper
def _match_lead(observation: Array, players: int, in_hand: int, house: House) -> int:
    """About how far ahead going out would end the match; 0 if it would not end it."""
    target = number(observation, layout.TARGET)
    if target == 0:
        return 0
    mine, best = _standing(observation, players, as_int(0), house), -(1 << 30)
    mine += house.going_out_bonus + (0 if house.counts_hands else in_hand)
    for place in range(1, 2 if house.teams else players):
        best = max(best, _standing(observation, players, place, house))
    ends = max(mine, best) >= target or number(observation, layout.ROUNDS_LEFT) == 0
    return mine - best if ends else 0


@helper
def count_cards(observation: Array, w: Weights, house_bits: int) -> CardCount:
    house = read_house(house_bits, observation[layout.PIPS])
    players = (len(observation) - COMMON_SIZE) // SEAT_SIZE
    hand, twins = plane(observation, layout.HAND), plane(observation, layout.HAND, 2)
    held = cards = 0
    smallest = CLOCKS
    for place in range(1, players):
        short_loop()
        at = seat_at(place)
        held |= plane(observation, at + layout.KNOWN)
        cards += observation[at + layout.HAND_SIZE] * (-1 if are_partners(0, place, house) else 1)
        smallest = min(smallest, observation[at + layout.HAND_SIZE])
    unseen = unseen_cards(observation, players)[0]

    at = seat_at(1)
    known = plane(observation, at + layout.KNOWN)
    known_jokers = observation[at + layout.KNOWN + JOKER]
    hidden = max(observation[at + layout.HAND_SIZE] - count(known) - known_jokers, 0)
    shunned = plane(observation, at + layout.DISCARDED) | plane(observation, at + layout.PASSED)

    # Turns that it is sure to get, as far as the stock and the cap go.
    stock = as_int(observation[layout.STOCK_SIZE])
    if house.reshuffles:  # the planes do not say how many are left, and few rounds use them up
        stock += max(observation[layout.PILE_SIZE] - 1, 0)
    turns = min(stock, number(observation, layout.TURNS_LEFT) - 1)
    last_turn = turns < players
    clock = max(min(smallest, 2 * turns // players) - 1, 0)

    rivals = 1 if house.teams or house.counts_hands else players - 1  # they share a card's cost
    out = w.out + w.out_caught * cards / rivals + house.going_out_bonus
    # The weight is that of a joker of 15 points. The rest are lost or won as the round's end nears.
    joker = w.joker[clock] + (house.joker_points - 15) * (1 - 2 * w.deadwood[clock])
    lead = _match_lead(observation, players, _CARD_POINTS * count(hand), house)
    stays = lead < 0 or (lead == 0 and out < w.stay * observation[layout.PILE_SIZE])
    final_discard = as_int(observation[layout.FINAL_DISCARD] != 0)
    last_card = max(final_discard, as_int(w.discards_out))
    return CardCount(
        house,
        observation[layout.NO_LAYOFFS] != 0,
        stock,
        twins,
        unseen,
        held,
        known,
        as_int(known_jokers),
        shunned,
        min(hidden / max(count(unseen), 1), 1.0),
        0.0 if last_turn else w.horizon[clock] / (1 + abs(w.crowd) * (players - 2)),
        1.0 if last_turn else w.deadwood[clock],
        -1.0 * house.joker_points if last_turn else joker,
        2.0 if last_turn else w.urgency[clock],
        w.threat[clock] / (1 + abs(w.crowd_threat) * (players - 2)),
        w.draw[clock],
        last_turn,
        _MATCH_WON if lead > 0 else out,
        last_card,
        last_card + 1 if stays and not last_turn else final_discard,
    )
