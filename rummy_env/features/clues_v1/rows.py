"""The clues to one seat's hand: a board for each clue about cards, and a row about the seat."""

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import lowest
from rummy_env._compiler.lanes import write
from rummy_env.cards import JOKER
from rummy_env.engine.bitboards import NATURALS, SPOTS, cards_at, other_suits, same_rank, spots
from rummy_env.engine.fits import bridged, completing, fitting, pairing, playable, ranks_away
from rummy_env.engine.house import House
from rummy_env.engine.points import card_points
from rummy_env.engine.state import PLAYING, Array
from rummy_env.features.clues_v1.trail import Trail
from rummy_env.features.clues_v1.unseen import Unseen, total
from rummy_env.features.features_v1 import estimates
from rummy_env.features.features_v1.estimates import Hand, Table, left_over
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import number, plane, seat_at

_ACES, _TWOS_AND_KINGS, _LOW, _HIGH = 15, 15 << 4 | 15 << 48, 0xFFFF << 4, 0xFFFF << 36


@helper
def _relations(boards: Array, at: int, cards: int, house: House) -> int:
    boards[at], boards[at + 1] = cards, ranks_away(cards, 1, house)
    boards[at + 2], boards[at + 3] = ranks_away(cards, 2, house), same_rank(cards)
    boards[at + 4] = completing(cards, house)
    return at + 5


@helper
def _keys(pile: int, holding: int, house: House) -> int:
    return completing(pile & NATURALS | holding, house) & pairing(pile & NATURALS, house)


@helper
def _worth(bit: int, house: House) -> float:
    return card_points(lowest(bit), house) / 10 if bit else 0.0


@helper
def fill_clues(
    boards: Array,
    row: Array,
    seen: Array,
    place: int,
    table: Table,
    trail: Trail,
    unseen: Unseen,
    guessed: Hand,
) -> int:
    """Returns the cards worth a prediction: the unseen ones, the hand's, the pile's, the joker."""
    block, hand, house = seat_at(place), plane(seen, layout.HAND), table.house
    known = estimates.read_hand(seen, block + layout.KNOWN, house)
    holding = Hand(
        known.cards | guessed.cards,
        known.jokers + guessed.jokers,
        known.size + guessed.size,
        known.points + guessed.points,
    )
    deadwood = left_over(holding, estimates.for_others(table))
    ever_left = trail.left[0] | trail.left[1] | trail.left[2]
    sources = (
        hand,
        plane(seen, layout.TABLE),
        table.pile,
        known.cards,
        guessed.cards,
        unseen.once,
        plane(seen, block + layout.DISCARDED),
        *trail.discards,
        plane(seen, block + layout.PASSED),
        trail.left[0],
        ever_left,
        trail.taken_alone & known.cards,
        trail.melded,
    )
    at = 0
    for cards in sources:
        at = _relations(boards, at, cards & NATURALS, house)
    a, b, c = other_suits(unseen.once)
    fits = fitting(table.ends)
    others = (
        cards_at(spots(unseen.once) << 4 & spots(unseen.once) >> 4),
        a & (b | c) | b & c,
        a & b & c,
        unseen.twice,
        _keys(table.pile, holding.cards, house),
        _keys(trail.left[0], holding.cards, house),
        _keys(trail.left[1], holding.cards, house),
        _keys(trail.left[2], holding.cards, house),
        fits,
        fits & ~pairing(trail.laid_since[0] & NATURALS, house) if trail.discards[0] else 0,
        fits & ~pairing(trail.laid_since[1] & NATURALS, house) if trail.discards[1] else 0,
        bridged(table.ends, SPOTS, house),
        estimates.could_play(holding, table),
        playable(holding.cards | table.pile, holding.jokers, 2, table.ends, house),
        pairing(deadwood.cards, house),
        completing(deadwood.cards | unseen.once, house) & pairing(deadwood.cards, house),
        _ACES,
        _TWOS_AND_KINGS,
        _LOW,
        _HIGH,
        1 << JOKER,
    )
    for k in range(len(others)):
        boards[at + k] = others[k]

    hidden = estimates.hidden_count(seen, place) - guessed.size
    size = seen[block + layout.HAND_SIZE]
    dropped_joker = seen[block + layout.DISCARDED + JOKER] | ever_left >> JOKER
    values = (
        hidden / 7,
        1 / max(hidden, 1),
        known.size / 7,
        guessed.size / 7,
        size == 1,
        size == 2,
        hidden / max(total(unseen), 1),
        deadwood.size / 5,
        (holding.points - deadwood.points) / 40,
        holding.jokers,
        unseen.jokers / 2,
        min(trail.turns, 16) / 8,
        1 / (1 + trail.turns),
        min(trail.draws, 16) / 8,
        min(trail.draws_since_meld, 8) / 4,
        (trail.took_at > 0) / (1 + trail.turns - trail.took_at),
        min(trail.depth, 10) / 5,
        (trail.melded_at > 0) / (1 + trail.turns - trail.melded_at),
        min(number(seen, block + layout.POINTS), 200) / 100,
        _worth(trail.discards[0], house),
        _worth(trail.discards[1], house),
        trail.dropped_known,
        trail.melded >> JOKER,
        dropped_joker,
        fits != 0,
        seen[layout.TO_PLAY] == place and seen[layout.PHASE] == PLAYING,
    )
    setting = (
        1 / place,
        1 - 2 / max(seen[layout.PLAYERS], 2),
        table.pile_size / 10,
        seen[layout.STOCK_SIZE] / 30,
        1 / max(seen[seat_at(0) + layout.HAND_SIZE], 1),
        seen[layout.DEAL_SIZE] / 7,
        seen[layout.PACKS] - 1.0,
        house.pips,
        1.0 - table.keep,
        seen[layout.MUST_PLAY],
        seen[layout.REDISCARD],
        seen[layout.NO_LAYOFFS],
    )
    write(row, write(row, 0, values), setting)
    return unseen.once | hand | table.pile | 1 << JOKER
