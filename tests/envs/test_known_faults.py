"""One test for each kind of fault that users have met in other card environments."""

import copy
import hashlib
import os
import pickle
import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

import rummy_env
from env_players import deck, pick, pick_each, play_aec, play_one_seat, quick_win_deck
from rummy_env import IllegalMoveError, Rules

ID = "rummy_env/Rummy-v0"


def test_options_survive_every_reset():
    rules = Rules(
        players=3, packs=2, jokers=1, hand_size=5, target=123, scoring="pips", final_discard=False,
        top_discard="must_play", rediscard=True, layoffs="none", empty_stock="stop", max_turns=4,
        max_rounds=2,
    )  # fmt: skip
    fields = rummy_env.spec(rules).observation
    options = slice(fields["players"].slice.start, fields["max_rounds"].slice.stop)
    wanted = rummy_env.Game(rules).view(0).observation[options]
    keywords = {"reward": "win", **rules.to_dict()}
    aec = rummy_env.env(render_mode="ansi", **keywords)
    one_seat = gymnasium.make(ID, seat=2, **keywords)
    vector = gymnasium.make_vec(ID, 2, seat=2, **keywords)
    for seed in (None, 1, None, 1):
        aec.reset(seed=seed)
        assert aec.game.rules == rules and isinstance(aec.render(), str)
        assert np.array_equal(aec.last()[0]["observation"][options], wanted)
        assert {round(told[1], 2) for told in play_aec(aec)} <= {0, 1, -0.5, 0.25}
        for env in (one_seat, vector):
            seen, info = env.reset(seed=seed)
            assert (seen[..., options] == wanted).all() and np.all(info["seat"] == 2)
        assert round(play_one_seat(one_seat)[-1][1], 2) in (0, 1, -0.5, 0.25)


def digest_of_play():
    told = []
    aec = rummy_env.env(players=3, max_turns=9)
    one_seat = gymnasium.make(ID, opponent=["random", "greedy"], max_turns=9)
    vector = gymnasium.make_vec(ID, 3, opponent="random", max_turns=9)
    rng = np.random.default_rng(0)
    for seed in (5, None):
        for env in (aec, one_seat, vector):
            env.reset(seed=seed)
        told += play_aec(aec)
        told += [step[0].tobytes() for step in play_one_seat(one_seat)]
        told += [vector.step(pick_each(vector.action_masks(), rng))[0].tobytes() for _ in range(20)]
    return hashlib.sha256(repr(told).encode()).hexdigest()


def test_play_repeats_from_a_seed_and_leaves_global_generators_alone():
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    assert digest_of_play() == digest_of_play()
    rummy_env.env().reset()
    gymnasium.make_vec(ID, 2).reset()
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before


@pytest.mark.slow
def test_play_repeats_in_another_process_which_needs_no_torch():
    script = "import test_known_faults as t, sys; print(t.digest_of_play(), 'torch' in sys.modules)"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "1"}
    there = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert there.stdout.decode().split() == [digest_of_play(), "False"], there.stderr


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_into_the_next_deal(copier):
    rules = Rules(target=300, max_turns=6, max_rounds=2)

    def vector_steps(env, steps=40):
        rng = np.random.default_rng(0)
        return [env.step(pick_each(env.action_masks(), rng)) for _ in range(steps)]

    opponent = ["random", "greedy"]
    for env, play in (
        (OrderEnforcingWrapper(rummy_env.env(rules)), play_aec),
        (gymnasium.make(ID, rules=rules, opponent="random"), play_one_seat),
        (gymnasium.make_vec(ID, 4, rules=rules, opponent=opponent), vector_steps),
    ):
        env.reset(seed=3, options={"decks": [deck(), deck("KS", "KH")]})
        play(env, steps=3)  # the middle of a turn
        other = copier(env)
        for _ in range(2):
            np.testing.assert_equal(play(other), play(env))
            np.testing.assert_equal(other.reset(), env.reset())


def told_to_seat_0(env, decks):
    """All that seat 0 is told while it, and then seat 1, draws and discards."""
    env.reset(seed=0, options={"decks": decks})
    told = []
    for move in ("draw", "discard 2C", "draw", "discard 3C", "draw"):
        view = env.game.view(0)
        told += [env.observe("player_0"), dict(env.infos["player_0"]), str(view), view.history]
        told += [view.sample_game(1).hands]
        if env.agent_selection == "player_0":
            told.append(env.render())
            for action in np.flatnonzero(view.action_mask == 0)[::5]:
                with pytest.raises(IllegalMoveError) as refusal:
                    env.step(action)
                told.append(str(refusal.value))
        env.step(env.game.action_id(move))
    return told


def test_rearranging_unseen_cards_changes_nothing_that_a_seat_is_told():
    first = deck("2C", "3C")
    # Seat 0 sees its seven cards, the card turned up, its draws and seat 1's discard.
    seen = {*range(0, 16, 2), 1, 15, 17}
    unseen = [place for place in range(len(first)) if place not in seen]
    second = list(first)
    for place, source in zip(unseen, reversed(unseen), strict=True):
        second[place] = first[source]
    for mode in ("ansi", "rgb_array"):
        env = rummy_env.env(render_mode=mode)
        np.testing.assert_equal(told_to_seat_0(env, [first]), told_to_seat_0(env, [second]))
    for make in (gymnasium.make, gymnasium.make_vec):
        env = make(ID, seat=0, render_mode="ansi")
        told = [(env.reset(options={"decks": [cards]}), env.render()) for cards in (first, second)]
        np.testing.assert_equal(*told)


def test_observe_gives_that_agents_view_at_any_time():
    env = rummy_env.env(players=3, max_turns=9)
    hand = rummy_env.spec(env.rules).observation["hand"].slice
    env.reset(seed=0)
    while env.agents:
        for seat, agent in enumerate(env.possible_agents):
            seen, view = env.observe(agent), env.game.view(seat)
            held = np.repeat(rummy_env.cards.CARD_TEXTS, seen["observation"][hand])
            assert tuple(held) == env.game.hands[seat]
            assert np.array_equal(seen["observation"], view.observation)
            moving = seat == env.game.to_play and not env.game.is_over
            assert seen["action_mask"].any() == moving
        play_aec(env, steps=1)
    # An episode's last observation is the learner's, though an opponent moved last.
    one_seat = gymnasium.make(ID, seat=0, max_turns=2)
    one_seat.reset(seed=0)
    last = play_one_seat(one_seat)[-1][0]
    assert np.array_equal(last, one_seat.unwrapped.game.view(0).observation)


@pytest.mark.parametrize(
    ("ending", "keywords", "choose"),
    [
        ("caps", {"target": 10_000, "max_turns": 5, "max_rounds": 3}, "take 1"),
        ("empty stock", {}, "draw"),
        ("last stock card", {"empty_stock": "stop"}, "draw"),
        ("going out", {}, "greedy"),
        ("forfeit", {"on_illegal": "forfeit"}, "discard X"),
    ],
)
def test_every_ending_terminates_and_drains_the_agents(ending, keywords, choose):
    env = rummy_env.env(players=3, **keywords)
    greedy = rummy_env.agents.scripted_agent("greedy", env.rules)
    env.reset(seed=0)
    left = []
    for agent in env.agent_iter(500):
        seen, _, terminated, truncated, _ = env.last()
        game = env.game
        assert terminated is game.is_over and truncated is False
        if terminated:
            left.append(agent)
            env.step(None)
        elif choose == "greedy":
            env.step(game.action_id(greedy.act(game.view(game.to_play))))
        else:
            discard = seen["action_mask"].argmax()
            env.step(game.action_id(choose) if game.phase == "draw" else discard)
    assert sorted(left) == env.possible_agents and not env.agents
    reached = {
        "caps": len(game.round_scores) == 3 and game.turns_left == 0,
        "empty stock": game.stock_size == 0 and game.moves[-1].kind == "draw",
        "last stock card": game.stock_size == 0 and game.moves[-1].kind == "discard",
        "going out": 0 in game.hand_sizes,
    } if game.moves else {"forfeit": game.forfeited == 0}  # fmt: skip
    assert reached[ending]


def due(game, reward):
    scores, players = np.array(game.scores), game.rules.players
    if reward == "win":
        own = np.isin(range(players), game.winners) / len(game.winners)
    else:
        own = scores / 100
    return own if reward == "score" else own - (own.sum() - own) / (players - 1)


@pytest.mark.parametrize(
    ("reward", "dense"), [("margin", False), ("margin", True), ("score", False), ("win", False)]
)
def test_rewards_reach_the_right_seat(reward, dense):
    rules = Rules(players=3, target=150, max_turns=10, max_rounds=4)
    env, rng = rummy_env.env(rules, reward=reward, dense=dense), np.random.default_rng(0)
    env.reset(seed=0)
    by_last, by_rewards, scores = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0), {}
    for agent in env.agent_iter():
        seen, paid, terminated, _, info = env.last()
        by_last[agent] += paid
        scores[agent] = info["score"]
        env.step(None if terminated else pick(seen["action_mask"], rng))
        for other, paid in env.rewards.items():
            by_rewards[other] += paid
    assert len(env.game.round_scores) > 1
    assert tuple(scores.values()) == env.game.scores
    for returns in (by_last, by_rewards):
        assert list(returns.values()) == pytest.approx(due(env.game, reward), abs=1e-5)

    # With two turns a round, whole rounds pass without the learner, the first among them.
    for max_turns in (2, 10):
        env = gymnasium.make(
            ID, rules=rules, max_turns=max_turns, reward=reward, dense=dense, seat=2
        )
        env.reset(seed=0)
        total = sum(step[1] for step in play_one_seat(env))
        assert total == pytest.approx(due(env.unwrapped.game, reward)[2], abs=1e-5)


def test_dense_rewards_come_with_the_meld():
    env = rummy_env.env(dense=True)
    env.reset(options={"decks": [quick_win_deck(0)]})
    for move, paid in (("draw", 0), ("meld 2H 3H 4H", 0.15), ("discard TS", 0)):
        env.step(env.game.action_id(move))
        assert list(env.rewards.values()) == pytest.approx([paid, -paid])


def test_the_learner_pays_when_an_opponent_goes_out():
    for make in (gymnasium.make, gymnasium.make_vec):
        env, game = make(ID, seat=0), rummy_env.Game()
        env.reset(options={"decks": [quick_win_deck(1)]})
        for move in ("draw", "discard TS"):
            step = env.step(np.full(env.action_space.shape, game.action_id(move)))
        assert np.all(step[2]) and step[4]["scores"].ravel().tolist() == [-55, 35]
        assert step[1] == pytest.approx(-0.9)


def strict_env():
    return gymnasium.make("rummy_env:" + ID, on_illegal="raise", max_turns=6)


@pytest.mark.slow
def test_masks_reach_subprocesses_and_evaluation():
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor

    env = VecMonitor(SubprocVecEnv([strict_env], start_method="spawn"))
    try:
        model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0)
        assert model.learn(64).ep_info_buffer
        assert evaluate_policy(model, env, n_eval_episodes=3)[0] > -4  # no forfeits
    finally:
        for process in env.unwrapped.processes:  # `close` would wait for a worker that failed
            process.terminate()


def test_a_policy_that_ignores_its_masks_loses_at_once_and_does_not_hang():
    env = rummy_env.sb3_vec_env(2)
    env.reset()
    with pytest.warns(UserWarning, match="forfeited"):
        assert env.step(np.zeros(2, int))[2].all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_masks_reach_gymnasiums_worker_processes():
    env, rng = gymnasium.vector.AsyncVectorEnv([strict_env] * 2), np.random.default_rng(0)
    info, ended = env.reset(seed=0)[1], 0
    for _ in range(20):
        _, _, terminated, _, info = env.step(pick_each(info["action_mask"], rng))
        ended += terminated.sum()
    env.close()
    assert ended >= 2
