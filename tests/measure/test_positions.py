"""The task `positions`, and sets of positions to train on."""

import hashlib
import json
import random

import numpy as np
import pytest

from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_training import AgentFaultError, Card, load_positions, score
from rummy_training.cli import main
from rummy_training.measure.tasks.positions import FROZEN, KINDS, frozen, position_from


class Slipping:
    """`expert`, with a share of random moves."""

    def __init__(self, share, seed=0):
        self.share, self.dice, self.views = share, random.Random(seed), []
        self.expert = scripted_agent("expert", Rules())

    def act(self, view):
        self.views.append(view)
        slips = self.dice.random() < self.share
        return self.dice.choice(view.legal_moves()) if slips else self.expert.act(view)


def test_the_set_is_frozen_and_is_what_its_command_makes():
    content = FROZEN.read_bytes().replace(b"\r\n", b"\n")
    assert hashlib.sha256(content).hexdigest()[:16] == "745d6e71b7e02749"
    assert len(frozen()) == 1000 and len(content) < 2_000_000
    for stored in frozen()[::500]:
        made = position_from(0, stored.number)
        assert made.view == stored.view and made.losses == pytest.approx(stored.losses, abs=1.5)


def test_each_position_is_asked_once_with_its_history():
    card = score(agent := Slipping(0), "positions", 50)
    assert agent.views == [each.view for each in frozen()[:50]]
    lost = np.array([each.losses[agent.expert.act(each.view)] for each in frozen()[:50]])
    assert card.score == pytest.approx(-lost.mean()) == score("expert", "positions", 50).score
    for kind in KINDS:
        own = [each.kind == kind for each in frozen()[:50]]
        assert card.opponents[kind] == pytest.approx(-lost[own].mean())
    assert Card.from_json(card.to_json()).opponents_ci == card.opponents_ci


def test_agents_come_in_their_order():
    cards = [score(name, "positions") for name in ("random", "greedy", "expert", "champion-v2")]
    assert all(b.minus(a)[1][0] > 0 for a, b in zip(cards, cards[1:], strict=False))
    assert cards[-1].score < 0 == pytest.approx(cards[-1].champion)
    assert "favours it" in cards[-1].flags[0] and not cards[0].flags
    assert score(Slipping(0.05, 1), "positions").minus(score(Slipping(0.2), "positions"))[1][0] > 0


def test_no_answer_is_priced_as_the_worst():
    class Mute:
        def act(self, view):
            return "pass"

    card = score(Mute(), "positions", 20, on_illegal="forfeit")
    assert card.score == pytest.approx(-np.mean([max(p.losses.values()) for p in frozen()[:20]]))
    assert "no legal move in 20 positions" in card.flags[0]
    with pytest.raises(AgentFaultError):
        score(Mute(), "positions", 20)
    with pytest.raises(ValueError, match="counts positions"):
        score("greedy", "positions", 1001)


@pytest.mark.parametrize("count", [2, 3, 60])
def test_the_command_prints_and_reports(count, tmp_path, capsys):
    job = f"score greedy expert --task positions --deals {count} --report {tmp_path}"
    assert main(job.split()) == 0
    assert "minus the next" in capsys.readouterr().out
    assert f"({count} positions)" in (tmp_path / "index.html").read_text()


def test_another_seed_makes_other_positions_and_goes_on(tmp_path, capsys):
    def make(seed, count):
        return main(f"positions --seed {seed} --count {count} --out {tmp_path / 'a.json'}".split())

    assert make(1, 1) == 0 == make(1, 2)
    first, second = load_positions(tmp_path / "a.json")
    assert first.number < second.number and min(second.losses.values()) == 0
    assert {first.game.seed, second.game.seed}.isdisjoint(each.game.seed for each in frozen())
    assert make(2, 3) == 1 == make(1, 1) and len(load_positions(tmp_path / "a.json")) == 2
    assert "name a new file" in capsys.readouterr().err


def test_a_damaged_set_is_refused(tmp_path):
    stored = json.loads(FROZEN.read_bytes())
    stored["positions"][0]["losses"].popitem()
    for content, message in ((stored, "lacks a price"), (stored | {"version": 2}, "version 2")):
        (tmp_path / "a.json").write_text(json.dumps(content))
        with pytest.raises(ValueError, match=message):
            load_positions(tmp_path / "a.json")
