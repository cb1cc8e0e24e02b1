import re

import numpy as np
import pytest
from table_games import owing, played

from rummy_env import Game, Rules
from rummy_env.cards import CARD_TEXTS
from rummy_env.render.picture import card_picture, table_picture
from rummy_env.render.scene import scene_of
from rummy_env.render.text import table_text


def crowded(where):
    """Eight players, with all but a few cards of two packs in the pile, a hand or melds."""
    rules, deck = Rules(players=8), [*CARD_TEXTS[:48], "X", "X"] * 2
    if where == "pile":
        return Game.from_position(rules, [1] * 8, pile=deck)
    if where == "hand":
        return Game.from_position(rules, [deck] + [1] * 7)
    melds = [CARD_TEXTS[low + suit :: 4][:3] for low in range(0, 48, 12) for suit in range(4)] * 2
    return Game.from_position(rules, [1] * 8, melds=melds, scorers=[[5, 6, 7]] * 32)


def test_a_view_reads_as_the_table():
    assert str(owing().view(0)) == (
        "One round. At most 300 more turns.\n"
        "\n"
        "  Player        Cards  Melded  Total  Known to hold\n"
        "> seat 0 (you)      4       5      0  2C 9H\n"
        "  seat 1            3      25      0  KS\n"
        "\n"
        "Melds  4H 5H X=6H 7H  by seat 1; 4H by seat 0 (you)\n"
        "Stock  42 cards\n"
        "Pile   JC (top)\n"
        "Hand   2C 4C 8H 9H\n"
        "\n"
        "Your turn. 9H is owed: it must be played before the discard."
    )


def test_each_pile_card_stands_over_the_take_that_reaches_it():
    game = Game.from_position(Rules(), ["8S 8D 2C", 3], pile="8H X TS")
    assert "Pile   8H  X TS (top)\ndepth   3  2  1\n" in table_text(game)
    assert "Pile    8♥   X 10♠ (top)\ndepth    3   2   1\n" in table_text(game, unicode=True)


def test_colour_changes_nothing_else():
    coloured = table_text(owing(), colour=True, unicode=True)
    assert "\x1b[31;107m9♥" in coloured and "\x1b[30;107m2♣" in coloured
    assert re.sub("\x1b.*?m", "", coloured) == table_text(owing(), unicode=True)


@pytest.mark.parametrize("where", ["pile", "hand", "melds"])
def test_a_crowded_table_keeps_its_size(where):
    game = crowded(where)
    game.names = ["a very long name " * 9] * 8
    for table in (game, game.view(0)):
        assert table_text(table).isascii()
        for unicode in (False, True):
            assert max(map(len, table_text(table, unicode=unicode).splitlines())) < 80
    picture, usual = table_picture(game), table_picture(Game(game.rules, 0))
    assert picture.shape == usual.shape
    for margin in (np.s_[:, -10:], np.s_[-35:-32]):
        assert (picture[margin] == usual[margin]).all()


def test_unseen_cards_change_neither_text_nor_picture():
    game = played().rewind(20)
    view = game.view(1)
    other = view.sample_game(3)
    assert other.hands != game.hands
    assert str(other.view(1)) == str(view)
    assert np.array_equal(table_picture(other.view(1)), table_picture(view))
    assert not np.array_equal(table_picture(other), table_picture(game))


def test_turning_hands_over_shows_what_the_view_shows():
    for moves in range(0, 40, 5):
        game = played().rewind(moves)
        for seat in range(3):
            turned, seen = scene_of(game).seen_by(seat), scene_of(game.view(seat))
            assert [s.cards for s in turned.seats] == [s.cards for s in seen.seats]


@pytest.mark.parametrize("players", range(2, 9))
def test_a_picture_is_a_video_frame(players):
    picture = table_picture(Game(Rules(players=players), 0).view(0))
    assert picture.dtype == np.uint8 and picture.shape[2] == 3 and picture.flags.writeable
    assert picture.shape[0] % 16 == picture.shape[1] % 16 == 0


def test_every_card_can_be_told_from_its_uncovered_strip():
    cards = [None, *CARD_TEXTS, "X=5H", "X=5S", "X=6H"]
    strips = {card_picture(card, 1.0).crop((0, 0, 22, 66)).tobytes() for card in cards}
    assert len(strips) == len(cards)


@pytest.mark.parametrize(
    ("rules", "position", "move", "ending"),
    [
        (Rules(), {"hands": ["2C", "KS"], "phase": "play"}, "discard 2C", "seat 0 went out"),
        (Rules(max_turns=1), {"hands": ["2C 3C", "KS"], "phase": "play"}, "discard 2C", "no turns"),
        (Rules(), {"hands": ["2C", 52], "pile": "KS"}, "draw", "the stock ran out"),
    ],
)
def test_the_ending_is_named(rules, position, move, ending):
    game = Game.from_position(rules, **position)
    game.play(move)
    assert re.search(f"Game over: {ending}.* Winner: seat 0", table_text(game))


def test_only_a_table_is_drawn():
    with pytest.raises(TypeError, match="View or a Game"):
        table_text("8H")
