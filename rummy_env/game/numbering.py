"""Between moves and the engine's action ids. A pickup's id names a card, so it needs the pile."""

from rummy_env.cards import CARD_TEXTS, JOKER, RANKS, written
from rummy_env.engine import actions
from rummy_env.engine.actions import ACTION_CARDS, DETAIL, KIND, SPOT
from rummy_env.engine.state import CARDS
from rummy_env.game.moves import Move

_PLACES = {actions.LOW: "low", actions.HIGH: "high", actions.FOURTH: "set"}


def _move(kind: int, cards: list[int], spot: int) -> Move | None:
    match kind:
        case actions.DISCARD:
            return Move("discard", (CARD_TEXTS[spot],))
        case actions.DRAW:
            return Move("draw")
        case actions.TAKE:
            return None
        case actions.RUN:
            return Move("meld", tuple(written(c, spot + 4 * k) for k, c in enumerate(cards)))
        case actions.SET:
            return Move("meld", tuple(CARD_TEXTS[card] for card in cards))
        case actions.FOURTH if cards[0] == JOKER:
            return Move("layoff", ("X=" + RANKS[spot // 4],), place="set")
    return Move("layoff", (written(cards[0], spot),), place=_PLACES[kind])


MOVES = list(map(_move, KIND.tolist(), ACTION_CARDS.tolist(), SPOT.tolist()))  # None for pickups
TAKES = [Move("take", depth=depth) for depth in range(CARDS + 1)]
# Both by the move and by its text, so that neither needs parsing.
IDS = {key: action for action, move in enumerate(MOVES) if move for key in (move, str(move))}
DEPTHS = {key: move.depth for move in TAKES[1:] for key in (move, str(move))}

PICKUPS = {a: (SPOT.item(a), DETAIL.item(a)) for a, move in enumerate(MOVES) if move is None}
_PICKUP_IDS = {card_and_copy: action for action, card_and_copy in PICKUPS.items()}


def pickup_id(pile: bytes | bytearray, depth: int) -> int:
    """The id of taking `depth` cards, or -1 if the pile is too short."""
    if depth > len(pile):
        return -1
    return _PICKUP_IDS[pile[-depth], pile[-depth:].count(pile[-depth]) - 1]


def pickup_depth(pile: bytes | bytearray, action: int) -> int:
    """How many cards a pickup takes, or 0 if the pile lacks its card."""
    card, copy = PICKUPS[action]
    at = len(pile)
    for _ in range(copy + 1):
        at = pile.rfind(card, 0, at)
        if at < 0:
            return 0
    return len(pile) - at
