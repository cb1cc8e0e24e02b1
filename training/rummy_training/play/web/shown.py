"""All that the browser is sent of a game. It comes from the seat's own frames and view."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rummy_env import Move, View
from rummy_env.cards import count_of
from rummy_env.render.scene import Scene
from rummy_training.play import words
from rummy_training.play.frames import Frame
from rummy_training.play.live_game import LiveGame
from rummy_training.play.page_data import Data, meld_data, move_data, table_data
from rummy_training.play.web.ways import Way


def position_data(frames: Sequence[Frame]) -> Data:
    """All that the page's panels show of the last of these frames, which are of one round."""
    last = frames[-1]
    turns = [list(turn) for _, turn in groupby(frames, lambda frame: frame.mover)]
    first_round = last.scene.round_number + (last.scene.to_play is None) - len(last.scores)
    return table_data(turns[-1]) | {
        "log": [(turn[0].mover, words.what_happened(turn)) for turn in turns],
        "sheet": list(enumerate(last.scores, first_round)),
    }


def game_data(live: LiveGame) -> Data:
    game, view = live.game, live.view
    frames = live.frames_of_round(game.round_number - live.is_paused)
    legal = [] if live.is_paused else view.legal_moves()
    return {
        "table": position_data(frames),
        "seat": live.seat,
        "teams": game.rules.teams,
        "is_over": game.is_over,
        "record": live.path.name,
        "unsaved": live.unsaved,
        "rules": game.rules.describe(),
        # By depth in the pile; 0 is the stock.
        "draws": {
            move.depth: _draw_data(view, move, frames[-1].scene)
            for move in legal
            if move.kind in ("draw", "take")
        },
        "can_take_back": not live.is_paused and live.can_take_back,
    }


def _draw_data(view: View, move: Move, scene: Scene) -> Data:
    (game := view.sample_game(0)).play(move)
    if game.owed:
        cards = count_of(move.depth, "card")
        return {"text": words.spoken(f"take {cards} and owe {game.owed}"), "owes": True}
    return move_data(move, scene) | {"ends_round": bool(game.round_scores)}


def way_data(way: Way, view: View) -> Data:
    """Each meld as it would lie, with its place and the cards that would be new in it."""
    before = {k: Counter(meld.cards) for k, meld in enumerate(view.melds)}
    melds = [
        {"place": k, "cards": meld_data(meld)}
        | {"added": list((Counter(meld.cards) - before.get(k, Counter())).elements())}
        for k, meld in way.melds.items()
    ]
    return {"text": words.spoken("; ".join(map(str, way.melds.values()))), "melds": melds}
