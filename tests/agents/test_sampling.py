"""`sample=True` plays a model as the mixed strategy that it is."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from model_games import ID, RULES, agents_games, untrained
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from torch.distributions import Categorical

from rummy_env import Batch, Game, as_agent
from rummy_env.agents import Driver, scripted_agent
from rummy_env.encoding import find_encoding
from rummy_training import load_agent

DRAWS = 2000
LOGITS = torch.tensor([0.0, 2, -1, 1, 0, 0, 1, -2])


class Fixed(torch.nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.finish = finish

    def forward(self, seen):
        return self.finish(LOGITS.expand(len(seen), -1))


def one_position(history=0):
    """Many copies of a first decision, between drawing and taking."""
    return Batch(RULES, DRAWS, [5] * DRAWS, history=history)


def check_shares(agent, batch, chances):
    shares = np.bincount(Driver(agent, RULES).actions(batch, range(DRAWS)), minlength=921) / DRAWS
    assert 0.02 < chances.max() < 0.98
    np.testing.assert_allclose(shares, chances, atol=0.03)


def by_move(batch, slot_chances):
    menu = find_encoding("menu")(RULES, 8)
    menu.observations(batch.observations[:8], batch.masks[:8])
    return np.bincount(menu.decode(np.arange(8)), slot_chances, 921)


def first_menu(batch):
    menu = find_encoding("menu")(RULES)
    return menu.observations(batch.observations[:1], batch.masks[:1]), menu.masks(batch.masks[:1])


@pytest.mark.parametrize(
    ("finish", "counts_repeats"),
    [
        (lambda logits: logits, False),
        (lambda logits: logits.softmax(1), False),
        (lambda logits: (logits, logits[:, 0]), False),
        (lambda logits: Categorical(logits=logits), True),
    ],
)
def test_logits_probabilities_and_distributions_are_drawn_from(finish, counts_repeats):
    batch = one_position()
    weights = LOGITS.exp().numpy() * (first_menu(batch)[1][0] | counts_repeats)
    for model in (Fixed(finish), lambda seen: Fixed(finish)(seen)):
        agent = as_agent(model, "menu", sample=True)
        check_shares(agent, batch, by_move(batch, weights / weights.sum()))


@pytest.mark.parametrize("kind", [PPO, MaskablePPO, RecurrentPPO])
def test_an_sb3_policy_draws_as_in_training(kind, tmp_path):
    model, batch = untrained(kind, gymnasium.make(ID, encoding="menu")), one_position()
    model.policy.action_net.bias.data.copy_(LOGITS)
    model.save(tmp_path / "model.zip")
    seen, masks = (each.repeat(20_000, 0) for each in first_menu(batch))
    more = {"action_masks": masks} if kind is MaskablePPO else {}
    own = np.bincount(model.predict(seen, **more)[0], minlength=8) / len(seen)
    for agent in (model, load_agent(f"sb3:{tmp_path / 'model.zip'}", RULES)):
        check_shares(as_agent(agent, sample=True), batch, by_move(batch, own))


@pytest.mark.filterwarnings("ignore:champion")
@pytest.mark.parametrize("name", ["champion", "champion-v2"])
def test_an_agent_with_probabilities_is_drawn_from(name):
    champion, games = scripted_agent(name, RULES), Batch(RULES, 64, range(64), history=128)
    events = champion.reads_events
    chances, _ = champion.evaluate_batch(
        games.observations, games.masks, games.history()[:, -events:]
    )
    seed = int(chances.max(1).argmin())
    agent = as_agent(champion, sample=True)
    check_shares(agent, Batch(RULES, DRAWS, [seed] * DRAWS, history=events), chances[seed])
    view = Game(RULES, seed).view(games.to_play[seed])
    assert {agent.act(view) for _ in range(60)} == set(view.legal_moves())
    assert agent.preferences(view) == champion.preferences(view) and agent.name == champion.name


def test_a_uniform_distribution_is_not_its_first_slot():
    uniform = Fixed(lambda logits: Categorical(logits=0 * logits))
    first_slot = agents_games(as_agent(lambda seen: np.zeros(len(seen), int), "menu"), [1])
    likeliest, mixed = as_agent(uniform, "menu"), as_agent(uniform, "menu", sample=True)
    assert (likeliest.sample, mixed.sample) == (False, True)
    assert agents_games(likeliest, [1]) == first_slot != agents_games(mixed, [1])


def test_draws_follow_the_seed_and_the_slot_alone():
    batch, slots = Batch(RULES, 64, range(64)), np.arange(64)

    def moves(agent, rows=slots):
        return agent.act_batch(batch.observations[rows], batch.masks[rows], slots=rows).tolist()

    def made(seed):
        return as_agent(torch.nn.Linear(834, 921).apply(zeroed), sample=True, seed=seed)

    def zeroed(layer):
        torch.nn.init.zeros_(layer.weight), torch.nn.init.zeros_(layer.bias)

    agent, other = made(1), made(2)
    twins = copy.copy(agent), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, second = moves(agent), moves(agent)
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])
    assert second != first != moves(other)
    assert all(moves(twin) == first for twin in twins)
    assert moves(made(1), slots[:31:-1]) == first[:31:-1]
    twins[0].reseed(slots, slots), other.reseed(slots, slots)
    assert moves(twins[0]) == moves(other) != moves(agent)


def test_what_has_no_probabilities_is_refused_at_once():
    env = gymnasium.make(ID, encoding="menu")
    for model, encoding in [
        (untrained(DQN, env), None),
        (untrained(DQN, gymnasium.make(ID)), None),
        (as_agent(untrained(ARS, env)), None),
        (lambda view: pytest.fail("a call may cost money"), None),
        (scripted_agent("expert", RULES), None),
    ]:
        with pytest.raises(ValueError, match="no probabilities"):
            as_agent(model, encoding, sample=True)


def test_a_model_that_returns_actions_is_refused_at_its_first_sampled_move():
    for model in (lambda seen: np.zeros(len(seen), int), Fixed(lambda logits: logits.argmax(1))):
        with pytest.raises(ValueError, match="no probabilities"):
            agents_games(as_agent(model, "menu", sample=True), [1])
