"""However a module was saved, it plays its own moves or is refused with the way."""

import copy
import io
import pickle

import gymnasium
import pytest
import torch
from model_games import ID, agents_games, own_game
from stable_baselines3 import PPO
from torch import nn

from rummy_env import Batch, Rules, as_agent
from rummy_env.agents import Driver
from rummy_training.models.network import Network, Shape
from rummy_training.sb3 import CardsPolicy, MenuPolicy

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::torch.jit.TracerWarning"
)
ROWS = torch.zeros(4, 100), torch.ones(4, 8, dtype=torch.bool)


class Masked(nn.Module):
    def __init__(self, last=None):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(100, 8), last or nn.Dropout(0.5))

    def forward(self, seen, masks):
        scores = self.layers(seen).masked_fill(~masks, -1e8)
        return scores, scores.max(1)[0]


def through(save, load, saved):
    save(saved, file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))


def exported(module, rows=None):
    return torch.export.export(module.eval(), ROWS, dynamic_shapes=rows and ({0: rows},) * 2)


SAVED = {
    "script": torch.jit.script,
    "loaded script": lambda m: through(torch.jit.save, torch.jit.load, torch.jit.script(m)),
    "frozen": lambda m: torch.jit.freeze(torch.jit.script(m.eval())),
    "trace": lambda m: torch.jit.trace(m.eval(), ROWS),
    "traced function": lambda m: torch.jit.trace(
        lambda seen, masks: m.eval().requires_grad_(False)(seen, masks), ROWS
    ),
    "pickled": lambda m: through(torch.save, lambda f: torch.load(f, weights_only=False), m),
    "parallel": nn.DataParallel,
    "compiled": lambda m: torch.compile(m, backend="eager"),
    "export": exported,
    "export, any rows": lambda m: exported(m, torch.export.Dim.DYNAMIC),
    "loaded export, few rows": lambda m: through(
        torch.export.save, torch.export.load, exported(m, torch.export.Dim("rows", min=3, max=5))
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_module_plays_its_own_moves_anywhere(way):
    has_weights = way not in ("frozen", "traced function")  # which hold them as constants
    expected = agents_games(Masked(), range(7))
    agent = as_agent(SAVED[way](Masked()), None if has_weights else "menu")
    for each in (agent, pickle.loads(pickle.dumps(copy.deepcopy(agent)))):
        assert agents_games(each, range(7)) == expected and each.encoding == "menu-v0"
    changed = Masked()
    changed.layers[0].bias.data += 1
    same, other = (as_agent(SAVED[way](each), "menu").identity for each in (Masked(), changed))
    assert same == agent.identity and (None is not same != other) == has_weights


def test_an_exported_programs_module_plays():
    agent = as_agent(exported(Masked()).module())
    assert agents_games(copy.deepcopy(agent), [1]) == agents_games(Masked(), [1])
    with pytest.raises(TypeError, match="give the program"):
        pickle.dumps(agent)


def test_a_trace_is_held_to_its_table():
    agent = as_agent(torch.jit.trace(nn.Linear(999, 921), torch.zeros(1, 999)))
    assert Driver(agent, Rules(players=3)).actions(Batch(Rules(players=3), 2), [0, 1]).shape == (2,)
    with pytest.raises(ValueError, match="with 2 players"):
        Driver(agent, Rules())


@pytest.mark.parametrize("last", [nn.Dropout(0.5), nn.BatchNorm1d(8)])
def test_what_was_recorded_in_training_mode_is_refused(last):
    module = Masked(last)
    traced = torch.jit.trace(module, ROWS, check_trace=False)
    loaded = through(torch.jit.save, torch.jit.load, traced)
    for recorded in (traced, loaded, torch.export.export(module, ROWS)):
        with pytest.raises(ValueError, match="after eval"):
            as_agent(recorded, "menu")


def test_weights_and_files_are_refused_with_the_way():
    with pytest.raises(TypeError, match="load_state_dict"):
        as_agent(Masked().state_dict(), "menu")
    with pytest.raises(TypeError, match="Load a file first"):
        as_agent("model.pt", "menu")


def test_networks_that_compute_outside_torch_refuse_to_be_recorded():
    batch, env = Batch(None, 2), gymnasium.make(ID)
    seen, masks = torch.tensor(batch.observations), torch.tensor(batch.masks)
    cards = CardsPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    for module, given in ((Network(Shape(4, 4, 4)), (seen, masks)), (cards, (seen,))):
        for record in (torch.jit.trace, torch.export.export):
            with pytest.raises(ValueError, match="cannot be traced or exported"):
                record(module, given)


def test_the_menu_policy_is_exported_truly():
    model = PPO(MenuPolicy, gymnasium.make(ID, encoding="menu"), seed=0)
    policy, expected = model.policy, [own_game(model, "menu", seed) for seed in (1, 2)]
    for recorded in (
        torch.export.export(policy, ROWS[:1], {"deterministic": True}),
        torch.export.export(policy.mlp_extractor, ROWS[:1]),
        torch.jit.trace(policy.mlp_extractor, ROWS[:1]),
    ):
        assert agents_games(as_agent(recorded, "menu"), [1, 2]) == expected
    with pytest.raises(ValueError, match="deterministic=True"):
        torch.export.export(policy, ROWS[:1])
