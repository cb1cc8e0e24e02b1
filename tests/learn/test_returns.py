import numpy as np
import pytest
import torch

from rummy_env import Rules
from rummy_training.learn.config import Config
from rummy_training.learn.distributed import Ranks
from rummy_training.learn.ppo import Loss, estimate_returns
from rummy_training.learn.rollout import Rollout, clockwise
from rummy_training.learn.train import Learner
from rummy_training.models.muon import _orthogonal


def one_game(*steps):
    """Each step is (the learner moved, seat 0's value, seat 0's reward, the round ended)."""
    rollout = Rollout(len(steps), 1)
    rollout.players[:] = 2
    for step, (learning, value, reward, ends) in enumerate(steps):
        rollout.learning[step], rollout.ends[step] = learning, ends
        rollout.values[step, 0, :2] = value, -value
        rollout.rewards[step, 0, :2] = reward, -reward
    return rollout


def test_each_seat_keeps_its_own_return_whoever_moves():
    rollout = one_game((True, 9, 1, False), (True, 4, 2, False), (True, 8, -6, True))
    returns, usable = estimate_returns(rollout, gae_lambda=0.5, others_gae_lambda=0.5)
    # -6; then 2 + (8 - 6) / 2; then 1 + (4 + 3) / 2
    assert returns[:, 0, 0].tolist() == [4.5, 3, -6]
    assert returns[:, 0, 1].tolist() == [-4.5, -3, 6]
    assert usable.all()


def test_a_seat_can_ignore_the_values_at_other_seats_moves():
    rollout = one_game((True, 9, 1, False), (True, 4, 2, False), (True, 8, -6, True))
    rollout.movers[:, 0] = 0, 1, 0
    returns, _ = estimate_returns(rollout, gae_lambda=0.5, others_gae_lambda=1)
    assert returns[:, 0, 0].tolist() == [4, 3, -6]
    assert returns[:, 0, 1].tolist() == [-1, 4, 6]


@pytest.mark.parametrize("players", [3, 4, 8])
def test_only_the_mover_and_the_next_seat_trust_the_critic(players):
    for mover in range(players):
        rollout = one_game((True, 0, 0, False), (True, 0, 0, True))
        rollout.players[:], rollout.movers[1], rollout.values[1] = players, mover, 8
        returns, _ = estimate_returns(rollout, gae_lambda=0.5, others_gae_lambda=0.75)
        from_mover = np.roll(returns[0, 0, :players], -mover)
        assert from_mover.tolist() == [4, 2] + [0] * (players - 2)


def test_an_opponent_who_ends_the_round_pays_the_learners_last_move():
    rollout = one_game((True, 0, 1, False), (False, 99, -3, True), (True, 7, 5, True))
    returns, usable = estimate_returns(rollout, gae_lambda=0.5, others_gae_lambda=0.5)
    assert returns[0, 0, 0] == -2
    assert usable[:, 0].tolist() == [True, True, True]


def test_the_last_move_of_an_unfinished_round_only_lends_its_value():
    rollout = one_game((True, 0, 1, False), (True, 4, 50, False), (False, 99, 50, False))
    returns, usable = estimate_returns(rollout, gae_lambda=0.5, others_gae_lambda=0.5)
    assert returns[0, 0, 0] == 5
    assert usable[:, 0].tolist() == [True, False, False]


def test_a_lucky_draw_is_taken_from_the_drawer_and_given_to_the_others():
    rollout = one_game((True, 0, 0, False), (False, 0, 0, True))
    rollout.players[:], rollout.movers[:, 0], rollout.luck[:, 0] = 3, (0, 2), (4, 2)
    returns, _ = estimate_returns(rollout, gae_lambda=1, others_gae_lambda=1)
    assert returns[:, 0, :3].tolist() == [[-3, 3, 0], [1, 1, -2]]


@pytest.mark.slow
def test_removing_luck_makes_returns_less_noisy():
    learner = Learner(Config(games=256, shards=1, rollout=16, steps=10**6))
    for _ in range(25):
        learner.iterate()
    (rollout,) = learner.collect()

    def noise():
        returns, trusted = estimate_returns(rollout, gae_lambda=1, others_gae_lambda=1)
        return (returns - rollout.values)[trusted & rollout.learning, 0].var()

    without_luck = noise()
    rollout.luck[:] = 0
    assert without_luck < 0.9 * noise()


def test_the_kept_moves_give_the_probabilities_that_were_recorded():
    learner = Learner(Config(games=64, shards=1, rollout=8))
    learner.network.logit.weight.data *= 20_000  # sure enough of itself that moves are left out
    (rollout,) = learner.collect()
    for step, positions in enumerate(rollout.positions):
        rows, kept = (step, rollout.learning[step]), rollout.likely[step]
        log_probs = np.zeros(len(kept))
        log_probs[kept] = learner.network(positions.only(kept)).log_probs.detach().numpy()
        assert log_probs[rollout.picks[rows]] == pytest.approx(rollout.log_probs[rows], abs=1e-3)
    assert not kept.all()


def test_learning_from_some_moves_gives_the_gradient_of_all_on_average():
    learner = Learner(Config(games=256, shards=1, rollout=6))
    network, random = learner.network, np.random.default_rng(0)
    (rollout,) = learner.collect()

    def gradient(keep, times):
        network.zero_grad()
        for _ in range(times):
            loss = Loss(network, Config(keep=keep), 1.0, rollout, random)
            sum(loss.minibatch(step)[0] for step in range(loss.steps)).backward()
        return np.concatenate([network.move.weight.grad.ravel(), network.card.bias.grad]) / times

    whole = gradient(1.0, 1)
    errors = [np.linalg.norm(gradient(0.3, n) - whole) / np.linalg.norm(whole) for n in (1, 25)]
    assert errors[1] < 0.25 and errors[1] < errors[0] / 2.5


def test_places_run_clockwise_from_the_mover():
    assert clockwise(np.array([2]), np.array([3])).tolist() == [[2, 0, 1, 3, 4, 5, 6, 7]]


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": Rules(players=8, target=300), "reward": "win"},
        {"rules": Rules.load("bicycle"), "tables": (2, 3, 5), "opponents": ("random", "greedy")},
        {"opponent_share": 1.0, "snapshot_share": 0.0, "all_seeing": False, "remove_luck": False},
    ],
)
def test_any_table_trains(settings):
    config = Config(**{"games": 24, "rollout": 12, "steps": 1000} | settings)
    learner = Learner(config)
    before = learner.network.move.weight.clone()
    terms = learner.iterate()
    assert np.isfinite(list(terms.values())).all()
    assert 0 < learner.tally.steps < 24 * 12
    assert not before.equal(learner.network.move.weight)


def test_muon_pushes_singular_values_toward_one():
    generator = torch.Generator().manual_seed(0)
    matrices = [torch.randn(shape, generator=generator) for shape in [(9, 30), (20, 12), (16, 16)]]
    for matrix in matrices:
        assert 0.6 < torch.linalg.svdvals(_orthogonal(matrix)).median() < 1.3


def test_the_log_counts_episodes_that_end_before_the_learners_first_move():
    # A round is one turn, so in half the games the learner never moves.
    against = {"opponents": ("greedy",), "opponent_share": 1.0, "snapshot_share": 0.0}
    learner = Learner(Config(rules=Rules(max_turns=1), games=32, shards=1, **against))
    (rollout,) = learner.collect()
    rewards, decisions, _ = np.transpose(learner.collectors[0].episodes)
    assert len(rewards) == rollout.ends.sum() and 0.3 < (decisions == 0).mean() < 0.7
    assert rewards[decisions == 0].mean() < -0.01


def test_no_two_seeds_or_ranks_share_a_deal():
    hands = []
    for seed, rank in [(0, 0), (1, 0), (2, 0), (0, 1), (2**32, 0)]:
        learner = Learner(Config(seed=seed, games=64), Ranks(rank))
        hands += [state.tobytes() for games in learner._games for state in games.batch.states]
    assert len(set(hands)) == len(hands)
