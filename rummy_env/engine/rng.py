"""Counter-based random numbers, which depend on no state."""

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env.engine.state import NONE, Array

# Counters in the stream of an episode's seed, apart from those of its deals.
_SEAT, _OPPONENT, _AGENTS = -201, -202, -203


@inline
def mix(key: int, counter: int) -> int:
    """The `counter`th random number of the stream `key`: SplitMix64, cut to 63 bits."""
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ z >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def below(random: int, limit: int) -> int:
    """A number under `limit` from one of `mix`; the bias is under `limit` in 2**40."""
    return (random >> 23) * limit >> 40


@kernel
def agent_seeds(seeds: Array, out: Array) -> None:
    """From each episode's seed, one for each seat's agent."""
    for i in range(len(seeds)):
        for seat in range(out.shape[1]):
            out[i, seat] = mix(mix(seeds[i], _AGENTS), seat)


@kernel
def draw_seating(seed: int, seat: int, players: int, choices: int) -> tuple[int, int]:
    """The learner's seat, unless it is fixed, and which opponent it meets in this episode."""
    drawn = below(mix(seed, _SEAT), players)
    return drawn if seat == NONE else seat, below(mix(seed, _OPPONENT), choices)
