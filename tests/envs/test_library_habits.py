"""What wrappers and libraries take for granted, checked by its effect."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import RescaleObservation
from pettingzoo import test as official
from pettingzoo.utils import wrappers
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import rummy_env
from env_players import comparable, pick, pick_each
from named_opponents import with_names
from rummy_env import Batch, Game, Rules, spec

ID = "rummy_env/Rummy-v0"
HAND = spec().observation["hand"].slice


@pytest.mark.parametrize(
    "make",
    [
        lambda: rummy_env.sb3_vec_env(4),
        lambda: DummyVecEnv([lambda: gymnasium.make(ID)] * 4),
    ],
)
def test_under_vec_normalize_the_buffer_holds_what_the_policy_saw(make):
    model = MaskablePPO("MlpPolicy", VecNormalize(make()), n_steps=16, n_epochs=1, seed=0)
    acted_on, forward = [], model.policy.forward
    model.policy.forward = lambda seen, **more: (
        acted_on.append(seen.numpy()) or forward(seen, **more)
    )
    stored = model.learn(64).rollout_buffer.observations
    assert np.array_equal(stored, np.stack(acted_on, 1).reshape(stored.shape))
    assert (stored % 1).any()


def test_rescaling_keeps_every_input():
    seen, _ = RescaleObservation(gymnasium.make(ID), 0, 1).reset(seed=0)
    planes = gymnasium.make(ID, dtype="int8").reset(seed=0)[0]
    low, high = (bound.astype(float) for bound in spec().bounds())
    assert planes.dtype == np.int8 and planes[HAND].sum() == 7
    np.testing.assert_allclose(seen * (high - low) + low, planes, atol=1e-4)


def test_a_plain_array_is_float32_and_a_dict_keeps_the_planes_int8():
    envs = gymnasium.make(ID), gymnasium.make_vec(ID, 2)
    sb3, flat = rummy_env.sb3_vec_env(2), rummy_env.parallel_env(flat=True)
    given = [env.reset()[0] for env in envs] + [sb3.reset(), *flat.reset()[0].values()]
    given += [env.observation_space for env in (*envs, sb3)] + [flat.observation_space("player_0")]
    assert {each.dtype for each in given} == {np.dtype("float32")}
    assert rummy_env.parallel_env().reset()[0]["player_0"]["observation"].dtype == np.int8


def test_a_model_saved_with_int8_planes_learns_on(tmp_path):
    model = MaskablePPO("MlpPolicy", gymnasium.make(ID, dtype="int8"), n_steps=8, batch_size=8)
    model.save(tmp_path / "old.zip")
    for env in (rummy_env.sb3_vec_env(2), gymnasium.make(ID, dtype="int8")):
        loaded = MaskablePPO.load(tmp_path / "old.zip", env).learn(8)
        assert not torch.equal(loaded.policy.action_net.bias, model.policy.action_net.bias)


@pytest.mark.parametrize("encoding", ["planes", "menu"])
def test_every_environment_takes_a_dtype(encoding):
    keywords = {"encoding": encoding, "dtype": "float64", "max_turns": 2, "seat": 0}
    envs = gymnasium.make_vec(ID, 2, autoreset_mode="SameStep", **keywords)
    sb3, env = rummy_env.sb3_vec_env(2, **keywords), gymnasium.make(ID, **keywords)
    seen = [env.reset()[0], envs.reset()[0], sb3.reset()]
    for _ in range(9):
        final = envs.step(envs.action_masks().argmax(1))[-1].get("final_obs", ())
        infos = sb3.step(sb3.action_masks().argmax(1))[-1]
        seen += [row for row in final if row is not None]
        seen += [info["terminal_observation"] for info in infos if info]
    del keywords["seat"]
    aec = rummy_env.parallel_env(**keywords)
    seen += [each["observation"] for each in aec.reset()[0].values()]
    spaces = [each.observation_space for each in (env, envs, sb3)]
    spaces.append(aec.observation_space("player_0")["observation"])
    assert len(seen) > 9 and {each.dtype for each in seen + spaces} == {np.dtype("float64")}
    for dtype in ("uint8", "text", *["int8"] * (encoding == "menu")):
        with pytest.raises(ValueError, match="dtype must be"):
            rummy_env.env(encoding=encoding, dtype=dtype)


def test_no_seed_means_fresh_and_different_games():
    first, second = (Batch(Rules(), 64, seed=None).states for _ in "12")
    assert len(np.unique(np.vstack([first, second]), axis=0)) == 128


def test_a_finished_game_can_be_read_after_autoreset():
    rules = Rules(max_turns=4, target=300, max_rounds=2)
    batch, plain, read = Batch(rules, 4, record=True), Batch(rules, 4), 0
    with pytest.raises(ValueError, match="no finished game"):
        batch.final_game(0)
    for step in range(80):
        actions = batch.sample_actions()
        (rewards, done), expected = batch.step(actions), plain.step(actions)
        np.testing.assert_equal((rewards, done, batch.states), (*expected, plain.states))
        np.testing.assert_equal(batch.round_results, plain.round_results)
        batch.view(step % 4)
        for index in done.nonzero()[0]:
            game, read = Game.from_json(batch.final_game(index).to_json()), read + 1
            assert game.is_over and game.scores == tuple(batch.final_scores[index])
            assert batch.game(index).moves == []
    assert read > 8


@pytest.mark.filterwarnings("ignore:.*not writable")
@pytest.mark.parametrize(
    "spoil",
    [
        lambda seen, masks: seen.clamp_(0, 1),
        lambda seen, masks: seen.zero_(),
        lambda seen, masks: seen.mul_(2),
        lambda seen, masks: masks.logical_not_(),
        lambda seen, masks: masks.fill_(True),
        lambda seen, masks: masks.zero_(),
    ],
)
def test_writing_through_torch_does_not_outlast_a_step(spoil):
    batch, twin = Batch(Rules(), 32), Batch(Rules(), 32)
    for _ in range(12):
        spoil(torch.from_numpy(batch.observations), torch.from_numpy(batch.masks))
        actions = twin.sample_actions()
        batch.step(actions), twin.step(actions)
        np.testing.assert_equal((batch.observations, batch.masks), (twin.observations, twin.masks))


def test_a_misspelt_option_is_named():
    sb3 = rummy_env.sb3_vec_env(2)
    sb3.set_options({"deck": []})
    others = (
        rummy_env.env(),
        rummy_env.parallel_env(),
        gymnasium.make(ID),
        gymnasium.make_vec(ID, 2),
    )
    for reset in (sb3.reset, *(lambda env=env: env.reset(options={"Deck": []}) for env in others)):
        with pytest.warns(UserWarning, match="did you mean 'decks'"):
            reset()


def test_action_masks_are_where_sb3_contribs_recipe_looks():
    env = ActionMasker(gymnasium.make(ID), lambda env: env.action_masks())
    _, info = env.reset(seed=0)
    assert np.array_equal(env.action_masks(), info["action_mask"])


def test_an_unknown_keyword_is_refused_in_pythons_words():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gymnasium.make(ID, frameskip=1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_calls_time_limits_and_partial_resets_are_as_in_sync_vector_env(mode):
    keywords = {"max_episode_steps": 7, "max_turns": 7}
    ours = with_names(gymnasium.make_vec(ID, 4, autoreset_mode=mode, **keywords))
    makers = [lambda: gymnasium.make(ID, **keywords)] * 4
    plain = gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode)
    np.testing.assert_equal(ours.reset(seed=0), plain.reset(seed=0))
    dice, endings = np.random.default_rng(0), np.zeros(2)
    for _ in range(60):
        masks = ours.call("action_masks")
        if mode != "NextStep":
            np.testing.assert_equal(masks, [env.unwrapped.action_masks() for env in plain.envs])
        actions = pick_each(np.array(masks), dice)
        step, expected = ours.step(actions), plain.step(actions)
        np.testing.assert_equal(comparable(step), comparable(expected))
        endings += step[2].sum(), step[3].sum()
        if mode == "Disabled" and (ended := step[2] | step[3]).any():
            np.testing.assert_equal(
                *(e.reset(options={"reset_mask": ended}) for e in (ours, plain))
            )
    assert endings.all()
    assert ours.get_attr("seat") == plain.get_attr("seat")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["planes", "menu"])
def test_the_flat_form_passes_pettingzoos_checks(encoding):
    keywords = {"flat": True, "encoding": encoding, "max_turns": 9}
    official.parallel_api_test(rummy_env.parallel_env(**keywords), 100)
    official.seed_test(lambda: rummy_env.env(**keywords), 100)


@pytest.mark.parametrize(
    ("wrap", "undo"),
    [
        (lambda env: wrappers.DtypeObservationV1(env, np.float64), lambda seen: seen),
        (lambda env: wrappers.FrameStackV3(env, 2), lambda seen: seen[834:]),
        (wrappers.AgentIndicatorV1, lambda seen: seen[:834]),
        (wrappers.PadObservationsV1, lambda seen: seen),
        (wrappers.RescaleObservationV1, lambda seen: seen[HAND] * 4),
    ],
)
def test_pettingzoos_wrappers_take_the_flat_form(wrap, undo):
    env = wrap(rummy_env.env(flat=True, max_turns=5))
    plain, dice = rummy_env.env(max_turns=5), np.random.default_rng(0)
    env.reset(seed=1), plain.reset(seed=1)
    for _ in env.agent_iter():
        (seen, reward, over, _, info), expected = env.last(), plain.last()
        found = undo(seen)
        assert np.array_equal(found, expected[0]["observation"][: len(found)])
        assert np.array_equal(info["action_mask"], expected[0]["action_mask"])
        assert (reward, over) == expected[1:3]
        action = None if over else pick(info["action_mask"], dice)
        env.step(action), plain.step(action)
    assert plain.game.is_over
