"""A model as an ONNX file plays as the model does, wherever an agent is named."""

import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import rummy_env
from rummy_env import Rules
from rummy_training import evaluate, export, load_agent
from rummy_training.cli import main
from rummy_training.models.sb3_policies import GridPolicy, MenuPolicy

MENU = rummy_env.spec(None, "menu")


class Remembering(nn.Module):
    encoding, reads_events = "planes", 3

    def __init__(self, start=0.0):
        super().__init__()
        spec, self.start = rummy_env.spec(), start
        self.cell = nn.LSTMCell(spec.observation_size + 18, 8)
        self.head = nn.Linear(8, spec.num_actions)

    def forward(self, observations, masks, history, state=None):
        state = state or (observations.new_full((masks.shape[0], 8), self.start),) * 2
        state = self.cell(torch.cat([observations, history.flatten(1)], 1) / 8, state)
        return self.head(state[0]).masked_fill(~masks, -1e8), state


def margins(agent):
    return evaluate(agent, "greedy", Rules(max_turns=30), 24)[0].margins


def same_play(model, file):
    return np.mean(margins(model) == margins(file)) > 0.9


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    model = Remembering()
    return model, export(model, tmp_path_factory.mktemp("onnx") / "policy.onnx")


def test_a_module_with_history_and_a_state_plays_the_same_games_from_its_file(saved):
    model, file = saved
    assert same_play(model, str(file))
    assert model.training and not same_play(Remembering(), model)


def test_the_file_samples_as_the_model_does_and_pickles(saved):
    agents = [rummy_env.as_agent(each, sample=True) for each in saved]
    assert same_play(agents[0], pickle.loads(pickle.dumps(agents[1])))


def test_the_file_holds_nothing_of_its_authors_code_or_folders(saved):
    assert b"test_export" not in saved[1].read_bytes()


def test_a_file_is_an_opponent_and_is_scored_and_verified_without_torch(saved):
    program = f"""
import sys
sys.modules["torch"] = None
import gymnasium, rummy_env, rummy_training
file = {str(saved[1])!r}
envs = gymnasium.make_vec("rummy_env/RummyMenu-v0", 3, opponent=file)
envs.reset(seed=1)
for _ in range(40):
    envs.step(envs.action_space.sample())
print(rummy_training.verify(rummy_training.score(file, deals=4), file, seed=0).holds)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["True"], done.stderr


def on_menu(kind, policy="MlpPolicy", encoding="menu", **settings):
    return kind(policy, rummy_env.sb3_vec_env(4, encoding=encoding), seed=0, **settings)


def normalised():
    envs = VecNormalize(rummy_env.sb3_vec_env(4, encoding="menu"), clip_obs=2)
    return PPO("MlpPolicy", envs, n_steps=16, seed=0).learn(64)


MODELS = {
    "normalised": normalised,
    "dqn": lambda: on_menu(DQN, buffer_size=8),
    "recurrent": lambda: on_menu(RecurrentPPO, "MlpLstmPolicy"),
    "masked planes": lambda: on_menu(MaskablePPO, encoding="planes"),
    "menu policy": lambda: on_menu(MaskablePPO, MenuPolicy, "full_menu"),
}


@pytest.mark.parametrize(
    "name", [n if n == "normalised" else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]
)
def test_an_sb3_model_plays_the_same_games_from_its_file(name, tmp_path):
    model = MODELS[name]()
    assert same_play(model, export(model, tmp_path / "model.onnx"))


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Remembering(start=1.0), "starts from zeros"),
        (lambda: "champion-v2", "shared as it is"),
        (lambda: on_menu(MaskablePPO, GridPolicy, "planes"), "shared as it is"),
        (lambda: rummy_env.as_agent(lambda observations: observations, "menu"), "only a torch"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_and_nothing_is_written(make, problem, tmp_path):
    with pytest.raises((TypeError, ValueError), match=problem):
        export(make(), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def by_hand(path, name="observations", inputs=MENU.observation_size, external=False, **metadata):
    weights = np.random.default_rng(0).random((inputs, MENU.num_actions), np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", [name, "weights"], ["logits"])],
        "policy",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", inputs])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, metadata)
    onnx.save(model, path, save_as_external_data=external, location="weights.data")
    return weights


def test_a_file_from_any_library_plays_if_it_keeps_the_contract(tmp_path):
    weights = by_hand(tmp_path / "own.onnx", encoding="menu")
    model = rummy_env.as_agent(lambda observations: observations @ weights, "menu")
    assert same_play(model, load_agent(tmp_path / "own.onnx"))
    env = gymnasium.make("rummy_env/Rummy-v0", opponent=[tmp_path / "own.onnx", "greedy"])
    assert env.reset(seed=0)[1]["action_mask"].any()


@pytest.mark.parametrize(
    ("write", "problem"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_bytes(b""), "is no whole ONNX model"),
        (lambda path: path.write_text("version https://git-lfs"), "is no whole ONNX model"),
        (lambda path: by_hand(path, name="image", encoding="menu"), "is no Rummy model"),
        (lambda path: by_hand(path), "names no encoding"),
        (lambda path: by_hand(path, inputs=5, encoding="menu"), "has 5 inputs"),
        (lambda path: by_hand(path, encoding="menu", rummy_format="2"), "has format '2'"),
        (lambda path: by_hand(path, external=True, encoding="menu"), "is no whole ONNX model"),
    ],
)
def test_a_file_that_is_no_such_model_gets_one_line(write, problem, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "bad.onnx")
    assert main(["score", "bad.onnx"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "bad.onnx" in line and problem in line
