from collections import Counter

import numpy as np
import pytest

from rummy_env import Rules
from rummy_training import evaluate, load_agent, tournament
from rummy_training.measure.play.games import seating
from rummy_training.measure.statistics import ratings


class Witness:
    """Plays as `greedy`, and notes the seats that it gets."""

    def __init__(self, name, rules):
        self.name, self.bot, self.seats = name, load_agent("greedy", rules), {}

    def act_batch(self, observations, masks, *, slots, first):
        self.seats.update(divmod(int(slot), 4) for slot in slots)
        return self.bot.act_batch(observations, masks)


def test_each_agent_has_each_seat_of_each_deal_and_each_position_as_often():
    rules = Rules(players=4, max_turns=4)
    agent, *others = (Witness(name, rules) for name in "abcd")
    assert evaluate(agent, others, rules, deals=6, mixed=True)[0].opponent == "b + c + d"
    seats = np.array([[each.seats[game] for game in range(24)] for each in (agent, *others)])
    assert (range(4) == np.sort(seats, axis=0).T).all()
    assert (np.sort(seats.reshape(4, 6, 4), axis=2) == range(4)).all()
    for after in (seats[1:] - seats[0]) % 4:
        assert Counter(after.tolist()) == {1: 8, 2: 8, 3: 8}
    assert len({tuple(seating(4, 0, deal)) for deal in range(60)}) == 6


def test_a_mixed_table_of_one_opponent_is_the_usual_table():
    rules = Rules(players=3)
    (mixed,) = evaluate("expert", ["greedy", "greedy"], rules, deals=10, mixed=True)
    (usual,) = evaluate("expert", "greedy", rules, deals=10)
    assert (mixed.margins.tolist(), mixed.style) == (usual.margins.tolist(), usual.style)


def test_a_mixed_tournament_compares_those_who_sat_together(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    rules, names = Rules(players=3), ["greedy", "random", "expert"]
    results = tournament(names, rules, deals=100, mixed=True)
    assert [each.agent for each in results.ratings] == ["expert", "greedy", "random"]
    margins = {each.opponent: each.margin for each in results.pairings if each.agent == "greedy"}
    (alone,) = evaluate(names[0], names[1:], rules, deals=100, mixed=True)
    assert np.mean(list(margins.values())) == pytest.approx(alone.margin)
    assert margins["expert"] < 0 < margins["random"]
    four = tournament([*names, "greedy-v1"], rules, deals=2, mixed=True)
    assert {each.games for each in four.pairings} == {2 * 3 * 2}  # tables, seats and deals
    with pytest.raises(ValueError, match="need as many agents"):
        tournament(names[:2], rules, mixed=True)


def test_a_forfeit_at_a_mixed_table_is_the_offenders(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    names = ["greedy", "arena_agents:Mute", "random"]
    results = tournament(names, Rules(players=3), deals=4, mixed=True, on_illegal="forfeit")
    assert {(each.agent, each.forfeits) for each in results.pairings} == {
        ("greedy", 0),
        ("arena_agents:Mute", 12),
        ("random", 0),
    }
