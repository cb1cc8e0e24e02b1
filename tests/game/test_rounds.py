"""`Rules(rounds=N)`: so many rounds, with no target."""

import pickle

import numpy as np
import pytest

from rummy_env import Batch, Game, Rules, spec
from rummy_env.agents import scripted_agent
from rummy_env.render.text import table_text
from rummy_env.text import prompt
from rummy_training import evaluate
from rummy_training.cli import main


def played(rules, seed=0):
    game, greedy = Game(rules, seed), scripted_agent("greedy", rules)
    while not game.is_over:
        game.play(greedy.act(game.view(game.to_play)))
    return game


@pytest.mark.parametrize(
    "rules", [Rules(rounds=1), Rules(rounds=4, players=3), Rules(rounds=120, max_turns=1)]
)
def test_exactly_so_many_rounds_are_played_and_add_up(rules):
    game = played(rules)
    assert len(game.round_scores) == rules.rounds
    assert list(game.scores) == np.sum(game.round_scores, 0).tolist()
    assert game.round_end(1).is_over and list(game.round_end(1).scores) == list(
        game.round_scores[0]
    )
    for copy in (Game.from_json(game.to_json()), pickle.loads(pickle.dumps(game))):
        assert copy.rules == rules and copy.scores == game.scores


def test_the_planes_and_the_words_show_it_and_it_is_no_house_rule():
    rules = Rules(rounds=10)
    view, fields = Game(rules, 0).view(0), spec(rules).observation
    assert view.observation[fields["rounds_left"].slice].tolist() == [0, 9]
    assert not view.observation[fields["target"].slice].any() and not rules.house_rules
    assert "Round 1 of 10" in str(view) and "total after 10 rounds wins" in rules.describe()
    assert "rounds=10" in repr(rules) and " rounds=" not in repr(Rules())


def test_a_target_cannot_go_with_it():
    with pytest.raises(ValueError, match="target=500 or after rounds=3, not both"):
        Rules.load("match500", rounds=3)
    with pytest.raises(ValueError, match="max_rounds=2 contradicts rounds=5"):
        Rules(rounds=5, max_rounds=2)


def test_every_display_knows_the_round(tmp_path, capsys):
    game = played(Rules(rounds=3))
    assert "Round 1." in table_text(game.round_end(1))
    assert "This is round 1." in prompt(game.rewind().view(game.rewind().to_play), compact=True)
    (tmp_path / "three.toml").write_text("rounds = 3")
    main(f"hint --hand 8S 2C --pile KC --rules {tmp_path}/three.toml --round 2".split())
    assert "Round 2 of 3" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["expert-v2", "champion-v2", "champion-v3"])
def test_the_totals_do_not_change_how_a_built_in_agent_plays(name):
    rules, position = Rules(rounds=10), {"hands": ["5H 9C 9D KS", 7], "pile": "2C", "phase": "play"}
    series = Game.from_position(rules, totals=[-200, 300], round_number=10, **position).view(0)
    alone = Game.from_position(Rules(), **position).view(0)
    agent = scripted_agent(name, rules)
    assert agent.preferences(series) == agent.preferences(alone)


def test_a_forfeit_loses_every_round_that_is_left():
    lost = []
    for rules in (Rules(), Rules(rounds=10)):
        batch = Batch(rules, 1, on_illegal="forfeit")
        lost.append(batch.step([0])[0][0, 0])
    assert lost[1] == pytest.approx(10 * lost[0])
    quitter = evaluate(lambda view: "no move", "greedy", Rules(rounds=10), 2, on_illegal="forfeit")
    assert quitter[0].margin == pytest.approx(100 * lost[1])
