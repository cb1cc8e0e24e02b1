"""The replay page, driven with real keys and clicks in a headless browser."""

import re
from itertools import pairwise

import numpy as np
import pytest
from browser_tab import SIZES, in_both_browsers
from selenium.webdriver import Keys
from table_games import MATCH, played

from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_env.record import save_game
from rummy_training import review
from rummy_training.cli import main
from rummy_training.play.advice import Adviser
from rummy_training.play.frames import frames_of
from rummy_training.play.words import to_do

MARKUP = ["</script><script>a=1", "<img src=x onerror=a=1>", "{{7*7}} &amp; \"'<!--"]


@pytest.fixture
def show(browser, tmp_path):
    """Opens a game's page. Afterwards it must have raised nothing and fetched nothing."""
    record, page = tmp_path / "game.json", tmp_path / "game.html"

    def show(game, *options, size=SIZES[-1]):
        save_game(game, record)
        assert main(["replay", str(record), "--html", str(page), *options]) == 0
        browser.open(page, size)
        return browser

    yield show
    assert browser.leave() == ([], [])


def moves_shown(tab):
    return int(tab.each("#counter")[0].split()[0])


def hand(tab, seat):
    return tuple(tab.each(f".seat:nth-child({seat + 1}) .card", "dataset.card"))


@pytest.mark.slow
def test_keys_buttons_slider_and_chart_move_through_the_game(show):
    game = played()
    tab, total = show(game), len(game.moves)
    tab.press(Keys.LEFT, *[Keys.RIGHT] * 21, Keys.LEFT)
    then = game.rewind(20)
    assert moves_shown(tab) == 20
    assert tuple(hand(tab, seat) for seat in range(3)) == then.hands
    assert tuple(tab.each("#pile .card", "dataset.card")) == then.pile
    assert tab.each("#melds .card", "dataset.card") == [c for m in then.melds for c in m.cards]
    tab.press(Keys.PAGE_DOWN)
    assert "Round 2" in tab.each("#heading")[0]
    tab.press(Keys.END, Keys.RIGHT)
    assert moves_shown(tab) == total and "Winner" in tab.each("#status")[0]
    assert tab.each("#result td:last-child") == list(map(str, game.scores))
    for control in ("#slider", "#chart"):
        tab.click('[data-key="Home"]')
        assert moves_shown(tab) == 0
        tab.click(control)
        assert 0.4 < moves_shown(tab) / total < 0.6
    heights = tab.each("#chart polyline", "points[e.points.length - 1].y")
    assert len(heights) == 3 and heights.index(min(heights)) in game.winners


@pytest.mark.slow
def test_space_plays_and_pauses(show):
    tab = show(played())
    tab.press(" ")
    tab.wait_for("at > 0")
    assert moves_shown(tab) > 0 and tab.each("#play") == ["Pause"]
    tab.press(" ")
    assert tab.each("#play") == ["Play"]


def test_a_seat_sees_no_other_hand_draw_or_preference(show):
    game = Game(Rules(), 1)
    game.play("draw")
    tab = show(game, "--seat", "1", "--agent", "expert")
    tab.press(Keys.RIGHT)
    assert hand(tab, 0) == ("",) * 8 and hand(tab, 1) == game.hands[1]
    assert tab.each("#caption") == ["seat 0 drew from the stock."] and not tab.each(
        "#preferences li"
    )
    assert tab.each("#viewer option") == ["Seen by seat 1"]
    show(game, "--agent", "expert").press(Keys.RIGHT)
    assert hand(tab, 0) == game.hands[0] and tab.each("#preferences li")
    assert tab.each(".fresh", "dataset.card") == [game.rewind().stock[0]]


def test_the_agents_differences_are_marked_and_found(show):
    frames = frames_of(played(), Adviser("expert", MATCH))
    differing = [frame for frame in frames if frame.opinion and frame.opinion.differs]
    tab = show(played(), "--agent", "expert")
    assert len(tab.each("#marks i")) == len(differing)
    tab.press("d")
    tab.click("#next-difference")
    second = [frame for frame in differing if frame.moves][1]
    assert moves_shown(tab) == second.moves
    choice, made = (to_do(m, second.scene) for m in (second.opinion.choice, second.opinion.played))
    assert tab.each("#verdict") == [f"expert would {choice}, not {made}."]
    assert tab.each("#preferences b") == ["played"]


def test_names_stay_text(show):
    game = played()
    game.names = MARKUP
    tab = show(game)
    tab.press(Keys.END)
    assert tab.each("#result .name") == tab.each("#legend .name") == MARKUP
    assert tab.each("option")[1:] == [f"Seen by {name}" for name in MARKUP]
    assert tab.value("typeof a") == "undefined" and not tab.each("img")


@in_both_browsers
def test_every_card_and_name_can_be_read_at_every_size(show, browser):
    game = played(Rules(players=8, teams=True, max_turns=40), "random")
    game.names = ["W" * 60] * 8
    show(game, "--agent", "expert")
    assert browser.each("#legend b") == browser.each(".seat .name")
    assert browser.each("#legend b")[1].endswith("W 1 [B]")
    for size in SIZES:
        browser.resize(size)
        place = browser.each("#next-difference", "getBoundingClientRect().toJSON()")
        for keys in ([Keys.HOME, "d"], [Keys.END], [Keys.LEFT]):
            browser.press(*keys)
            assert browser.faults() == [] and browser.is_in_sight("#caption"), size
            assert browser.each("#next-difference", "getBoundingClientRect().toJSON()") == place


def test_the_charts_rounds_are_labelled_apart(show):
    tab = show(played(Rules(players=8, target=300)))
    boxes = tab.each("#chart text:not([text-anchor])", "getBoundingClientRect().toJSON()")
    assert len(boxes) > 3 and all(a["right"] < b["left"] for a, b in pairwise(boxes))


def test_beliefs_are_shown_with_the_movers_view_alone(show):
    game = played()
    tab, view = show(game, "--agent", "champion-v2", "--round", "1"), game.rewind(12).view
    tab.press(*[Keys.RIGHT] * 12)
    mover = view(0).to_play
    beliefs = scripted_agent("champion-v2", game.rules).beliefs.of(view(mover))
    clockwise = [beliefs[(mover + step) % 3] for step in (1, 2)]
    likeliest = [pair for cards in clockwise for pair in list(cards.items())[:7]]
    assert tab.each("#beliefs .card", "dataset.card") == [card for card, _ in likeliest]
    assert tab.each("#beliefs figcaption") == [f"{chance:.0%}" for _, chance in likeliest]
    tab.press(*["v"] * (1 + (mover + 1) % 3))
    assert tab.each("#beliefs .card") == []


@pytest.mark.slow
def test_a_reviews_losses_stand_along_the_slider(show):
    game = played(Rules(max_turns=6), "random", 3)
    game.names = MARKUP[:2]
    tab, mistakes = show(game, "--review"), [m for s in (0, 1) for m in review(game, s).mistakes]
    mistakes.sort(key=lambda move: move.number)
    heights = np.array(tab.each("#losses i", "getBoundingClientRect().height"))
    assert heights.argmax() == np.argmax([move.loss for move in mistakes])
    place = tab.each("#next-mistake", "getBoundingClientRect().toJSON()")
    for move in mistakes:
        tab.press(Keys.HOME) if move.number == 1 else tab.click("#next-mistake")
        assert moves_shown(tab) == move.number - 1
        assert f"loses {move.loss:.1f} points" in tab.each("#price")[0]
        assert not re.search(r"layoff|\bX\b|\b[2-9TJQKA][CDHS]\b", tab.each("#price")[0])
        assert tab.each("#next-mistake", "getBoundingClientRect().toJSON()") == place
    tab.press("v")
    assert len(tab.each("#losses i")) == len(review(game, 0).mistakes) < len(mistakes)
