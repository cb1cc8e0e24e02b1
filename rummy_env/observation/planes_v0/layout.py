"""Where each field of the observation lies. Kernels use the offsets; users read `spec`.

A number too large for int8 is written in base 100, highest digit first, each with its sign.
"""

from rummy_env.cards import FACES
from rummy_env.engine.actions import TAKES
from rummy_env.engine.state import CARDS, SEATS
from rummy_env.observation.entry import Entry, offsets

VERSION = "v0"

COMMON = (
    Entry("hand", FACES, 0, 4, "Copies of each card in the observer's hand"),
    Entry("table", FACES, 0, 4, "Copies of each card in the melds"),
    Entry("open_low", FACES, 0, 1, "Cards that fit the low end of a run; the joker if any does"),
    Entry("open_high", FACES, 0, 1, "The same for the high end"),
    Entry("open_set", FACES, 0, 1, "The same for a set's fourth card"),
    Entry("owed", FACES, 0, 1, "The card that the mover must play"),
    Entry("taken", FACES, 0, 1, "The card that the mover took alone and has not played"),
    Entry("pile", TAKES, 0, CARDS, "Depth of each pickup's card, 1 at the top, 0 if absent"),
    Entry("phase", 1, 0, 2, "0 to draw or take, 1 to meld or discard, 2 over"),
    Entry("to_play", 1, 0, SEATS - 1, "The mover, counted clockwise from the observer"),
    Entry("leader", 1, 0, SEATS - 1, "Who started this round, counted likewise"),
    Entry("pile_size", 1, 0, CARDS, "Cards in the pile"),
    Entry("stock_size", 1, 0, CARDS, "Cards in the stock"),
    Entry("turns_left", 2, 0, 100, "Discards left before the turn cap"),
    Entry("rounds_left", 2, 0, 100, "Rounds that may follow this one"),
    Entry("players", 1, 0, SEATS, "The option `players`"),
    Entry("packs", 1, 0, 2, "The option `packs`"),
    Entry("jokers", 1, 0, 2, "The option `jokers`"),
    Entry("deal_size", 1, 0, 13, "The option `hand_size`"),
    Entry("pips", 1, 0, 1, "1 if `scoring` is `pips`"),
    Entry("final_discard", 1, 0, 1, "The option `final_discard`"),
    Entry("must_play", 1, 0, 1, "1 if `top_discard` is `must_play`"),
    Entry("rediscard", 1, 0, 1, "The option `rediscard`"),
    Entry("no_layoffs", 1, 0, 1, "1 if `layoffs` is `none`, or the observer must meld first"),
    Entry("stop_at_empty", 1, 0, 1, "1 if `empty_stock` is `stop`"),
    Entry("target", 2, 0, 100, "The option `target`; 0 for none"),
    Entry("max_turns", 2, 0, 100, "The option `max_turns`"),
    Entry("max_rounds", 2, 0, 100, "The option `max_rounds`"),
)

SEAT = (
    Entry("known", FACES, 0, 4, "Copies of each card that the seat was seen to take and still has"),
    Entry("discarded", FACES, 0, 1, "Cards that it has discarded this round"),
    Entry("passed", FACES, 0, 1, "Top cards that it left, to draw from the stock"),
    Entry("hand_size", 1, 0, CARDS, "Cards in its hand"),
    Entry("points", 2, 0, 100, "Points that it has put on the table this round"),
    Entry("total", 3, -100, 100, "Its total from finished rounds"),
)

COMMON_SIZE = sum(entry.size for entry in COMMON)
SEAT_SIZE = sum(entry.size for entry in SEAT)


def observation_size(players: int) -> int:
    return COMMON_SIZE + players * SEAT_SIZE


def entries(players: int) -> tuple[Entry, ...]:
    seats = (e._replace(name=f"seat{place}.{e.name}") for place in range(players) for e in SEAT)
    return *COMMON, *seats


def hidden_entries(players: int) -> tuple[Entry, ...]:
    """What the state adds to the mover's observation."""
    return (
        Entry("hands", players * FACES, 0, 4, "Every hand, clockwise from the mover"),
        Entry("stock", CARDS, 0, FACES, "The stock from the top, each card plus 1, then zeros"),
        Entry("mover", 1, 0, SEATS - 1, "The mover's seat number"),
    )


def state_size(players: int) -> int:
    return observation_size(players) + sum(entry.size for entry in hidden_entries(players))


(
    HAND, TABLE, OPEN_LOW, OPEN_HIGH, OPEN_SET, OWED, TAKEN, PILE,
    PHASE, TO_PLAY, LEADER, PILE_SIZE, STOCK_SIZE, TURNS_LEFT, ROUNDS_LEFT,
    PLAYERS, PACKS, JOKERS, DEAL_SIZE, PIPS, FINAL_DISCARD, MUST_PLAY, REDISCARD,
    NO_LAYOFFS, STOP_AT_EMPTY, TARGET, MAX_TURNS, MAX_ROUNDS,
) = offsets(COMMON).values()  # fmt: skip
# Within a seat's block, which starts at COMMON_SIZE + place * SEAT_SIZE.
KNOWN, DISCARDED, PASSED, HAND_SIZE, POINTS, TOTAL = offsets(SEAT).values()
