"""Games under OpenSpiel: its own Gin Rummy, which is the yardstick, and ours."""

import random

import numpy as np

from rummy_training.bench.workloads import Work


def open_spiel(name: str) -> Work:
    """Random play, with an observation and a mask for each move, by the fastest route we know."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    import rummy_env.openspiel  # noqa: F401  # registers python_rummy

    game = pyspiel.load_game(name)
    # Writes into one NumPy buffer, where state.observation_tensor() would build a Python list.
    observe = make_observation(game).set_from
    mask = np.zeros(game.num_distinct_actions(), np.int8)
    choose, terminal = random.Random(0).choice, int(pyspiel.PlayerId.TERMINAL)
    while True:
        state = game.new_initial_state()
        while (player := state.current_player()) != terminal:
            legal = state.legal_actions()
            if player >= 0:  # chance is played, but not counted
                observe(state, player)
                mask.fill(0)
                for action in legal:
                    mask[action] = 1
                yield 1
            state.apply_action(choose(legal))
