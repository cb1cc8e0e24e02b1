"""`advantages`, against each seat's own trajectory worked out alone."""

import numpy as np
import pytest

from rummy_training import advantages


def by_hand(rewards, values, movers, ends, gae_lambda):
    """Textbook GAE for one game, on each seat's moves with the rewards between them summed."""
    found = {}
    for step in reversed(range(len(movers))):
        seat, paid = movers[step], 0.0
        for later in range(step, len(movers)):
            if later > step and movers[later] == seat:
                found[step] = paid + values[later] - values[step] + gae_lambda * found.get(later, 0)
                break
            paid += rewards[later, seat]
            if ends[later]:
                found[step] = paid - values[step]
                break
    return found


@pytest.mark.parametrize("players", [2, 3, 8])
def test_it_is_gae_on_each_seats_own_moves(players):
    rng, shape = np.random.default_rng(players), (30, 5)
    rewards, values = rng.normal(size=(*shape, players)), rng.normal(size=shape)
    movers, ends = rng.integers(players, size=shape), rng.random(shape) < 0.1
    found, returns, valid = advantages(rewards, values, movers, ends, 0.7)
    for game in range(5):
        wanted = by_hand(*(each[:, game] for each in (rewards, values, movers, ends)), 0.7)
        assert np.flatnonzero(valid[:, game]).tolist() == sorted(wanted)
        np.testing.assert_allclose(found[list(wanted), game], list(wanted.values()), atol=1e-5)
    np.testing.assert_allclose((returns - values) * valid, found, atol=1e-5)


def test_a_critic_of_every_seat_is_trusted_at_other_seats_moves_too():
    rewards, values = [[[1, -1]], [[0, 0]]], [[[2, -2]], [[5, -5]]]
    found, _, valid = advantages(rewards, values, [[0], [1]], [[False], [False]], 0)
    assert found.tolist() == [[4], [0]] and valid.tolist() == [[True], [False]]


@pytest.mark.parametrize(
    "change",
    [{"rewards": np.zeros((2, 3))}, {"values": np.zeros((3, 2))}, {"movers": np.full((2, 3), 2)}],
)
def test_wrong_shapes_and_seats_are_refused(change):
    given = {"rewards": np.zeros((2, 3, 2))} | dict.fromkeys(
        ["values", "movers", "ends"], np.zeros((2, 3), int)
    )
    with pytest.raises(ValueError, match=next(iter(change))):
        advantages(**given | change)
