"""`rummy play --web` in a headless browser that blocks cookies."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from browser_tab import SIZES, in_both_browsers
from selenium.webdriver import Keys
from table_games import NETWORK, crowded
from web_table import RECORD, Table, moves

from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_env.record import load_game
from rummy_training import review

SMALL_PHONE, PHONE, SIDEWAYS, LAPTOP, DESKTOP = SIZES
NEVER = 10**6  # a pace at which the opponents wait for the test

pytestmark = pytest.mark.filterwarnings("ignore:.*has not trained")


@pytest.fixture
def table(browser, tmp_path, monkeypatch):
    """Afterwards the page must have raised nothing, and asked nobody but its server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with Table(browser) as table:
        yield table
        errors, fetched = browser.leave()
    assert errors == [] and all(url.startswith(table.address) for url in fetched)


def position(rules=None, **more):
    hands = ["8H 9H TH X KS 3D 4C", 7]
    return Game.from_position(rules or Rules(), hands, "7H QC 2C", seed=3, **more)


@in_both_browsers
@pytest.mark.parametrize("players", [2, 8])
def test_nothing_is_covered_or_too_small_at_any_size(table, players):
    table.serve(game := crowded(players))
    tab = table.tab
    assert table.cards("#melds .card") == [card for meld in game.melds for card in meld.cards]
    assert tab.each("#sheet th div > b")[1:] == list(map(str, game.scores))
    assert tab.each("#seats .count", "textContent.split(' ')[0]") == [
        str(size) for size in game.hand_sizes[1:]
    ]
    for size in SIZES:
        tab.resize(size)
        assert tab.faults() == [] and tab.is_in_sight("#hand, #actions"), size
        if size in (PHONE, LAPTOP, DESKTOP) or players == 2:
            assert tab.is_in_sight("#seats, #middle, #melds, #caption"), size
        totals = tab.each("#sheet th div > b", "getBoundingClientRect().right")
        assert max(totals) < tab.each("#scores", "getBoundingClientRect().right")[0]
        table.press("h")
        assert tab.faults() == [] and tab.is_in_sight("#verdict"), size
        table.press("h")


def test_a_dealt_hand_of_ten_stays_in_one_row_on_a_small_phone(table):
    table.serve(Game(Rules.load("basic"), 1), size=SMALL_PHONE)
    assert len(set(table.tab.each("#hand .card", "offsetTop"))) == 1 and table.tab.faults() == []
    assert table.tab.each(".total") == []  # nobody has scored


def test_what_the_others_melded_stays_yellow_and_a_long_turn_stays_longer(table):
    hands = ["2C 9D KH", "5H 6H 7H 9C 9S 9H 2D KD", "2S 8D QS", "3S JD AC"]
    table.serve(Game.from_position(Rules(players=4), hands, "4C", seed=3), size=PHONE)
    tab = table.tab
    table.pace(NEVER), table.press("d", "1", "x")
    while load_game(RECORD).to_play == 1:
        assert tab.value("readingTime(state.table)") == NEVER
        table.follow_one_move()
    assert tab.value("readingTime(state.table)") > 1.5 * NEVER
    table.pace(0), table.settle()
    assert {"5H", "6H", "7H", "9C", "9S", "9H"} <= set(table.cards("#melds .fresh"))
    table.press("d")
    assert table.cards("#melds .fresh") == []


def test_both_teams_totals_and_the_next_round_are_in_sight_on_a_small_phone(table):
    rules = Rules(players=8, teams=True, target=500)
    game = Game.from_position(
        rules, [8] + [7] * 7, totals=[30, -5] * 4, turns_played=299, phase="play"
    )
    table.serve(game, size=SMALL_PHONE)
    assert table.tab.each(".total") == ["total 30, theirs -5"]
    assert table.tab.is_in_sight("#seats, #hand, #actions")
    table.press("1", "x")
    assert table.text("#actions .main") == "Next round" and table.tab.is_in_sight("#actions")


def test_advice_is_announced_at_once(table):
    table.serve(Game(Rules(players=4), 1))
    assert table.tab.value("(byId('read').click(), byId('verdict').textContent)") == "Thinking…"
    table.settle()
    assert table.tab.each("#beliefs .name") == table.tab.each("#seats .name")


def test_a_hand_of_forty_cards_can_be_read(table):
    table.serve(Game.from_position(Rules(), [40, 7], phase="play"))
    table.pick(*table.cards("#hand .card")[19:22])
    for size in SIZES:
        table.tab.resize(size)
        assert table.tab.faults() == [], size


def test_the_check_of_geometry_finds_a_covered_meld_and_a_small_rank(table):
    table.serve(crowded(2), size=PHONE)
    table.tab.value("byId('own').style = 'position: fixed; inset: 0; background: red'")
    table.tab.value("byId('melds').querySelector('.rank').style.fontSize = '9px'")
    first = table.tab.each("#melds .card", "ariaLabel")[0]
    assert {f"{first} is covered", "a rank has 9 pixels"} <= set(table.tab.faults())


@in_both_browsers
def test_every_move_of_eight_players_is_named_and_shown_on_a_phone(table):
    table.serve(crowded(8), "expert", PHONE)
    tab, kinds = table.tab, set()
    table.pace(NEVER)
    while tab.value("isLive()"):
        kinds.add(table.follow_one_move())
    assert {"draw", "layoff", "discard"} <= kinds
    game = load_game(RECORD)
    assert tab.each("#result td:nth-last-child(2)") == [
        f"{score:+}" if score else "0" for score in game.round_scores[-1]
    ]
    for size in SIZES:
        tab.resize(size)
        assert tab.faults() == [] and tab.is_in_sight("#result, #actions"), size


@in_both_browsers
@pytest.mark.parametrize("touch", [False, True])
def test_a_deep_pickup_a_long_meld_with_a_joker_and_a_reload(table, touch):
    size = PHONE if touch else DESKTOP
    table.serve(position(), size=size)
    table.touch, tab = touch, table.tab
    assert table.cards("#pile :is(.free, .owes)") == ["7H", "2C"]
    table.key("pile 2")
    assert table.text("#status").startswith("You would owe Q♣") and moves() == []
    table.key("pile 3", times=1 if touch else 2)
    assert table.text('[data-key="draw 3"]') == "Take 3 cards and owe 7♥" and moves() == []
    table.key("draw 3")
    hand = table.cards("#hand .card")
    table.open(table.address, size)
    assert table.cards("#hand .card") == hand and len(hand) == 10
    assert table.cards("#hand .owed") == ["7H"]
    table.pick("KS")
    assert tab.each("#actions .main") == []  # no discard while a card is owed
    table.click("#hand .picked")
    table.pick("7H", "8H", "9H", "TH", "X")
    table.key("meld")
    assert len(tab.each("#choices button")) == 2 and moves() == ["take 3"]
    table.click("#ask form button"), table.key("onto 0")
    table.click('#choices button:has([data-card="X=JH"])')
    assert table.cards("#melds .card") == ["7H", "8H", "9H", "TH", "X=JH"]
    assert tab.value("(() => { try { localStorage } catch { return true } })()")


@in_both_browsers
def test_cards_are_shown_where_they_will_land_and_land_there(table):
    melds = ["7C 7D 7S", "9H TH JH"]
    table.serve(Game.from_position(Rules(), ["7H 8H 2C 3D", 7], "QC", melds, phase="play"))
    table.pick("7H")
    assert table.tab.each('#melds [role="button"]', "dataset.key") == ["onto 0"]
    table.pick("8H")
    assert table.tab.each('#melds [role="button"]', "dataset.key") == ["onto 1"]
    assert table.cards("#melds .landing") == ["7H", "8H"] and moves() == []
    shown = table.cards("#melds .card")
    table.press(Keys.UP, " ")
    assert table.cards("#melds .card") == shown and moves() == ["layoff 8H low", "layoff 7H low"]


def test_keys_hints_and_taking_back(table):
    table.serve(game := position())
    advised = "#pile" if scripted_agent("expert", game.rules).act(game.view(0)).depth else "#stock"
    table.press("h")
    assert table.cards(f"{advised} .better") and table.text("#verdict").endswith("Its ratings:")
    table.press("b")
    assert table.cards("#beliefs .card")
    table.press("d", "s")
    ranks = ["A23456789TJQKX".index(card[0]) for card in table.cards("#hand .card")]
    assert ranks == sorted(ranks)
    second = table.cards("#hand .card")[1]
    table.press("2", "x")
    assert moves()[:2] == ["draw", f"discard {second}"] and len(moves()) > 3
    table.click("#undo", times=2)
    assert moves() == ["draw"] and load_game(RECORD).notes["taken_back"][0]["from_move"] == 2


def test_t_takes_down_to_the_card_that_has_the_focus_on_any_keyboard(table):
    def strike(key, code):
        event = f"new KeyboardEvent('keydown', {{key: {key!r}, code: {code!r}, bubbles: true}})"
        table.tab.value(f"document.activeElement.dispatchEvent({event})")
        table.settle()

    table.serve(position())
    table.press(Keys.UP, Keys.UP, Keys.LEFT, Keys.LEFT, "t")
    assert table.cards("#pile .picked") == ["7H", "QC", "2C"] and moves() == []
    strike("\N{CYRILLIC SMALL LETTER IE}", "KeyT")
    assert moves() == ["take 3"]
    strike("é", "Digit2")  # on a French keyboard, as is the next
    assert table.cards("#hand .picked") == table.cards("#hand .card")[1:2]
    strike("m", "Semicolon")
    assert table.text("#status") == "A meld needs three cards"


def test_the_empty_stock_ends_the_round_only_at_the_second_touch(table):
    hands = ["9D", "2C 3D"]
    table.serve(Game.from_position(Rules(), hands, Game.from_position(Rules(), hands).stock))
    for size in SIZES:  # a pile of fifty
        table.tab.resize(size)
        assert table.tab.faults() == [], size
    table.press("d")
    assert table.text("#actions .main") == "End the round" and moves() == []
    table.press("d")
    assert moves() == ["draw"]


@in_both_browsers
def test_an_opponent_that_fails_can_be_asked_again(table):
    Path("moody.py").write_text(
        "import os\ndef make(rules, seed):\n"
        "    return lambda view: view.legal_moves()[-1] if os.path.exists('well') else 1 / 0\n"
    )
    table.serve(position(), "moody:make")
    table.press("d", "1", "x", "2")
    table.key("again")
    assert "moody:make failed to move" in table.text("#status") and len(moves()) == 2
    Path("well").touch()
    table.key("again")
    assert table.text("#status").startswith("Your turn") and len(moves()) > 3
    assert len(table.cards("#hand .picked")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="the working folder cannot be removed")
def test_a_game_that_cannot_be_saved_raises_an_alarm_until_it_can(table, tmp_path):
    table.serve(crowded(8), size=SMALL_PHONE)
    shutil.rmtree(tmp_path)
    table.press("d")
    assert table.tab.is_in_sight("#alarm") and "The game is not saved" in table.text("#alarm")
    assert "Saved" not in table.text("#notices")
    tmp_path.mkdir()
    table.press("1", "x")
    assert not table.tab.is_in_sight("#alarm")
    assert len(moves(tmp_path / RECORD)) > len(crowded(8).moves) + 3


@pytest.mark.slow
def test_a_restarted_command_goes_on_at_a_new_address(table):
    def start(*options):
        command = [sys.executable, "-m", "rummy_training", "play", "--web", "--no-browser"]
        server = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True)
        table.enter_context(server), table.callback(server.terminate)
        return server, re.search(r"http://127\.0\.0\.1:(\d+)/\S{20,}/", server.stdout.readline())

    server, first = start("--seed=1", "--port=0", "--save=mine.json")
    table.open(first[0])
    table.key("pile 0", times=2)
    server.terminate()
    assert "--resume mine.json" in server.communicate(timeout=60)[0] or sys.platform == "win32"
    _, second = start(f"--port={first[1]}", "--save=mine.json")
    table.tab.value("ask('state')")
    assert "open the new address" in table.text("#alarm") and second[0] != first[0]
    table.open(second[0])
    assert "you: 0, expert: 0" in table.text("#records button")
    table.click("#records button")
    table.press("1", "x")
    assert moves("mine.json")[0] == "draw" and moves("mine.json")[1].startswith("discard")


@in_both_browsers
def test_a_rounds_review_shows_one_position_until_the_player_leaves_it(table):
    table.serve(position(Rules(target=500), turns_played=296), size=PHONE)
    tab = table.tab
    table.key("pile 0"), table.pick("X"), table.key("discard")
    table.play_round()
    assert "Round over" in table.text("#status")
    tab.wait_for("reviewShown()?.is_done")
    losses = [float(text[1:]) for text in tab.each("#mistakes b")]
    assert losses == sorted(losses, reverse=True) and losses[0] > 10
    worst = review(load_game(RECORD), 0, round_number=1).mistakes[0]
    assert str(worst.played) == "discard X" and losses[0] == round(worst.loss, 1)
    assert tab.is_in_sight("#result, #actions, #mistakes")

    table.pace(NEVER), table.key("deal"), table.key("round 1")
    assert table.text("#heading").startswith("Round 1") and tab.each("#result td")
    table.key("worse"), table.pace(0)
    tab.value("ask('next')")  # as another tab would
    played = moves()
    assert table.text("#status").startswith("“Discard a joker” loses")
    assert table.cards("#hand .played") == ["X"] and table.cards("#seats .card") == [""] * 7
    better = sorted(card.split("=")[0] for card in worst.better.cards)
    assert sorted(table.cards("#hand .better")) == better
    assert len(tab.each("#log li")) == 2 and tab.each("#sheet td") == []
    assert tab.each("#hint, #undo", "disabled") == [True, True] and moves() == played
    table.key("back")
    assert table.text("#heading").startswith("Round 2") and len(moves()) > len(played)
    assert not tab.is_in_sight("#review")


@in_both_browsers
def test_the_start_screen_keeps_what_was_typed_and_deals_at_once(table):
    table.serve(size=PHONE)
    tab = table.tab
    place = tab.each("#begin", "getBoundingClientRect().toJSON()")
    table.click('[name="teams"]'), table.click("#start summary")
    assert tab.each('[name="players"]', "value") == ["4"]
    table.type("low_ace_points", "5"), table.type("target", "1,000"), table.type("jokers", "")
    table.choose("preset", "pagat"), table.choose("against 0", "greedy")
    table.type("players", "9"), table.settle()
    assert table.text("#start-error").startswith("“Players” must be a whole number from 2 to 8")
    tab.value("scrollTo(0, 0)")
    assert tab.each("#begin", "getBoundingClientRect().toJSON()") == place
    table.type("players", "8")
    table.click("#begin", times=2)
    game = load_game(RECORD)
    assert game.rules == Rules.load("pagat", players=8, teams=True, low_ace_points=5, target=1000)
    assert game.names == ("you", *["greedy"] * 7) and not Path("rummy-2.json").exists()


def test_the_old_game_waits_behind_the_start_screen(table):
    table.serve(Game(Rules(players=8), 1))
    table.pace(NEVER), table.press("d", "1", "x"), table.click("#new"), table.pace(0)
    table.tab.value("new Promise((done) => setTimeout(done, 200))")
    assert len(moves()) == 2
    table.click("#cancel")
    assert load_game(RECORD).to_play == 0


@pytest.mark.slow
def test_a_match_in_teams_against_a_name_that_is_markup(table):
    name = "&lt;b&gt;" if sys.platform == "win32" else "<img src=x onerror=a=1>"
    shutil.copy(NETWORK / "best.safetensors", name)
    table.serve(Game(Rules(), 1), name)
    assert table.tab.each(".seat .name") == [name] and table.tab.each("img") == []
    table.click("#new")
    fields = {"preset": "partners", "target": "9000", "max_rounds": "2", "max_turns": "8"}
    seats = {"seat": "1", "against 0": "greedy", "against 1": "expert", "against 2": "random"}
    for field, value in (fields | seats).items():
        table.choose(field, value)
    table.click("#begin")
    table.record = "rummy-2.json"
    assert table.tab.each(".seat:has(.partner) .name") == ["expert [B]"]
    table.play_round(), table.press("d")
    assert table.tab.each("#result tr:first-child th")[1:] == ["Melded", "Held", "Team", "Total"]
    table.key("deal"), table.play_round()
    game = load_game(table.record)
    assert game.is_over and game.names == ("random", "you", "greedy", "expert")
    assert game.rules == Rules.load("partners", target=9000, max_rounds=2, max_turns=8)
    sheet = [int(cell) for cell in table.tab.each("#sheet td")]
    assert sheet == [scores[side] for side in (0, 1) for scores in game.round_scores[::-1]]
