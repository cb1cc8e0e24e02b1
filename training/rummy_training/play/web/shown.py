"""All that the browser is sent of a game. A round in play is read only from the seat's view."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rummy_env import Game, Move, View
from rummy_env.render.scene import scene_of
from rummy_env.render.text import TextStyle
from rummy_training.play.frames import move_text, reshuffles
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page_data import table_data
from rummy_training.play.web.choices import Way

Data = dict[str, Any]

spell = TextStyle(unicode=True).spell


def finished_rounds(game: Game) -> range:
    last = game.round_number - (not game.is_over)
    return range(last + 1 - len(game.round_scores), last + 1)


def view_data(view: View, game: Game) -> Data:
    """The game gives only the players' names."""
    scene, names = scene_of(view), [seat.name for seat in scene_of(game).seats]
    seats = tuple(replace(seat, name=name) for seat, name in zip(scene.seats, names, strict=True))
    data = table_data(replace(scene, seats=seats))
    return data | {"status": spell(data["status"])}


def game_data(live: LiveGame, is_paused: bool) -> Data:
    game, view = live.game, live.view
    number = game.round_number - is_paused
    if is_paused:
        table = table_data(replace(scene_of(game.round_end(number)), winners=()))
    else:
        table = table_data(scene_of(game)) if game.is_over else view_data(view, game)
    reshuffling = set(_reshuffling(game))
    legal = [] if is_paused else view.legal_moves()
    return {
        "table": table,
        "seat": live.seat,
        "teams": game.rules.teams,
        "partners": [*range(live.seat % 2, game.rules.players, 2)] * game.rules.teams,
        "is_over": game.is_over,
        "record": live.path.name,
        "rules": game.rules.describe(),
        "sheet": list(zip(finished_rounds(game), game.round_scores, strict=True)),
        "log": [
            {
                "seat": event.seat,
                "kind": event.move.kind,
                "text": spell(move_text(event.move, place in reshuffling)),
            }
            | {"cards": event.move.cards, "gained": event.cards}
            | {"gained_text": spell(" ".join(event.cards))}
            for place, event in enumerate(event for event in view.history if event.move)
            if event.move and event.round_number == number
        ],
        "kinds": sorted({move.kind for move in legal}),
        "pickups": {move.depth: _pickup(view, move) for move in legal if move.depth},
        "draw_ends_round": bool(legal) and view.draw_ends_round,
        "can_take_back": not is_paused and live.can_take_back,
    }


def _reshuffling(record: Game) -> Iterator[int]:
    """The places of the moves that shuffled the pile, as everyone saw."""
    game = record.rewind()
    for place, move in enumerate(record.moves if record.rules.reshuffles else ()):
        if reshuffles(game, move):
            yield place
        game.play(move)


def _pickup(view: View, move: Move) -> Data:
    (game := view.sample_game(0)).play(move)
    cards = view.pile[-1] if move.depth == 1 else f"{move.depth} cards"
    owed = f", and owe {game.owed}" if game.owed else ""
    return {"label": spell(f"Take {cards}{owed}"), "owes": game.owed is not None}


def move_data(move: Move) -> Data:
    """A move, with what to light up on the table for it."""
    return {"text": spell(str(move)), "kind": move.kind, "cards": move.cards, "depth": move.depth}


def way_data(way: Way) -> Data:
    melds = [list(zip(meld.cards, meld.scorers, strict=True)) for meld in way.melds.values()]
    return {"text": spell(", ".join(map(str, way.moves))), "melds": melds}
