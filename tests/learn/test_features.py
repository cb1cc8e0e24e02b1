import numpy as np
import pytest
import torch

from rummy_env import Batch, Game, Rules, spec
from rummy_env.features import features_v1 as features
from rummy_env.features.features_v1 import describe, describe_draws, describe_hidden
from rummy_training import load_agent
from rummy_training.models.network import Network, Shape, best_moves
from rummy_training.models.selfplay_agent import NetworkAgent

TABLES = [
    Rules(),
    Rules(players=8, target=300),
    Rules(players=3, packs=2, scoring="pips", final_discard=False, hand_size=13),
    Rules(top_discard="must_play", layoffs="none", empty_stock="stop", jokers=0, rediscard=True),
]


def played(rules, moves=60):
    batch = Batch(rules, 64, seed=3)
    for _ in range(moves):
        batch.step(batch.sample_actions())
    return batch


def untrained(rules):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = Network(Shape())
    network.logit.weight.data *= 100  # so that moves differ by more than rounding
    return NetworkAgent(network, rules)


@pytest.mark.parametrize("rules", TABLES)
def test_rows_are_the_legal_moves_and_the_visible_cards(rules):
    batch = played(rules)
    positions = describe(batch.observations, batch.masks)
    games, actions = np.nonzero(batch.masks)
    assert positions.move_positions.tolist() == games.tolist()
    assert positions.actions.tolist() == actions.tolist()
    assert (positions.groups[positions.move_cards] // 2 == games).all()
    for index in range(8):
        view = batch.game(index).view(batch.to_play[index])
        assert (positions.groups == 2 * index).sum() == len(set(view.hand))
        assert (positions.groups == 2 * index + 1).sum() == len(view.pile)
    hidden = describe_hidden(batch.states, np.arange(64))
    for rows in (positions.tables, positions.cards, positions.moves, hidden):
        assert np.abs(rows).max() < 50


def test_each_width_is_exactly_what_the_kernels_write(monkeypatch):
    for name in ("TABLE", "CARD", "MOVE", "HIDDEN", "DRAWER", "DRAWN"):
        monkeypatch.setattr(features.describing, name, getattr(features, name) + (None,) * 4)
    rules = Rules(players=4, target=300)
    batch, expert = Batch(rules, 2048), load_agent("expert", rules)
    for _ in range(40):
        batch.step(expert.act_batch(batch.observations, batch.masks))
    positions = describe(batch.observations, batch.masks)
    stocked = np.flatnonzero(batch.states[:, spec(rules).state["stock_size"].slice])
    unseen = describe_hidden(batch.states, stocked), *describe_draws(batch.states, stocked)[:2]
    for rows in (positions.tables, positions.cards, positions.moves, *unseen):
        assert rows[:, -5].any() and not rows[:, -4:].any()


@pytest.mark.parametrize("rules", TABLES)
def test_every_feature_has_its_own_name_and_stays_in_its_range(rules):
    batch = played(rules, moves=150)
    positions, games = describe(batch.observations, batch.masks), np.arange(64)
    stocked = np.flatnonzero(batch.states[:, spec(rules).state["stock_size"].slice])
    found = *positions[:2], positions.moves, describe_hidden(batch.states, games)
    found += describe_draws(batch.states, stocked)[:2]
    for group, rows in zip(
        ["TABLE", "CARD", "MOVE", "HIDDEN", "DRAWER", "DRAWN"], found, strict=True
    ):
        entries = getattr(features, group)
        assert len({entry.name for entry in entries}) == len(entries) == rows.shape[1]
        for entry, column in zip(entries, rows.T, strict=True):
            assert ((entry.low - 1e-6 <= column) & (column <= entry.high + 1e-6)).all(), entry


def test_features_mean_what_their_names_say():
    game = Game.from_position(Rules(), ["5H 6H 9C KS", "3C 4S TD"], "7H JS 3D")
    view = game.view(0)
    positions = describe(view.observation[None], view.action_mask[None])
    table = dict(zip((e.name for e in features.TABLE), positions.tables[0], strict=True))
    row = positions.moves[positions.actions == view.action_id("take 3")][0]
    take = dict(zip((e.name for e in features.MOVE), row, strict=True))
    assert (table["pile_size"], table["rival_cards"]) == pytest.approx((3 / 10, 3 / 7))
    assert (table["hand.deadwood"], table["hand.pickup_depth"]) == pytest.approx((25 / 40, 3 / 5))
    assert (take["take"], take["change.cards"], take["hand.meldable"]) == (1, 3 / 4, 15 / 40)


@pytest.mark.parametrize("rules", TABLES)
def test_a_position_s_rows_do_not_depend_on_the_one_before(rules):
    batch = played(rules)
    together = describe(batch.observations, batch.masks)
    apart = [describe(batch.observations, batch.masks, np.array([i])) for i in range(64)]
    for name in ("tables", "cards", "moves"):
        rows = np.concatenate([getattr(positions, name) for positions in apart])
        assert np.array_equal(getattr(together, name), rows)


@pytest.mark.parametrize("rules", TABLES)
def test_luck_averages_zero_over_the_stock_and_the_critic_cannot_foresee_it(rules):
    state, fields = played(rules, moves=9).states[0], spec(rules).state
    size = int(state[fields["stock_size"].slice][0])
    states = np.tile(state, (size, 1))
    for turn, row in enumerate(states):
        stock = row[fields["stock"].slice][:size]
        stock[:] = np.roll(stock, turn)
    with torch.no_grad():
        luck = untrained(rules).network.luck(describe_draws(states, np.arange(size)))
    assert abs(luck.mean()) < luck.std() / 1000
    hidden = describe_hidden(states, np.arange(size))
    assert (hidden == hidden[0]).all()


@pytest.mark.parametrize("rules", TABLES)
def test_probabilities_cover_exactly_the_legal_moves(rules):
    batch = played(rules)
    probabilities, values = untrained(rules).evaluate_batch(batch.observations, batch.masks)
    assert np.allclose(probabilities.sum(1), 1, atol=1e-5)
    assert ((probabilities > 0) == batch.masks).all()
    assert values.shape == (64,)


def test_trailing_zeros_change_nothing():
    batch = played(Rules())
    padded = np.pad(batch.observations, ((0, 0), (0, 500)))
    plain, wide = describe(batch.observations, batch.masks), describe(padded, batch.masks)
    assert all(np.array_equal(a, b) for a, b in zip(plain, wide, strict=True))


def test_swapping_suits_swaps_the_preferences():
    def preferences(swap):
        hands = ["5H 6H 9C 9D KS 2D AH".translate(swap), "3C 4S TD JD QH 8S 2S".translate(swap)]
        game = Game.from_position(Rules(), hands=hands, pile="7H JS 3D".translate(swap))
        game.play("take 3")
        game.play("meld 5H 6H 7H".translate(swap))
        found = untrained(Rules()).preferences(game.view(0))
        return sorted(found.values())

    assert np.ptp(preferences({})) > 1e-3
    assert preferences({}) == pytest.approx(preferences(str.maketrans("CDHS", "HSDC")), abs=1e-5)


def test_best_moves_picks_within_each_position():
    batch = played(Rules())
    positions = describe(batch.observations, batch.masks)
    scores = np.random.default_rng(0).integers(3, size=len(positions.actions))
    spans = zip(positions.starts, positions.starts[1:], strict=False)
    assert best_moves(scores, positions).tolist() == [a + scores[a:b].argmax() for a, b in spans]


def test_impossible_observations_are_refused():
    batch, agent = played(Rules()), untrained(Rules())
    with pytest.raises(ValueError, match="outside the range"):
        agent.act_batch(np.full_like(batch.observations, -7), batch.masks)
    with pytest.raises(ValueError, match="shape"):
        agent.evaluate_batch(batch.observations[:, :-1], batch.masks)
    with pytest.raises(ValueError, match="allows no action"):
        agent.act_batch(batch.observations, np.zeros_like(batch.masks))


def test_only_leaves_out_the_positions_that_keep_no_move():
    batch = Batch(Rules(), 12, 4)
    for _ in range(9):
        batch.step(batch.sample_actions())
    whole, chosen = features.describe(batch.observations, batch.masks), np.array([1, 2, 7, 11])
    part = whole.only(np.isin(whole.move_positions, chosen))
    wanted = features.describe(batch.observations, batch.masks, chosen)
    assert all(np.array_equal(ours, theirs) for ours, theirs in zip(part, wanted, strict=True))
