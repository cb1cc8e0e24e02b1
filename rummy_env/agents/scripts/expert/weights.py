"""What `expert` cares about, roughly in points of margin.

The features overlap and are tuned together, so one weight's sign may only offset another's.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rummy_env.agents.scripts.expert.habits import with_habits
from rummy_env.engine.state import Array

Weights = Any  # one record of WEIGHTS

# Tables by clock are indexed by the smallest other hand, and tables by size by its own hand.
# Both count from one card, and their last entry serves all larger hands.
CLOCKS = 8
SIZES = 9

WEIGHTS = np.dtype(
    [
        # As the round's end nears.
        ("horizon", "f8", CLOCKS),  # how much of a hand's promise will come true
        ("deadwood", "f8", CLOCKS),  # the cost of a point left in hand
        ("joker", "f8", CLOCKS),  # a joker kept
        ("urgency", "f8", CLOCKS),  # the gain from putting a point down now, not later
        ("threat", "f8", CLOCKS),  # how well the next player can use the pile
        ("draw", "f8", CLOCKS),  # a card from the stock
        # The cards left once the turn is over.
        ("size", "f8", SIZES),
        ("size_late", "f8", SIZES),  # added in step with `deadwood`
        ("size_outs", "f8", SIZES),  # each unseen card that would complete a meld
        # A hand's promise.
        ("outs", "f8"),  # points of unseen cards that complete a meld
        ("held_outs", "f8"),  # the same, known to be in another hand
        ("pile_outs", "f8"),  # the same, helped by a card in the pile
        ("deep_outs", "f8"),  # those that would bring a deep pickup
        ("near", "f8"),  # points of unseen cards that would make a pair
        ("bridge", "f8"),  # points of cards that are one lay-off from fitting
        ("reach", "f8"),  # a pickup waits for the next turn
        ("reach_depth", "f8"),
        ("joker_reach", "f8"),  # the same, by spending a joker
        ("joker_near", "f8"),
        ("breadth", "f8"),  # many cards, while the pile is large
        ("crowd", "f8"),  # the loss of promise from each further player
        # What the pile offers the next player.
        ("gift", "f8"),  # a pickup that is known to be open
        ("gift_points", "f8"),
        ("gift_depth", "f8"),
        ("single", "f8"),  # points of pickups that need one card it may hold
        ("single_depth", "f8"),
        ("pair", "f8"),  # pairs it may hold that meld with the discard
        ("pair_points", "f8"),
        ("pair_set", "f8"),
        ("shunned", "f8"),  # the discard is near cards that it has dropped or passed over
        ("sought", "f8"),  # the discard is near cards that it has taken
        ("pile_points", "f8"),  # the discard's points, for whoever takes the pile
        ("crowd_threat", "f8"),  # a gift matters less against the mean of many
        # Melding and going out.
        ("meld_now", "f8"),
        ("layoff_now", "f8"),
        ("opens_unseen", "f8"),  # points that a meld lets others lay off
        ("opens_seen", "f8"),
        ("draw_fit", "f8"),  # unseen cards that could be laid off at once
        ("out", "f8"),
        ("out_caught", "f8"),  # for each card in the other hands
        ("stay", "f8"),  # for each card in the pile that going out gives up
        # 1 if it knows that a discard still goes out where none is needed. Version 1 does not.
        ("discards_out", "f8"),
        ("per_card", "f8"),  # a liking for each card of a pickup but the first; 0 for `expert`
    ]
)

_FORMAT = 1

# The players that rate moves as `expert` does, each by the weights in which it differs. All frozen.
_KNOWS_THE_LAST_DISCARD = {"discards_out": 1}
PLAYERS: dict[str, dict[str, Any]] = {
    "expert-v1": {},
    "expert-v2": _KNOWS_THE_LAST_DISCARD,
    # Sheds cards and goes out as soon as it can, whatever it leaves on the pile.
    "sprinter-v1": _KNOWS_THE_LAST_DISCARD | {
        "size": list(range(0, -3 * SIZES, -3)), "size_late": 0, "size_outs": 4, "outs": 0,
        "horizon": 0.5, "deadwood": 0.1, "joker": 12, "urgency": 2, "threat": 0.1, "draw": 9,
        "out": 200,
    },
    # Holds melds back and lets the pile grow, keeping the cards that would open a deep pickup.
    "hoarder-v1": _KNOWS_THE_LAST_DISCARD | {
        "meld_now": -6, "layoff_now": -4, "deep_outs": 0.2, "pile_outs": 0.2, "reach": 10,
        "reach_depth": 2, "threat": 0.3, "draw": 14,
    },
    # Takes from the pile whenever a card half helps.
    "grabber-v1": _KNOWS_THE_LAST_DISCARD | {"draw": -4, "threat": 0.5},
    # Each of these has a habit that the family `habits-v1` lacks.
    # Takes a few cards from the pile, but hardly ever many.
    "skimmer-v1": _KNOWS_THE_LAST_DISCARD | {"per_card": -15},
    # Spends a joker as soon as it can.
    "spender-v1": _KNOWS_THE_LAST_DISCARD | {"joker": -20, "threat": 0.3},
    # Keeps its high cards, and throws the low ones.
    "miser-v1": _KNOWS_THE_LAST_DISCARD | {"deadwood": -0.5},
}  # fmt: skip


def from_table(table: Mapping[str, Any]) -> Array:
    """An array of one record, from weights by name. One number serves for a whole table."""
    table = {"discards_out": 0, "per_card": 0, **table}
    return np.array([tuple(table[name] for name in WEIGHTS.names or ())], WEIGHTS)


def to_json(weights: Array) -> str:
    """The text of a weights file, one weight or table a line."""
    lines = [
        f'  "{name}": {np.round(weights[name][0], 3).tolist()}' for name in WEIGHTS.names or ()
    ]
    return f'{{\n  "format": {_FORMAT},\n' + ",\n".join(lines) + "\n}\n"


@functools.lru_cache(maxsize=1024)
def weights_for(name: str = "expert-v1") -> Array:
    tuned = json.loads(Path(__file__).with_name("expert-v1.json").read_text("utf-8"))
    if name in PLAYERS:
        return from_table(tuned | PLAYERS[name])
    return from_table(with_habits(tuned, int(name.split("-")[1])) | _KNOWS_THE_LAST_DISCARD)
