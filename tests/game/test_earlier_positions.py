"""Rewinding, each round's last position, and how it ended."""

import random

import pytest

from rummy_env import Ending, Game, Rules


def played(rules, seed=3):
    game, rng = Game(rules, seed), random.Random(seed)
    while not game.is_over:
        game.play(rng.choice(game.legal_moves()))
    return game


def test_rewinding_gives_the_game_as_it_was():
    record = played(Rules(players=3, target=50, max_turns=6, max_rounds=4))
    game = Game(record.rules, record.seed)
    for number, move in enumerate(record.moves):
        earlier = record.rewind(number)
        assert (earlier.to_json(), earlier.stock) == (game.to_json(), game.stock)
        assert earlier.view(1).history == game.view(1).history
        game.play(move)
    with pytest.raises(ValueError, match="played must be from 0"):
        record.rewind(len(record.moves) + 1)


def test_each_round_has_its_last_position():
    game = played(Rules(target=9000, max_turns=5, max_rounds=4))
    ends = [game.round_end(number) for number in (1, 2, 3, 4)]
    assert [move for end in ends for move in end.moves] == game.moves
    assert tuple(end.round_scores[0] for end in ends) == game.round_scores
    assert {end.ending for end in ends} == {Ending.TURN_CAP}
    assert (ends[-1].hands, ends[-1].scores) == (game.hands, game.scores)
    with pytest.raises(ValueError, match="from 1 to 4"):
        game.round_end(5)
    with pytest.raises(ValueError, match="no round"):
        game.rewind(1).round_end(1)


@pytest.mark.parametrize(
    ("rules", "hands", "moves", "ending"),
    [
        (Rules(max_turns=1), ["2C", "KS"], ["take 1", "discard 2C"], Ending.TURN_CAP),
        (Rules(final_discard=False), ["2C 3C", "KS"], ["take", "meld 2C 3C 4C"], Ending.WENT_OUT),
        (Rules(), ["2C", 52], ["draw"], Ending.NO_STOCK),
        (
            Rules(empty_stock="stop", max_turns=1),
            ["2C", 51],
            ["draw", "discard 2C"],
            Ending.NO_STOCK,
        ),
        (Rules(), ["2C", "KS"], [], Ending.FORFEIT),
    ],
)
def test_how_a_round_ended(rules, hands, moves, ending):
    game = Game.from_position(rules, hands, "4C")
    assert game.ending is None
    for move in moves:
        game.play(move)
    if not moves:
        game.forfeit()
    assert game.ending == game.view(1).ending == game.round_end(1).ending == ending
