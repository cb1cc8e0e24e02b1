"""`price_moves=True` estimates the same margin as plain play."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_training import evaluate
from rummy_training.cli import main

SHORT = Rules(max_turns=10)


class Counting:
    """`expert`, which gives up at its `limit`th turn of a round."""

    identity = "counting"

    def __init__(self, limit=None):
        self.calls, self.limit, self.expert = 0, limit, scripted_agent("expert", SHORT)

    def act(self, view):
        self.calls += 1
        return "pass" if view.turns_left == self.limit else self.expert.act(view)


@pytest.mark.parametrize(
    ("agent", "opponent", "players"),
    [("expert", "greedy", 2), ("random", "greedy", 2), ("greedy", "random", 3)],
)
def test_there_is_no_bias(agent, opponent, players):
    rules = SHORT.replace(players=players)
    truth = evaluate(agent, opponent, rules, 20_000, 1)[0].margin
    (priced,) = evaluate(agent, opponent, rules, 144, 2, price_moves=True)
    error = priced.margins.std() / 12
    assert abs(priced.margin - truth) < 3 * error < abs(truth) / 2
    assert agent == "random" or priced.margins.std() < priced.raw_margins.std()


def test_the_agent_gets_no_further_call_and_its_games_are_the_same():
    plain, priced = Counting(), Counting()
    one = evaluate(plain, "greedy", SHORT, 10)[0]
    other = evaluate(priced, "greedy", SHORT, 10, price_moves=True)[0]
    assert plain.calls == priced.calls and np.array_equal(one.margins, other.raw_margins)
    assert one.win_rate == other.win_rate and one.margin != other.margin


def test_the_opponents_own_moves_cost_nothing():
    assert not evaluate("champion-v2", "champion-v2", deals=4, price_moves=True)[0].margins.any()


def test_a_forfeit_has_its_price():
    (result,) = evaluate(Counting(8), "expert", SHORT, 10, on_illegal="forfeit", price_moves=True)
    assert result.forfeits > 5 and result.margin == pytest.approx(result.raw_margin, rel=0.1)


@pytest.mark.parametrize("opponent", ["random", "belief-net-v1"])
def test_threads_and_a_resume_change_nothing(opponent, tmp_path):
    job = {"against": opponent, "rules": SHORT.replace(max_turns=4), "price_moves": True}
    whole, journal = evaluate(Counting(), deals=4, **job)[0], tmp_path / "deals.jsonl"
    with ThreadPoolExecutor(3) as threads:
        evaluate(Counting(), deals=4, executor=threads, resume=journal, **job)
    again = evaluate(agent := Counting(), deals=4, resume=journal, **job)[0]
    assert np.array_equal(whole.margins, again.margins) and agent.calls == 0
    with pytest.raises(ValueError, match="price_moves=True, not False"):
        evaluate(agent, deals=4, resume=journal, **job | {"price_moves": False})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": "match300"}, "single rounds"),
        ({"against": "search"}, "no search"),
        ({"against": {"greedy": 1, "expert": 1}}, "built-in agent by name"),
        ({"against": ["greedy", "expert"], "rules": Rules(players=3), "mixed": True}, "not mixed"),
    ],
)
def test_what_cannot_be_priced_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate("greedy", price_moves=True, **options)


def test_the_command_says_that_moves_were_priced(capsys):
    assert main(["eval", "greedy", "--deals", "2", "--price-moves", "--workers", "1"]) == 0
    out = capsys.readouterr().out
    assert "from priced moves" in out and "Raw" in out
