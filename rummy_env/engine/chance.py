"""Chance decided from outside the engine, a card at a time. Nothing is checked."""

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.deal import deal
from rummy_env.engine.state import Array


def dealt_to(players: int, hand_size: int, round_number: int) -> list[int]:
    """The seat that `deal` gives each card from the top of the deck. The next is turned up."""
    return [(round_number - 1 + card) % players for card in range(players * hand_size)]


@kernel
def deal_again(state: Array, decks: Array) -> None:
    """Replace the deal of a round in which nobody has moved."""
    deal(state[0], decks)
