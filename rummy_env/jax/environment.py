"""JAX's side: each `reset` or `step`, however it is vmapped, is one call to the host."""

import dataclasses
import functools
import math
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rummy_env._support.checks import MAX_SEED, switch
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.state import Array
from rummy_env.envs import common, opponents
from rummy_env.envs.packed import FACTS, PackedGames
from rummy_env.game import Game
from rummy_env.rules import Rules

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError:  # it is experimental, and may move
    buffer_callback = None  # type: ignore[assignment]

_NO_ACTION = np.uint32(2**32 - 1)  # for one that does not fit in a word
_FORFEITED = (
    "an illegal action forfeited the episode. Choose among state.action_mask, or use "
    "encoding='menu', where every action plays. This is said once"
)


class State(NamedTuple):
    """`words` has the whole game, hidden cards included: show it to no policy."""

    words: jax.Array
    action_mask: jax.Array


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Params:
    """For libraries that ask. Nothing here can be changed: the settings are those of `make`."""

    max_steps_in_episode: int  # a bound that no play can pass, so no episode is cut short

    def replace(self, **changes: Any) -> "Params":
        """Return these parameters. Any change is refused."""
        if changes:
            raise TypeError("no episode is cut short, and the rules go to make, as in max_turns=40")
        return self


class Environment:
    """One seat against the opponent. It keeps nothing that changes a result.

    Args:
        opponent: Built-in agents or pools by name, alone, in a list or with weights.
        partner: With teams, one script or network for the learner's side; by default the opponent.
        five_values: `step` gives `(observation, state, reward, done, info)`, as before gymnax 1.0.
        **fields: `encoding`, `dtype`, and fields of `Rules`, as for the Gymnasium environment.
    """

    name = "rummy_env/Rummy-v0"

    def __init__(
        self,
        rules: common.RulesSource = None,
        *,
        opponent: opponents.Opponent = "greedy",
        seat: int | None = None,
        reward: str = "margin",
        dense: bool = False,
        five_values: bool = False,
        partner: Any = None,
        **fields: Any,
    ) -> None:
        self._arguments: dict[str, Any] = {"rules": rules, "opponent": opponent, "seat": seat}
        self._arguments |= {"reward": reward, "dense": dense, "five_values": five_values, **fields}
        self._arguments["partner"] = partner
        options = common.Options(rules, reward, dense, "forfeit", **fields)
        if options.history or jax.dtypes.canonicalize_dtype(options.dtype) != options.dtype:
            raise ValueError("under JAX there is no history, and no dtype of 64 bits without x64")
        self._options, self._five_values = options, switch("five_values", five_values)
        self._games = functools.lru_cache(8)(
            lambda n: PackedGames(n, options, opponent, seat, partner)
        )
        self._lock, self._has_warned = threading.Lock(), False
        self.default_params = Params(_most_steps(options.rules, options.spec.num_actions))
        self.rules, self.num_actions = options.rules, options.spec.num_actions
        self.opponents = self._games(1).names  # by their numbers in `info["opponent"]`
        array = jax.ShapeDtypeStruct
        observation = array((options.spec.observation_size,), options.dtype)
        words, mask = array((self._games(1).width,), np.uint32), array((self.num_actions,), bool)
        reward_and_end = array((), np.float32), array((), bool)
        facts, skipped = (
            array((len(FACTS) + self.rules.players,), np.int32),
            array((2,), np.float32),
        )
        self._reset_shapes = observation, words, mask
        self._step_shapes = observation, words, mask, *reward_and_end, observation, facts, skipped

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Environment, **self._arguments), ()

    @functools.partial(jax.jit, static_argnums=0)
    def reset(self, key: jax.Array, params: Params | None = None) -> tuple[jax.Array, State]:
        """Deal from a key, and return the observation and the state."""
        observation, *state = self._call(self._reset, self._reset_shapes, _small(key, 0))
        return observation, State(*state)

    @functools.partial(jax.jit, static_argnums=0)
    def step(
        self, key: jax.Array, state: State, action: Any, params: Params | None = None
    ) -> tuple[Any, ...]:
        """`(observation, state, reward, terminated, truncated, info)`. The key deals any next game.

        An illegal action, or one out of range, forfeits. A state that is not this environment's
        ends its episode with no reward, and sets `info["invalid_state"]`.
        """
        action = jnp.asarray(action)
        if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
            raise TypeError(f"an action is one integer, not {jax.typeof(action)}; use jax.vmap")
        observation, words, mask, reward, ended, final, facts, skipped = self._call(
            self._step, self._step_shapes, _small(key, action), self._words_of(state)
        )
        never = jnp.zeros_like(ended)
        info = dict(zip(FACTS, [*facts[:2], *(facts[2 : len(FACTS)] != 0)], strict=True))
        info |= {"scores": facts[len(FACTS) :], "final_observation": final}
        info |= {"terminated": ended, "truncated": never}
        info |= {"skipped": skipped[0].astype(np.int32), "skipped_reward": skipped[1]}
        flags = (ended,) if self._five_values else (ended, never)
        return observation, State(words, mask), reward, *flags, info

    def action_space(self, params: Params | None = None) -> Any:
        """gymnax's `Discrete` space of the actions."""
        from gymnax.environments.spaces import Discrete

        return Discrete(self.num_actions)

    def observation_space(self, params: Params | None = None) -> Any:
        """gymnax's `Box` of the observations."""
        from gymnax.environments.spaces import Box

        space = self._options.observation_space()
        return Box(space.low, space.high, space.shape, space.dtype)

    def game(self, state: State) -> Game:
        """One state's position, outside `jit`. Its `seed` deals it in the other environments."""
        with self._lock:
            return self._games(1).game(np.array(self._words_of(state)))

    def _words_of(self, state: State) -> jax.Array:
        if (state.words.shape, state.words.dtype) != (self._reset_shapes[1].shape, np.uint32):
            raise ValueError(f"{jax.typeof(state.words)} is not one state of this environment")
        return state.words

    def _reset(self, games: PackedGames, seeds: Array, actions: Array) -> Any:
        return games.reset(seeds)

    def _step(self, games: PackedGames, seeds: Array, actions: Array, words: Array) -> Any:
        step = games.step(words, actions, seeds)
        if not self._has_warned and step.facts[:, FACTS.index("forfeited")].any():
            self._has_warned = True
            warnings.warn(_FORFEITED, stacklevel=1)
        return *step, (np.column_stack(games.skipped) * step.ended[:, None]).astype(np.float32)

    def _call(self, work: Callable[..., Any], shapes: Any, *arguments: Any) -> Any:
        def on_host(*given: Any) -> list[Array]:
            axes = given[0].shape[:-1]
            if not (size := math.prod(axes)):
                return [np.zeros((*axes, *each.shape), each.dtype) for each in shapes]
            small, *words = (np.ascontiguousarray(each).reshape(size, -1) for each in given)
            low, high, actions = small.T.astype(np.int64)
            with self._lock:
                results = work(self._games(size), (high << 32 | low) & MAX_SEED, actions, *words)
            return [each.reshape(axes + each.shape[1:]) for each in results]

        def in_place(_: Any, outs: Any, *given: Any) -> None:
            for out, result in zip(outs, on_host(*map(np.asarray, given)), strict=True):
                np.asarray(out)[...] = result

        how: Any = {"vmap_method": "broadcast_all"}
        copying = functools.partial(jax.pure_callback, on_host, list(shapes), **how)
        if buffer_callback is None:
            return copying(*arguments)
        # On the CPU the host can read JAX's own arrays, which is a quarter faster.
        direct = buffer_callback(in_place, list(shapes), **how)
        return jax.lax.platform_dependent(*arguments, cpu=direct, default=copying)


def _small(key: jax.Array, action: Any) -> jax.Array:
    """Two words of seed and the action, in one array, since each array costs the call much."""
    words = jax.random.key_data(key)
    seed = words[::-1] if words.shape == (2,) else jax.random.bits(key, (2,), jnp.uint32)
    return jnp.append(seed, jnp.where(action == jnp.int32(action), jnp.uint32(action), _NO_ACTION))


def _most_steps(rules: Rules, num_actions: int) -> int:
    """A turn has a pickup and a discard, and every other move puts a card on the table."""
    moves = 2 * math.ceil(rules.max_turns / rules.players) + rules.deck_size
    # A menu's last slot turns the page, which is a step too. Pages turn only forwards.
    pages = math.ceil((ACTIONS - 1) / (num_actions - 1))
    return rules.most_rounds * moves * pages


def make(*arguments: Any, **keywords: Any) -> tuple[Environment, Params]:
    """An `Environment` with these arguments, and its parameters, as from `gymnax.make`."""
    env = Environment(*arguments, **keywords)
    return env, env.default_params


# Pickles name the public path, so that this file can move.
State.__module__ = Params.__module__ = Environment.__module__ = "rummy_env.jax"
