"""A control variate for the luck of the draws: the chance term of AIVAT (arXiv 1612.06915).

A draw's luck is the value of the card drawn, less the mean value of the cards in the stock. Nobody
has seen the stock's order, so it averages zero whatever the valuer and the players.
"""

from __future__ import annotations

import functools
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from rummy_env import Batch, Rules, spec
from rummy_env.cards import FACES, JOKER
from rummy_env.features import features_v1

VALUER = "luck-v1.safetensors"  # from scripts/fit_luck.py
_CHUNK = 64  # draws valued at once, so that their rows stay in the cache


def _neighbours() -> np.ndarray:
    """(cards, 3, cards): those of a card's rank, and those one and two ranks off in its suit."""
    ranks, suits = np.divmod(np.arange(JOKER), 4)
    gaps = np.abs(ranks[:, None] - ranks)
    gaps = np.where(np.outer(ranks, ranks) == 0, np.minimum(gaps, 13 - gaps), gaps)  # high aces
    suited = suits[:, None] == suits
    near = np.stack([(gaps == 0) & ~suited, (gaps == 1) & suited, (gaps == 2) & suited], axis=1)
    return np.pad(near, ((0, 1), (0, 0), (0, 1))).astype(np.float32)


_NEIGHBOURS = _neighbours().reshape(FACES, -1)


class Draws(NamedTuple):
    """The valuer's inputs: a row for each position, and for each card of its stock from the top."""

    positions: np.ndarray
    cards: np.ndarray
    sizes: np.ndarray


def describe(states: np.ndarray, rules: Rules) -> Draws:
    """The inputs for movers who are about to draw. Only a card's row depends on its own place."""
    fields = spec(rules).state

    def field(name: str) -> np.ndarray:
        return states[:, fields[name].slice]

    everyone = np.arange(len(states))
    drawers, drawn, sizes = features_v1.describe_draws(states, everyone, rules=rules)
    options = map(field, ("pips", "final_discard", "must_play"))
    positions = np.hstack(
        [features_v1.describe_hidden(states, everyone, rules=rules), drawers[:, -4:], *options]
    )

    owners, depths = field("stock").nonzero()
    faces = field("stock")[owners, depths] - 1
    stock = np.bincount(owners * FACES + faces, minlength=len(states) * FACES).reshape(-1, FACES)
    hands, pile = field("hands"), field("pile")[:, :FACES]
    ends = field("open_low") | field("open_high")
    # Where each card's neighbours lie, and then whether the card itself can be laid off.
    lying = (
        hands[:, :FACES],
        hands[:, FACES : 2 * FACES],
        pile > 0,
        pile / 8,
        pile == 1,
        stock,
        ends,
    )
    planes = np.stack(lying, axis=1, dtype=np.float32).reshape(-1, FACES)
    near = (planes @ _NEIGHBOURS).reshape(len(states), -1, FACES)
    fits = np.stack([ends, field("open_set")], axis=1)
    return Draws(
        positions, np.hstack([drawn, near[owners, :, faces], fits[owners, :, faces]]), sizes
    )


@functools.cache
def _weights() -> dict[str, np.ndarray]:
    stored = safetensors.numpy.load(files(__package__).joinpath(VALUER).read_bytes())
    return {name: np.ascontiguousarray(array.T, np.float64) for name, array in stored.items()}


def luck_of(states: np.ndarray, rules: Rules) -> np.ndarray:
    """(draws, terms): the top card's luck for its drawer, in points.

    The first term is for a strong player. The others allow for other ways of playing.
    """
    weights = _weights()

    def layer(name: str, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ weights[f"{name}.weight"]
        return outputs + weights[f"{name}.bias"] if f"{name}.bias" in weights else outputs

    positions, cards, sizes = describe(states, rules)
    context = np.maximum(layer("position", positions), 0)
    context += np.maximum(layer("position_again", context), 0)
    owners = np.arange(len(sizes)).repeat(sizes)

    def in_context(suffix: str, inputs: np.ndarray) -> np.ndarray:
        outputs = layer(f"card{suffix}", inputs)
        outputs += layer(f"context{suffix}", context).take(owners, 0)
        return np.maximum(outputs, 0, out=outputs)

    rows = in_context("", cards)
    rows += in_context("_again", rows)
    values = layer("terms", rows)
    tops = sizes.cumsum() - sizes
    return values[tops] - np.add.reduceat(values, tops) / sizes[:, None]


class LuckCounter:
    """Adds up each player's luck in each game of a batch. Unless `is_wanted`, it has no terms."""

    def __init__(self, rules: Rules, games: int, is_wanted: bool) -> None:
        layout = spec(rules)
        self._rules, self._is_wanted = rules, is_wanted
        self._is_draw = layout.action_kinds == layout.kinds.index("draw")
        self._stock_size = layout.observation["stock_size"].slice.start
        terms = _weights()["terms.weight"].shape[1] if is_wanted else 0
        self._totals = np.zeros((games, rules.players, terms))

    def count(
        self, batch: Batch, actions: np.ndarray, moving: np.ndarray, movers: np.ndarray
    ) -> None:
        """Call it before the step in which the games `moving` take these actions."""
        if not self._is_wanted:
            return
        has_stock = batch.observations[:, self._stock_size] > 0
        drawing = np.flatnonzero(moving & self._is_draw[actions] & has_stock)
        states = batch.states if len(drawing) else drawing
        for start in range(0, len(drawing), _CHUNK):
            games = drawing[start : start + _CHUNK]
            self._totals[games, movers[games]] += luck_of(states[games], self._rules)

    def totals(self) -> np.ndarray:
        """(games, players, terms)."""
        return self._totals
