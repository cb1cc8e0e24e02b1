"""Whole games and first deals, pinned as text, so that any change of behaviour shows in a diff.

Within a version these must never change. To write them anew, run this file as a script.
"""

import zlib
from pathlib import Path

import pytest

from rummy_env import Game, Rules

FOLDER = Path(__file__).parent / "playthroughs"
GAMES = {
    "round": (Rules(), 7),
    "bicycle": (Rules.load("bicycle", target=150), 2),
    "five_players": (Rules(players=5), 3),
    "house_rules": (
        Rules(players=3, layoffs="none", rediscard=True, empty_stock="stop", max_turns=24),
        4,
    ),
}


def choose(game):
    """Put down cards where possible, else any move; by a checksum, which no release can change."""
    moves = game.legal_moves()
    eager = [move for move in moves if move.kind in ("meld", "layoff") or move.depth > 1]
    return min(
        eager or moves, key=lambda move: zlib.crc32(f"{move} {len(game.moves)}".encode()) % 97
    )


def playthrough(name):
    rules, seed = GAMES[name]
    game, lines = Game(rules, seed), [rules.describe(), f"Seed {seed}."]
    while not game.is_over:
        view, move, rounds = game.view(game.to_play), choose(game), len(game.round_scores)
        if game.phase == "draw":
            lines += [
                f"\nseat {view.seat} holds {' '.join(view.hand)}; points {view.points}",
                f"  pile {' '.join(view.pile)}; stock {view.stock_size}",
                f"  table {' | '.join(map(str, view.melds)) or 'empty'}",
            ]
        lines.append(f"    legal: {', '.join(map(str, view.legal_moves()))}")
        lines.append(f"  > {move} (action {view.action_id(move)})")
        game.play(move)
        if len(game.round_scores) > rounds:
            lines.append(f"\nThe round scores {game.round_scores[-1]}; totals {game.scores}.")
    return "\n".join([*lines, f"Winners: {game.winners}\n"])


def deals():
    lines = []
    for players, seed in ((2, 0), (2, 1), (2, 2**63 - 1), (8, 0)):
        game = Game(Rules(players=players, target=500, max_turns=1), seed)
        for _ in range(2):
            lines.append(f"{players} players, seed {seed}, round {game.round_number}")
            lines += [f"  seat {seat}: {' '.join(hand)}" for seat, hand in enumerate(game.hands)]
            lines.append(f"  pile: {game.pile[0]}\n  stock: {' '.join(game.stock)}")
            game.play("draw")
            game.play(game.legal_moves()[0])
    game = Game.from_position(Rules(), ["8H", 7], seed=1)
    lines.append(f"a position, seed 1\n  seat 1: {' '.join(game.hands[1])}")
    return "\n".join([*lines, f"  stock: {' '.join(game.stock)}\n"])


def transcript(name):
    return deals() if name == "deals" else playthrough(name)


@pytest.mark.parametrize("name", [*GAMES, "deals"])
def test_play_is_as_it_was_pinned(name):
    assert transcript(name) == (FOLDER / f"{name}.txt").read_text()


if __name__ == "__main__":
    for name in [*GAMES, "deals"]:
        (FOLDER / f"{name}.txt").write_text(transcript(name))
