"""The house rules as kernels read them: `house.teams`, `house.going_out_bonus` and so on.

A `House` has an attribute for each field that `options.py` declares and the observation lacks, and
for `pips`. Outside kernels it is kept as one number, `house_bits`, which is 0 by default.
"""

import functools
from typing import Any

from rummy_env._compiler.bit_fields import BitField, unpacker
from rummy_env._compiler.compiled import inline
from rummy_env.engine.bitboards import NATURALS, SPOTS
from rummy_env.options import OBSERVED, OPTIONS, Options

House = Any

# Pickles hold these fields' bits, so they never move. A new field takes the first room left.
_PICKLED_AT = {
    "high_ace": 1, "top_only": 2, "after_meld": 3, "counts_hands": 4, "teams": 5, "reshuffles": 8,
    "going_out_bonus": 16, "ace_points": 24, "low_ace_points": 32, "joker_points": 40,
    "joker_as_card": 48,
}  # fmt: skip


def _layout() -> dict[str, BitField]:
    fields, used = {}, 1  # the lowest bit is for `pips`
    for option in OPTIONS.values():
        most = option.stored(option.span[1]) if option.span else {}
        for name, default in option.stored(option.default).items():
            if name not in OBSERVED:
                width = most.get(name, 0).bit_length() or 1
                free = (at for at in range(64 - width) if not used >> at & (1 << width) - 1)
                fields[name] = BitField(_PICKLED_AT.get(name) or next(free), width, default)
                used |= (1 << width) - 1 << fields[name].at
    return fields


_FIELDS = _layout()
_unpack = unpacker("house", _FIELDS | {"pips": BitField(0, 1, 0), "any_rule": BitField(1, 62, 0)})


@functools.lru_cache(maxsize=256)
def house_of(rules: Options | None) -> int:
    """The `house_bits` of these rules, or of the default ones."""
    stored = (rules or Options())._stored()
    return sum(field.packed(stored[name]) for name, field in _FIELDS.items())


@inline
def read_house(house_bits: int, pips: int) -> House:
    return _unpack(house_bits | (pips != 0))


@inline
def run_spots(house: House) -> int:
    """The spots that a run may cover."""
    return SPOTS if house.high_ace else NATURALS


@inline
def are_partners(seat: int, other: int, house: House) -> bool:
    """Whether two seats share their points, as every seat does with itself."""
    return (seat ^ other) & 1 == 0 if house.teams else seat == other
