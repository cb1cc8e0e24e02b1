"""The one-seat environment, and the vector one against Gymnasium's own SyncVectorEnv."""

import warnings
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import rummy_env
from env_players import (
    Remembers,
    ViewsOnly,
    masked_action,
    pick_each,
    play_one_seat,
    quick_win_deck,
)
from named_opponents import with_names
from rummy_env import Game, IllegalMoveError, Rules
from rummy_env.agents import scripted_agent
from rummy_env.engine.rng import draw_seating

ID = "rummy_env/Rummy-v0"

pytestmark = pytest.mark.filterwarnings("error")


def both_vectors(size, mode=AutoresetMode.NEXT_STEP, **keywords):
    return (
        with_names(gymnasium.make_vec(ID, size, autoreset_mode=mode, **keywords)),
        gymnasium.make_vec(ID, size, "sync", vector_kwargs={"autoreset_mode": mode}, **keywords),
    )


def assert_same(ours, theirs):
    """Like for like, but rewards may differ by float32's rounding."""
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_same(ours[key], theirs[key])
    elif isinstance(ours, tuple) or getattr(ours, "dtype", None) == np.object_:
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    elif ours is None or isinstance(ours, str):
        assert theirs == ours
    else:
        assert ours.shape == theirs.shape
        assert np.allclose(ours, theirs, atol=1e-5)


def step_both(ours, theirs, steps, seed=0):
    rng, ended = np.random.default_rng(seed), 0
    for _ in range(steps):
        actions = pick_each(ours.unwrapped.action_masks(), rng)
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        assert ours.observation_space.contains(result[0])
        ended += result[2].sum()
        if result[2].any() and ours.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            mine = ours.reset(options={"reset_mask": result[2]})
            other = theirs.reset(options={"reset_mask": result[2]})
            assert_same(mine[0], other[0])
            assert_same(mine[1]["seat"][result[2]], other[1]["seat"][result[2]])
    return ended


@pytest.mark.parametrize("keywords", [{}, {"players": 8, "target": 300, "opponent": "random"}])
def test_check_env(keywords):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "an illegal action forfeited")  # it ignores the masks
        check_env(gymnasium.make(ID, **keywords).unwrapped)


def test_an_episode_is_the_game_that_the_seed_deals():
    env = gymnasium.make(ID, players=3, seat=1)
    env.reset(seed=5)
    play_one_seat(env)
    game, greedy = Game(Rules(players=3), 5), scripted_agent("greedy", Rules(players=3))
    for move in env.unwrapped.game.moves:
        assert game.to_play == 1 or move == greedy.act(game.view(game.to_play))
        game.play(move)
    assert game.is_over


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "keywords",
    [
        {"max_turns": 14},
        {"players": 3, "target": 99, "max_turns": 2, "max_rounds": 5, "reward": "score"},
        {"players": 4, "max_turns": 3, "opponent": "random", "reward": "win"},
        {"max_turns": 9, "dense": True, "opponent": ["greedy", "expert", "random", ViewsOnly()]},
        {"max_turns": 9, "opponent": ["training-v1", "champion-v2", "random"], "encoding": "menu"},
    ],
    ids=["greedy", "rounds-without-the-learner", "episodes-without-the-learner", "mixed", "pool"],
)
def test_the_vector_environment_goes_as_plain_ones_do(mode, keywords):
    ours, theirs = both_vectors(5, mode, **keywords)
    assert ours.metadata["autoreset_mode"] is mode
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert_same(ours.reset(seed=11), theirs.reset(seed=11))
    assert step_both(ours, theirs, 40) >= 5
    seeds = [3, None, 3, None, 9]
    assert_same(ours.reset(seed=seeds), theirs.reset(seed=seeds))


def test_the_same_holds_with_stacked_decks_forfeits_and_a_new_opponent():
    ours, theirs = both_vectors(20, max_turns=9, seat=0, opponent=[ViewsOnly(), "greedy"])
    options = {"decks": [quick_win_deck(0)]}
    assert_same(ours.reset(seed=0, options=options), theirs.reset(seed=0, options=options))
    step_both(ours, theirs, 3)
    for opponent in ("random", ["greedy", ViewsOnly()]):
        ours.set_opponent(opponent)
        theirs.call("set_opponent", opponent)
        assert step_both(ours, theirs, 15)
    actions = np.array([masked_action(mask) for mask in ours.action_masks()])
    with pytest.warns(UserWarning, match="forfeited"):
        assert_same(ours.step(actions), theirs.step(actions))
    step_both(ours, theirs, 5)


def test_vector_wrappers():
    def wrap(env):
        env = wrappers.vector.RecordEpisodeStatistics(env)
        return wrappers.vector.NormalizeReward(wrappers.vector.NormalizeObservation(env))

    ours, theirs = map(wrap, both_vectors(4, max_turns=9))
    listed, rng = wrappers.vector.DictInfoToList(ours), np.random.default_rng(0)
    listed.reset(seed=0)
    theirs.reset(seed=0)
    episodes = 0
    for _ in range(30):
        actions = pick_each(ours.unwrapped.action_masks(), rng)
        *result, infos = listed.step(actions)
        assert_same(tuple(result), theirs.step(actions)[:4])
        for info in infos:
            if "episode" in info:
                own, other = np.roll(info["scores"], -info["seat"])
                assert info["episode"]["r"] == pytest.approx((own - other) / 100, abs=1e-5)
                episodes += 1
    assert episodes >= 4


def test_single_wrappers():
    env = wrappers.RecordEpisodeStatistics(gymnasium.make(ID, render_mode="ansi"))
    env = wrappers.FrameStackObservation(wrappers.DtypeObservation(env, np.float32), 2)
    env = wrappers.RenderCollection(wrappers.Autoreset(env))
    env.reset(seed=0)
    steps = play_one_seat(env)
    assert steps[-1][4]["episode"]["l"] == len(steps)
    assert len(env.render()) == len(steps) + 1
    limited = gymnasium.make(ID, max_episode_steps=2)
    limited.reset(seed=0)
    assert play_one_seat(limited, steps=2)[-1][2:4] == (False, True)


def test_the_vector_environment_renders_each_learners_view():
    ours, theirs = both_vectors(2, render_mode="rgb_array")
    ours.reset(seed=0)
    theirs.reset(seed=0)
    assert_same(ours.render(), theirs.render())


def test_seats_and_opponents_are_drawn_evenly():
    counted = Remembers(Rules(players=3))
    env = gymnasium.make_vec(ID, 900, players=3, opponent=[counted, "greedy", "greedy"])
    seats = env.reset(seed=0)[1]["seat"]
    assert all(250 < games < 350 for games in np.bincount(seats))
    assert 150 < len({slot // 3 for slot, _ in counted.calls}) < 250  # unless the learner starts


def test_an_opponent_changes_only_between_episodes():
    for env in (gymnasium.make_vec(ID, 3, seat=0), gymnasium.make(ID, seat=0).unwrapped):
        newcomer, rng = Remembers(Rules()), np.random.default_rng(0)
        env.reset(seed=0)
        env.set_opponent(newcomer)
        for met in (False, True):
            for _ in range(6):
                masks = env.action_masks()
                env.step(pick_each(np.atleast_2d(masks), rng).reshape(masks.shape[:-1]))
            assert bool(newcomer.calls) == met
            env.reset()


def test_replaced_opponents_are_let_go():
    env = gymnasium.make_vec(ID, 2)
    for _ in range(20):
        env.set_opponent(Remembers(Rules()))
        env.reset()
    assert len(env.opponent_names) <= 2


def test_an_opponent_is_told_its_slots_and_first_decisions():
    agent, rng = Remembers(Rules(players=3)), np.random.default_rng(0)
    env = gymnasium.make_vec(ID, 2, players=3, seat=2, max_turns=6, opponent=agent)
    env.reset(seed=0)
    episodes = np.ones(2, int)
    for _ in range(30):
        waiting = ~env.action_masks().any(1)
        env.step(pick_each(env.action_masks(), rng))
        episodes += waiting
    firsts = Counter(slot for slot, first in agent.calls if first)
    assert firsts == {0: episodes[0], 1: episodes[0], 3: episodes[1], 4: episodes[1]}
    assert episodes.min() > 2


def test_a_forfeit_warns_once():
    for env in (gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 1)):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            for _ in range(2):
                env.reset(seed=0)
                # No turn starts with a discard.
                _, reward, terminated, _, info = env.step(np.zeros(env.action_space.shape, int))
                assert terminated and info["forfeited"] and reward == pytest.approx(-4.1)
        assert len(said) == 1


def test_a_seat_that_never_moves_is_refused():
    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(ValueError, match="1000 deals running"):
            make(ID, seat=1, max_turns=1).reset(seed=0)
        with pytest.raises(ValueError, match="with these decks"):
            make(ID, seat=1).reset(options={"decks": [quick_win_deck(0)]})


def test_the_next_info_carries_the_episodes_that_ended_before_the_learners_first_move():
    rules = Rules(players=4, max_turns=2)  # only the first two seats ever move
    greedy, skipped = scripted_agent("greedy", rules), 0
    env, envs = gymnasium.make(ID, rules=rules, dense=True), gymnasium.make_vec(ID, 30, rules=rules)
    infos, dealer = envs.reset(seed=0)[1], rummy_env.env(rules)
    for seed in range(30):
        info, due = env.reset(seed=seed)[1], []
        dealer.reset(seed=seed)
        while (game := dealer.game.copy()).seed != env.game.seed:
            while not game.is_over:
                game.play(greedy.act(game.view(game.to_play)))
            margins = (4 * np.array(game.scores) - sum(game.scores)) / 300
            due.append(margins[draw_seating(game.seed, -1, 4, 1)[0]])
            dealer.reset()
        assert info["skipped"] == infos["skipped"][seed] == len(due)
        for told in (info["skipped_reward"], infos["skipped_reward"][seed]):
            assert told == pytest.approx(sum(due), abs=1e-5)
        later = env.step(info["action_mask"].argmax())[-1]
        assert later["skipped"] == later["skipped_reward"] == 0
        skipped += len(due)
    assert skipped > 10


def test_a_long_episode_keeps_its_whole_record_and_every_reward():
    env = gymnasium.make(ID, players=8, target=10_000, max_rounds=12, reward="score", dense=True)
    env.reset(seed=0)
    total = sum(step[1] for step in play_one_seat(env))
    game = Game.from_json(env.game.to_json())
    assert game.is_over and len(game.moves) > 600
    assert total == pytest.approx(game.scores[env.seat] / 100, abs=1e-4)


def test_playing_on_the_live_game_is_refused():
    env = gymnasium.make(ID, seat=0).unwrapped
    env.reset(seed=0)
    env.game.play("draw")
    with pytest.raises(gymnasium.error.ResetNeeded, match="on a copy"):
        env.step(Game().action_id("draw"))
    env.reset(seed=0)
    env.step(Game().action_id("draw"))


class Cheats:
    def __init__(self, answer):
        self.answer = answer

    def act_batch(self, observations, masks, **_):
        masks[:] = True
        return np.full(len(masks), self.answer)


class Mumbles:
    def act(self, view):
        return "discard everything"


@pytest.mark.parametrize(
    "opponent", [Cheats(0), Cheats(-1), Cheats(10**6), Cheats(53.0), Mumbles()]
)
def test_a_faulty_opponent_is_named_and_never_forfeits_to_the_learner(opponent):
    for env in (gymnasium.make(ID, seat=0).unwrapped, gymnasium.make_vec(ID, 2, seat=0)):
        env.set_opponent(opponent)
        env.reset(seed=0)
        shape = env.action_space.shape
        env.step(np.full(shape, Game().action_id("draw")))
        discards = env.action_masks().argmax(-1)
        with pytest.raises(IllegalMoveError, match=f"opponent {type(opponent).__name__}"):
            env.step(discards)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(discards)


@pytest.mark.parametrize("opponent", ["greedy", "expert"])
@pytest.mark.parametrize("asked_at", [0, 3, 30, 10**6])
def test_the_game_is_whole_and_live_whenever_it_is_first_asked_for(opponent, asked_at):
    keywords = {"players": 3, "target": 300, "max_turns": 9, "max_rounds": 4, "dense": True}
    env, watched = (gymnasium.make(ID, opponent=opponent, **keywords) for _ in "12")
    env.reset(seed=2), watched.reset(seed=2)
    held, dice, over, steps = watched.game, np.random.default_rng(0), False, 0
    while not over:
        if steps == asked_at:
            assert env.game.to_json() == held.to_json()
        action, steps = dice.choice(np.flatnonzero(env.action_masks())), steps + 1
        step = env.step(action)
        np.testing.assert_equal(step, watched.step(action))
        over = step[2]
    assert held.is_over and env.game.view(1).history == held.view(1).history
