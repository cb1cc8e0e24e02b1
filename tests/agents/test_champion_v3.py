"""champion-v3, and the network that reads the rules."""

import hashlib
import random

import numpy as np
import pytest

from rummy_env import Batch, Game, Rules
from rummy_env.agents import Driver, Pricer, scripted_agent
from rummy_env.agents.networks.shipped import weights_file
from rummy_env.features import features_v3
from rummy_env.features.features_v1.describing import as_positions
from rummy_env.random_rules import random_rules
from rummy_training import checkpoint, evaluate, train
from rummy_training.learn.config import Config, Mixed
from rummy_training.learn.train import Learner
from rummy_training.models.selfplay_agent import NetworkAgent, load_network
from rummy_training.runs.config import build_config

pytestmark = pytest.mark.filterwarnings("error:.*has not trained")
FILE = weights_file("champion-v3")
SHA256 = "b3352c6867c4a14e"


def described(champion, batch):
    seen = batch.observations, batch.masks, batch.history()
    return as_positions(champion.beliefs.rows(features_v3, *seen, None, batch.rules))


def test_its_weights_are_frozen_small_and_those_of_its_preset():
    assert hashlib.sha256(FILE.read_bytes()).hexdigest().startswith(SHA256)
    header, config = checkpoint.read_header(FILE), build_config(Config, "champion-v3", {})
    assert FILE.stat().st_size < 2_000_000 and header["steps"] >= config.steps
    assert [*map(Rules.from_dict, header["mixed_rules"])] == [*config.games_by_rules]
    assert header["origin"]["trained_against"] == header["origin"]["selected_against"] == []


@pytest.mark.parametrize("seed", range(6))
def test_under_any_rules_it_plays_as_in_torch_and_its_inputs_stay_in_range(seed):
    rules = random_rules(random.Random(seed), ace_points=15, joker_points=15, low_ace_points=None)
    champion, in_torch = (
        scripted_agent("champion-v3", rules),
        NetworkAgent(load_network(FILE)[1], rules),
    )
    batch, driver = Batch(rules, 16, seed, history=128), Driver(champion, rules)
    for _ in range(30):
        actions, rows = driver.actions(batch, range(16)), described(champion, batch)
        chances, _ = in_torch.evaluate_batch(batch.observations, batch.masks, batch.history())
        assert (chances[range(16), actions] > chances.max(1) - 1e-3).all()
        for values, entries in (
            (rows.tables, features_v3.TABLE[-17:]),
            (rows.moves, features_v3.MOVE[-2:]),
        ):
            low, high = np.array([(entry.low, entry.high) for entry in entries]).T
            assert (low <= values[:, -len(low) :]).all() and (values[:, -len(low) :] <= high).all()
        batch.step(actions)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        *map(Rules.load, ["basic", "block", "partners"]),
        Rules(pickup="top"),
        Rules(max_turns=8),
    ],
)
def test_it_beats_the_script(rules):
    assert evaluate("champion-v3", "expert-v2", rules, 500, 9, adjust_luck=True)[0].margin_ci[0] > 0


MATCH, TEAMS = Rules(target=500), Rules.load("partners", target=500)
LAYOFF = {"melds": ["6H 7H 8H"], "phase": "play"}


@pytest.mark.parametrize(
    ("rules", "position", "move"),
    [
        (MATCH, LAYOFF | {"hands": ["5H 9C", 1], "points": [0, 15], "totals": [420, 499]}, None),
        (
            MATCH,
            LAYOFF | {"hands": ["5H 9C", 1], "points": [0, 45], "totals": [420, 470]},
            "layoff 5H low",
        ),
        (
            MATCH,
            {"hands": ["5H 2C", 1], "pile": "6H 7H", "points": [0, 60], "totals": [0, 490]},
            "take 2",
        ),
        (
            TEAMS,
            LAYOFF
            | {"hands": ["5H 9C", 1, 7, 1], "points": [0, 15, 0, 60], "totals": [490, 470] * 2},
            "layoff 5H low",
        ),
        (
            TEAMS,
            LAYOFF
            | {"hands": ["5H 9C", 1, 1, 1], "points": [0, 15, 60, 60], "totals": [490, 470] * 2},
            None,
        ),
    ],
)
def test_it_never_goes_out_into_a_loss_that_it_can_see(rules, position, move):
    view = Game.from_position(rules, **position).view(0)
    chances = scripted_agent("champion-v3", rules).preferences(view)
    assert [str(each) for each, chance in chances.items() if chance < 1e-30] == [move] * bool(move)


@pytest.mark.parametrize(
    "fields", [{}, {"players": 4, "teams": True}, {"players": 3, "final_discard": False}]
)
def test_each_move_that_it_rules_out_does_lose_the_match(fields):
    rules, ruled_out = Rules(target=40, **fields), 0
    champion, greedy = scripted_agent("champion-v3", rules), scripted_agent("greedy", rules)
    batch = Batch(rules, 128, history=128)
    for _ in range(150):
        rows = described(champion, batch)
        for move in np.flatnonzero(rows.moves[:, -1]):
            game, ruled_out = batch.game(rows.move_positions[move]), ruled_out + 1
            seat = game.to_play
            game.play(game.move(rows.actions[move]))
            while not game.is_over and game.to_play == seat:
                game.play(game.legal_moves()[-1])
            assert game.is_over and seat not in game.winners
        batch.step(greedy.act_batch(batch.observations, batch.masks))
    assert ruled_out > 10


def test_it_guides_search_and_prices_but_not_the_frozen_positions():
    assert scripted_agent("search-v3", Rules()).parts == ("search-v3", "champion-v3")
    assert Pricer(Rules.load("basic")).guide.name == "champion-v3"
    assert Pricer(Rules(), guide="champion-v2").guide.name == "champion-v2"


def test_a_run_mixes_house_rules_only_with_a_network_that_reads_them():
    mix = Mixed(Rules.load("basic"), 0.25), Mixed(Rules.load("partners"), 0.25)
    with pytest.raises(ValueError, match="network=rules"):
        Config(mix=mix)
    learner = Learner(Config(mix=mix, network="rules", games=16, shards=1, opponent_share=0))
    (rollout,) = learner.collect()
    columns = [entry.name for entry in features_v3.TABLE]
    for games in learner.collectors[0].groups:
        rules, tables = games.batch.rules, rollout.positions[0].tables[games.rows]
        assert (tables[:, columns.index("top_only")] == 2 * (rules.pickup == "top")).all()
        assert (tables[:, columns.index("teams")] == rules.teams).all()
        assert (rollout.teams[games.rows] == rules.teams).all()


@pytest.mark.parametrize("network", ["rules", "adaptive"])
def test_a_later_network_starts_from_champion_v2_with_the_same_play(network, tmp_path):
    widths = {"card_width": 64, "table_width": 160, "move_width": 128, "games": 8, "steps": 1}
    still = {"learning_rate": 0, "matrix_rate": 0, "evaluation_deals": 2, "quiet": True}
    run = train(tmp_path, network=network, start_from="champion-v2", **widths | still)
    assert not evaluate(run, "champion-v2", deals=20)[0].margins.any()
