"""An identity changes with all that decides a model's play, and with nothing else."""

import copy
import pickle
import threading

import gymnasium
import pytest
import torch
from model_games import ID, RULES, agents_games, untrained
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import rummy_env
from rummy_env import as_agent
from rummy_training import load_agent

SOURCE = """
import torch
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.identity, self.heat = torch.nn.Linear(100, 8), torch.nn.Identity(), 1
        self.register_buffer("shift", torch.zeros(100))
    def forward(self, seen):
        return squash(self.layer(seen - self.shift)) * self.heat
def squash(x):
    return x.tanh() * SIGN
SIGN = 1
"""


def written(old="", new=""):
    torch.manual_seed(0)
    exec(SOURCE.replace(old, new), names := {"__name__": "mine"})
    return names["Net"]()


def test_a_modules_identity_covers_its_code_weights_and_settings():
    same = as_agent(written()).identity
    assert (
        same and same == as_agent(written().eval()).identity == as_agent(written(), "menu").identity
    )
    edits = [
        ("tanh", "sin"),
        ("SIGN = 1", "SIGN = -1"),
        ("Identity(), 1", "Identity(), -1"),
        ("zeros", "ones"),
        ("seen - ", "seen + "),
    ]
    agents = [as_agent(written(*edit)) for edit in edits]
    agents += [as_agent(written(), sample=True, seed=seed) for seed in (0, 1)]
    agents.append(as_agent(module := written()))
    module.layer.weight.data[3, 99] += 1e-6  # after the agent was made
    identities = {same, *(agent.identity for agent in agents)}
    assert len(identities) == len(agents) + 1 and None not in identities
    tanh, relu = (nn.Sequential(module.layer, last) for last in (nn.Tanh(), nn.ReLU()))
    assert as_agent(tanh).identity != as_agent(relu).identity


def test_what_cannot_be_read_has_no_identity_until_one_is_stated():
    class Batches:
        def act_batch(self, observations, masks):
            return masks.argmax(1)

    def of_a_view(view):
        return view.legal_moves()[0]

    locked = written()
    locked.lock = threading.Lock()
    for model, keywords in [
        (of_a_view, {}),
        (lambda seen, masks: masks, {}),
        (Batches(), {}),
        (locked, {}),
        (written(), {"transform": lambda seen: seen}),
        (written("x.tanh()", "torch.randn_like(x)"), {}),
        (written("SIGN = 1", "import os\ndef squash(x): return x * len(os.environ)"), {}),
    ]:
        agent = as_agent(model, **keywords)
        assert agent.identity is None and agent.sample is False
        vars(model)["identity"] = "one"
        first = agent.identity
        vars(model)["identity"] = "two"
        assert None is not first != agent.identity
        agent.identity = "mine"
        assert agent.identity == "mine"
    assert as_agent(agent, sample=True).identity not in (None, "mine")


@pytest.mark.parametrize("kind", [PPO, MaskablePPO, RecurrentPPO, DQN, ARS])
@pytest.mark.parametrize("encoding", ["menu", "planes"])
def test_an_sb3_model_keeps_its_identity_through_play_copies_and_its_zip(kind, encoding, tmp_path):
    model = untrained(kind, gymnasium.make(ID, encoding=encoding))
    model.save(tmp_path / "model.zip")
    agent, loaded = as_agent(model), load_agent(f"sb3:{tmp_path / 'model.zip'}", RULES)
    before = agent.identity
    agents_games(agent, [1]), model.action_space.sample()
    others = agent, loaded, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    assert before and {each.identity for each in others} == {before}
    next(model.policy.parameters()).data += 1e-3
    assert agent.identity not in (None, before)


def test_statistics_are_part_of_it():
    env = VecNormalize(rummy_env.sb3_vec_env(4, encoding="menu"))
    agent = as_agent(untrained(PPO, env))
    before, frozen = agent.identity, copy.deepcopy(agent)
    env.reset()
    assert agent.identity != before == frozen.identity
