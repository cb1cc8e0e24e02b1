"""Compiled code checks no bounds, so the boundary must: one clear error, and nothing changed."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import rummy_env
from env_players import ACTIONS, masked_action, pick_each, play_aec, play_one_seat
from rummy_env import Batch, Game, IllegalMoveError, Rules

ID = "rummy_env/Rummy-v0"
DRAW = Game().action_id("draw")

MAKERS = {
    "aec": rummy_env.env,
    "parallel": rummy_env.parallel_env,
    "one seat": lambda **keywords: gymnasium.make(ID, **keywords).unwrapped,
    "vector": lambda **keywords: gymnasium.make_vec(ID, 3, **keywords),
    "sb3": lambda **keywords: rummy_env.sb3_vec_env(3, **keywords),
}
ONE_SEAT = ("one seat", "vector", "sb3")


def step(kind, env, action):
    if kind == "parallel":
        return env.step({"player_0": action})
    return env.step([action] * 3 if kind in ("vector", "sb3") else action)


def games_of(env):
    if isinstance(env, Batch):
        return [env.game(i).to_json() for i in (0, len(env) - 1)], env.states.tobytes()
    return games_of(env._games.batch) if hasattr(env, "num_envs") else env.game.to_json()


@pytest.mark.parametrize("kind", MAKERS)
def test_bad_keywords(kind):
    cases = [
        ({"player": 3}, "did you mean 'players'"),
        ({"players": 9}, "players must be"),
        ({"rules": "match5000"}, "did you mean 'match500'"),
        ({"rules": 3}, "rules must be"),
        ({"rules": "missing.toml"}, "missing.toml"),
        ({"reward": "points"}, "reward must be"),
        ({"dense": "yes"}, "dense must be"),
        ({"dense": True, "reward": "win"}, "cannot go with"),
        ({"on_illegal": "ignore"}, "on_illegal must be"),
    ]
    if kind in ONE_SEAT:
        cases += [
            ({"opponent": "expret"}, "did you mean 'expert'"),
            ({"opponent": []}, "empty"),
            ({"opponent": len}, "an object with act"),
            ({"seat": 2}, "seat must be from 0 to 1"),
            ({"seat": -1}, "seat must be from 0 to 1"),
        ]
    else:
        cases.append(({"opponent": "greedy"}, "unexpected keyword argument 'opponent'"))
    if kind != "one seat":  # there Gymnasium warns first
        cases.append(({"render_mode": "video"}, "render_mode must be"))
    for keywords, message in cases:
        with pytest.raises((TypeError, ValueError, OSError), match=message):
            MAKERS[kind](**keywords)


@pytest.mark.parametrize("size", [0, -1, 2.0, True, 10**9])
def test_bad_sizes(size):
    for make in (rummy_env.sb3_vec_env, lambda size: gymnasium.make_vec(ID, size)):
        with pytest.raises((TypeError, ValueError), match="num_envs must be"):
            make(size)
    with pytest.raises((TypeError, ValueError), match="num_games must be"):
        Batch(Rules(), size)


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize("kind", MAKERS)
def test_what_is_no_action_is_always_refused(kind, on_illegal):
    env = MAKERS[kind](on_illegal=on_illegal)
    env.reset()
    before = games_of(env)
    for action in (
        *(-1, ACTIONS, 2**32 + DRAW, 2**70, np.uint64(2**64 - 1), np.int8(-1)),
        *(float(DRAW), np.nan, True, None, "draw", [DRAW, DRAW], np.array([DRAW]), {}),
    ):
        with pytest.raises((TypeError, ValueError), match="action"):
            step(kind, env, action)
    assert games_of(env) == before


@pytest.mark.parametrize("kind", MAKERS)
def test_a_masked_action_is_refused_with_its_reason(kind):
    env = MAKERS[kind](on_illegal="raise")
    env.reset()
    before = games_of(env)
    with pytest.raises(IllegalMoveError, match="discard AC.*draw"):
        step(kind, env, 0)
    assert games_of(env) == before
    for action in (DRAW, np.uint8(DRAW), np.int32(DRAW), np.array(DRAW)):
        env.reset()
        step(kind, env, action)


@pytest.mark.parametrize("kind", MAKERS)
def test_a_step_before_reset(kind):
    with pytest.raises(ResetNeeded, match="reset"):
        step(kind, MAKERS[kind](), DRAW)


def test_other_calls_before_reset():
    aec = rummy_env.env(render_mode="ansi")
    calls = [aec.last, aec.state, aec.render, aec.agent_iter, lambda: aec.observe("player_0")]
    for call in calls + [MAKERS[kind]().action_masks for kind in ONE_SEAT]:
        with pytest.raises(ResetNeeded):
            call()
    with pytest.raises(ResetNeeded):
        MAKERS["vector"]().reset(options={"reset_mask": np.array([True, False, True])})


def test_a_step_after_the_end():
    aec = rummy_env.env(on_illegal="forfeit")
    aec.reset()
    with pytest.raises(TypeError):
        aec.step(None)
    aec.step(0)
    with pytest.raises(IllegalMoveError, match=r"only step\(None\)"):
        aec.step(DRAW)
    play_aec(aec)
    parallel = rummy_env.parallel_env(on_illegal="forfeit")
    parallel.reset()
    parallel.step({"player_0": 0})
    one_seat = MAKERS["one seat"]()
    one_seat.reset()
    play_one_seat(one_seat)
    vector, rng = MAKERS["vector"](autoreset_mode="Disabled"), np.random.default_rng(0)
    vector.reset()
    while not vector.step(pick_each(vector.action_masks(), rng))[2].any():
        pass
    for kind, env in zip(MAKERS, (aec, parallel, one_seat, vector), strict=False):
        with pytest.raises(ResetNeeded, match="over"):
            step(kind, env, DRAW)


@pytest.mark.parametrize("kind", ["aec", "parallel", "one seat", "vector"])
def test_a_refused_reset_leaves_the_game_in_play(kind):
    env = MAKERS[kind]()
    env.reset(seed=0)
    before = games_of(env)
    for seed in (-1, -(2**70), 1.5, "1", True, [1, 2]):
        with pytest.raises((TypeError, ValueError), match="seed"):
            env.reset(seed=seed)
    for options in ("decks", {"decks": [["AC"]]}, {"decks": 3}):
        with pytest.raises((TypeError, ValueError), match="deck"):
            env.reset(seed=1, options=options)
    assert games_of(env) == before
    step(kind, env, DRAW)


def test_unknown_agents():
    aec, parallel = rummy_env.env(), rummy_env.parallel_env()
    aec.reset()
    parallel.reset()
    for call in (aec.observe, aec.action_space, parallel.observation_space):
        with pytest.raises(ValueError, match="unknown agent 'player_2'"):
            call("player_2")
    with pytest.raises(ValueError, match="player_0 is to move"):
        parallel.step({"player_1": DRAW})
    with pytest.raises(TypeError, match="dict"):
        parallel.step(DRAW)


def test_one_bad_action_among_a_thousand_changes_no_game():
    for env in (Batch(Rules(), 1000, record=True), rummy_env.sb3_vec_env(1000, on_illegal="raise")):
        env.reset()
        before = games_of(env)
        for bad in (0, -1, ACTIONS):
            actions = np.full(1000, DRAW)
            actions[998] = bad
            with pytest.raises(IllegalMoveError, match="game 998"):
                env.step(actions)
        assert games_of(env) == before
        env.step(np.full(1000, DRAW))


def test_a_batch_checks_every_array():
    batch = Batch(Rules(), 4, record=True)
    before, good = games_of(batch), np.full(4, DRAW)
    for call in (
        lambda: batch.step(good[:3]),
        lambda: batch.step(good[:, None]),
        lambda: batch.step(DRAW),
        lambda: batch.step(good.astype(float)),
        lambda: batch.step(np.full(4, np.nan)),
        lambda: batch.step(good.astype(object)),
        lambda: batch.step(good > 0),
        lambda: batch.step(good, where=[0, 1, 2, 3]),
        lambda: batch.step(good, where=[True]),
        lambda: batch.reset(-1),
        lambda: batch.reset(np.nan),
        lambda: batch.reset([1, 2, 3]),
        lambda: batch.reset([1, 2, 3, -4]),
        lambda: batch.reset(np.full(4, 2**63, np.uint64)),
        lambda: batch.reset(1, where=[True]),
        lambda: batch.observe(2),
        lambda: batch.observe([0, 1, 0, -1]),
        lambda: batch.game(4),
        lambda: batch.game(-1),
        lambda: batch.set_game(4, Game()),
        lambda: batch.set_game(0, Game(Rules(players=3))),
        lambda: batch.set_game(0, Game().view(0)),
    ):
        with pytest.raises((TypeError, ValueError)):
            call()
    assert games_of(batch) == before


def test_a_batch_takes_any_layout_of_integers():
    wanted = Batch(Rules(), 4)
    wanted.step([DRAW] * 4)
    strided, read_only = np.full(8, DRAW)[::2], np.broadcast_to(DRAW, 4)
    for actions in (strided, read_only, np.full(4, DRAW, ">i4"), np.full(4, DRAW, np.uint16)):
        batch = Batch(Rules(), 4)
        batch.step(actions)
        assert np.array_equal(batch.states, wanted.states)


def test_a_finished_game_of_a_batch_takes_no_step():
    batch = Batch(Rules(), 2, autoreset=False, on_illegal="forfeit")
    batch.step([DRAW, masked_action(batch.masks[1])])
    with pytest.raises(IllegalMoveError, match="game 1 is over"):
        batch.step([batch.sample_actions()[0], DRAW])


def arrays_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == np.object_:
        return [array for part in value for array in arrays_in(part)]
    return [value] if isinstance(value, np.ndarray) else []


def scribble(value):
    for array in arrays_in(value):
        if array.flags.writeable:
            array[...] = 1


@pytest.mark.parametrize("kind", MAKERS)
def test_returned_arrays_are_the_callers_own(kind):
    """Writing into them changes no game, and later steps do not change them."""

    def play(spoil):
        extra = {"autoreset_mode": "SameStep"} if kind == "vector" else {}
        env, kept, copies = MAKERS[kind](target=999, max_turns=2, max_rounds=3, **extra), [], []
        result = (env.seed(0), env.reset()) if kind == "sb3" else env.reset(seed=0)
        for _ in range(20 if kind in ("vector", "sb3") else 5):
            if kind in ONE_SEAT:
                masks = env.action_masks()
            else:
                mover = f"player_{env.game.to_play}"
                result = (env.observe(mover) if kind == "aec" else result[0][mover]), env.state()
                masks = result[0]["action_mask"]
            action = masks.argmax(-1)
            kept.append(arrays_in([result, masks]))
            copies.append(pickle.loads(pickle.dumps(kept[-1])))
            if spoil:
                scribble(kept[-1])
            result = env.step({mover: action} if kind == "parallel" else action)
        return kept, copies

    kept, copies = play(spoil=False)
    np.testing.assert_equal(kept, copies)
    np.testing.assert_equal(play(spoil=True)[1], copies)


def test_a_batchs_arrays_are_read_only_or_the_callers_own():
    batch, twin = Batch(Rules(max_turns=2), 3), Batch(Rules(max_turns=2), 3)
    names = "observations masks to_play scores final_scores round_results legal_actions states"
    for _ in range(10):
        actions = twin.sample_actions()
        twin.step(actions)
        scribble([batch.step(actions), batch.observe(0), batch.sample_actions(), batch.is_over])
        scribble([getattr(batch, name) for name in names.split()])
        for name in names.split():
            assert np.array_equal(getattr(batch, name), getattr(twin, name))
