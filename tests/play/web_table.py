"""A player at `rummy play --web`, with real clicks, touches and keys."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from browser_tab import SIZES
from werkzeug.serving import make_server

from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_env.record import load_game
from rummy_env.render.scene import scene_of
from rummy_training.play.seating import Seating
from rummy_training.play.web.host import Host
from rummy_training.play.web.server import make_app
from rummy_training.play.words import spoken

RECORD = "rummy-1.json"


class Table(ExitStack):
    def __init__(self, tab):
        super().__init__()
        self.tab, self.touch, self.address, self.record = tab, False, "", RECORD

    def serve(self, game=None, against="greedy", size=SIZES[-1]):
        """Opens a game from seat 0, or else the start screen."""
        rules = game.rules if game else Rules()
        seating = Seating(0, (against,) * (rules.players - 1))
        host = Host(rules, seating, "expert", None)
        self.enter_context(suppress(OSError))  # the last save, if a test has removed the folder
        self.enter_context(host)
        if game:
            host.begin(game, seating, None, None)
        server = make_server("127.0.0.1", 0, make_app(host, "key"), threaded=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        self.callback(server.shutdown)
        self.open(f"http://127.0.0.1:{server.port}/key/", size)

    def open(self, address, size=SIZES[-1]):
        self.address = address
        self.tab.open(address, size)
        self.tab.wait_for("state.at !== null")
        self.pace(0)
        self.settle()

    def pace(self, milliseconds):
        self.tab.value(f"settings.pace = {milliseconds}, goOn()")

    def answered(self):
        """Until every request is, and those that the answers led to."""
        self.tab.value("(async () => { for (let last; last !== queue; ) await (last = queue) })()")

    def settle(self):
        """Until no opponent is about to move either."""
        self.answered()
        self.tab.wait_for(
            "byId('game').hidden || !isLive() || isOurs() || turn.opponentFailed"
            " || settings.pace > 1e4"
        )
        self.tab.value("document.getAnimations().forEach((each) => each.finish())")

    def click(self, selector, times=1):
        self.tab.click(selector, times, self.touch)
        self.tab.value("new Promise((done) => setTimeout(done, 50))" if self.touch else "0")
        self.settle()

    def key(self, name, times=1):
        self.click(f'[data-key="{name}"]', times)

    def press(self, *keys):
        for key in keys:
            self.tab.press(key)
            self.settle()

    def pick(self, *cards):
        for card in cards:
            self.click(f'#hand [data-card="{card.split("=")[0]}"]:not(.picked)')

    def type(self, name, text):
        """Into a field of the start screen, in place of what it holds. Waits for nothing."""
        self.tab.value(f"field({name!r}).focus(), field({name!r}).select()")
        self.tab.press(text or "\ue003")  # Backspace

    def choose(self, name, value):
        self.tab.value(f"field({name!r}).value = {value!r}")
        self.tab.value(f"field({name!r}).dispatchEvent(new Event('input', {{bubbles: true}}))")
        self.settle()

    def play(self, move):
        if move.kind == "draw":
            return self.key("draw 0")
        if move.kind == "take":
            return self.key(f"pile {move.depth}"), self.key(f"draw {move.depth}")
        self.pick(*move.cards)
        self.key(move.kind)
        if self.tab.value("byId('ask').open"):
            self.click("#choices button")

    def play_a_move(self):
        game = load_game(self.record)
        self.play(scripted_agent("greedy", game.rules).act(game.view(game.to_play)))
        assert len(moves(self.record)) > len(game.moves)

    def play_round(self):
        while self.tab.value("isLive()"):
            self.play_a_move()

    def follow_one_move(self):
        """Anybody's move must be named, and marked where it lands, in sight. Returns its kind."""
        before, tab = load_game(self.record), self.tab
        if before.to_play:
            tab.value("askOpponent()"), self.settle()
        else:
            self.play_a_move()
        after = load_game(self.record)
        move, caption = after.moves[-1], self.text("#caption")
        assert caption.startswith(f"{scene_of(before).seats[before.to_play].name} ")
        cards = move.cards or before.pile[len(before.pile) - move.depth :]
        assert all(spoken(card) in caption for card in cards) and tab.faults() == []
        if after.round_scores == before.round_scores:
            holder = f'[data-seat="{before.to_play}"]'
            place = {"discard": "#pile", "draw": holder, "take": holder}.get(move.kind, "#melds")
            marked = sorted(
                card[0] if "X" in card else card for card in self.cards(f"{place} .latest")
            )
            if move.kind == "draw":
                assert "drew" in caption and len(marked) == 1
            else:
                assert marked == sorted(card.split("=")[0] for card in cards)
                assert tab.is_in_sight(f"{place} .latest")
        assert tab.is_in_sight("#caption")
        return move.kind

    def text(self, selector):
        return self.tab.each(selector)[0]

    def cards(self, selector):
        return self.tab.each(selector, "dataset.card")


def moves(record=RECORD):
    return [str(move) for move in load_game(Path(record)).moves]
