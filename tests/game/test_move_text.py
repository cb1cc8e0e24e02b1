"""Reading moves as people type them, and action ids."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Game, IllegalMoveError, Move, Rules
from rummy_env.engine.actions import ACTIONS, LOW_AT


def table(hand="8H TH JH QH 7C 7D X X 9C", melds=("5H 6H 7H", "4C 4D 4S")):
    return Game.from_position(Rules(), [hand, "2D 9S"], "2C", melds, phase="play")


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("  Discard   9c\r\n", "discard 9C"),
        ("discard 10♥\ufe0f", "discard TH"),
        ("`discard joker`.", "discard X"),
        ("**discard 9C**", "discard 9C"),
        ("MELD q♡, 10h,jh", "meld TH JH QH"),
        ("meld X 7D 7C", "meld 7C 7D X"),
        ("meld 7C X=7 7D", "meld 7C 7D X"),
        ("meld x 7c x", "meld 7C X X"),
        ("meld TH X 8H", "meld 8H X=9H TH"),
        ("meld JH x = kh QH", "meld JH QH X=KH"),
        ("meld X=10 JH QH", "meld X=TH JH QH"),
        ("lay off 8h", "layoff 8H high"),
        ("lay-off high 8H", "layoff 8H high"),
        ("layoff X=4H", "layoff X=4H low"),
        ("layoff X=4H set", "layoff X=4 set"),
        ("layoff x high", "layoff X=8H high"),
    ],
)
def test_typed_moves(typed, written):
    assert str(table().view(0).parse(typed)) == written


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("layoff X", "say which you mean"),
        ("meld JH QH X", "'meld X=TH JH QH' or 'meld JH QH X=KH'"),
        ("dicsard 9C", "did you mean 'discard'"),
        ("", "not a move"),
        ("discard 1C", "'1C' is not a card"),
        ("discard 9C 8H", "one card"),
        ("meld 7C 7D", "three cards"),
        ("take 0", "from 1 up"),
        ("take -1", "from 1 up"),
        ("draw 2", "stands alone"),
        ("layoff 8H low high", "one card"),
        ("meld " + "X " * 10**6, "at most 500 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_unreadable_moves(typed, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        table().play(typed)


def test_a_pickup_is_read_as_a_number():
    assert [Move.parse(text).depth for text in ("take", "TAKE2", "take 10")] == [1, 2, 10]


@pytest.mark.parametrize(
    ("typed", "moves"),
    [
        ("meld QH JH TH X 8H", "meld 8H X=9H TH, layoff JH high, layoff QH high"),
        ("meld X 7C X 7D", "meld 7C 7D X, layoff X=7 set"),
        ("discard 9c", "discard 9C"),
    ],
)
def test_a_long_meld_becomes_a_meld_and_layoffs(typed, moves):
    assert ", ".join(map(str, table().view(0).parse_line(typed))) == moves


def test_a_long_meld_is_refused_whole():
    with pytest.raises(IllegalMoveError, match="ends with a discard"):
        table("TH JH QH KH").view(0).parse_line("meld TH JH QH KH")


def test_several_layoffs_are_read_in_every_order():
    melds = ["7C 7D 7S", "9H TH JH"]
    view = Game.from_position(Rules(), ["7H 8H 2C", 3], melds=melds, phase="play").view(0)
    assert {", ".join(map(str, line)) for line in view.readings("layoff 7H 8H")} == {
        "layoff 7H set, layoff 8H low",
        "layoff 8H low, layoff 7H low",
    }
    with pytest.raises(IllegalMoveError, match="say which"):
        view.parse_line("layoff 7H 8H")


def test_a_seat_that_is_not_to_move_has_no_moves():
    view = table().view(1)
    assert view.legal_moves() == [] and not view.action_mask.any()
    for read, text in ((view.parse, "discard 9C"), (view.parse_line, "meld 8H X TH JH")):
        with pytest.raises(IllegalMoveError, match="seat 0's turn"):
            read(text)


def test_every_action_has_its_own_text():
    game = table()
    moves = [game.move(action) for action in (*range(54), *range(LOW_AT, ACTIONS))]
    assert len({str(move) for move in moves}) == len(moves)
    for move in moves:
        assert Move.parse(str(move).lower()) == eval(repr(move)) == move
        assert game.move(game.action_id(str(move).lower())) == move


def test_pickups_tell_copies_apart():
    game = Game.from_position(Rules(packs=2), [7, 7], "X 4C X X 4C X")
    ids = [game.action_id(f"take {depth}") for depth in range(1, 7)]
    assert len(set(ids)) == 6
    assert [game.move(np.int32(action)).depth for action in ids] == [1, 2, 3, 4, 5, 6]
    with pytest.raises(IllegalMoveError, match="holds only 6"):
        game.action_id("take 7")
    with pytest.raises(IllegalMoveError, match="a second 4C, which the pile lacks"):
        Game.from_position(Rules(), [7, 7], "4C").move(ids[4])


@pytest.mark.parametrize("action", [-1, ACTIONS, 10**5000, 1.0, True, "3", None], ids=type)
def test_a_bad_action_id_is_refused(action):
    with pytest.raises((ValueError, TypeError), match="an action id must be"):
        table().move(action)


@pytest.mark.parametrize("move", [3, None, b"draw", ["draw"], np.zeros(3)], ids=type)
def test_only_moves_and_text_can_be_played(move):
    with pytest.raises(TypeError, match="a Move or its text"):
        table().play(move)


WORDS = "draw take meld meld layoff discard low high set X X= X=7 X=9H X=AH AH 8H TH 7C 10 0 ♥ , ="
TEXTS = st.text(max_size=20) | st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["", "meld ", "layoff ", "take "]), TEXTS)
def test_any_text_is_a_legal_move_or_a_clear_refusal(verb, text):
    game = table()
    with contextlib.suppress(IllegalMoveError):
        for move in game.view(0).parse_line(verb + text):
            assert move in game.legal_moves()
            game.play(move)
