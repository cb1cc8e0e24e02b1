"""What has been released still works. If one of these fails, mend the code and not the pin."""

import numpy as np
import pinned_benchmark as benchmark
import pinned_flags
import pinned_play as play
import pytest
from pins import ARRAYS, DIGESTS, PINS, stored, ties_key


@pytest.mark.parametrize("command", pinned_flags.COMMANDS)
def test_flags(command):
    released = {flag for pins in PINS.values() for flag in pins["flags"].get(command, ())}
    assert released
    assert released <= set(pinned_flags.flags(command))


@pytest.mark.parametrize("name", play.PLAYS)
def test_observations_masks_states_and_rewards(name):
    for table, rules in play.TABLES.items():
        assert play.digest(play.PLAYS[name](rules)) == DIGESTS[f"{name}/{table}"], table


@pytest.mark.parametrize("kind", play.NUMBERS)
def test_numbers(kind):
    make, error = play.NUMBERS[kind]
    for table, rules in play.TABLES.items():
        arrays, released = make(rules), stored(f"{kind}/{table}/")
        assert released
        for name, array in released.items():
            np.testing.assert_allclose(arrays[name], array, error, error, err_msg=f"{table} {name}")


@pytest.mark.parametrize("name", play.POSITIONS)
def test_moves(name):
    for table, rules in play.TABLES.items():
        differs = play.moves(name, rules)[2] != ARRAYS[f"moves/{name}/{table}"]
        if name.startswith("champion"):
            differs &= ~ARRAYS[ties_key(name, table)]
        assert not differs.any(), table


@pytest.mark.parametrize("table", play.TABLES)
def test_the_moves_and_gains_of_search_v2(table):
    steady = ~ARRAYS[ties_key(play.SEARCH_V2, table)]
    assert steady.mean() > 0.5
    released = ARRAYS[f"moves/{play.SEARCH_V2}/{table}"]
    np.testing.assert_allclose(
        play.searches(play.TABLES[table])[steady], released[steady], atol=0.02
    )


def test_evaluations():
    assert play.evaluations() == PINS["7cf76ba"]["evaluations"]


@pytest.mark.parametrize("name", benchmark.MEMBERS)
def test_the_moves_of_a_pools_member(name):
    now, released = benchmark.MEMBERS[name](), ARRAYS[f"benchmark/{name}"]
    is_clear = (released != benchmark.TIE) & (now != benchmark.TIE)
    assert is_clear.mean() > 0.95
    np.testing.assert_array_equal(now[is_clear], released[is_clear])


@pytest.mark.parametrize("name", benchmark.TEXTS)
def test_prompts_and_house_rules(name):
    np.testing.assert_array_equal(benchmark.TEXTS[name](), ARRAYS[f"benchmark/{name}"])


@pytest.mark.parametrize("name", benchmark.RESULTS)
def test_the_results_of_the_pool_and_the_tasks(name):
    make, error = benchmark.RESULTS[name]
    np.testing.assert_allclose(make(), ARRAYS[f"benchmark/{name}"], atol=error)
