import reference_check


def test_the_engine_agrees_with_the_reference_model():
    # The long run in docs/rules.md starts from seed 0; this sample is of other games.
    tally = reference_check.compare(10_000, first_seed=10**6)
    assert tally["games"] > 30 and tally["owing"] > 300
    assert tally["gave_up_positions"] < 10
