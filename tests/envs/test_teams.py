"""Partnerships in the environments, the arena and self-play."""

import pickle

import gymnasium
import numpy as np
import pytest

import rummy_env
import rummy_training
from rummy_env import Batch, Game, Rules
from rummy_env.agents import scripted_agent
from rummy_training import evaluate, tournament
from rummy_training.learn.config import Config
from rummy_training.learn.train import Learner
from rummy_training.measure.deals import deal_seed

ID, PARTNERS = "rummy_env/Rummy-v0", Rules.load("partners")


@pytest.mark.parametrize(
    ("reward", "dense"), [("margin", False), ("margin", True), ("score", True), ("win", False)]
)
def test_partners_are_paid_alike_at_every_step(reward, dense):
    rules = PARTNERS.replace(players=6, target=100, going_out_bonus=5)
    batch, paid = Batch(rules, 16, reward=reward, dense=dense, autoreset=False), 0
    while not batch.is_over.all():
        rewards, _ = batch.step(batch.sample_actions().clip(0), ~batch.is_over)
        np.testing.assert_allclose(rewards[:, 2:], rewards[:, :-2], atol=1e-6)
        paid += rewards[:, 0]
    own, other = batch.scores[:, :2].T / 100
    due = {"margin": own - other, "score": own, "win": np.sign(own - other)}[reward]
    np.testing.assert_allclose(paid, due, atol=1e-3)


def test_the_partner_holds_the_learners_side_and_the_opponent_the_other():
    rules = PARTNERS.replace(players=6)
    env = gymnasium.make(ID, rules=rules, opponent="greedy", partner="expert-v2", seat=3).unwrapped
    _, info = env.reset(seed=1)
    while info["action_mask"].any():
        *_, info = env.step(int(info["action_mask"].argmax()))
    game, agents = env.game.rewind(), [scripted_agent(n, rules) for n in ("greedy", "expert-v2")]
    for move in env.game.moves:
        assert game.to_play == 3 or move == agents[game.to_play % 2].act(game.view(game.to_play))
        game.play(move)


@pytest.mark.filterwarnings("ignore:.*has not trained with")
@pytest.mark.parametrize("partner", ["random", "training-v1", {"greedy": 1, "random": 2}])
def test_many_games_go_as_one_does_and_pickle(partner):
    keywords = {"rules": "partners", "opponent": ["greedy", "random"], "partner": partner}
    many = gymnasium.make_vec(ID, 3, **keywords)
    alone = gymnasium.make_vec(ID, 3, "sync", **keywords)
    seen = [env.reset(seed=4) for env in (many, alone)]
    for step in range(60):
        many = pickle.loads(pickle.dumps(many)) if step == 20 else many
        np.testing.assert_array_equal(seen[0][0], seen[1][0])
        actions = seen[0][-1]["action_mask"].argmax(1)
        seen = [env.step(actions) for env in (many, alone)]
        np.testing.assert_allclose(seen[0][1], seen[1][1], atol=1e-6)


def test_a_partner_needs_teams():
    for call in (
        lambda: rummy_env.sb3_vec_env(2, partner="greedy"),
        lambda: evaluate("greedy", partner="greedy"),
    ):
        with pytest.raises(ValueError, match="teams=True"):
            call()
    with pytest.raises(ValueError, match="mixed table cannot have teams"):
        evaluate("greedy", ["greedy"] * 3, PARTNERS, mixed=True)


@pytest.mark.parametrize("partner", [None, "sprinter-v1"])
def test_an_evaluation_gives_the_teams_margin_and_wins(partner):
    results = evaluate("expert-v2", "greedy", PARTNERS, 3, partner=partner)
    names, margins = ["expert-v2", "greedy", partner or "expert-v2", "greedy"], []
    for deal, seat in np.ndindex(3, 4):
        game = Game(PARTNERS, deal_seed(0, deal))
        while not game.is_over:
            agent = scripted_agent(names[(game.to_play - seat) % 4], PARTNERS)
            game.play(agent.act(game.view(game.to_play)))
        margins.append(game.scores[seat] - game.scores[seat - 1])
    assert results[0].margin == pytest.approx(np.mean(margins))
    assert results[0].win_rate == pytest.approx(np.mean(np.sign(margins) + 1) / 2)
    assert f"partner was {partner or 'a copy of itself'}" in str(results)


def test_a_journal_tells_partners_apart(tmp_path):
    def margin(partner, **more):
        return evaluate("expert", "greedy", PARTNERS, 4, partner=partner, **more)[0].margin

    for partner in (None, "random", "greedy", None):
        assert margin(partner, resume=tmp_path / "deals.jsonl") == margin(partner)


def test_luck_and_prices_estimate_the_same_margin_more_closely():
    given = "expert-v2", "greedy", PARTNERS.replace(hand_size=4)
    truth = evaluate(*given, 6000, 1, partner="grabber-v1")[0].margin
    for deals, how in ((400, {"adjust_luck": True}), (40, {"price_moves": True})):
        result = evaluate(*given, deals, partner="grabber-v1", **how)[0]
        assert result.margin_ci[0] < truth < result.margin_ci[1]
        assert deals < 400 or np.ptp(result.margin_ci) < np.ptp(result.raw_margin_ci)


def test_a_tournament_plays_side_against_side():
    (pairing, _) = tournament(["expert", "greedy"], PARTNERS, 20).pairings
    assert pairing.margin == evaluate("expert", "greedy", PARTNERS, 20)[0].margin


def test_self_play_learns_from_both_seats_of_its_side(tmp_path):
    config = Config(
        rules=PARTNERS, games=16, shards=1, rollout=40, opponent_share=1, snapshot_share=0
    )
    (rollout,) = Learner(config).collect()
    np.testing.assert_array_equal(rollout.learning, (rollout.movers - np.arange(16)) % 2 == 0)
    with pytest.raises(ValueError, match="differ in the house rule teams"):
        rummy_training.train(tmp_path, rules="partners", mix=[{"share": 0.5, "players": 4}])
