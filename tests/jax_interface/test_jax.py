"""`rummy_env.jax` is the Gymnasium environment as a pure function."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

from rummy_env import Rules, as_agent
from rummy_training import evaluate

jax = pytest.importorskip("jax")
make = pytest.importorskip("rummy_env.jax").make
jnp = jax.numpy

SETTINGS = {
    "pool": {"encoding": "menu", "opponent": "training-v1", "dense": True},
    "events": {"encoding": "full_menu", "opponent": "champion-v2", "players": 3, "target": 60},
    "chance": {"opponent": {"random": 3, "expert": 1}, "reward": "win", "max_turns": 12},
    "pages": {"encoding": "menu", "hand_size": 13, "seat": 1, "max_turns": 12},
    "teams": {"rules": "partners", "opponent": "random", "partner": "expert-v2", "max_turns": 12},
    "house": {"rules": "basic", "encoding": "menu", "hand_size": 13, "players": 3, "max_turns": 30},
    "search": {"encoding": "menu", "opponent": "search-v2@32", "max_turns": 8},
}


def keys(seed, *shape):
    return jax.random.split(jax.random.key(seed), shape)


def legal(key, state):
    return jax.random.categorical(key, jnp.where(state.action_mask, 0.0, -jnp.inf))


def played(env, key, steps):
    """Each step's state before it, action and results."""

    def step(state, key):
        action = legal(key, state)
        results = env.step(key, state, action)
        return results[1], (state, action, results)

    observation, state = env.reset(key)
    return observation, jax.lax.scan(step, state, jax.random.split(key, steps))[1]


def at(tree, *place):
    return jax.tree.map(lambda each: each[place], tree)


def assert_equal(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)


@pytest.mark.parametrize("name", SETTINGS)
def test_it_agrees_with_gymnasium_step_for_step(name):
    env, _ = make(**SETTINGS[name])
    twin = gymnasium.make("rummy_env/Rummy-v0", **SETTINGS[name]).unwrapped
    steps, ends, pages = 30 if name == "search" else 90, 0, 0
    run = jax.jit(jax.vmap(jax.vmap(lambda key: played(env, key, steps))))(keys(1, 2, 2))
    run = jax.device_get(run)
    for place in np.ndindex(2, 2):
        (observation, game), is_over = at(run, *place), True
        for state, action, results in (at(game, k) for k in range(steps)):
            if is_over:
                seen, info = twin.reset(seed=env.game(state).seed)
            assert_equal((observation, state.action_mask), (seen, info["action_mask"]))
            before = len(twin.game.moves)
            seen, reward, is_over, _, info = twin.step(action)
            observation, _, paid, ended, cut, own = results
            assert (paid, ended, cut) == (pytest.approx(reward, abs=1e-6), is_over, False)
            assert_equal((own["final_observation"], own["scores"]), (seen, info["scores"]))
            assert (own["seat"], env.opponents[own["opponent"]]) == (info["seat"], info["opponent"])
            ends, pages = ends + is_over, pages + (len(twin.game.moves) == before)
    assert ends and (pages or name != "pages")


@pytest.mark.parametrize("name", SETTINGS)
def test_any_stored_state_replays_alone_or_among_others(name):
    env, params = make(**SETTINGS[name])
    other, _ = pickle.loads(pickle.dumps((env, params.replace())))
    key, steps = jax.random.key(2), 24
    _, (states, actions, results) = jax.device_get(played(env, key, steps))
    order, each = np.random.default_rng(0).permutation(steps), jax.random.split(key, steps)
    again = jax.vmap(other.step)(each[order], at(states, order), actions[order])
    assert_equal(again, at(results, order))
    for k in order[:4]:
        assert_equal(env.step(each[k], at(states, k), actions[k]), at(results, k))
    assert_equal(jax.vmap(other.reset)(jnp.stack([key] * steps))[1].words[-1], states.words[0])


@pytest.mark.parametrize("name", ["pool", "chance", "events"])
def test_a_foreign_state_ends_unpaid_and_is_flagged(name):
    env, dice = make(**SETTINGS[name])[0], np.random.default_rng(0)
    _, good = jax.vmap(env.reset)(keys(3, 64))
    words = np.array(good.words)
    words[0], words[1], words[2] = 0, 2**32 - 1, dice.integers(2**32, size=words.shape[1])
    words[3] = make(**SETTINGS[name], jokers=1)[0].reset(jax.random.key(0))[1].words
    for row in words[4:48]:
        row[dice.integers(len(row))] ^= 1 << dice.integers(32)
    arguments, step = (keys(4, 64), jax.vmap(legal)(keys(5, 64), good)), jax.vmap(env.step)
    expected = step(arguments[0], good, arguments[1])
    for _ in range(2):
        results = step(arguments[0], good._replace(words=words), arguments[1])
        _, state, reward, ended, _, info = results
        assert info["invalid_state"].tolist() == [True] * 48 + [False] * 16
        assert ended[:48].all() and not reward[:48].any()
        assert_equal(at(results, slice(48, None)), at(expected, slice(48, None)))
        env.game(at(state, 0))
    with pytest.raises(ValueError, match="did not come from"):
        env.game(at(good._replace(words=words), 0))
    with pytest.raises(ValueError, match="not one state"):
        env.step(jax.random.key(0), at(good, 0)._replace(words=words[0, 1:]), 0)


@pytest.mark.parametrize("encoding", ["planes", "menu"])
def test_an_action_out_of_range_forfeits_with_one_warning(encoding):
    env, params = make(encoding=encoding)
    key = jax.random.key(0)
    _, state = env.reset(key, params)
    with pytest.warns(UserWarning, match="forfeited the episode.*state.action_mask") as caught:
        for action in (-1, -(2**31), env.num_actions, 2**31 - 1):
            _, _, reward, ended, _, info = env.step(key, state, action, params)
            assert ended and info["forfeited"] and reward < -4 and not info["invalid_state"]
    assert len(caught) == 1
    with pytest.raises(TypeError, match="one integer"):
        env.step(key, state, 0.5)


def test_a_deep_copy_is_another_environment_that_takes_the_same_states():
    env, key = make(**SETTINGS["pool"])[0], jax.random.key(0)
    other = copy.deepcopy(env)
    other.reset = None
    _, state = env.reset(key)
    assert_equal(other.step(key, state, 0), env.step(key, state, 0))


@pytest.mark.parametrize("encoding", ["planes", "menu"])
@pytest.mark.parametrize("rules", [{}, {"target": 9000, "max_rounds": 2}])
def test_the_slowest_play_ends_within_the_bound_on_an_episode(encoding, rules):
    env, params = make(encoding=encoding, opponent="random", max_turns=20, hand_size=13, **rules)
    key, steps, ended = jax.random.key(0), 0, False
    _, state = env.reset(key, params)
    while not ended:  # the last action takes the deepest card, melds, or turns the page
        _, state, _, ended, _, _ = env.step(key, state, np.flatnonzero(state.action_mask)[-1])
        steps += 1
    assert steps <= params.max_steps_in_episode <= (150 if encoding == "planes" else 20_000)
    assert jax.jit(lambda params: jnp.zeros(params.max_steps_in_episode))(params).size


def test_deals_that_end_before_the_first_move_are_counted_with_their_reward():
    env, _ = make(encoding="menu", hand_size=3, seat=1, final_discard=False)
    *_, ended, _, info = jax.vmap(lambda key: played(env, key, 20)[1][2])(keys(7, 64))
    assert info["skipped"].any() and not info["skipped"][~ended].any()
    assert ((info["skipped_reward"] < 0) == (info["skipped"] > 0)).all()


def test_the_callback_that_accelerators_use_gives_the_same(monkeypatch):
    def run():
        env, _ = make(**SETTINGS["pool"])
        return jax.vmap(lambda key: played(env, key, 30))(keys(6, 3))

    direct = run()
    monkeypatch.setattr("rummy_env.jax.environment.buffer_callback", None)
    assert_equal(run(), direct)


def test_an_opponent_with_a_memory_is_refused():
    class First:
        def act(self, view):
            return view.legal_moves()[0]

    with pytest.raises(TypeError, match="cannot travel in the state"):
        make(opponent=First())


def test_a_jitted_policy_is_an_agent_that_compiles_a_few_times():
    sizes = []

    @jax.jit
    def first_slot(observations):
        sizes.append(len(observations))
        return jnp.tile(-jnp.arange(8.0), (len(observations), 1))

    def plain(observations):
        return np.zeros(len(observations), int)

    results = [evaluate(as_agent(f, "menu"), "greedy", Rules(), 300) for f in (first_slot, plain)]
    assert results[0][0].margin == results[1][0].margin and len(sizes) <= 7
