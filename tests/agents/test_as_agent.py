"""Any model plays the moves that it would make in its own environment."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import (
    DtypeObservation,
    NormalizeObservation,
    RescaleObservation,
    ReshapeObservation,
    TransformObservation,
)
from model_games import ID, RULES, agents_games, own_game, played_in, untrained
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

import rummy_env
from rummy_env import Batch, Game, IllegalMoveError, Rules, as_agent, spec
from rummy_env.agents import scripted_agent
from rummy_training import load_agent
from rummy_training.models.network import Network, Shape
from rummy_training.models.reading_network import ReadingNetwork
from rummy_training.models.selfplay_agent import NetworkAgent


class Negating(VecNormalize):
    def normalize_obs(self, obs):
        return -obs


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
        as_agent(PPO.load(zipped), normalize=str(statistics)),
        pickle.loads(pickle.dumps(as_agent(model.policy, normalize=VecMonitor(env)))),
        *given,
    ):
        assert agents_games(agent, [1]) == expected
    plain = rummy_env.sb3_vec_env(1, encoding="menu")
    for load in (
        lambda: load_agent(f"sb3:{zipped}"),
        lambda: as_agent(PPO.load(zipped)),
        lambda: as_agent(PPO.load(zipped, env=plain)),
        lambda: rummy_env.sb3_vec_env(1, opponent=PPO.load(zipped, env=plain)),
    ):
        with pytest.raises(ValueError, match="trained under VecNormalize"):
            load()
    assert agents_games(as_agent(PPO.load(zipped, env=plain), normalize=env), [1]) == expected


@pytest.mark.parametrize("kind", [DQN, PPO])
def test_a_model_that_saw_plain_observations_is_not_taken_for_a_normalized_one(kind, tmp_path):
    plain = rummy_env.sb3_vec_env(1, encoding="menu")
    model = untrained(kind, plain)
    model.learn(20, lambda *_: model.num_timesteps < 20).save(zipped := tmp_path / "model.zip")
    for agent in (model, kind.load(zipped), load_agent(f"sb3:{zipped}")):
        assert agents_games(agent, [1]) == [own_game(model, "menu", 1)]


def test_loading_with_an_env_is_refused_only_where_a_normaliser_may_be_hidden(tmp_path):
    plain, zipped = rummy_env.sb3_vec_env(1, encoding="menu"), tmp_path / "model.zip"
    untrained(DQN, VecNormalize(plain)).learn(20).save(zipped)
    with pytest.raises(ValueError, match="Load it with no env"):
        as_agent(DQN.load(zipped, env=plain))
    untrained(PPO, plain).learn(20, lambda *_: False).save(zipped)
    assert as_agent(PPO.load(zipped, env=plain)).encoding == "menu-v0"


def test_normalized_rewards_alone_need_no_statistics(tmp_path):
    env = VecNormalize(rummy_env.sb3_vec_env(2, encoding="menu"), norm_obs=False)
    model = PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(64)
    model.save(zipped := tmp_path / "model.zip")
    for agent in (model, load_agent(f"sb3:{zipped}")):
        assert agents_games(agent, [1]) == [own_game(model, "menu", 1)]


def test_a_wrapper_that_keeps_the_space_shows_in_the_last_observation():
    env = gymnasium.make(ID, dtype="float32")
    env = TransformObservation(env, lambda seen: seen / 7, env.observation_space)
    model = untrained(MaskablePPO, env).learn(2, lambda *_: False)
    with pytest.raises(ValueError, match="another wrapper"):
        as_agent(model)
    assert all(agents_games(as_agent(model, transform=lambda seen: seen / 7), [1]))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_a_model_on_the_planes_plays_whichever_type_it_was_trained_on(dtype):
    env = gymnasium.make(ID, rules=RULES, seat=0, dtype=dtype)
    model = untrained(MaskablePPO, env)
    assert agents_games(model, [1]) == [played_in(model, env, 1)]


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


def test_a_distribution_plays_its_mode_even_on_a_repeated_slot():
    model = untrained(PPO, gymnasium.make(ID, encoding="menu"))

    def policy(seen):
        return model.policy.get_distribution(torch.tensor(seen)).distribution

    expected = [own_game(model, "menu", 1)]
    assert agents_games(as_agent(policy, "menu"), [1]) == expected
    assert agents_games(as_agent(lambda seen: policy(seen).logits, "menu"), [1]) != expected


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


def test_a_function_meets_few_sizes_and_an_object_only_real_rows():
    batch, shapes, rows = Batch(RULES, 600, range(600)), [], []

    def scores(seen):
        return np.tile(seen, 2)[:, :921]

    class Counting:
        def act_batch(self, observations, masks, slots, first):
            rows.append(slots.tolist())
            return scores(observations)

    function = as_agent(lambda seen: shapes.append(seen.shape) or scores(seen), "planes")
    counting, sizes = as_agent(Counting()), [*range(1, 40), *range(40, 601, 35)]
    for size in sizes:
        seen = batch.observations[:size], batch.masks[:size]
        assert np.array_equal(function.act_batch(*seen), counting.act_batch(*seen))
    assert (len(shapes), len(set(shapes))) == (len(sizes), 6)
    assert rows == [list(range(size)) for size in sizes]


def test_a_model_is_not_called_until_it_plays_and_is_left_in_its_mode():
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.modes, self.act = torch.nn.Linear(100, 8), [], torch.nn.Tanh()

        def forward(self, seen):
            self.modes.append((self.training, torch.is_grad_enabled()))
            return self.act(self.layer(seen))

    module = Counting()
    module.layer.eval()
    agent = as_agent(module, sample=True)
    assert agent.encoding == "menu-v0" and not module.modes
    agents_games(agent, [1])
    assert set(module.modes) == {(False, False)}
    assert (module.training, module.layer.training) == (True, False)


def test_a_users_own_normaliser_is_a_transform():
    env = Negating(rummy_env.sb3_vec_env(2, encoding="menu"))
    with pytest.raises(TypeError, match="transform=that function"):
        as_agent(model := untrained(PPO, env))
    agent = as_agent(model.policy, transform=env.normalize_obs)
    assert agents_games(agent, [1]) == [own_game(model, "menu", 1, np.negative)]
    assert agent.identity is None


def test_statistics_are_refused_for_a_model_that_never_had_them():
    plain = rummy_env.sb3_vec_env(1, encoding="menu")
    model = untrained(PPO, plain).learn(2, lambda *_: False)
    with pytest.raises(ValueError, match="not trained under VecNormalize"):
        as_agent(model, normalize=VecNormalize(plain))


@pytest.mark.parametrize("kind", [PPO, RecurrentPPO])
def test_predict_and_forward_stand_for_their_model(kind):
    model = untrained(kind, gymnasium.make(ID, encoding="menu"))
    for method in (model.predict, model.policy.predict, model.policy.forward):
        assert agents_games(as_agent(method, "menu"), [1]) == [own_game(model, "menu", 1)]
    module = torch.nn.Linear(100, 8)
    assert agents_games(module.forward, [1]) == agents_games(module, [1])


def test_a_copy_has_the_same_model_and_its_own_memory():
    class Cycling:
        def __init__(self):
            self.turns = np.zeros(8, int)

        def act_batch(self, observations, masks, slots, first):
            self.turns[slots] = np.where(first, 0, self.turns[slots] + 1)
            return self.turns[slots] % 2

    def interleaved(agents):
        games = [Game(RULES, seed) for seed in range(len(agents))]
        while not all(game.is_over for game in games):
            for game, agent in zip(games, agents, strict=True):
                if not game.is_over:
                    game.play(agent.act(game.view(game.to_play)))
        return games[0].moves

    model = untrained(RecurrentPPO, gymnasium.make(ID, encoding="menu"))
    for agent in (as_agent(Cycling(), "menu"), as_agent(model)):
        alone = interleaved([agent])
        assert interleaved([agent, twin := copy.copy(agent)]) == alone != interleaved([agent] * 2)
    model.policy.action_net.bias.data[1] += 1
    assert twin.identity == agent.identity


def test_a_modules_method_act_gets_a_view_unless_an_encoding_is_named():
    class Own(torch.nn.Linear):
        def act(self, state):
            return state.legal_moves()[0]

    assert as_agent(own := Own(100, 8)) is own
    assert agents_games(as_agent(own, "menu"), [1]) == agents_games(own.forward, [1])


@pytest.mark.parametrize("kind", [Network, ReadingNetwork])
def test_our_networks_play_as_their_own_agents_do(kind):
    torch.manual_seed(0)
    network = kind(Shape(8, 8, 8))
    assert agents_games(network, [1, 2]) == agents_games(NetworkAgent(network, RULES), [1, 2])
    game = Game(Rules(players=3), 1)
    view = game.view(game.to_play)
    assert as_agent(network).act(view) == NetworkAgent(network, view.rules).act(view)
    assert as_agent(network).identity


def test_mismatches_are_explained():
    stacked = PPO(
        "MlpPolicy", VecFrameStack(rummy_env.sb3_vec_env(1, encoding="menu"), 2), n_steps=64
    )
    for_two = PPO("MlpPolicy", gymnasium.make(ID), n_steps=64)
    for make, message in [
        (lambda: as_agent(stacked), "behind a wrapper"),
        (lambda: as_agent(for_two, "menu"), "834 inputs and 921 actions.*'menu' has 100 and 8"),
        (lambda: as_agent(for_two, normalize="missing.pkl"), "cannot load missing.pkl"),
        (
            lambda: agents_games(as_agent(for_two, normalize=VecNormalize(stacked.env)), [1]),
            "statistics are of shape",
        ),
        (lambda: as_agent(torch.nn.Linear(5, 5)), "has 5 inputs.*Name the encoding"),
        (lambda: as_agent(torch.nn.Identity()), "name its encoding"),
        (lambda: as_agent(lambda observations: observations), "name its encoding"),
        (lambda: gymnasium.make(ID, players=3, opponent=for_two), "with 3 players"),
        (lambda: agents_games(torch.nn.Linear(834, 5), [1]), r"scores of shape \(1, 921\)"),
        (lambda: agents_games(as_agent(lambda s: np.full(len(s), 99), "menu"), [1]), "range"),
        (lambda: agents_games(lambda seen, masks: masks * np.nan, [1]), "not numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()


@pytest.mark.parametrize(
    ("encoding", "wrap"),
    [
        ("menu", NormalizeObservation),
        ("planes", NormalizeObservation),
        ("menu", lambda env: RescaleObservation(env, np.float32(0), np.float32(9))),
        ("planes", lambda env: RescaleObservation(env, np.float32(-1), np.float32(1))),
        (
            "menu",
            lambda env: TransformObservation(env, lambda x: x.clip(0, 0.1), Box(0, 0.1, (100,))),
        ),
    ],
)
def test_a_wrapper_that_shows_in_the_space_must_be_given(encoding, wrap):
    env = wrap(gymnasium.make(ID, rules=RULES, encoding=encoding, seat=0, dtype="float32"))
    model = untrained(MaskablePPO, env)
    played_in(model, env, 1)
    env.update_running_mean = False
    expected = [played_in(model, env, seed) for seed in (2, 3)]
    env.update_running_mean = True
    with pytest.raises(ValueError, match=r"behind a wrapper.*transform="):
        as_agent(model)
    agents = [as_agent(model, transform=env.observation)]
    if wrap is NormalizeObservation:
        agents.append(pickle.loads(pickle.dumps(as_agent(model, normalize=model.env.envs[0]))))
    assert all(agents_games(agent, [2, 3]) == expected for agent in agents)


@pytest.mark.parametrize(
    ("wrap", "transform"),
    [
        (lambda env: DtypeObservation(env, np.int8), None),
        (lambda env: ReshapeObservation(env, (10, 10)), lambda seen: seen.reshape(-1, 10, 10)),
        (
            lambda env: TransformObservation(env, lambda x: x[12:], Box(-5, 5, (88,))),
            lambda x: x[:, 12:],
        ),
    ],
)
def test_a_wrapper_that_changes_the_type_or_the_shape(wrap, transform):
    env = wrap(gymnasium.make(ID, rules=RULES, encoding="menu", seat=0))
    model = untrained(MaskablePPO, env)
    assert agents_games(as_agent(model, transform=transform), [2]) == [played_in(model, env, 2)]
    if transform:
        with pytest.raises(ValueError, match="give a transform"):
            as_agent(model)
