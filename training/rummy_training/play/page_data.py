"""What table.js draws, as plain data, and the templates that hold it."""

from typing import Any

from jinja2 import Environment, PackageLoader

from rummy_env.render.picture import SEAT_COLOURS
from rummy_env.render.scene import Scene
from rummy_training.play.advice import Opinion

_MOVES_LISTED = 6
_TEMPLATES = Environment(loader=PackageLoader("rummy_training.play", "."), autoescape=True)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(colours=SEAT_COLOURS, **values)


def table_data(scene: Scene) -> dict[str, Any]:
    seats = [
        vars(seat)
        | {"cards": " ".join(seat.cards), "known": " ".join(seat.known)}
        | {"standing": scene.standing(number)}
        for number, seat in enumerate(scene.seats)
    ]
    return {
        "round": scene.round_number,
        "heading": scene.heading(),
        "status": scene.status(),
        "sums": scene.sums(),
        "counts_melds": scene.counts_melds,
        "to_play": scene.to_play,
        "owed": scene.owed,
        "seats": seats,
        "stock": scene.stock,
        "pile": " ".join(scene.pile),
        "melds": [list(zip(meld.cards, meld.scorers, strict=True)) for meld in scene.melds],
    }


def opinion_data(opinion: Opinion) -> dict[str, Any]:
    values = {move: opinion.values[move] for move in opinion.leaders(_MOVES_LISTED)}
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    if opinion.probabilities:
        low, high = 0, 1
    span = high - low
    return {
        "choice": str(opinion.choice),
        "played": opinion.played and str(opinion.played),
        "forced": opinion.forced,
        "differs": opinion.differs,
        "beliefs": [
            (seat, [(card, f"{chance:.0%}") for card, chance in cards.items()])
            for seat, cards in opinion.beliefs.items()
        ],
        # Each move's text, its rating and the length of its bar.
        "moves": [
            (str(move), opinion.rating(move), round((v - low) / span, 2) if span else 1)
            for move, v in values.items()
        ],
    }
