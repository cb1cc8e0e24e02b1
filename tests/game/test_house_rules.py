"""Each house rule in a position that shows it. The reference model checks them in combination."""

import json
import random
from collections import Counter

import pytest

from reference_model import Model, Run, Set
from rummy_env import Ending, Game, IllegalMoveError, Rules
from rummy_env.options import OPTIONS
from rummy_env.random_rules import values_of

EACH = [
    (name, value)
    for name, option in OPTIONS.items()
    for value in values_of(option)
    if option.is_house_rule(value)
]


def played(game, *moves):
    for move in moves:
        game.play(move)
    return game


def refusal(game, move):
    with pytest.raises(IllegalMoveError) as caught:
        game.play(move)
    return str(caught.value)


def without_stock(rules, hands, pile=None, **position):
    """Every card that is in no hand lies in the pile or, if that is named, with seat 1."""
    rest = " ".join(
        Game.from_position(rules.replace(empty_stock="play_on"), hands, pile or "").stock
    )
    if pile is not None:
        hands = [hands[0], f"{hands[1]} {rest}", *hands[2:]]
    return Game.from_position(rules, hands, rest if pile is None else pile, **position)


@pytest.mark.parametrize(
    ("options", "melds", "in_hand"),
    [
        ({}, (25, 35, 45, 25, 25), 30),
        ({"ace_points": 11}, (21, 31, 33, 25, 25), 26),
        ({"low_ace_points": 5}, (15, 35, 45, 25, 25), 30),
        ({"ace_points": 20, "scoring": "pips"}, (6, 40, 60, 20, 29), 35),
        ({"joker_points": 0}, (25, 35, 45, 10, 10), 15),
        ({"joker_points": "card", "scoring": "pips"}, (6, 35, 45, 6, 21), 30),
        ({"counting": "hands", "ace_points": 1}, (0, 0, 0, 0, 0), 16),
    ],
)
def test_what_cards_count(options, melds, in_hand):
    rules = Rules(**options)
    texts = "AH 2H 3H", "QS KS AS", "AC AD AH", "X=AH 2H 3H", "7C 7D X"
    for text, points in zip(texts, melds, strict=True):
        game = Game.from_position(rules, [text.replace("=AH", "") + " 9D", 3], phase="play")
        assert played(game, f"meld {text}").points[0] == points
        assert Game.from_position(rules, [3, 3], melds=[text], scorers=[0]).points[0] == points
    assert Game.from_position(rules, ["AC X", 3]).view(0).hand_points == in_hand


def test_low_aces():
    rules = Rules(high_ace=False)
    game = Game.from_position(rules, ["QS KS AS AH X 2C", 3], melds=["JH QH KH"], phase="play")
    for move in ("meld QS KS AS", "layoff AH high", "layoff X=AH high", "meld QS KS X=AS"):
        assert "nothing goes above a king" in refusal(game, move)
    assert str(game.parse("meld qs ks x")) == "meld X=JS QS KS"
    with pytest.raises(ValueError, match="high_ace"):
        Game.from_position(rules, [3, 3], melds=["QS KS AS"])


def test_only_the_top_card():
    game = Game.from_position(Rules(pickup="top"), ["8S 8D 2C", 3], "8H KC")
    assert list(map(str, game.legal_moves())) == ["draw", "take 1"]
    assert "only the top card" in refusal(game, "take 2")


def test_an_owed_card_waits_for_the_first_meld():
    rules, table = Rules(layoffs="after_meld"), {"melds": ["5H 6H 7H"], "scorers": [1]}
    game = Game.from_position(rules, ["KS KD 2C", 3], "8H 4C", **table)
    assert "without making a meld first" in refusal(game, "take 2")
    game = played(Game.from_position(rules, ["KS KD 2C", 3], "8H KC", **table), "take 2")
    assert game.yet_to_meld == (0,)
    assert "once you have made a meld" in refusal(game, "layoff 8H")
    assert played(game, "meld KC KD KS", "layoff 8H").yet_to_meld == ()
    with pytest.raises(ValueError, match="say who has melded"):
        Game.from_position(rules, [3, 3], melds=["5H 6H 7H"])


def test_pickups_before_a_first_meld_agree_with_the_reference_model():
    """Few ranks and two packs, so that a card is often wanted in the meld and as a bridge."""
    rng, waits = random.Random(0), 0
    cards = [rank + suit for rank in "89TK" for suit in "CDHS"] * 2 + ["X", "X"]
    for _ in range(1500):
        rules = Rules(packs=2, layoffs="after_meld", final_discard=rng.random() < 0.5)
        drawn = rng.sample(cards, rng.randint(4, 7))
        hand, pile = drawn[2:], drawn[:2]
        melds = {
            "5H 6H 7H": Run("H", 4, 6),
            "5S 6S 7S": Run("S", 4, 6),
            "2C 2D 2H": Set("2", "CDH", 3),
        }
        game = Game.from_position(rules, [hand, ["3C"]], pile, [*melds], yet_to_meld=[0])
        model = Model(rules.to_dict(), lambda _: cards, None)
        model.hands[0], model.pile, model.table = hand, [*pile], tuple(melds.values())
        assert ({str(move) for move in game.legal_moves()}, set()) == model.legal_moves(), drawn
        if "take 2" in model.legal_moves()[0]:
            played(game, "take 2"), model.play("take 2")
            assert {str(move) for move in game.legal_moves()} == model.legal_moves()[0], drawn
            waits += not any(pile[0] in move.cards for move in game.legal_moves())
            assert game.view(1).sample_game(0).legal_moves()
    assert waits > 20


def test_a_reshuffle_keeps_the_top_card_and_happens_only_so_often():
    game = without_stock(Rules(reshuffles=1, empty_stock="stop"), ["2C 9D", "3C"], "KH 5S 7D")
    assert not game.draw_ends_round and "shuffle it into a new stock" in str(game.view(0))
    game.play("draw")
    assert (game.pile, game.reshuffled, game.reshuffles_left) == (("7D",), ("5S", "KH"), 0)
    assert {*game.view(0).history[-1].cards, *game.stock} == {"KH", "5S"}
    assert played(game, "discard 2C", "draw", "discard 3C").ending == Ending.NO_STOCK
    assert Game.from_json(game.to_json()).hands == game.hands


def test_a_pile_of_one_is_not_reshuffled():
    game = without_stock(Rules(reshuffles=3), ["2C 9D", "3C"], "7D")
    assert game.draw_ends_round and played(game, "draw").ending == Ending.NO_STOCK


def test_a_new_stock_is_in_even_order_and_samples_keep_to_its_cards():
    def after(seed):
        rules = Rules(players=3, reshuffles=1)
        return played(
            without_stock(rules, ["2C", "3C", "4C 4D"], "KH 5S X 9S 7D", seed=seed), "draw"
        )

    orders = Counter(after(seed).stock for seed in range(720))
    assert len(orders) == 24 and sum((n - 30) ** 2 / 30 for n in orders.values()) < 52  # p = 0.0005
    stocks = {after(0).view(2).sample_game(seed).stock for seed in range(300)}
    assert stocks == set(orders)
    with pytest.raises(ValueError, match="reshuffles"):
        after(0).view(2).sample_game(0, history=True)


@pytest.mark.parametrize(
    ("hands", "scores"),
    [(["2C", "KH QH", "AS"], (25, 0, 0)), (["2C", "3C", "AS"], (0, 0, 0))],
)
def test_counting_hands_when_nobody_goes_out(hands, scores):
    rules = Rules(players=3, counting="hands", going_out_bonus=20, max_turns=1)
    game = Game.from_position(rules, [hands[0] + " 9D", *hands[1:]], phase="play")
    assert played(game, "discard 9D").scores == scores


def test_going_out_wins_even_against_a_hand_that_counts_nothing():
    rules = Rules(players=3, counting="hands", going_out_bonus=20, joker_points=0)
    game = Game.from_position(rules, ["9D", "X", "KS"], phase="play")
    assert played(game, "discard 9D").scores == (30, 0, 0)


def test_partners_score_win_and_forfeit_together():
    rules = Rules.load("partners", going_out_bonus=10)
    game = Game.from_position(rules, ["9D", "KS", "2C", "AH"], phase="play", points=[15, 0, 30, 45])
    quitter = game.copy()
    assert (played(game, "discard 9D").scores, game.winners) == ((50, 20, 50, 20), (0, 2))
    assert "Winners: seat 0 (you) [A], seat 2 [A], with 50" in " ".join(str(game.view(0)).split())
    quitter.forfeit()
    assert (quitter.scores, quitter.winners) == ((-420, 0, -420, 0), (1, 3))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"teams": True}, "teams need players=4, 6 or 8, not 2"),
        ({"teams": True, "players": 4, "counting": "hands"}, "teams need counting='melds'"),
        ({"joker_points": "cards"}, "joker_points must be a whole number from 0 to 50 or 'card'"),
        ({"ace_points": 0}, "ace_points must be"),
        ({"low_ace_points": True}, "low_ace_points must be"),
        ({"reshufles": 1}, "reshuffles"),
    ],
)
def test_a_bad_option_gets_one_line_that_names_it(options, words):
    with pytest.raises(ValueError, match=words) as caught:
        Rules.from_dict(options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(("name", "value"), EACH)
def test_each_is_described_and_is_in_a_record_only_if_it_is_used(name, value):
    usual = Rules(players=4)
    rules = usual.replace(**{name: value})
    assert rules.house_rules == {name: value} and rules.describe() != usual.describe()
    older, newer = (json.loads(Game(each, 0).to_json())["rules"] for each in (usual, rules))
    assert len(older) == 13 and newer == older | rules.house_rules
