"""Training with beliefs and under mixed rules, and the champion that came of it."""

import hashlib
import json
import warnings

import numpy as np
import pytest
import torch
from tiny_runs import header, resume, train, weights

from rummy_env import Batch, Rules
from rummy_env.agents import Beliefs, scripted_agent
from rummy_env.agents.networks.shipped import weights_file
from rummy_env.features import clues_v1 as clues
from rummy_training import checkpoint, load_agent
from rummy_training.cli import main
from rummy_training.learn.config import Config
from rummy_training.learn.ppo import sampling_rates
from rummy_training.learn.train import Learner
from rummy_training.models import ReadingNetwork
from rummy_training.models.selfplay_agent import load_network
from rummy_training.runs.config import build_config

pytestmark = pytest.mark.usefixtures("plain_curves")
MIX = [{"share": 0.25, "rules": "pagat", "players": 3}, {"share": 0.25, "target": 20}]


def test_champion_v2_is_frozen_small_and_from_its_preset():
    assert (
        hashlib.sha256(weights_file("champion-v2").read_bytes())
        .hexdigest()
        .startswith("274484ba22db0247")
    )
    assert weights_file("champion-v2").stat().st_size < 5_000_000
    config, found = (
        build_config(Config, "champion-v2", {}),
        checkpoint.read_header(weights_file("champion-v2")),
    )
    assert found["shape"] == vars(config.shape) and found["players"] == list(range(2, 9))
    assert [*map(Rules.from_dict, found["mixed_rules"])] == [*config.games_by_rules]
    assert not any(rules.house_rules for rules in config.games_by_rules)
    for option in found["rules"]:
        varies = any(rules[option] != getattr(Rules(), option) for rules in found["mixed_rules"])
        assert varies or option == "max_rounds"


@pytest.mark.parametrize("rules", [Rules(), Rules.load("pagat", players=5)])
def test_compiled_code_agrees_with_torch(rules):
    compiled, original = (
        scripted_agent("champion-v2", rules),
        load_network(weights_file("champion-v2"))[1],
    )
    batch, compared = Batch(rules, 64, 1, history=clues.EVENTS), 0
    for step in range(25):
        seen = batch.observations, batch.masks, batch.history()
        chances, values = compiled.evaluate_batch(*seen)
        if step % 8 == 0:
            with torch.no_grad():
                log_probs, own_values = original(*seen)
                examples = clues.describe_examples(batch.states, batch.history(), None, step)
                cards, hands = original.beliefs(*map(torch.from_numpy, examples[:3]))
            np.testing.assert_allclose(chances, log_probs.exp(), atol=5e-4)
            np.testing.assert_allclose(values, own_values, atol=5e-4)
            named = dict(zip((entry.name for entry in clues.SEAT), examples.seats.T, strict=True))
            same = (named["guessed"] == 0) & (named["nearness"] == 1)
            readings = compiled.beliefs.readings(batch.observations, batch.history(), same)
            plays = cards[..., 2].sigmoid().numpy() * examples.live
            np.testing.assert_allclose(readings[:, 2], plays[same], atol=1e-4)
            np.testing.assert_allclose(readings[:, 4, 2:4], hands[same, 2:].sigmoid(), atol=1e-4)
            compared += same.sum()
        batch.step(chances.argmax(1))
    assert compared > 40


@pytest.mark.slow
def test_beliefs_are_learned():
    sizes = {"card_width": 4, "table_width": 4, "move_width": 4, "games": 256, "rollout": 16}
    against = {"opponents": ("greedy",), "opponent_share": 1.0, "snapshot_share": 0.0}
    learner = Learner(Config(beliefs=True, steps=10**9, device="cpu", **sizes, **against))
    batch, greedy = Batch(Rules(), 512, 9, history=clues.EVENTS), scripted_agent("greedy", Rules())
    for _ in range(13):
        batch.step(greedy.act_batch(batch.observations, batch.masks))
    examples = clues.describe_examples(batch.states, batch.history(), None, 0)
    before = learner.network.beliefs.losses(examples)
    for _ in range(8):
        learner.iterate()
    after = learner.network.beliefs.losses(examples)
    assert after[0] < 0.99 * before[0] and after[1] < 0.8 * before[1]


def test_a_plain_network_gains_the_new_inputs_without_using_them():
    plain = load_network(weights_file("champion"))[1]
    reading, batch = ReadingNetwork(plain.shape), Batch(Rules(target=300), 8, history=clues.EVENTS)
    reading.load_state_dict(reading.extending(plain))
    positions = reading.describe(batch.observations, batch.masks, batch.history())
    older = positions._replace(tables=positions.tables[:, :-15], cards=positions.cards[:, :-6])
    torch.testing.assert_close(reading(positions), plain(older), atol=1e-4, rtol=1e-4)


def test_a_run_with_beliefs_and_mixed_rules_resumes_and_plays_them_all(tmp_path):
    run = train("selfplay", tmp_path, beliefs=True, mix=MIX, reward="match", keep=0.5)
    before = weights(run)
    resume("selfplay", run, steps=300)
    assert weights(run)["beliefs.first.weight"] != before["beliefs.first.weight"]
    assert (header(run)["features"], header(run)["players"]) == (2, [2, 3])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for rules in (Rules.load("pagat", players=3), Rules(target=20), Rules(max_turns=6)):
            assert isinstance(load_agent(run, rules).beliefs, Beliefs)
    assert load_network(run)[1].reads_events == clues.EVENTS
    with pytest.raises(ValueError, match="keeps its mix"):
        resume("selfplay", run, steps=400, mix=MIX[:1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mix": [{"share": 1.0}]}, "add up to less than 1"),
        ({"mix": [{"share": 0.001, "players": 3}]}, "leave some rules no game"),
        ({"mix": [{"share": 0.5, "player": 3}]}, "players"),
        ({"mix": [{"players": 3}]}, "share"),
        ({"teacher": "expert"}, "expert cannot be a teacher"),
        ({"mix": "pagat"}, "mix"),
        ({"start_from": "champion-v2"}, "set beliefs=true"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        train("selfplay", tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_a_mix_finds_a_rules_file_beside_its_config(tmp_path):
    (tmp_path / "house.toml").write_text("jokers = 0")
    (tmp_path / "run.toml").write_text('mix = [{ share = 0.5, rules = "house.toml", players = 3 }]')
    games = build_config(Config, tmp_path / "run.toml", {}).games_by_rules
    assert games == {Rules(): 1024, Rules(players=3, jokers=0): 1024}


def test_the_match_reward_pays_the_winner_of_a_match():
    rules, paid = Rules(target=1, max_rounds=1, max_turns=2), {}
    for reward in ("margin", "match"):
        learner = Learner(
            Config(rules=rules, reward=reward, shards=1, games=64, rollout=8, device="cpu")
        )
        (rollout,) = learner.collect()
        paid[reward] = rollout.rewards[..., 0].sum(0)
    decided = np.abs(paid["match"]) > 0.3
    assert decided.mean() > 0.5 and np.abs(paid["match"]).mean() > 2 * np.abs(paid["margin"]).mean()


def test_moves_are_drawn_by_their_gradients():
    random = np.random.default_rng(0)
    advantages, log_probs = random.normal(size=4000), np.log(random.uniform(size=4000))
    usable = random.uniform(size=4000) < 0.8
    chances = sampling_rates(advantages, log_probs, usable, 0.5)
    assert chances[usable].mean() == pytest.approx(0.5, abs=0.01)
    assert (chances[usable] > 0).all() and chances.max() == 1 and not chances[~usable].any()
    assert np.corrcoef(chances[usable], np.abs(advantages)[usable])[0, 1] > 0.5


@pytest.mark.usefixtures("small_attacks")
def test_an_attacker_can_start_from_champion_v2(tmp_path, capsys):
    words = (
        "exploit greedy --start-from champion-v2 --steps 1 --deals 60 --search-games 0 --json --out"
    )
    assert main([*words.split(), str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["margin_ci"][0] > 5
    assert header(tmp_path)["features"] == 2


def test_a_teacher_is_imitated():
    batch, champion, agreement = Batch(Rules(), 256, 3), scripted_agent("champion", Rules()), []
    for _ in range(9):
        batch.step(champion.act_batch(batch.observations, batch.masks))
    seen = batch.observations, batch.masks
    for teacher in ("", "champion"):
        learner = Learner(Config(teacher=teacher, games=96, rollout=12, steps=10**9, device="cpu"))
        for _ in range(5):
            learner.iterate()
        chances = learner.agent().evaluate_batch(*seen)[0]
        agreement.append(chances[np.arange(256), champion.act_batch(*seen)].mean())
    assert agreement[1] > agreement[0] + 0.05
