"""A small search on Batch: guess the hidden cards, try each move, and let greedy play on."""

import numpy as np

from rummy_env import Batch, Game, Rules
from rummy_env.agents import scripted_agent


def rate_moves(view, samples=100):
    """Each legal move's mean margin, in points. It uses the view alone, so it cannot peek."""
    moves = view.legal_moves()
    batch = Batch(view.rules, samples * len(moves), autoreset=False)
    for sample in range(samples):
        guess = view.sample_game(sample)
        # Every move meets the same guesses, which takes much of the luck out of comparing them.
        for place in range(len(moves)):
            batch.set_game(sample * len(moves) + place, guess)

    greedy = scripted_agent("greedy", view.rules)
    actions = np.tile([view.action_id(move) for move in moves], samples)
    returns = batch.step(actions)[0]
    while (playing := ~batch.is_over).any():
        actions[playing] = greedy.act_batch(batch.observations[playing], batch.masks[playing])
        returns += batch.step(actions, where=playing)[0]
    margins = 100 * returns[:, view.seat].reshape(samples, -1).mean(0)
    return dict(zip(moves, margins.tolist(), strict=True))


if __name__ == "__main__":
    game = Game.from_position(Rules(), hands=["8S 8D 2C 5H 6H JD KS", 7], pile="8H KC 3S QD")
    print(game.view(0))
    for move, margin in sorted(rate_moves(game.view(0)).items(), key=lambda item: -item[1]):
        print(f"{margin:+6.1f}  {move}")
