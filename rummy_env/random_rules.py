"""Random rules for training and for tests, drawn from the declaration of the options."""

import random
from typing import Any

from rummy_env.options import OPTIONS, Option
from rummy_env.rules import Rules


def values_of(option: Option) -> list[Any]:
    """Its default, each of its choices, and the ends of its span."""
    if option.is_switch:
        return [option.default, not option.default]
    return list(dict.fromkeys([option.default, *option.choices, *(option.span or ())]))


def _value(option: Option, rng: random.Random) -> Any:
    if option.span and rng.random() < 0.5:  # as often from 1 to 10 as from 10 to 100
        low, high = option.span
        return low + int((high - low + 2) ** rng.random()) - 1
    return rng.choice(values_of(option))


def random_rules(rng: random.Random, **fixed: Any) -> Rules:
    """A third of them have no house rule. In the rest, each is drawn with a chance of a half."""
    while True:
        house_chance = rng.choice([0, 0.5, 0.5])
        drawn = {name: _value(option, rng) for name, option in OPTIONS.items()}
        kept = {
            name: value
            for name, value in drawn.items()
            if rng.random() < (house_chance if OPTIONS[name].is_house_rule(value) else 0.8)
        }
        try:
            return Rules(**kept | fixed)
        except ValueError:  # too few cards for so many hands, or no two teams
            continue
