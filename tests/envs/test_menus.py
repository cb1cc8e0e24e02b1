"""The menus offer the same game as the planes, with every action legal."""

import copy
import functools
import itertools
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as official
from pettingzoo.test import state_test
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import rummy_env
from env_players import comparable
from named_opponents import with_names
from rummy_env import Batch, Game, IllegalMoveError, Rules, spec
from rummy_env.encoding import NO_MOVE, find_encoding
from rummy_env.features import features_v1

ID = "rummy_env/Rummy-v0"
TABLES = [
    Rules(),
    Rules.load("pagat"),
    Rules(players=8, target=300, max_turns=25, max_rounds=2),
    Rules(players=3, packs=2, hand_size=13, layoffs="none", top_discard="must_play"),
]
menus = pytest.mark.parametrize("encoding", ["menu", "full_menu"])
HOARD = "AH 2H 3H 4H 5H 6H 7H 8H 9H 5C 5D 5S 6C 6D 7C 7D KS QS X X"


def hoarder():
    return Game.from_position(Rules(), [HOARD, 7], "2C", phase="play")


def set_game(env, game):
    env._games.resume({"game": game, "pages": None})


def seen_by_mover(game):
    view = game.view(game.to_play)
    return view.observation[None], view.action_mask[None]


@menus
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("players", [2, 3, 8])
def test_pettingzoos_checks(encoding, players):
    keywords = {"encoding": encoding, "players": players, "max_turns": 2 * players + 5}
    make, parallel = (
        functools.partial(f, **keywords) for f in (rummy_env.env, rummy_env.parallel_env)
    )
    official.api_test(make(), num_cycles=200)
    official.parallel_api_test(parallel(), num_cycles=200)
    official.seed_test(make, num_cycles=100)
    # These two play unmasked actions, which on the planes takes on_illegal="forfeit".
    official.parallel_seed_test(parallel, num_cycles=100)
    state_test(make(), parallel())


@menus
@pytest.mark.filterwarnings("error")
def test_gymnasiums_and_sb3s_checks(encoding):
    env = gymnasium.make(ID, encoding=encoding, on_illegal="raise")
    check_env(env, skip_render_check=True)
    check_sb3_env(env)


def test_the_registered_menu():
    env = gymnasium.make("rummy_env:rummy_env/RummyMenu-v0")
    same = gymnasium.make(ID, encoding="menu-v0", dense=True)
    np.testing.assert_equal(env.reset(seed=1), same.reset(seed=1))
    rewards = []
    for _ in range(9):
        step = env.step(0)
        np.testing.assert_equal(step, same.step(0))
        rewards.append(step[1])
    assert any(rewards) and step[0].dtype == np.float32


@menus
def test_the_size_does_not_depend_on_the_rules_and_the_scale_is_about_one(encoding):
    assert len({spec(rules, encoding).observation_size for rules in TABLES}) == 1
    for rules in TABLES:
        envs = gymnasium.make_vec(ID, 32, rules=rules, encoding=encoding, on_illegal="raise")
        seen, _ = envs.reset(seed=0)
        envs.action_space.seed(0)
        for _ in range(40):
            seen = envs.step(envs.action_space.sample())[0]
            assert envs.observation_space.contains(seen)
        assert 0.2 < np.sqrt(np.mean(seen**2)) < 1.5


@menus
def test_every_legal_move_is_reached_once_and_pages_end(encoding):
    game = hoarder()
    legal = [game.action_id(move) for move in game.legal_moves()]
    encoder, layout = find_encoding(encoding)(Rules()), spec(Rules(), encoding)
    slots, offered = layout.num_actions, []
    assert len(legal) > 6 * slots
    for page in range(len(legal)):
        (seen,) = encoder.observations(*seen_by_mover(game))
        (mask,) = encoder.masks(None)
        moves = [copy.deepcopy(encoder).decode([slot])[0] for slot in range(slots)]
        flags = seen[layout.table_size :].reshape(slots, layout.slot_size)[:, :2]
        assert flags.tolist() == [[m == NO_MOVE, not d] for m, d in zip(moves, mask, strict=True)]
        assert seen[layout.observation["page"].slice] == min(page, 5)
        assert set(moves) == set(np.array(moves)[mask])
        offered += [move for move in np.array(moves)[mask] if move != NO_MOVE]
        if encoder.decode([slots - 1]) != NO_MOVE:
            break
    assert sorted(offered) == legal


@menus
def test_actions_for_leads_to_any_move(encoding):
    game = hoarder()
    encoder = find_encoding(encoding)(Rules())
    for wanted in np.flatnonzero(game.view(0).action_mask)[::7]:
        made = NO_MOVE
        while made == NO_MOVE:
            encoder.observations(*seen_by_mover(game))
            (made,) = encoder.decode(encoder.actions_for([wanted]))
        assert made == wanted
    encoder.observations(*seen_by_mover(Game(Rules(), 0)))
    with pytest.raises(IllegalMoveError, match="not on this page"):
        encoder.actions_for([0])


@menus
def test_a_slot_describes_the_move_that_it_makes(encoding):
    batch, layout = Batch(Rules(), 64, seed=1), spec(Rules(), encoding)
    for _ in range(25):
        batch.step(batch.sample_actions())
    encoder = find_encoding(encoding)(Rules(), 64)
    seen = encoder.observations(batch.observations, batch.masks)
    positions = features_v1.describe(batch.observations, batch.masks)
    made = encoder.decode(np.ones(64, int))
    rows = positions.moves[positions.actions == made[positions.move_positions]].clip(-5, 5)
    shared = [
        (k, e) for k, e in enumerate(features_v1.MOVE) if f"slot1.{e.name}" in layout.observation
    ]
    assert len(shared) >= 8
    for column, entry in shared:
        assert (
            seen[:, layout.observation[f"slot1.{entry.name}"].slice.start] == rows[:, column]
        ).all()
    gains = seen[:, [layout.observation[f"slot{k}.change.meldable"].slice.start for k in (0, 1)]]
    assert (gains[:, 0] >= gains[:, 1]).all() and (gains[:, 0] > gains[:, 1]).any()


@menus
@pytest.mark.parametrize("rules", TABLES[1:])
def test_the_game_and_its_rewards_are_those_of_the_planes(encoding, rules):
    rules = rules.replace(max_turns=12, max_rounds=2)
    menu, planes = rummy_env.env(rules, encoding=encoding), rummy_env.env(rules)
    menu.reset(seed=2), planes.reset(seed=2)
    dice, slots = np.random.default_rng(0), menu.action_space("player_0").n
    while not menu.game.is_over:
        played = len(menu.game.moves)
        menu.step(dice.choice([dice.integers(slots), slots - 1]))  # without observing first
        for move in menu.game.moves[played:]:
            planes.step(planes.game.action_id(move))
            assert planes.rewards == menu.rewards
    assert planes.game.to_json() == menu.game.to_json()


@menus
def test_turning_a_page_changes_no_game_and_survives_looks_and_copies(encoding):
    env, layout = rummy_env.env(encoding=encoding), spec(Rules(), encoding)
    env.reset(seed=0)
    set_game(env, hoarder())
    before, page = env.game.to_json(), layout.observation["page"].slice
    env.step(layout.num_actions - 1)
    other = env.observe("player_1")
    assert not other["action_mask"].any() and not other["observation"][layout.table_size :].any()
    twin = pickle.loads(pickle.dumps(env))
    assert (env.last()[0]["observation"][page], env.last()[1]) == (1, 0)
    assert env.game.to_json() == before
    env.step(2), twin.step(2)
    assert env.game.moves == twin.game.moves != [] and env.last()[0]["observation"][page] == 0


@menus
@pytest.mark.parametrize("rules", TABLES)
def test_rearranging_unseen_cards_changes_no_menu(encoding, rules):
    env, twin = (rummy_env.env(rules, encoding=encoding) for _ in "12")
    env.reset(seed=3), twin.reset(seed=3)
    moved = 0
    for step in range(40):
        if env.game.is_over:
            break
        for seat in range(2):
            set_game(twin, env.game.view(seat).sample_game(step))
            moved += twin.game.hands != env.game.hands
            np.testing.assert_equal(twin.observe(f"player_{seat}"), env.observe(f"player_{seat}"))
        env.step(step % 3)
    assert moved > 20


@menus
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_vector_environments_go_as_plain_ones(encoding, mode):
    keywords = {"encoding": encoding, "rules": "pagat", "max_turns": 8, "max_rounds": 2}
    ours = with_names(gymnasium.make_vec(ID, 3, autoreset_mode=mode, **keywords))
    plain = gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **keywords)
    sb3 = rummy_env.sb3_vec_env(3, **keywords)
    sb3.seed(4), sb3.reset()
    np.testing.assert_equal(ours.reset(seed=4), plain.reset(seed=4))
    dice, slots, pages = np.random.default_rng(0), ours.single_action_space.n, 0
    for _ in range(120):
        actions = np.where(dice.random(3) < 0.4, slots - 1, dice.integers(slots, size=3))
        step, expected = ours.step(actions), plain.step(actions)
        np.testing.assert_allclose(step[1], expected[1], atol=1e-6)
        np.testing.assert_equal(comparable(step), comparable(expected))
        pages += step[0][:, spec(None, encoding).observation["page"].slice].sum()
        if mode == "SameStep":
            np.testing.assert_equal(sb3.step(actions)[0], step[0])
    assert pages


@menus
def test_what_is_no_slot_is_refused(encoding):
    slots = spec(None, encoding).num_actions
    env, envs = gymnasium.make(ID, encoding=encoding), rummy_env.sb3_vec_env(2, encoding=encoding)
    env.reset(seed=0), envs.reset()
    for action in (slots, -1, 0.0, None):
        with pytest.raises((TypeError, ValueError), match="action"):
            env.step(action)
        with pytest.raises((TypeError, ValueError), match="action"):
            envs.step([0, action])
    with pytest.raises(ValueError, match="did you mean 'menu'"):
        rummy_env.env(encoding="menus")
    with pytest.raises(ValueError, match="outside the range"):
        find_encoding(encoding)(Rules()).observations(np.full((1, 834), 99), np.ones((1, 921)))


def test_a_set_with_two_jokers_opens_three_layoffs_within_the_space():
    hands, known = ["5C 5D 5H 5S X X KS", "5D 5H 5S"], ["", "5D 5H 5S"]
    game = Game.from_position(Rules(packs=2), hands, "2C", phase="play", known=known)
    encoder, layout = find_encoding("full_menu")(game.rules), spec(None, "full_menu")
    (least, most), opened = layout.bounds(), set()
    while True:
        (seen,) = encoder.observations(*seen_by_mover(game))
        assert (least <= seen).all() and (seen <= most).all()
        for slot, whose in itertools.product(range(16), ("own", "rival")):
            opened.add(
                (whose, seen[layout.observation[f"slot{slot}.change.opens_{whose}"].slice][0])
            )
        if encoder.decode([15]) != NO_MOVE:
            break
    assert {("own", 3), ("rival", 3)} <= opened
