"""`extract_move` plays an answer in a known form, and refuses all else."""

import pytest
from reply_forms import check_replies

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.text import extract_move

TABLE = {"hands": ["5H 6H 7H 8S 8D 9C AS TD X", 7], "melds": ["6C 7C 8C", "TC TH TS"]}
DRAWING = Game.from_position(Rules(), pile="8H KC 3S QD", **TABLE).view(0)
PLAYING = Game.from_position(Rules(), pile="KC", phase="play", **TABLE).view(0)


@pytest.mark.parametrize("seed", range(12))
def test_any_move_in_any_form(seed):
    check_replies(seed)


@pytest.mark.parametrize(
    ("view", "reply", "move"),
    [
        (DRAWING, "I will draw from the stock.", "draw"),
        (DRAWING, "Move: Draw a card from the deck", "draw"),
        (DRAWING, "DRAW", "draw"),
        (DRAWING, "<|channel>thought\nMove: take 1<channel|>draw", "draw"),
        (DRAWING, "Move：take 1。", "take 1"),
        (DRAWING, "The 7H fits, Move: take 1", "take 1"),
        (DRAWING, "I will take the top four cards.", "take 4"),
        (DRAWING, "Move: take 4 from the pile", "take 4"),
        (DRAWING, "Move: take the 8 of hearts", "take 4"),
        (PLAYING, "Discard the ace of spades.", "discard AS"),
        (PLAYING, "discard as", "discard AS"),
        (PLAYING, "Discard 10♦️", "discard TD"),
        (PLAYING, "Move: discard *", "discard X"),
        (PLAYING, "Move: meld 5H, 6H, 7H", "meld 5H 6H 7H"),
        (PLAYING, "Meld 6H 7H joker as 8H", "meld 6H 7H X=8H"),
        (PLAYING, "I lay off the nine of clubs.", "layoff 9C high"),
    ],
)
def test_a_move_as_models_write_it(view, reply, move):
    assert str(extract_move(view, reply)) == move


@pytest.mark.parametrize(
    ("view", "reply", "reason"),
    [
        (DRAWING, "Move: take 3", "you would owe KC"),
        (DRAWING, "<think>I will draw.", "still thinking"),
        (PLAYING, "Move: discard 2C", "'discard 2C' is illegal"),
        (PLAYING, "Move: layoff X", "say which you mean"),
    ],
)
def test_a_refusal_says_why(view, reply, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        extract_move(view, reply)


@pytest.mark.parametrize(
    ("view", "reply"),
    [
        (DRAWING, ""),
        (DRAWING, "2"),
        (DRAWING, "Action: Draw\nSource: Discard pile (7H)"),
        (DRAWING, '{"action": "draw", "pile": "discard"}'),
        (DRAWING, '{"action": "take", "count": 4}'),
        (DRAWING, "<action>draw</action><pile>discard</pile>"),
        (DRAWING, "Move: draw (discard)"),
        (DRAWING, "Move: draw\nNein, ich nehme lieber die oberste Karte."),
        (DRAWING, "<|channel>thought\nMove: draw"),
        (DRAWING, "I will draw the QD."),
        (DRAWING, "I will draw from the discard pile."),
        (DRAWING, "I will take a card."),
        (DRAWING, "I will draw.\nMove: pass"),
        (DRAWING, "Move: take 1 from the stock"),
        (DRAWING, "Move: take 1 (8H)"),
        (DRAWING, "Move: take 2 to get the 8H"),
        (DRAWING, "I'll take the QD as well as the 3S."),
        (DRAWING, "Draw.\nThat is the lazy choice."),
        (PLAYING, "Melds: 5H 6H 7H.\nDiscard: AS"),
        (PLAYING, "I discard 9C and AS"),
        (PLAYING, "Move: discard as needed"),
        (PLAYING, "I will discard a spade."),
        (PLAYING, "I will discard the 8s."),
        (PLAYING, "Move 1: meld 5H 6H 7H\nMove 2: layoff 9C\nFinal move: discard AS"),
        (PLAYING, "I'll make a run with 5H 6H 7H. I will discard AS."),
        (PLAYING, "Move: meld 5H 6H 7H, discard AS"),
        (PLAYING, "Move: layoff 9C (low)"),
        (PLAYING, "Move: discard AS\n(typo: 9C)"),
        (PLAYING, "Move: discard AS\n*9C"),
    ],
)
def test_anything_else_is_refused_with_the_form(view, reply):
    with pytest.raises(IllegalMoveError, match='such as "Move: draw"'):
        extract_move(view, reply)


def test_a_long_reply_is_read_to_its_end():
    assert str(extract_move(DRAWING, "I could take 1. " * 10_000 + "\nMove: draw")) == "draw"
    with pytest.raises(TypeError, match="a reply is text"):
        extract_move(DRAWING, None)
