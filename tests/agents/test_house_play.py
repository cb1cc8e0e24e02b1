"""Agents, menus and features under house rules, which the planes do not show."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import rummy_env
from rummy_env import Batch, Game, Rules, as_agent
from rummy_env.agents import Driver, Pricer, scripted_agent
from rummy_env.agents.mixture import Mixture
from rummy_env.features import features_v1 as features
from rummy_env.text import prompt
from rummy_training import evaluate
from rummy_training.sb3 import CardsPolicy

OPTIONS = [
    {"ace_points": 1}, {"ace_points": 25}, {"low_ace_points": 5}, {"joker_points": 0},
    {"joker_points": 50}, {"joker_points": "card"}, {"high_ace": False}, {"pickup": "top"},
    {"layoffs": "after_meld"}, {"reshuffles": 2}, {"going_out_bonus": 25}, {"counting": "hands"},
    {"teams": True, "players": 6},
]  # fmt: skip
TABLES = [*(Rules(**each) for each in OPTIONS), *map(Rules.load, ("basic", "block", "partners"))]
each_table = pytest.mark.parametrize("rules", TABLES, ids=lambda rules: str(rules.house_rules))
untrained = pytest.mark.filterwarnings("ignore:.*has not trained with")


def column(entries, name):
    return [entry.name for entry in entries].index(name)


def moves_of(game):
    view = game.view(game.to_play)
    rows = features.describe(view.observation[None], view.action_mask[None], rules=game.rules)
    return dict(zip(map(str, view.legal_moves()), rows.moves, strict=True))


@each_table
def test_expert_v2_beats_greedy(rules):
    assert evaluate("expert-v2", "greedy", rules, 1000, seed=5)[0].margin_ci[0] > 0


@each_table
def test_menus_show_the_points_that_the_engine_gives(rules):
    env = gymnasium.make("rummy_env/RummyMenu-v0", rules=rules, opponent="greedy").unwrapped
    field, laid = rummy_env.spec(rules, "menu").observation["slot0.change.points"], 0
    observation, _ = env.reset(seed=0)
    for _ in range(400):
        assert observation in env.observation_space
        game, table = env.game, sum(len(meld.cards) for meld in env.game.melds)
        before, shown = game.points[env.seat], observation[field.slice].item()
        observation, _, done, _, _ = env.step(0)
        assert shown == pytest.approx(min((game.points[env.seat] - before) / 20, field.high))
        laid += sum(len(meld.cards) for meld in game.melds) > table
        observation = env.reset()[0] if done else observation
    assert laid > 10


@each_table
def test_features_count_what_a_hand_really_holds(rules):
    batch = Batch(rules, 32)
    for _ in range(21):
        batch.step(batch.sample_actions())
    tables = features.describe(batch.observations, batch.masks, rules=rules).tables
    counted = sum(tables[:, column(features.TABLE, f"hand.{n}")] for n in ("meldable", "deadwood"))
    assert counted * 40 == pytest.approx([batch.view(i).hand_points for i in range(32)], abs=1e-3)


def test_features_know_what_can_be_put_down_and_taken():
    out, reach = (column(features.MOVE, name) for name in ("hand.deadwood_cards", "hand.pickups"))
    position = {"melds": ["5H 6H 7H"], "scorers": [1], "pile": "KD 2C", "phase": "play"}
    for options, hand, at, usual, now in (
        ({"high_ace": False}, "QS KS AS 4D", out, 0, 3 / 5),
        ({"layoffs": "after_meld"}, "8H 4D", out, 0, 1 / 5),
        ({"layoffs": "after_meld"}, "8H 9C 9D 9S 4D", out, 0, 0),
        ({"pickup": "top"}, "KC KS 9S 4D", reach, 1 / 3, 0),
    ):
        games = (Game.from_position(r, [hand, 3], **position) for r in (Rules(), Rules(**options)))
        assert [moves_of(game)["discard 4D"][at] for game in games] == pytest.approx([usual, now])


def test_the_lead_is_the_teams():
    game = Game.from_position(Rules.load("partners"), [3] * 4, "2C", points=[10, 30, 70, 20])
    view = game.view(0)
    (row,) = features.describe(view.observation[None], view.action_mask[None], rules=game.rules)[0]
    assert row[column(features.TABLE, "lead")] == pytest.approx(0.3)


def test_a_model_on_a_menu_sees_the_same_in_an_environment_and_as_an_agent():
    rules, seen = Rules(ace_points=1, joker_points=40), []

    def first_slot(observations):
        seen.append(np.array(observations))
        return np.zeros(len(observations), np.int64)

    agent, batch = as_agent(first_slot, "menu"), Batch(rules, 16, range(16))
    env = gymnasium.make_vec("rummy_env/RummyMenu-v0", 16, rules=rules, seat=0)
    for each in (agent, Mixture([(agent, 1.0)], "mixture")):
        Driver(each, rules).actions(batch, range(16))
        np.testing.assert_array_equal(seen[-1][:16], env.reset(seed=0)[0])


def test_a_policy_that_makes_its_own_features_learns_the_rules_from_its_space():
    rules = Rules(ace_points=1)
    model = MaskablePPO(CardsPolicy, rummy_env.sb3_vec_env(2, rules=rules), n_steps=32)
    assert model.policy.network.rules_played == rules


def test_an_agent_made_for_other_house_rules_is_refused():
    expert, rules = scripted_agent("expert", Rules()), Rules(ace_points=1)
    for play in (lambda: Driver(expert, rules), lambda: expert.act(Game(rules, 0).view(0))):
        with pytest.raises(ValueError, match="made for ace_points=15, not ace_points=1"):
            play()


@pytest.mark.parametrize("name", ["champion-v2", "test-v1", "search-v2@8"])
def test_a_frozen_network_warns_and_plays_legally(name):
    rules = Rules.load("basic", max_turns=6, target=50, max_rounds=2)
    with pytest.warns(UserWarning, match="has not trained with .*counting='hands'"):
        assert evaluate(name, "greedy", rules, 2)[0].forfeits == 0


@untrained
def test_prices_and_beliefs_respect_the_rules():
    rules = Rules(reshuffles=1, going_out_bonus=100, jokers=0)
    rest = Game.from_position(rules, ["5H 6H 7H 2C", "KS QD"]).stock
    game = Game.from_position(rules, ["5H 6H 7H 2C", "KS QD"], rest, to_play=1)
    for move in ("draw", "discard KS"):
        game.play(move)
    pricer, view = Pricer(rules, 16), game.view(0)
    chances = pricer.guide.beliefs.of(view)[1]
    assert chances["QD"] == 1 and sum(chances.values()) == pytest.approx(2)
    assert all("QD" in pricer.guide.beliefs.sample_game(view, k).hands[1] for k in range(20))
    last = Game.from_position(rules, ["2C", "KS QD"], phase="play").view(0)
    margins = pricer.margins(last, ["discard 2C"])
    assert margins.min() >= 110 and margins.max() <= 130


def test_a_prompt_states_the_house_rules():
    rules = Rules.load("partners", layoffs="after_meld", ace_points=1, pickup="top", reshuffles=1)
    for compact in (False, True):
        text = prompt(Game(rules, 0).view(0), compact=compact)
        for words in ("aces 1.", "Seat 2: your partner", "no meld yet", "Reshuffles left: 1"):
            assert words in text
        assert "take 3" not in text and "(joker) 15" not in text
