"""The baselines are yardsticks. If this fails, undo the change or make it a new version.

Running this file writes the moves of any version that has none pinned yet.
"""

from pathlib import Path

import pytest
from bot_games import TABLES

from rummy_env import Game
from rummy_env.agents import scripted_agent

PINNED = Path(__file__).with_name("moves")
VERSIONS = [
    "random-v1",
    "greedy-v1",
    "expert-v1",
    "search-v1",
    "expert-v2",
    "sprinter-v1",
    "hoarder-v1",
    "grabber-v1",
    "skimmer-v1",
    "spender-v1",
    "miser-v1",
    *(f"habits-{seed}-v1" for seed in (1000, 1001, 1002, 1003, 1006, 1009)),
]
MOST_MOVES = 120


def transcript(name):
    """The agent against itself at each table, one turn a line."""
    text = ""
    for seed, rules in enumerate(TABLES):
        game, agent = Game(rules, seed), scripted_agent(name, rules, seed)
        text += f"# table {seed}, {rules.players} players\n"
        turn = []
        while not game.is_over and (turn or len(game.moves) < MOST_MOVES):
            seat, round_number = game.to_play, game.round_number
            turn.append(agent.act(game.view(seat)))
            game.play(turn[-1])
            if game.is_over or (game.to_play, game.round_number) != (seat, round_number):
                text += f"{seat}: {', '.join(map(str, turn))}\n"
                turn = []
    return text


@pytest.mark.parametrize("name", VERSIONS)
def test_moves_are_as_pinned(name):
    assert transcript(name).splitlines() == (PINNED / f"{name}.txt").read_text().splitlines()


if __name__ == "__main__":
    for version in VERSIONS:
        if not (path := PINNED / f"{version}.txt").exists():
            path.write_text(transcript(version))
