"""Each option's declaration reaches the checks, the engine, the records and the random tests."""

import itertools
import pickle
import random

import pytest

from rummy_env import Game, Rules
from rummy_env.engine.house import house_of
from rummy_env.options import OPTIONS
from rummy_env.random_rules import random_rules, values_of

ROOMY = Rules(players=4, packs=2)
each_option = pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)


@each_option
def test_it_takes_the_declared_values_and_refuses_others_by_name(option):
    for value in values_of(option):
        rules = ROOMY.replace(**{option.name: value})
        assert Game.from_json(Game(rules, 0).to_json()).rules == rules
        assert pickle.loads(pickle.dumps(rules)) == rules
    low, high = option.span or (1, 0)
    wrong = [low - 1, high + 1, "other", 1.0, [], 10**5000]
    for value in wrong + [True] * (not option.is_switch) + [None] * (not option.blank):
        with pytest.raises(ValueError, match=f"{option.name} must be"):
            ROOMY.replace(**{option.name: value})


def test_no_two_house_rules_share_a_bit():
    used = dict.fromkeys(OPTIONS, 0)
    for name, option in OPTIONS.items():
        values = values_of(option)
        if option.span and not option.is_observed:
            values = {*values, *range(option.span[0], option.span[1])}
        bits = [house_of(ROOMY.replace(**{name: v})) for v in values if option.is_house_rule(v)]
        assert 0 not in bits and len(set(bits)) == len(bits)
        for each in bits:
            used[name] |= each
    assert not any(one & other for one, other in itertools.combinations(used.values(), 2))


def test_random_rules_reach_every_declared_value():
    rng = random.Random(0)
    drawn = {item for _ in range(1000) for item in random_rules(rng).to_dict().items()}
    declared = {(name, value) for name, option in OPTIONS.items() for value in values_of(option)}
    assert declared - drawn == {("packs", None)}  # which `Rules` turns into a number
