"""Games and a command runner for the table's tests."""

import io
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch

from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_training.cli import main

MATCH = Rules(players=3, target=150)
# Hardly trained, so that it is unsure of its moves.
NETWORK = Path(__file__).parents[1] / "samples" / "run-selfplay-v1"


@cache
def _played(rules, agent, seed):
    game, player = Game(rules, seed), scripted_agent(agent, rules, seed)
    while not game.is_over:
        game.play(player.act(game.view(game.to_play)))
    return game


def played(rules=MATCH, agent="greedy", seed=1):
    return _played(rules, agent, seed).copy()


def crowded(players):
    """A match after five rounds, at seat 0's turn with the most cards on the table and pile."""
    record = played(Rules(players=players, target=9000, max_rounds=9), "expert")
    game, turns = record.rewind(), []
    for number, move in enumerate(record.moves):
        if game.round_number > 5 and (game.to_play, game.phase) == (0, "draw"):
            turns.append((len(game.pile) + sum(len(meld.cards) for meld in game.melds), number))
        game.play(move)
    return record.rewind(max(turns)[1])


def owing():
    """Seat 0 owes 9H, which needs its 8H laid off first. Seat 1 is known to hold KS."""
    game = Game.from_position(
        Rules(),
        hands=["8H 4C", "2D KS QD"],
        pile="JC 9H 2C",
        melds=["4H 5H X=6H 7H"],
        scorers=[[0, 1, 1, 1]],
        known=["", "KS"],
    )
    game.play("take 2")
    return game


def rummy(capsys, *arguments, typed=""):
    """Run a command, and return its exit status, output and errors."""
    with patch.object(sys, "stdin", io.StringIO(typed)):
        status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()
