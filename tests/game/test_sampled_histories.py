"""`View.sample_game(history=True)`: other hidden cards under the same moves."""

import pickle
import random
from collections import Counter

import pytest

from reference_check import random_deck, random_rules, random_style
from rummy_env import Game, Rules


def positions(seed, most=250):
    rng = random.Random(seed)
    rules, style = random_rules(rng), random_style(rng)
    rules = rules.replace(reshuffles=0)
    game = Game(rules, seed, [random_deck(rules, rng)] * rng.randint(0, 1))
    for number in range(most):
        if number == 9 and seed % 3 == 0:
            game = game.view(0).sample_game(seed)  # go on from a position
        if game.is_over:
            break
        if number % 40 == seed % 40:
            yield game
        moves = game.legal_moves()
        game.play(rng.choices(moves, [style[move.kind] for move in moves])[0])
    if not game.is_over:
        game.forfeit()
    yield game


@pytest.mark.parametrize("seed", range(30))
def test_a_sample_gives_the_same_view_and_replays_from_its_record(seed):
    for number, game in enumerate(positions(seed)):
        view = game.view((seed + number) % game.rules.players)
        if game.rules.counting == "hands" and game.round_scores:
            with pytest.raises(ValueError, match="counting='hands'"):
                view.sample_game(number, history=True)
            return
        sample = view.sample_game(number, history=True)
        assert sample.view(view.seat) == view and sample.moves == game.moves
        assert bool(sample.legal_moves()) != game.is_over
    again = Game.from_json(sample.to_json())
    assert (again.hands, again.stock, again.scores) == (sample.hands, sample.stock, game.scores)


def test_a_sample_depends_on_the_view_and_the_seed_alone():
    *_, game = positions(4, most=30)
    view = game.view(1)
    other = view.sample_game(1, history=True)
    assert other.hands != game.hands
    views = view, other.view(1), pickle.loads(pickle.dumps(view))
    assert len({each.sample_game(2, history=True).to_json() for each in views}) == 1


def test_discarding_the_card_just_taken_shows_its_twin():
    game = Game.from_position(Rules(), ["2C 3C", "X 9D 4S"], "X", to_play=1)
    game.play("take 1")
    game.play("discard X")
    assert all("X" in game.view(0).sample_game(seed, history=True).hands[1] for seed in range(20))


def test_a_seat_that_owes_a_card_holds_what_it_needs():
    game = Game.from_position(Rules(jokers=0), ["AC AD KH", "2H 3H 9D 9S 4C"], "AH 5S", to_play=1)
    game.play("take 2")
    for seed in range(5):
        assert {"2H", "3H"} <= set(game.view(0).sample_game(seed, history=True).hands[1])


def test_unseen_cards_are_spread_evenly_and_so_is_when_a_shown_card_came():
    game = Game(Rules(jokers=0), seed=1)
    for _ in range(2):
        game.play("draw")
        game.play(game.legal_moves()[0])
    samples = [game.view(0).sample_game(seed, history=True) for seed in range(1200)]
    held = Counter(card for sample in samples for card in sample.hands[1])
    assert len(held) == 42
    assert sum((n - 200) ** 2 / 200 for n in held.values()) < 77  # p = 0.0005
    just_drawn = sum(sample.view(1).history[-2].cards == game.pile[-1:] for sample in samples)
    assert 110 < just_drawn < 190  # one of eight cards: 150, with a deviation of 11
