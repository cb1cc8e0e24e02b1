"""An identity is a built-in version, a hash of weights or a stated text. The rest have none."""

import copy
import pickle
import subprocess
import sys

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
from rummy_env.agents import POOLS, digest, scripted_agent
from rummy_training import load_agent


class Net(nn.Module):
    def __init__(self, heat=1, shift=0.0, last=nn.Tanh):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.identity, self.heat, self.last = (
            nn.Linear(100, 8),
            nn.Identity(),
            heat,
            last(),
        )
        self.register_buffer("shift", torch.full((100,), shift), persistent=False)

    def forward(self, seen):
        return self.last(self.layer(seen - self.shift)) * self.heat


def test_a_modules_identity_covers_its_weights_layers_and_settings():
    same = as_agent(Net()).identity
    assert same and same == as_agent(Net().eval()).identity == as_agent(Net(), "menu").identity
    agents = [as_agent(each) for each in (Net(heat=-1), Net(shift=1.0), Net(last=nn.ReLU))]
    agents += [as_agent(Net(), sample=True, seed=seed) for seed in (0, 1)]
    agents.append(as_agent(module := Net()))
    module.layer.weight.data[3, 99] += 1e-6  # after the agent was made
    identities = {same, *(agent.identity for agent in agents)}
    assert len(identities) == len(agents) + 1 and None not in identities


def test_what_has_no_weights_has_no_identity_until_one_is_stated():
    class Batches:
        def act_batch(self, observations, masks):
            return masks.argmax(1)

    for model, encoding in [
        (lambda view: view.legal_moves()[0], None),
        (lambda seen, masks: masks, None),
        (Batches(), None),
        (nn.Tanh(), "menu"),
    ]:
        agent = as_agent(model, encoding)
        assert agent.identity is None and agent.sample is False and agent.parts == ()
        model.identity = "one"
        first = agent.identity
        model.identity = "two"
        assert None is not first != agent.identity
        agent.identity = "mine"
        assert agent.identity == "mine"
    assert as_agent(agent, sample=True).identity == "mine, sampled"


def test_a_transform_needs_an_identity_of_its_own():
    def halved(seen):
        return seen / 2

    agent = as_agent(Net(), "menu", transform=halved)
    assert agent.identity is None
    halved.identity = "halved"
    assert agent.identity not in (None, as_agent(Net()).identity)


def test_a_factorys_model_has_an_identity_only_if_one_is_stated(tmp_path, monkeypatch):
    (tmp_path / "made_nets.py").write_text(
        "import torch\n"
        "def plain(rules, seed):\n"
        "    return torch.nn.Linear(100, 8)\n"
        "def stated(rules, seed):\n"
        "    module = plain(rules, seed)\n"
        "    module.identity = 'mine'\n"
        "    return module\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert load_agent("made_nets:plain").identity is None
    assert load_agent("made_nets:plain", sample=True).identity is None
    assert load_agent("made_nets:stated").identity


@pytest.mark.parametrize(
    ("name", "identity", "parts"),
    [
        ("greedy", "greedy-v1", ["greedy-v1"]),
        ("champion-v2", "champion-v2", ["champion-v2"]),
        ("search@8", "search-v1@8", ["search-v1", "expert-v1"]),
        ("search@8:greedy", "search-v1@8:greedy-v1", ["search-v1", "greedy-v1"]),
        ("search-v2@4", "search-v2@4:champion-v2", ["search-v2", "champion-v2"]),
        ("test-v1", "test-v1", ["test-v1", *POOLS["test-v1"]]),
    ],
)
def test_a_built_in_agent_knows_its_version_and_its_parts(name, identity, parts):
    agent = load_agent(name)
    for each in (agent, pickle.loads(pickle.dumps(agent))):
        assert (each.identity, each.parts) == (identity, tuple(parts))
    has_chance = name not in ("greedy", "champion-v2")
    assert load_agent(name, seed=3).identity == identity + ", seed 3" * has_chance


def test_a_sampled_network_keeps_its_parts_and_a_guide_that_may_change_gives_no_identity():
    sampled = load_agent("champion-v2", sample=True)
    assert (sampled.identity, sampled.parts) == ("champion-v2, sampled", ("champion-v2",))
    assert scripted_agent("search", RULES, guide=as_agent(Net())).identity is None


def test_a_digest_is_of_data_alone_and_the_same_in_another_process():
    data = "{'a': {'x', 'y', 'z'}, (1, 2): [0.5, None, b'b']}"
    code = f"from rummy_env.agents import digest; print(digest({data}))"
    elsewhere = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert elsewhere.strip() == digest(eval(data)) != digest({})
    assert digest([len]) is digest(object()) is None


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
