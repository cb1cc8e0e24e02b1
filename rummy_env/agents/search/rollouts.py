"""Many games played on by one guide, in every seat. The guided searches and the prices use them."""

from collections.abc import Callable

import numpy as np

from rummy_env._compiler.compiled import kernel
from rummy_env.agents.driver import Driver
from rummy_env.agents.search.likely_hands import align_stock
from rummy_env.batch import Batch
from rummy_env.engine.state import Array
from rummy_env.rules import Rules


@kernel
def _align_stocks(games: Array, actions: Array, playing: Array) -> None:
    for i in range(len(games)):
        if playing[i]:
            align_stock(games[i], actions[i])


def batch_of(rules: Rules, games: Array, events: int) -> Batch:
    """These trusted records, with room for so many events each."""
    batch = Batch(
        rules,
        len(games),
        dense=True,
        skip_forced=True,
        autoreset=False,
        on_illegal="forfeit",
        history=events,
    )
    batch._set_states(games)
    return batch


def play_out(
    guide: Driver,
    batch: Batch,
    actions: Array,
    turns: int | None = None,
    bonus: Callable[[Array], Array | float] = lambda ended: 0.0,
) -> Array:
    """The points of margin that each game's round brings its mover, from its action on.

    With `turns`, the guide's value stands for the rest at the mover's first move after so many.
    `bonus` is what the rounds that have just ended are worth beyond their margin.
    """
    seats, horizon = batch.to_play.copy(), batch._states["turns"] + (turns or 0)
    playing, margins = np.ones(len(batch), bool), np.zeros(len(batch))
    while playing.any():
        _align_stocks(batch._states, actions, playing)
        margins += batch.step(actions, where=playing)[0][np.arange(len(batch)), seats]
        ended = playing & batch.round_results["ended"]
        margins[ended] += bonus(ended)
        playing &= ~ended
        rows = np.flatnonzero(playing)
        if turns is None:
            actions[rows] = guide.actions(batch, rows)
        elif len(rows):
            chances, values = guide.evaluate(batch, rows)
            actions[rows] = chances.argmax(axis=1)
            due = ((batch.to_play == seats) & (batch._states["turns"] >= horizon))[rows]
            margins[rows[due]] += values[due]
            playing[rows[due]] = False
    return 100 * margins
