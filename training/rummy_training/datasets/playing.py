"""Plays a block of games and lays them out as a trajectory for each seat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from rummy_env import Batch
from rummy_env.agents import Driver
from rummy_env.encoding import NO_MOVE, Encoder

Arrays = dict[str, np.ndarray]


def play_block(
    batch: Batch, encoder: Encoder, drivers: Sequence[Driver], seating: np.ndarray, hidden: bool
) -> Arrays:
    """A row for each decision until every game is over. `seating` is each seat's driver."""
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    games = np.arange(len(batch))
    moves = np.zeros(len(batch), np.int64)
    paid = np.zeros(seating.shape)
    while (playing := ~batch.is_over).any():
        movers = seating[games, batch.to_play]
        for place, driver in enumerate(drivers):
            theirs = games[playing & (movers == place)]
            moves[theirs] = driver.actions(batch, theirs)
        # A move on a later page of a menu takes a row for each page.
        choosing = playing.copy()
        while len(rows := games[choosing]):
            seen = encoder.observations(batch.observations[rows], batch.masks[rows], rows)
            actions = encoder.actions_for(moves)
            row = {"observations": seen, "masks": encoder.masks(batch.masks)[rows]}
            decoded = encoder.decode(actions, choosing)
            seats = batch.to_play[rows]
            row |= {
                "actions": actions[rows].astype(np.int16),
                "moves": decoded[rows].astype(np.int16),
                "seats": seats.astype(np.int8),
                "episodes": rows,
                "paid_before": paid[rows, seats],
            }
            if hidden:
                row["states"] = batch.states[rows]
            for name, values in row.items():
                columns[name].append(values)
            choosing &= decoded == NO_MOVE
        paid += batch.step(moves, where=playing)[0]
    return _trajectories(columns, paid)


def _trajectories(columns: dict[str, list[np.ndarray]], paid: np.ndarray) -> Arrays:
    """Sort the rows by game, seat and time, and pay each what its seat got until its next row."""
    episodes, seats = (np.concatenate(columns[name]) for name in ("episodes", "seats"))
    order = np.lexsort((seats, episodes))  # stable, so each seat's rows stay in order
    rows = {name: np.concatenate(columns.pop(name))[order] for name in list(columns)}

    in_play_order = np.argsort(episodes, kind="stable")
    steps = np.empty(len(order), np.int32)
    sorted_episodes = episodes[in_play_order]
    steps[in_play_order] = np.arange(len(order)) - np.searchsorted(sorted_episodes, sorted_episodes)

    episodes, seats, before = rows["episodes"], rows["seats"], rows.pop("paid_before")
    terminals = np.append((np.diff(episodes) != 0) | (np.diff(seats) != 0), True)
    after = np.where(terminals, paid[episodes, seats], np.roll(before, -1))
    # What a seat was paid before it first moved goes to its first row, so its rows sum to its due.
    before[np.roll(terminals, 1)] = 0
    rewards = (after - before).astype(np.float32)
    return rows | {"rewards": rewards, "terminals": terminals, "steps": steps[order]}
