"""Any model plays the moves that it would make in its own environment."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from model_games import ID, RULES, agents_games, own_game, untrained
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import rummy_env
from rummy_env import Game, IllegalMoveError, as_agent, spec
from rummy_env.agents import scripted_agent
from rummy_training import load_agent


@pytest.mark.parametrize("kind", [PPO, A2C, DQN, MaskablePPO, RecurrentPPO, QRDQN, TRPO, ARS])
def test_sb3_models_and_their_zips(kind, tmp_path):
    model = untrained(kind, gymnasium.make(ID, encoding="menu"))
    model.save(tmp_path / "model.zip")
    expected = [own_game(model, "menu", seed) for seed in (1, 2, 3)]
    loaded = load_agent(f"sb3:{tmp_path / 'model.zip'}", RULES)
    for agent in (model, loaded, loaded):  # a memory starts afresh in the second set of games
        assert agents_games(agent, [1, 2, 3]) == expected
    game, greedy = Game(RULES, 2), scripted_agent("greedy", RULES)
    while not game.is_over:
        game.play((loaded, greedy)[game.to_play].act(game.view(game.to_play)))
    assert game.moves == expected[1]


@pytest.mark.parametrize("kind", [PPO, DQN, RecurrentPPO, QRDQN, ARS])
def test_on_the_planes_a_model_with_no_mask_plays_legally(kind):
    assert all(agents_games(untrained(kind, gymnasium.make(ID)), [1, 2]))


def test_a_model_trained_under_vec_normalize_gets_its_statistics(tmp_path):
    env = VecNormalize(rummy_env.sb3_vec_env(4, encoding="menu"))
    model = PPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(64)
    zipped, statistics = tmp_path / "a+b.zip", tmp_path / "statistics.pkl"
    model.save(zipped), env.save(statistics)
    expected = [own_game(model, "menu", 1, env.normalize_obs)]
    given = [load_agent(f"sb3:{zipped}+{statistics}"), load_agent(f"sb3:{statistics}+{zipped}")]
    for agent in (
        copy.deepcopy(as_agent(model)),
        as_agent(PPO.load(zipped), normalize=env),
        *given,
    ):
        assert agents_games(agent, [1]) == expected
    for load in (lambda: load_agent(f"sb3:{zipped}"), lambda: as_agent(PPO.load(zipped))):
        with pytest.warns(UserWarning, match="trained under VecNormalize"):
            assert agents_games(load(), [1]) != expected


@pytest.mark.filterwarnings("error")
def test_an_off_policy_model_is_not_taken_for_a_normalized_one():
    model = untrained(DQN, gymnasium.make(ID, encoding="menu")).learn(20)
    assert agents_games(model, [1]) == [own_game(model, "menu", 1)]


@pytest.mark.parametrize("encoding", ["planes", "menu", "full_menu"])
def test_modules_functions_and_batch_objects(encoding):
    layout = spec(RULES, encoding)
    torch.manual_seed(0)
    layer = torch.nn.Linear(layout.observation_size, layout.num_actions)
    module = torch.nn.Sequential(layer, torch.nn.Dropout(0.5))

    def choose(seen, masks):
        return np.where(masks, layer(torch.tensor(seen).float()).detach(), -np.inf).argmax(-1)

    class OnlyBatches:
        def act_batch(self, observations, masks):
            return choose(observations, masks)

    env, over = gymnasium.make(ID, rules=RULES, encoding=encoding, seat=0), False
    seen, _ = env.reset(seed=4)
    while not over:
        seen, _, over, _, _ = env.step(choose(seen, env.action_masks()))
    others = choose, lambda seen: layer(torch.tensor(seen).float()), OnlyBatches()
    for agent in (module, *(as_agent(model, encoding) for model in others)):
        assert agents_games(agent, [4]) == [env.game.moves]
    assert module[1].training


def test_a_function_of_a_view_and_an_action_id_are_answers():
    by_id = agents_games(lambda view: np.flatnonzero(view.action_mask)[-1], [1])
    assert by_id == agents_games(lambda view: view.legal_moves()[-1], [1])
    for answer, message in ((0, "illegal action 0"), (True, "not a move"), (10**30, "illegal")):
        with pytest.raises(IllegalMoveError, match=message):
            agents_games(lambda view, answer=answer: answer, [1])


def test_a_model_is_an_opponent_and_moves_in_all_games_at_once():
    sizes = []
    first_slot = as_agent(lambda seen: sizes.append(len(seen)) or np.zeros(len(seen), int), "menu")
    envs = rummy_env.sb3_vec_env(32, opponent=[first_slot], seat=1)
    envs.reset()
    assert sizes[0] == 32


def test_mismatches_are_explained():
    stacked = PPO(
        "MlpPolicy", VecFrameStack(rummy_env.sb3_vec_env(1, encoding="menu"), 2), n_steps=64
    )
    for_two = PPO("MlpPolicy", gymnasium.make(ID), n_steps=64)
    for make, message in [
        (lambda: as_agent(stacked), "behind a wrapper"),
        (lambda: as_agent(for_two, "menu"), "834 inputs and 921 actions.*'menu' has"),
        (lambda: as_agent(torch.nn.Linear(5, 5)), "has 5 inputs"),
        (lambda: gymnasium.make(ID, players=3, opponent=for_two), "with 3 players"),
        (lambda: as_agent(torch.nn.Linear(834, 5)), r"scores of shape \(8, 921\)"),
        (lambda: agents_games(as_agent(lambda s: np.full(len(s), 99), "menu"), [1]), "range"),
        (lambda: agents_games(lambda seen, masks: masks * np.nan, [1]), "not numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()
