"""`rummy play --web`, as the command, with real clicks, touches and keys in headless Chromium."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_env.record import load_game, save_game
from rummy_training import review

RECORD = "rummy-1.json"


class Table:
    def __init__(self, tab):
        self.tab, self.server, self.touch = tab, None, False

    def start(self, *options, port=0):
        command = [sys.executable, "-m", "rummy_training", "play", "--web", "--no-browser"]
        self.server = subprocess.Popen(
            [*command, f"--port={port}", *map(str, options)], stdout=subprocess.PIPE, text=True
        )
        self.address = re.search(r"http://127\.0\.0\.1:\d+/\S+/", self.server.stdout.readline())[0]

    def stop(self):
        self.server.send_signal(signal.SIGTERM)
        return self.server.communicate(timeout=60)[0]

    def open(self, width=1280):
        self.tab.open(self.address, width)
        self.tab.wait_for("state.at !== null")
        self.tab.value("byId('pace').value = 0; awaitOpponent()")
        self.settle()

    def settle(self):
        """Until every request is answered and no opponent is to move."""
        self.tab.wait_for("!isInPlay() || isOurs()")
        self.tab.value("queue.then(() => queue)")
        self.tab.wait_for("!isInPlay() || isOurs()")

    def click(self, selector, times=1):
        self.tab.click(selector, times, self.touch)
        self.tab.value("new Promise((done) => setTimeout(done, 50))" if self.touch else "0")
        self.settle()

    def key(self, name):
        self.click(f'[data-key="{name}"]')

    def pick(self, *cards):
        for card in cards:
            self.click(f'#hand [data-card="{card.split("=")[0]}"]:not(.picked)')

    def choose(self, name, value):
        node = f"document.querySelector('[data-key=\"{name}\"]')"
        self.tab.value(f"{node}.value = {value!r}; {node}.onchange()")
        self.settle()

    def play(self, move):
        if move.kind == "draw":
            return self.key("stock")
        if move.kind == "take":
            return self.key(f"pile {move.depth}"), self.key("take")
        self.pick(*move.cards)
        self.key(move.kind)
        if self.tab.value("byId('ask').open"):
            self.click("#choices button")

    def play_round(self):
        while self.tab.value("isInPlay()"):
            game = load_game(RECORD)
            self.play(scripted_agent("greedy", game.rules).act(game.view(game.to_play)))
            assert len(load_game(RECORD).moves) > len(game.moves)

    def text(self, selector):
        return self.tab.each(selector)[0]


@pytest.fixture
def table(browser, tmp_path, monkeypatch):
    """Afterwards the page must have raised nothing, and asked nobody but its server."""
    monkeypatch.chdir(tmp_path)
    table = Table(browser)
    yield table
    raised = browser.events("Runtime.exceptionThrown")
    urls = {event["request"]["url"] for event in browser.events("Network.requestWillBeSent")}
    browser.open("about:blank")
    table.stop()
    assert raised == [] and all(url.startswith((table.address, "data:")) for url in urls)


def from_position(table, width=1280, rules=None):
    game = Game.from_position(rules or Rules(), ["8H 9H TH X KS 3D 4C", 7], "7H QC 2C", seed=3)
    save_game(game, "start.json")
    table.start("--resume", "start.json")
    table.open(width)


def moves():
    return [str(move) for move in load_game(RECORD).moves]


@pytest.mark.parametrize("touch", [False, True])
def test_a_deep_pickup_a_long_meld_with_a_joker_and_a_reload(table, touch):
    from_position(table, 390 if touch else 1280)
    table.touch, tab = touch, table.tab
    assert tab.each("#pile .takeable", "dataset.card") == ["7H", "2C"]
    table.key("pile 2")
    assert "you would owe Q♣" in table.text("#status") and moves() == []
    table.key("pile 3")
    assert table.text('[data-key="take"]') == "Take 3 cards, and owe 7♥"
    table.key("take")
    hand = tab.each("#hand .card", "dataset.card")
    table.open(390 if touch else 1280)
    assert tab.each("#hand .card", "dataset.card") == hand and len(hand) == 10
    assert tab.each("#hand .owed", "dataset.card") == ["7H"]
    table.pick("7H", "8H", "9H", "TH", "X")
    table.key("meld")
    assert len(tab.each("#choices button")) == 2 and moves() == ["take 3"]
    table.click("#choices button:last-child")
    assert tab.each("#melds .card", "dataset.card") == ["7H", "8H", "9H", "TH", "X=JH"]
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")


def test_keys_hints_and_taking_back(table):
    from_position(table)
    tab, game = table.tab, load_game(RECORD)
    advised = "#pile" if scripted_agent("expert", game.rules).act(game.view(0)).depth else "#stock"
    for keys in ("h", "b", "d", "s"):
        tab.press(*keys), table.settle()
        if keys in "hb":
            assert tab.each(f"{advised} .better" if keys == "h" else "#beliefs .card")
    ranks = ["A23456789TJQKX".index(card[0]) for card in tab.each("#hand .card", "dataset.card")]
    assert ranks == sorted(ranks)
    second = tab.each("#hand .card", "dataset.card")[1]
    tab.press("2", "x"), table.settle()
    assert moves()[:2] == ["draw", f"discard {second}"] and len(moves()) > 3
    table.click("#undo", times=2)
    assert moves() == ["draw"] and load_game(RECORD).notes["taken_back"][0]["from_move"] == 2


def test_a_restarted_server_goes_on_at_a_new_address(table):
    table.start("--seed", 1)
    table.open()
    table.click('[data-key="stock"]', times=2)
    assert f"--resume {RECORD}" in table.stop()
    table.tab.wait_for("!byId('offline').hidden")
    before = table.address
    table.start("--resume", RECORD, port=before.split(":")[2].split("/")[0])
    assert table.address != before
    table.open()
    table.play(load_game(RECORD).legal_moves()[0])
    assert moves()[0] == "draw" and moves()[1].startswith("discard")


def test_a_whole_round_and_its_review(table):
    from_position(table, rules=Rules(max_turns=6))
    table.key("stock"), table.pick("X"), table.key("discard")
    table.play_round()
    assert "Game over" in table.text("#status")
    table.tab.wait_for("review?.is_done")
    losses = [float(text[1:]) for text in table.tab.each("#mistakes b")]
    assert losses == sorted(losses, reverse=True) and losses[0] > 10
    worst = review(load_game(RECORD), 0).mistakes[0]
    assert str(worst.played) == "discard X" and losses[0] == round(worst.loss, 1)
    table.click("#mistakes button")
    assert "Move 2: discard X loses" in table.text("#status")
    assert table.tab.each("#hand .played", "dataset.card") == ["X"]
    better = sorted(card.split("=")[0] for card in worst.better.cards)
    assert sorted(table.tab.each("#hand .better", "dataset.card")) == better
    assert table.tab.each("#seats .card", "dataset.card") == [""] * 7


def test_a_match_in_teams_from_the_start_screen_with_a_name_that_is_markup(table):
    name = "<img src=x onerror=a=1>"
    Path(name).write_bytes(
        (Path(__file__).parents[1] / "samples/run-selfplay-v1/best.safetensors").read_bytes()
    )
    table.start("--against", name, "--save", "first.json")
    table.open()
    assert table.tab.each(".seat .name") == [name] and table.tab.each("img") == []
    table.click("#new")
    table.key("teams")
    assert table.tab.each('[data-key="players"]', "value") == ["4"]
    table.choose("preset", "partners")
    table.click("#start summary"), table.key("packs"), table.choose("players", "6")
    assert table.tab.each('[data-key="packs"]', "value") == ["2"]  # though it has the focus
    table.choose("players", "3")
    assert "teams need players" in table.text("#start-error")
    for field, value in {
        "players": "4",
        "target": "9000",
        "max_rounds": "2",
        "max_turns": "8",
    }.items():
        table.choose(field, value)
    for field, value in {
        "seat": "1",
        "against 0": "greedy",
        "against 1": "expert",
        "against 2": "random",
    }.items():
        table.choose(field, value)
    table.click("#begin", times=2)
    assert table.tab.each(".seat:has(.partner) .name") == ["expert [B]"]
    table.play_round(), table.tab.press("d")
    assert "Round over" in table.text("#status") and "held" in table.text("#status")
    table.key("deal"), table.play_round()
    game = load_game(RECORD)
    assert game.is_over and game.rules == Rules.load(
        "partners", target=9000, max_rounds=2, max_turns=8
    )
    assert game.names == ("random", "you", "greedy", "expert") and not Path("rummy-2.json").exists()
    sheet = [int(cell) for cell in table.tab.each("#sheet td:not(:first-child)")]
    assert sheet == [score for scores in (*game.round_scores, game.scores) for score in scores[:2]]
