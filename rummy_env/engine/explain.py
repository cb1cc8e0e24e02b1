"""Why a move is illegal, in words.

The reason is found by asking the engine whether the move would be legal with a rule lifted, so the
rules are not written twice. Only the mover's own hand and the open table are read.
"""

from collections.abc import Sequence

from rummy_env.cards import CARD_TEXTS, JOKER, count_of
from rummy_env.engine.actions import HIGH, KIND, RUN, SPOT, cards_laid
from rummy_env.engine.position import read_held
from rummy_env.engine.single import legal_in
from rummy_env.engine.state import DRAWING, NONE, OVER, Array
from rummy_env.options import Options


def _legal_if(state: Array, actions: Sequence[int], **changes: int) -> bool:
    trial = state.copy()
    for field, value in changes.items():
        trial[field] = value
    legal = legal_in(trial)
    return any(legal.item(action >> 6) >> (action & 63) & 1 for action in actions)


def why_illegal(
    rules: Options,
    state: Array,
    kind: str,
    cards: Sequence[int],
    actions: Sequence[int],
    depth: int,
) -> str:
    """The rule that forbids a move.

    `cards` leave the hand, or for a pickup are the card at `depth`. `actions` are the move's
    readings, none of them legal; a move that no table could ever allow has none.
    """
    game = state[0]
    if game["phase"] == OVER:
        return "the game is over"
    if kind in ("draw", "take"):
        if game["phase"] != DRAWING:
            return "you draw or take only once, at the start of your turn"
        if not actions:
            size = int(game["pile_size"])
            return f"the pile holds only {count_of(size, 'card')}" if size else "there is no pile"
        if rules.pickup == "top" and depth > 1:
            return "these rules let you take only the top card of the pile"
        return _why_no_pickup(state, cards[0], actions)
    if game["phase"] == DRAWING:
        return "a turn starts by drawing from the stock or taking from the pile"
    hand = read_held(state.tobytes(), "hand", int(game["to_play"]))
    for card in cards:
        if hand.count(card) < cards.count(card):
            held = "only one" if card in hand else "no"
            return f"you hold {held} {CARD_TEXTS[card]}"
    owed = CARD_TEXTS[game["owed"]]
    if kind == "discard":
        if game["owed"] != NONE:
            return f"you owe {owed}: the deepest card you took must be played before you discard"
        return (
            f"you took {CARD_TEXTS[cards[0]]} alone from the pile, so may not discard it this turn"
        )
    if not rules.high_ace and actions and all(map(_is_above_king, actions)):
        return "aces are low under these rules, so nothing goes above a king"
    if kind == "layoff" and game["yet_to_meld"] >> game["to_play"] & 1:
        return "you may lay off only once you have made a meld in this round"
    if _legal_if(state, actions, owed=NONE):
        if _legal_if(state, actions, final_discard=0):
            return f"you owe {owed}, and could then not play it and keep a card to discard"
        return f"you owe {owed}, and could then no longer play it"
    if _legal_if(state, actions, owed=NONE, final_discard=0):
        return "every turn ends with a discard, so you must keep a card in hand"
    if game["first_open"]:
        return "it fits no meld made this turn, and these rules allow lay-offs on no other"
    return (
        "no meld takes it there; a card goes next in sequence at an end of a run, "
        "which never wraps past an ace, or as the fourth card of a set, in a new suit"
    )


def _is_above_king(action: int) -> bool:
    return KIND[action] in (HIGH, RUN) and SPOT[action] + 4 * (cards_laid(action) - 1) >= JOKER


def _why_no_pickup(state: Array, card: int, actions: Sequence[int]) -> str:
    owed = f"you would owe {CARD_TEXTS[card]}, the deepest card taken"
    if _legal_if(state, actions, final_discard=0):
        return f"{owed}, and playing it would leave no card to discard"
    if _legal_if(state, actions, yet_to_meld=0):
        return f"{owed}, and may not lay it off without making a meld first"
    return f"{owed}, and could not meld it or lay it off this turn"
