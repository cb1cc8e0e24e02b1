"""What has been released still works. If one of these fails, mend the code and not the pin."""

import importlib.util

import numpy as np
import pinned_names as names
import pinned_play as play
import pytest
from pins import ARRAYS, DIGESTS, PINS, stored, ties_key

each_release = pytest.mark.parametrize("release", PINS)


def takes_every_call_of(released, now):
    """Whether each call that suited the `released` parameters means the same with `now`."""
    kinds = {name: kind for name, kind, _ in now}
    defaults = {name: default for name, _, default in now}
    for place, (name, kind, default) in enumerate(released):
        if kind.startswith("VAR_"):
            if kind not in kinds.values():
                return False
            continue
        if name not in kinds or default not in ("required", defaults[name]):
            return False
        if kind != "KEYWORD_ONLY" and [each[:2] for each in now[place:][:1]] != [[name, kind]]:
            return False
    known = {name for name, _, _ in released}
    added = [(kind, default) for name, kind, default in now if name not in known]
    return all(kind.startswith("VAR_") or default != "required" for kind, default in added)


def test_the_comparison_of_signatures_can_fail():
    def compare(released, now):
        return takes_every_call_of(names.parameters(released), names.parameters(now))

    assert compare(lambda a, b=1: 0, lambda a, b=1, *, c=2: 0)
    for now in (lambda a, c=2, b=1: 0, lambda a, b=2: 0, lambda a: 0, lambda a, b=1, *, c: 0):
        assert not compare(lambda a, b=1: 0, now)


@each_release
def test_names_and_signatures(release):
    pinned = PINS[release]["names"]
    assert len(pinned) > 200
    if not importlib.util.find_spec("pyspiel"):
        pinned = {name: each for name, each in pinned.items() if "openspiel" not in name}
    found = {name: names.find(name) for name in pinned}
    assert [
        name
        for name, released in pinned.items()
        if released
        and found[name] is not np.int8  # its signature depends on NumPy's version
        and not takes_every_call_of(released, names.parameters(found[name]))
    ] == []
    assert {"Batch", "Game", "env", "spec"} <= set(importlib.import_module("rummy_env").__all__)


@pytest.mark.parametrize("command", names.COMMANDS)
def test_flags(command):
    released = {flag for pins in PINS.values() for flag in pins["flags"].get(command, ())}
    assert released
    assert released <= set(names.flags(command))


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
