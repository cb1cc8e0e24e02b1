import pickle

import numpy as np
import pytest
from bot_games import TABLES, margins, move, position, views

from rummy_env import Batch, Game, Rules
from rummy_env.agents import Agent, BatchAgent, scripted_agent
from rummy_env.agents.registry import is_scripted

BATCHED = ["random", "greedy", "expert"]


@pytest.mark.parametrize("rules", TABLES)
@pytest.mark.parametrize("name", BATCHED)
def test_plays_legally_from_its_own_and_from_wild_positions(name, rules):
    agent, batch = scripted_agent(name, rules), Batch(rules, 64, seed=1)
    wild = np.arange(64) < 32
    for step in range(300):
        actions = agent.act_batch(batch.observations, batch.masks)
        assert batch.masks[np.arange(64), actions].all()
        batch.step(np.where(wild & (step % 3 > 0), batch.sample_actions(), actions))


@pytest.mark.parametrize("rules", TABLES)
@pytest.mark.parametrize(("stronger", "weaker"), [("greedy", "random"), ("expert", "greedy")])
def test_each_rung_beats_the_one_below(stronger, weaker, rules):
    results = margins(stronger, weaker, rules, 100 if weaker == "random" else 600)
    assert results.mean() > 2 * results.std() / len(results) ** 0.5


def test_expert_is_eighteen_points_ahead_of_greedy():
    results = margins("expert", "greedy", Rules(), 1000)
    assert results.mean() - 2 * results.std() / len(results) ** 0.5 > 18


@pytest.mark.parametrize("name", ["greedy", "expert"])
def test_a_view_and_its_row_get_the_same_move(name):
    agent = scripted_agent(name, Rules())
    seen = [view for _, view in views(Rules(), 3, 1)]
    actions = agent.act_batch([v.observation for v in seen], [v.action_mask for v in seen])
    assert [agent.act(v) for v in seen] == [v.move(a) for v, a in zip(seen, actions, strict=True)]


@pytest.mark.parametrize(
    ("hand", "pile", "expected"),
    [
        ("8S 8D 2H QH QS", "8H KC QD 3S", "take 4"),
        ("8S 8D 2H", "KC 8H", "take 1"),
        ("8S 8D 2H", "KC 7S", "draw"),
        ("8S 2H", "KC X", "take 1"),
        ("8S 8D", "8H", "draw"),
    ],
)
def test_greedy_takes_the_deepest_pickup_that_is_of_use(hand, pile, expected):
    assert move("greedy", position(hand, pile=pile)) == expected


@pytest.mark.parametrize(
    ("hand", "expected"),
    [
        ("8S 8D 8C X 2H", "meld 8C 8D 8S"),
        ("8S 8D X 2H", "meld 8D 8S X"),
        ("KS KD QS 2H", "discard 2H"),
        ("KS 7D 2H", "discard KS"),
        ("X KS", "discard KS"),
    ],
)
def test_greedy_melds_all_it_can_and_drops_its_loosest_card(hand, expected):
    assert move("greedy", position(hand, phase="play")) == expected


def test_expert_does_not_feed_the_next_player():
    for other, feeds in (("KC KD 4D 6S 9D", "KH"), ("QC QD 4D 6S 9D", "QS")):
        view = position("KH QS 3C 3H", other, phase="play", known=["", other[:5]])
        assert move("expert", view) != f"discard {feeds}"


def test_expert_holds_a_joker_until_the_end_nears():
    hand, table = "X 2H 9S KD 5C", {"melds": ["7H 8H 9H"], "phase": "play"}
    assert move("expert", position(hand, 7, **table)).startswith("discard")
    assert move("expert", position(hand, 1, **table)).startswith("layoff X")
    assert move("expert", position(hand, 7, turns_played=299, **table)).startswith("layoff X")


def test_expert_goes_out_unless_that_loses_the_match():
    table = {"rules": Rules(target=500), "melds": ["7H 8H 9H"], "phase": "play"}
    assert move("expert", position("TH 2S", totals=[490, 100], **table)) == "layoff TH high"
    assert move("expert", position("TH 2S", totals=[100, 200], **table)) == "layoff TH high"
    losing = position("TH 2S", totals=[100, 490], points=[0, 90], **table)
    assert move("expert", losing).startswith("discard")


@pytest.mark.parametrize("rules", TABLES)
def test_expert_rates_every_move_and_its_own_highest(rules):
    agent = scripted_agent("expert", rules)
    for _, view in views(rules, 2, 3):
        ratings = agent.preferences(view)
        assert set(ratings) == set(view.legal_moves())
        assert np.isfinite(list(ratings.values())).all()
        assert max(ratings, key=ratings.get) == agent.act(view)


def test_random_is_uniform():
    view = position("X X 5H 6H 7H KS", phase="play")
    legal, rows = np.flatnonzero(view.action_mask), 20_000
    actions = scripted_agent("random", view.rules).act_batch(
        np.tile(view.observation, (rows, 1)), np.tile(view.action_mask, (rows, 1))
    )
    counts, even = np.bincount(actions)[legal], rows / len(legal)
    assert counts.sum() == rows
    assert np.abs(counts - even).max() < 5 * even**0.5


def _stream(agent, slots, slot):
    view = position("X X 5H 6H 7H KS", phase="play")
    rows = [view.observation] * len(slots), [view.action_mask] * len(slots)
    return [agent.act_batch(*rows, slots=np.array(slots))[slots.index(slot)] for _ in range(20)]


def test_random_has_a_stream_for_each_slot():
    def agent(seed=0):
        return scripted_agent("random", Rules(), seed)

    assert _stream(agent(), [5], 5) == _stream(agent(), [9, 5, 0], 5)
    assert _stream(agent(), [5], 5) != _stream(agent(), [6], 6)
    assert _stream(agent(), [5], 5) != _stream(agent(1), [5], 5)
    one, other = agent(1), agent(2)
    _stream(one, [3], 3)
    one.reseed([3], [77])
    other.reseed([0, 1], [77, 78])
    assert _stream(pickle.loads(pickle.dumps(one)), [3], 3) == _stream(other, [1, 0], 0)


@pytest.mark.parametrize("name", BATCHED)
def test_any_bytes_give_an_action_that_the_mask_allows(name):
    random, batch = np.random.default_rng(0), Batch(Rules(), 500)
    masks = random.random(batch.masks.shape) < 0.02
    for low, high in ((-128, 128), (0, 2)):
        noise = random.integers(low, high, batch.observations.shape)
        actions = scripted_agent(name, Rules()).act_batch(noise, masks)
        assert masks[np.arange(500), actions].all()


@pytest.mark.parametrize("name", BATCHED)
def test_bad_rows_are_refused(name):
    agent, batch = scripted_agent(name, Rules()), Batch(Rules(), 4)
    observations, masks = batch.observations, batch.masks
    for rows, error, cause in (
        ((observations[0], masks[0]), ValueError, "shape"),
        ((Batch(Rules(players=3), 4).observations, masks), ValueError, "shape"),
        ((observations, masks[:, 1:]), ValueError, "masks"),
        ((observations[:3], masks), ValueError, "3 observations but 4 masks"),
        ((observations * np.nan, masks), ValueError, "whole numbers"),
        ((observations.astype(str), masks), TypeError, "numbers"),
        ((observations, masks * (np.arange(4) != 2)[:, None]), ValueError, "mask 2"),
    ):
        with pytest.raises(error, match=cause):
            agent.act_batch(*rows)
    assert len(agent.act_batch(observations[:0], masks[:0])) == 0
    assert len(agent.act_batch(observations.astype(np.float32)[::2], masks[::2])) == 2


@pytest.mark.parametrize("slots", [[0], [0, -1], [0, 2**40], [0.0, 1.0], [[0, 1]]])
def test_bad_slots_are_refused(slots):
    batch = Batch(Rules(), 2)
    with pytest.raises((ValueError, TypeError), match="slots"):
        scripted_agent("random", Rules()).act_batch(batch.observations, batch.masks, slots=slots)


@pytest.mark.parametrize("name", ["random", "greedy", "expert", "search"])
def test_a_view_with_nothing_to_decide_is_refused(name):
    agent = scripted_agent(name, Rules())
    with pytest.raises(ValueError, match="not its turn"):
        agent.act(Game(Rules(), 0).view(1))
    with pytest.raises(ValueError, match="2 players, not 3"):
        agent.act(Game(Rules(players=3), 0).view(0))
    with pytest.raises(TypeError, match="needs a View"):
        agent.act(Game(Rules(), 0))


@pytest.mark.parametrize("name", ["random", "greedy", "expert", "search"])
def test_a_plain_name_means_version_one(name):
    agent = scripted_agent(name, Rules())
    assert agent.name.startswith(f"{name}-v1")
    assert scripted_agent(agent.name, Rules()).name == agent.name
    assert isinstance(agent, BatchAgent if name in BATCHED else Agent)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("greedy-v2", "the latest is greedy-v1"),
        ("expert-v3", "the latest is expert-v2"),
        ("greedy@5", "no budget"),
        *((f"search@{budget}", "rollouts") for budget in ("", "0", "-1", "1e3", "9" * 5000)),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_version_or_budget_is_named(name, cause):
    assert is_scripted(name)
    with pytest.raises(ValueError, match=cause):
        scripted_agent(name, Rules())


def test_other_mistakes_are_named():
    assert not is_scripted("experts")
    with pytest.raises(ValueError, match="did you mean 'expert'"):
        scripted_agent("experts", Rules())
    with pytest.raises(ValueError, match="seed"):
        scripted_agent("random", Rules(), -1)
    with pytest.raises(TypeError, match="seed"):
        scripted_agent("random", Rules(), 1.5)
    with pytest.raises(TypeError, match="Rules"):
        scripted_agent("random", "round")
