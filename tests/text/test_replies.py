"""`extract_move` plays what a reply chooses, and nothing that it only mentions."""

import pytest
from reply_forms import check_replies

from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.text import extract_move

TABLE = {"hands": ["5H 6H 7H 8S 8D 9C AS TD X", 7], "melds": ["6C 7C 8C", "TC TH TS"]}
DRAWING = Game.from_position(Rules(), pile="8H KC 3S QD", **TABLE).view(0)
PLAYING = Game.from_position(Rules(), pile="KC", phase="play", **TABLE).view(0)


@pytest.mark.parametrize("seed", range(40))
def test_any_move_in_any_form(seed):
    check_replies(seed)


@pytest.mark.parametrize(
    ("view", "reply", "move"),
    [
        (DRAWING, "I will draw a card from the stock.", "draw"),
        (DRAWING, "I'm drawing from the deck.", "draw"),
        (DRAWING, "Take the top card from the stock", "draw"),
        (DRAWING, "I will draw from the discard pile.", "take 1"),
        (DRAWING, "I'll draw the queen of diamonds from the pile.", "take 1"),
        (DRAWING, "Pick up the top card.", "take 1"),
        (DRAWING, "I take the top four cards, then meld 8H 8S 8D.", "take 4"),
        (DRAWING, "Move: take the 8 of hearts", "take 4"),
        (DRAWING, "DRAW", "draw"),
        (DRAWING, "I will draw. Then I will discard 9C.", "draw"),
        (DRAWING, "Move: draw\nTaking the QD would be bad.", "draw"),
        (DRAWING, "Move: <draw>", "draw"),
        (DRAWING, '{"action": "take", "count": 4}', "take 4"),
        (DRAWING, "Move: take QD 3S KC 8H", "take 4"),
        (DRAWING, "Move: take 4 (down to 8H)", "take 4"),
        (DRAWING, "Move: draw\n\nIf the card is useless I will discard it.", "draw"),
        (DRAWING, "Drawing from the stock is the best option here.", "draw"),
        (PLAYING, "Move: meld 5H 6H 7H (15 points)", "meld 5H 6H 7H"),
        (PLAYING, "Move: meld run 5H 6H 7H, discard AS", "meld 5H 6H 7H"),
        (PLAYING, "No melds help, so discard 9C.", "discard 9C"),
        (PLAYING, "I discard the ace of spades.", "discard AS"),
        (PLAYING, "discard as", "discard AS"),
        (PLAYING, "I will discard 9C as it is of no use.", "discard 9C"),
        (PLAYING, "Discard 10♦️", "discard TD"),
        (PLAYING, "Discard the Ten of Diamonds from my hand!", "discard TD"),
        (PLAYING, "I throw away the joker.", "discard X"),
        (PLAYING, "I will meld the five, six and seven of hearts.", "meld 5H 6H 7H"),
        (PLAYING, "Move: meld 5H, 6H, and 7H", "meld 5H 6H 7H"),
        (PLAYING, "I'll meld 8S 8D joker and discard AS.", "meld 8D 8S X"),
        (PLAYING, "Meld 6H 7H joker as 8H", "meld 6H 7H X=8H"),
        (PLAYING, "I lay off the nine of clubs on the run.", "layoff 9C high"),
        (PLAYING, "Move: lay off 9C on 6C 7C 8C", "layoff 9C high"),
        (PLAYING, "Lay off TD on the set", "layoff TD set"),
        (PLAYING, '{"action": "meld", "cards": ["5H", "6H", "7H"]}', "meld 5H 6H 7H"),
    ],
)
def test_moves_in_words(view, reply, move):
    assert str(extract_move(view, reply)) == move


@pytest.mark.parametrize(
    ("view", "reply", "reason"),
    [
        (DRAWING, "", "does not clearly choose"),
        (DRAWING, "2", "does not clearly choose"),
        (DRAWING, "I will draw the QD.", "does not agree"),
        (DRAWING, "I will take the 4.", "does not clearly choose"),
        (DRAWING, "I will take a card.", "does not clearly choose"),
        (DRAWING, "Move: draw\nMove: take 1", "'draw' and 'take 1'"),
        (DRAWING, "I will draw.\nMove: pass", "is not a move"),
        (DRAWING, "Move: take 3", "you would owe KC"),
        (DRAWING, "<think>I will draw.", "still thinking"),
        (PLAYING, "Move: discard 2C", "2C"),
        (PLAYING, "I discard 9C and AS", "needs one card"),
        (PLAYING, "Move: discard as needed", "is not a card"),
        (PLAYING, "Lay off TD on the run.", "fits on no run"),
        (PLAYING, "Move: layoff X", "say which you mean"),
    ],
)
def test_a_refusal_says_why(view, reply, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        extract_move(view, reply)


@pytest.mark.parametrize(
    ("view", "reply"),
    [
        (PLAYING, "I will discard a spade."),
        (PLAYING, "I will discard as"),
        (PLAYING, "I will discard the 8s."),
        (PLAYING, "Move 1: meld 5H 6H 7H\nMove 2: layoff 9C\nFinal move: discard AS"),
        (PLAYING, "I'll make a run with 5H 6H 7H. I will discard AS."),
        (PLAYING, "I will discard AS (after melding 5H 6H 7H)."),
        (PLAYING, "Move: layoff 9C (low)"),
        (PLAYING, "Move: discard AS\n(typo: 9C)"),
        (PLAYING, "Move: discard AS\n*9C"),
        (PLAYING, "Move: discard AS (illegal)"),
        (PLAYING, "Move: layoff X=5C low\nBetter: layoff X=5C high"),
        (DRAWING, "Move: draw\nBetter: draw from the pile"),
        (DRAWING, "Move: draw (from the pile)"),
        (DRAWING, "I'll draw a card: the QD on top of the pile."),
        (DRAWING, "Move: take 1 (from the stock)"),
        (DRAWING, "I go to the stock. I'll take the top card."),
        (DRAWING, "Move: take 1 (8H)"),
        (DRAWING, "Move: take 2 to get the 8H"),
        (DRAWING, "I'll pick up the top card and the one under it."),
        (DRAWING, "I'll take the QD as well as the 3S."),
        (DRAWING, "Let's take 1 as the baseline."),
        (DRAWING, "Take 1, for example, gives a pair."),
        (DRAWING, "Draw.\nThat is the lazy choice."),
    ],
)
def test_other_words_can_make_it_another_move(view, reply):
    with pytest.raises(IllegalMoveError):
        extract_move(view, reply)


def test_a_long_reply_is_read_to_its_end():
    assert str(extract_move(DRAWING, "I could take 1. " * 10_000 + "\nMove: draw")) == "draw"
    with pytest.raises(TypeError, match="a reply is text"):
        extract_move(DRAWING, None)
