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
    expected, agent = agents_games(Masked(), range(7)), as_agent(SAVED[way](Masked()))
    for each in (agent, pickle.loads(pickle.dumps(copy.deepcopy(agent)))):
        assert agents_games(each, range(7)) == expected and each.encoding == "menu-v0"
    changed = Masked()
    changed.layers[0].bias.data += 1
    same, other = (as_agent(SAVED[way](module)).identity for module in (Masked(), changed))
    assert other not in (None, agent.identity) and agent.identity
    if "export" in way or way in ("script", "pickled"):  # TorchScript numbers the types of a trace
        assert same == agent.identity


def test_an_exported_programs_module_plays():
    agent = as_agent(exported(Masked()).module())
    assert agents_games(copy.deepcopy(agent), [1]) == agents_games(Masked(), [1])
    with pytest.raises(TypeError, match="give the program"):
        pickle.dumps(agent)


def test_a_trace_is_held_to_its_table():
    agent = as_agent(torch.jit.trace(nn.Linear(999, 921), torch.zeros(1, 999)))
    assert Driver(agent, Rules(players=3)).actions(Batch(Rules(players=3), 2), [0, 1]).shape == (2,)
    with pytest.raises(ValueError, match="for 2 players"):
        Driver(agent, Rules())


def test_what_was_recorded_wrongly_is_refused():
    class ThroughNumpy(nn.Module):
        def forward(self, seen):
            return torch.tensor(seen.numpy()[:, :8])

    for recorded, message in [
        (torch.jit.trace(Masked(), ROWS, check_trace=False), "after eval"),
        (torch.jit.trace(Masked(nn.BatchNorm1d(8)), ROWS, check_trace=False), "after eval"),
        (torch.jit.trace(ThroughNumpy(), torch.zeros(8, 100)), "only what is computed in torch"),
    ]:
        with pytest.raises(ValueError, match=message):
            as_agent(recorded, "menu")


def test_weights_and_files_are_refused_with_the_way():
    with pytest.raises(TypeError, match="load_state_dict"):
        as_agent(Masked().state_dict(), "menu")
    with pytest.raises(TypeError, match="Load it first"):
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
        assert agents_games(recorded, [1, 2]) == expected
    with pytest.raises(ValueError, match="deterministic=True"):
        torch.export.export(policy, ROWS[:1])
