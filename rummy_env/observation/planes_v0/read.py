"""Reading observations and masks as boards. Safe for any bytes, given rows of the right length."""

from rummy_env._compiler.compiled import helper
from rummy_env._compiler.intrinsics import gather, lowest, short_loop
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.bitboards import NATURALS
from rummy_env.engine.fits import Ends
from rummy_env.engine.state import NONE, Array
from rummy_env.observation.planes_v0 import layout

# A mask is read this many actions at a time.
STRIDE = 56
# The entries with the depths of the four jokers that a pile may hold.
PILE_JOKERS = tuple(layout.PILE + at for at in (JOKER, FACES + JOKER, 2 * FACES, 2 * FACES + 1))


@helper
def plane(observation: Array, at: int, least: int = 1) -> int:
    """The natural cards whose entry in a plane is at least `least`."""
    return gather(observation, at, least) & NATURALS


@helper
def allowed(mask: Array, at: int, size: int) -> int:
    """Which of `size` actions from `at` are legal, as bits. `size` is at most STRIDE."""
    start = min(at, ACTIONS - STRIDE)
    return gather(mask, start, 1) >> at - start & (1 << size) - 1


@helper
def first_allowed(mask: Array) -> int:
    """The lowest legal action, or NONE."""
    for at in range(0, ACTIONS, STRIDE):
        moves = allowed(mask, at, STRIDE)
        if moves:
            return at + lowest(moves)
    return NONE


@helper
def open_ends(observation: Array) -> Ends:
    """Where lay-offs fit, as the engine's helpers want it: an ace on top is a high spot."""
    high = plane(observation, layout.OPEN_HIGH)
    return (
        plane(observation, layout.OPEN_LOW),
        high & ~15 | (high & 15) << 52,
        plane(observation, layout.OPEN_SET),
    )


@helper
def seat_at(place: int) -> int:
    """Where the block of the seat `place` seats after the observer starts."""
    return layout.COMMON_SIZE + place * layout.SEAT_SIZE


@helper
def number(observation: Array, at: int) -> int:
    return observation[at] * 100 + observation[at + 1]


@helper
def total_of(observation: Array, at: int) -> int:
    """The match total of the seat whose block starts at `at`."""
    return number(observation, at + layout.TOTAL) * 100 + observation[at + layout.TOTAL + 2]


@helper
def unseen_cards(observation: Array, players: int) -> tuple[int, int]:
    """The natural cards with a copy in the stock or hidden in a hand, and those with two."""
    once, twice = plane(observation, layout.PILE), plane(observation, layout.PILE + FACES)
    for place in range(-1, players):
        short_loop()
        at = layout.TABLE if place < 0 else seat_at(place) + layout.KNOWN if place else layout.HAND
        twice |= plane(observation, at, 2) | once & plane(observation, at)
        once |= plane(observation, at)
    if observation[layout.PACKS] > 1:
        return NATURALS & ~twice, NATURALS & ~once
    return NATURALS & ~once, 0


@helper
def unseen_jokers(observation: Array, players: int) -> int:
    jokers = observation[layout.JOKERS] * observation[layout.PACKS]
    jokers -= observation[layout.TABLE + JOKER] + observation[layout.HAND + JOKER]
    for at in PILE_JOKERS:
        jokers -= observation[at] > 0
    for place in range(1, players):
        short_loop()
        jokers -= observation[seat_at(place) + layout.KNOWN + JOKER]
    return max(jokers, 0)
