"""PettingZoo's own tests, with warnings as errors, and what they leave out."""

import functools

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as official
from pettingzoo.test import state_test
from pettingzoo.utils import wrappers
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import rummy_env
from env_players import masked_action, pick, play_aec, quick_win_deck
from rummy_env import Game, Rules

pytestmark = pytest.mark.filterwarnings("error")

tables = pytest.mark.parametrize(
    "rules",
    [
        Rules(players=players, max_turns=2 * players + 9, target=target, max_rounds=3)
        for players in (2, 3, 8)
        for target in (None, 300)
    ],
    ids=lambda rules: f"{rules.players}-{'match' if rules.target else 'round'}",
)


@tables
def test_api(rules):
    official.api_test(rummy_env.env(rules))
    official.parallel_api_test(rummy_env.parallel_env(rules))


@tables
def test_seed(rules):
    official.seed_test(functools.partial(rummy_env.env, rules))
    # This one and the next play unmasked actions.
    official.parallel_seed_test(lambda: rummy_env.parallel_env(rules, on_illegal="forfeit"))


@tables
def test_state(rules):
    state_test(rummy_env.env(rules, on_illegal="forfeit"), rummy_env.parallel_env(rules))
    env = rummy_env.env(rules)
    env.reset(seed=0)
    while env.agents:
        state, seen = env.state(), env.observe(f"player_{env.game.to_play}")["observation"]
        assert env.state_space.contains(state)
        assert np.array_equal(state[: len(seen)], seen)
        play_aec(env, steps=7)


@tables
def test_render(rules, capsys):
    official.render_test(functools.partial(rummy_env.env, rules))
    assert capsys.readouterr().out


def test_the_default_rules_pass_too():
    official.api_test(rummy_env.raw_env())
    official.seed_test(rummy_env.env)


def test_both_kinds_are_registered():
    assert pettingzoo.make("aec", "rummy_env/rummy-v0", players=3).rules.players == 3
    assert pettingzoo.make("parallel", "rummy_env/rummy-v0", rules="match500").rules.target == 500


def test_the_standard_wrappers_change_nothing():
    plain = rummy_env.env(max_turns=9)
    wrapped = wrappers.TerminateIllegalWrapper(rummy_env.env(max_turns=9), illegal_reward=-1)
    wrapped = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(wrapped))
    for env in (plain, wrapped):
        env.reset(seed=4)
    assert play_aec(plain) == play_aec(wrapped)


def test_parallel_goes_as_the_librarys_own_conversion():
    rules, rng = Rules(players=3, target=100, max_turns=9, max_rounds=3), np.random.default_rng(0)
    ours, theirs = rummy_env.parallel_env(rules), turn_based_aec_to_parallel(rummy_env.env(rules))
    seen, infos = ours.reset(seed=2)
    theirs.reset(seed=2)
    while ours.agents:
        (mover,) = (agent for agent in ours.agents if infos[agent]["to_play"])
        actions = {mover: pick(seen[mover]["action_mask"], rng)}
        seen, *outcome, infos = ours.step(actions)
        their_seen, *their_outcome, _ = theirs.step(actions)
        np.testing.assert_equal((seen, outcome), (their_seen, their_outcome))
    assert not theirs.agents


def test_reset_deals_as_game_does():
    env = rummy_env.env()
    env.reset(seed=np.int64(7))
    assert env.unwrapped.game.hands == Game(Rules(), 7).hands
    env.reset(seed=7, options={"decks": [quick_win_deck(0)]})
    assert " ".join(env.game.hands[0]) == "2H 3H 4H 5H 6H 7H 8H"
    env.reset()
    assert " ".join(env.game.hands[0]) != "2H 3H 4H 5H 6H 7H 8H"


def test_an_episode_leaves_a_record_that_replays():
    env = rummy_env.env(target=100, max_turns=12, max_rounds=3)
    env.reset(seed=1)
    play_aec(env)
    assert Game.from_json(env.game.to_json()).round_scores == env.game.round_scores


@pytest.mark.parametrize(
    ("reward", "paid"), [("margin", [-413, 413]), ("score", [-413, 0]), ("win", [-1, 1])]
)
def test_a_forfeit_costs_every_card_of_every_round_and_the_target(reward, paid):
    env = rummy_env.env("match300", reward=reward, on_illegal="forfeit")  # a pack is worth 410
    env.reset(seed=0)
    env.step(masked_action(env.last()[0]["action_mask"]))
    assert list(env.rewards.values()) == pytest.approx(paid)
    assert all(env.terminations.values())
    assert env.game.winners == (1,)


def test_render_without_a_mode_warns():
    env = rummy_env.env()
    env.reset()
    with pytest.warns(UserWarning, match="render_mode"):
        assert env.render() is None
