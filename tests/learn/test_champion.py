import hashlib
import warnings

import gymnasium
import numpy as np
import pytest

from rummy_env import Batch, Game, Rules
from rummy_env.agents import CompiledNetwork, scripted_agent
from rummy_env.agents.networks.shipped import weights_file
from rummy_training import checkpoint, evaluate, load_agent
from rummy_training.learn.config import Config
from rummy_training.models.network import Network, Shape
from rummy_training.models.selfplay_agent import NetworkAgent, load_network
from rummy_training.runs.config import build_config

# The first moves of seed 7, played by the champion in both seats.
OPENING = """\
draw, discard 9C, draw, discard 2S, draw, discard 3H, draw, discard 8C, draw, discard 5C, draw,
discard 2D, draw, discard 5S, take 3, meld 5C 5D 5S, layoff 5H set, discard 2D, draw, discard
4D"""


def in_torch(rules):
    return NetworkAgent(load_network(weights_file("champion"))[1], rules)


def test_version_1_is_frozen():
    assert (
        hashlib.sha256(weights_file("champion").read_bytes())
        .hexdigest()
        .startswith("fe7375dcbce20eb0")
    )
    game, champion = Game(Rules(), seed=7), load_agent("champion")
    for expected in OPENING.replace("\n", " ").split(", "):
        move = champion.act(game.view(game.to_play))
        assert str(move) == expected
        game.play(move)


def test_it_has_the_shape_of_its_preset_and_is_small():
    config = build_config(Config, "champion", {})
    assert checkpoint.read_header(weights_file("champion"))["shape"] == vars(config.shape)
    assert weights_file("champion").stat().st_size < 5_000_000


def test_it_beats_expert():
    assert evaluate("champion", "expert", deals=600, seed=9)[0].margin_ci[0] > 0


@pytest.mark.parametrize("rules", [Rules(players=4), Rules(players=3, target=500)])
def test_it_is_at_home_under_the_default_rules(rules):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        load_agent("champion-v1", rules)


@pytest.mark.parametrize("rules", [Rules(players=8), Rules.load("bicycle"), Rules(layoffs="none")])
def test_elsewhere_it_says_so_and_plays_legally(rules):
    with pytest.warns(UserWarning, match="champion-v1 has not trained"):
        champion = load_agent("champion", rules)
    batch, rounds = Batch(rules, 16), 0
    for _ in range(200):
        batch.step(champion.act_batch(batch.observations, batch.masks))
        rounds += batch.round_results["ended"].sum()
    assert rounds > 0


def test_it_guides_search():
    game = Game(Rules(), seed=7)
    game.play("draw")
    assert load_agent("search@40:champion").act(game.view(0)) in game.legal_moves()


@pytest.mark.filterwarnings("ignore:champion-v1 has not trained")
@pytest.mark.parametrize("rules", [Rules(), Rules(players=4), Rules.load("pagat")])
def test_the_compiled_network_agrees_with_torch(rules):
    compiled, original = scripted_agent("champion", rules), in_torch(rules)
    batch, agreed = Batch(rules, 128, seed=1), []
    for step in range(40):
        seen = batch.observations, batch.masks
        chances, values = original.evaluate_batch(*seen)
        if step % 8 == 0:
            for ours, theirs in zip(compiled.evaluate_batch(*seen), (chances, values), strict=True):
                np.testing.assert_allclose(ours, theirs, atol=2e-4)
        actions = compiled.act_batch(*seen)
        assert batch.view(step).action_id(compiled.act(batch.view(step))) == actions[step]
        agreed += list(actions == chances.argmax(1))
        batch.step(actions)
    assert np.mean(agreed) >= 0.999


def test_any_widths_compile_and_bad_weights_are_refused():
    network, batch = Network(Shape(70, 5, 129)), Batch(Rules(), 16)
    batch.step(batch.sample_actions())
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    agents = CompiledNetwork(weights, Rules()), NetworkAgent(network, Rules())
    ours, theirs = (agent.evaluate_batch(batch.observations, batch.masks) for agent in agents)
    np.testing.assert_allclose(np.column_stack(ours), np.column_stack(theirs), atol=1e-5)
    with pytest.raises(ValueError, match="compare.weight must have shape"):
        CompiledNetwork(weights | {"compare.weight": np.zeros((3, 3))}, Rules())
    with pytest.raises(ValueError, match="not numbers"):
        CompiledNetwork(weights | {"card.bias": np.full(70, np.nan)}, Rules())


def test_it_is_an_opponent_by_name():
    named, given = (
        gymnasium.make("rummy_env/Rummy-v0", opponent=opponent, seat=1).reset(seed=7)[0]
        for opponent in ("champion", in_torch(Rules()))
    )
    assert np.array_equal(named, given)
