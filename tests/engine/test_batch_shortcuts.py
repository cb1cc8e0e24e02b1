"""What makes a batch fast must not show in its results."""

import copy
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest

from rummy_env import Batch, IllegalMoveError, Rules, spec

TABLES = [
    Rules(),
    Rules(players=8, target=300),
    Rules(players=3, packs=2, layoffs="none", top_discard="must_play", final_discard=False),
    Rules(players=5, max_turns=2, target=10_000, max_rounds=1_000),
]


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("rules", TABLES)
def test_rewriting_only_what_changed_leaves_nothing_stale(rules, skip_forced):
    batch, dice = Batch(rules, 32, skip_forced=skip_forced), np.random.default_rng(0)
    for _ in range(400):
        batch.step(batch.sample_actions(), where=dice.random(32) < 0.9)
        assert np.array_equal(batch.observations, batch.observe(batch.to_play))
        legal = batch.legal_actions
        assert np.array_equal(batch.masks.nonzero()[1], legal[legal >= 0])


def played(threads, games=16_385):
    batch, rewards = Batch(Rules(max_turns=5), games, threads=threads), 0
    for _ in range(15):
        rewards = rewards + batch.step(batch.sample_actions())[0]
    return [rewards, batch.observations, batch.masks, batch.states, batch.observe(1)]


def test_results_depend_on_neither_threads_nor_size():
    alone = played(1)
    for other in played(2), played(3), played(2, games=4100):
        assert all(np.array_equal(a[: len(b)], b) for a, b in zip(alone, other, strict=True))


OUTLIVING = """
import threading
from rummy_env import Batch
from rummy_env._support import threads

def play():
    threading.main_thread().join()
    batch.step(batch.sample_actions())
    print(set(batch.observations[:, phase].tolist()))

threads.usable_cores = lambda: 2
batch, phase = Batch(num_games=8192, threads=2), {phase}
threading.Thread(target=play).start()
"""


def test_a_thread_that_outlives_the_main_one_steps_every_game():
    script = OUTLIVING.format(phase=spec().observation["phase"].slice.start)
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout.strip() == "{1}", ran.stderr


@pytest.mark.parametrize("bad", [[3], [16_384], [3, 16_384]])
def test_a_bad_action_in_any_thread_s_share_changes_no_game(bad):
    batch = Batch(num_games=16_385, threads=2)
    before, actions = batch.states, batch.sample_actions()
    actions[bad] = 0
    with pytest.raises(IllegalMoveError, match=f"game {bad[0]}:"):
        batch.step(actions)
    assert np.array_equal(batch.states, before)


BITS = """
import numba
from rummy_env._compiler.intrinsics import nth_bit
find = numba.njit(lambda board, n: nth_bit(board, n))
assert [find(-2**63 + 2**40 + 9, n) for n in range(4)] == [0, 3, 40, 63]

import numpy as np
from rummy_env.agents.networks.layers import bits_at, dot
from rummy_env._compiler.intrinsics import spread_plane

plane, boards = np.zeros(53, np.int8), np.arange(32) * 0x1234567_89ABCDE
floats = np.arange(64, dtype=np.float32)
lanes = numba.njit(lambda p, b, f: (spread_plane(p, 0, b[1], b[2]), bits_at(b, 0, 9), dot(f, f, 0)))
_, bits, product = lanes(plane, boards, floats)
assert plane.tolist() == [(boards[1] >> k & 1) + (boards[2] >> k & 1) for k in range(53)]
assert bits == sum((int(board) >> 9 & 1) << k for k, board in enumerate(boards))
assert product == floats @ floats
"""


@pytest.mark.slow
def test_a_processor_without_the_newer_instructions_finds_the_same_bits():
    exec(BITS, {})
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", BITS], env=plain, check=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_in_a_child_forked_after_they_were_used():
    played(2, games=4096)
    child = multiprocessing.get_context("fork").Process(target=played, args=(2, 4096), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("options", [{"record": True}, {"autoreset": False, "dense": True}, {}])
def test_playing_out_is_stepping_at_random_to_the_end(threads, options):
    rules = Rules(players=3, target=300, max_rounds=3, max_turns=40)
    batch = Batch(rules, 512, threads=threads, **options)
    twin = Batch(rules, 512, **options | {"autoreset": False})
    chosen, expected, steps = np.arange(512) % 3 > 0, 0, 0
    untouched = batch.states[~chosen]
    rewards, moves = batch.play_out(chosen)
    while (playing := chosen & ~twin.is_over).any():
        expected, steps = expected + twin.step(twin.sample_actions(), playing)[0], steps + playing
    assert np.array_equal(moves, steps) and moves.max() > 256
    assert np.allclose(rewards, expected, atol=1e-5)
    assert np.array_equal(batch.final_scores, twin.final_scores)
    assert np.array_equal(batch.states[~chosen], untouched)
    assert np.array_equal(batch.observations, batch.observe(batch.to_play))
    if batch.records:
        assert batch.final_game(1).to_json() == twin.game(1).to_json()


def test_a_copy_of_a_threaded_batch_steps_its_own_games():
    batch = Batch(num_games=4096, threads=2, history=4)
    actions, twin, before = batch.sample_actions(), copy.deepcopy(batch), batch.states
    twin.step(actions)
    assert np.array_equal(batch.states, before)
    batch.step(actions)
    assert np.array_equal(batch.states, twin.states)
