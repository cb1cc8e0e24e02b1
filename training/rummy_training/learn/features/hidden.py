"""What only the critic sees: the other hands and the next cards of the stock."""

from rummy_env.cards import FACES
from rummy_env.engine import layout
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.state import Array
from rummy_training.learn.features.reading import (
    PICKUP,
    SUMMARY,
    Hand,
    Scene,
    best_pickup,
    left_over,
    plus,
    read_hand,
    read_scene,
    seat_at,
    summarise,
    write,
)

_PLACES = 3
HIDDEN_WIDTH = _PLACES * (SUMMARY + PICKUP) + (_PLACES + 1) * 6


@helper
def _draws(row: Array, at: int, hand: Hand, scene: Scene, stock: Array, first: int) -> int:
    """Six numbers on what a hand gains from its likely next card, or from the one before."""
    before = left_over(hand, scene)
    for turn in (first, first - 1 if first else 1):
        if stock[turn]:
            left = left_over(plus(hand, stock[turn] - 1, scene.pips), scene)
            gain = (before.points - left.points) / 20, (before.size - left.size) / 2
            write(row, at, (*gain, (left.size <= 1) / 1))
        at += 3
    return at


@kernel
def fill_hidden(states: Array, rows: Array, pile: Array) -> None:
    for i in range(len(states)):
        state, row = states[i], rows[i]
        players, drawn = state[layout.PLAYERS] + 0, state[layout.PHASE] + 0
        scene = read_scene(state, pile)
        hands = seat_at(players)
        stock = state[hands + players * FACES :]
        at = _draws(row, 0, read_hand(state, hands), scene, stock, (players - 1) * drawn)
        for place in range(1, min(players, _PLACES + 1)):
            hand = read_hand(state, hands + place * FACES)
            at = summarise(row, at, hand, scene)
            at = best_pickup(row, at, hand, scene, pile, 1)
            at = _draws(row, at, hand, scene, stock, place - drawn)
