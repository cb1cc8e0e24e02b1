import pytest

import reference_check


@pytest.mark.parametrize("moves", [2_000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_the_engine_agrees_with_the_reference_model(moves):
    # The long run in docs/results/engine.md starts from seed 0; this sample is of other games.
    tally = reference_check.compare(moves, first_seed=10**6)
    assert tally["games"] > 0.003 * moves and tally["owing"] > 0.03 * moves
    assert tally["gave_up_positions"] < 0.001 * moves
