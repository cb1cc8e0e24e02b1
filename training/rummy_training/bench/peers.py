"""Other libraries' card games on the same work as ours.

The work: one core, uniformly random legal play, an observation and a mask at every decision, and
a new deal when a game ends. Chance events are played but not counted. Each goes by the fastest
route that we know from Python. Each raises ImportError when it is not installed.
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rummy_training.bench.timing import Work
from rummy_training.bench.workloads import GAMES, aec_loop

_PGX_DEALS = GAMES // 16


def open_spiel() -> Work:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("gin_rummy")
    # Writes into one NumPy buffer, where state.observation_tensor() would build a Python list.
    observe = make_observation(game).set_from
    mask = np.zeros(game.num_distinct_actions(), np.int8)
    choose, terminal = random.Random(0).choice, int(pyspiel.PlayerId.TERMINAL)

    def work() -> int:
        state, decisions = game.new_initial_state(), 0
        while (player := state.current_player()) != terminal:
            legal = state.legal_actions()
            if player >= 0:
                observe(state, player)
                mask.fill(0)
                for action in legal:
                    mask[action] = 1
                decisions += 1
            # Every card is as likely as any other, so this serves the chance nodes too.
            state.apply_action(choose(legal))
        return decisions

    return work


def rlcard() -> Work:
    import rlcard

    env = rlcard.make("gin-rummy", config={"seed": 0})
    mask = np.zeros(env.num_actions, np.int8)
    choose = random.Random(0).choice

    def work() -> int:
        state, decisions = env.reset()[0], 0
        while not env.is_over():
            legal = state["raw_legal_actions"]
            mask.fill(0)
            for action in legal:
                mask[action] = 1
            state = env.step(choose(legal))[0]
            decisions += 1
        return decisions

    return work


def pettingzoo() -> Work:
    try:
        from pettingzoo.classic.rlcard_envs.gin_rummy import raw_env
    except ImportError as error:
        raise ImportError("PettingZoo removed it in 1.27") from error
    return aec_loop(raw_env())


def pgx() -> Work:
    # XLA's threads keep the cores of the thread that starts them.
    with _one_core():
        import jax
        import pgx
        from pgx.experimental import act_randomly

        env, steps = pgx.make("sparrow_mahjong"), 4
        step, deal = jax.vmap(env.step), jax.vmap(env.init)

        @jax.jit
        def advance(state, key, decisions):
            key, for_actions, for_deals = jax.random.split(key, 3)
            decisions += (~state.terminated).sum()
            state = step(state, act_randomly(for_actions, state.legal_action_mask))
            # Under vmap its auto_reset deals every game at every step. This deals only ended ones;
            # any beyond the fixed number wait a step, and are not counted meanwhile.
            (ended,) = state.terminated.nonzero(size=_PGX_DEALS, fill_value=GAMES)
            fresh = deal(jax.random.split(for_deals, _PGX_DEALS))
            state = jax.tree.map(lambda old, new: old.at[ended].set(new, mode="drop"), state, fresh)
            return state, key, decisions

        key = jax.device_put(jax.random.PRNGKey(0), jax.devices("cpu")[0])
        carried = jax.jit(deal)(jax.random.split(key, GAMES)), key, jax.numpy.int32(0)
        for _ in range(100):  # to leave the opening, in which no game ends
            carried = advance(*carried)
        jax.block_until_ready(carried)

    def work() -> int:
        nonlocal carried
        before = int(carried[2])
        # A call a step: inside one compiled loop XLA may drop observations that nothing reads.
        for _ in range(steps):
            carried = advance(*carried)
        return int(jax.block_until_ready(carried)[2]) - before

    return work


def ours_under_jax(opponent: str) -> Work:
    """No peer, but it needs JAX kept to one core as they do."""
    with _one_core():
        import jax

        from rummy_env.jax import make

        env, steps = make(encoding="menu", opponent=opponent)[0], 16

        def step(carried, given):
            return jax.vmap(env.step)(given[0], carried[1], given[1])[:2], None

        @jax.jit
        def advance(carried, key):
            key, for_deals, for_actions = jax.random.split(key, 3)
            actions = jax.random.randint(for_actions, (steps, GAMES), 0, env.num_actions)
            keys = jax.random.split(for_deals, (steps, GAMES))
            return jax.lax.scan(step, carried, (keys, actions))[0], key

        key = jax.device_put(jax.random.PRNGKey(0), jax.devices("cpu")[0])
        carried = jax.vmap(env.reset)(jax.random.split(key, GAMES)), key
        for _ in range(5):
            carried = jax.block_until_ready(advance(*carried))

    def work() -> int:
        nonlocal carried
        carried = jax.block_until_ready(advance(*carried))
        return GAMES * steps

    return work


@contextmanager
def _one_core() -> Iterator[None]:
    if not hasattr(os, "sched_setaffinity"):  # not Linux: JAX then gets every core
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
