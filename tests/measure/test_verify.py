"""`verify`: honest cards hold, and false ones do not."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from test_score import RUN, SAMPLES

import rummy_env
from rummy_env import Game, Rules
from rummy_env.agents import scripted_agent
from rummy_training import Card, reference_cards, score, train, verify
from rummy_training.measure.deals import deal_seed, derived_seed
from rummy_training.measure.tasks.catalogue import ROUND, TASKS

DEALS = 64
PLAYERS = [scripted_agent(name, Rules()) for name in ("greedy", "expert")]


@pytest.fixture(scope="module")
def card():
    return score("expert", deals=DEALS)


def edited(card, change):
    return replace(card, margins={name: change(each.copy()) for name, each in card.margins.items()})


def test_an_honest_card_holds_in_whole_and_on_a_sample(card):
    for deals in (None, 32):
        check = verify(card, "expert", deals, seed=1)
        assert check.holds and not check.reasons and str(check).endswith("The card holds.")


def nearly_expert(observations, masks):
    """One move in five hundred is `greedy`'s."""
    rare = observations @ np.arange(observations.shape[1]) % 499 == 0
    return np.where(rare, *(each.act_batch(observations.astype("int8"), masks) for each in PLAYERS))


def undeclared(card):
    return replace(card, seeds=(replace(card.seeds[0], recorded=()),))


def test_a_card_holds_after_a_few_moves_have_gone_otherwise(card):
    check = verify(undeclared(card), nearly_expert, seed=1)
    assert check.holds and " 0.0% differed" not in str(check)
    assert "The card names expert-v1" in str(check)


def test_another_agents_card_fails(card):
    assert "another agent's card" in verify(card, "sprinter-v1", 32, seed=1).reasons[0]


def one_huge_deal(margins):
    margins[0, 0] += DEALS * 5
    return margins


@pytest.mark.parametrize("change", [lambda margins: margins + 1, one_huge_deal])
def test_raised_margins_fail(card, change):
    check = verify(edited(card, change), "expert", seed=1)
    assert not check.holds and "not those of the replay" in check.reasons[0]


class Memoriser:
    """Plays as `expert` at the task's opening hands, and otherwise as `greedy`."""

    def __init__(self, deals=DEALS):
        seeds = [derived_seed("score", ROUND.name, each.name) for each in ROUND.all_contests]
        games = [Game(Rules(), deal_seed(seed, deal)) for seed in seeds for deal in range(deals)]
        self.hands = {game.view(k).observation[:53].tobytes() for game in games for k in (0, 1)}
        self.knows = {}

    def act_batch(self, observations, masks, slots, first):
        for slot, row in zip(slots[first], observations[first], strict=True):
            self.knows[slot] = row[:53].tobytes() in self.hands
        moves = (each.act_batch(observations, masks) for each in PLAYERS[::-1])
        return np.where([self.knows[slot] for slot in slots], *moves)


def test_an_agent_that_knows_the_deals_fails():
    agent = Memoriser()
    (reason,) = verify(score(agent, deals=DEALS), agent, seed=1).reasons
    assert "knows the deals" in reason


@pytest.mark.slow
def test_on_the_whole_task_it_catches_one_point_added_and_five_gained_from_the_deals():
    agent, honest = Memoriser(300), reference_cards()["greedy-v1"]
    card = score(agent)
    assert card.score - honest.score == pytest.approx(5, abs=0.7)
    assert "knows the deals" in verify(card, agent, seed=1).reasons[0]
    assert not verify(edited(honest, lambda margins: margins + 1), "greedy", seed=1)


@pytest.mark.slow
def test_honest_cards_seldom_fail():
    cards = (undeclared(score("expert", deals=DEALS, seed=seed)) for seed in range(200))
    failed = [not verify(card, nearly_expert, seed=card.seed) for card in cards]
    print(f"{sum(failed)} of {len(failed)} failed")
    assert sum(failed) <= 4  # at one in a hundred, more would happen one time in twenty


def test_a_slow_agent_is_checked_on_a_sample():
    greedy, calls = scripted_agent("greedy", Rules()), []
    card = undeclared(score("greedy", "positions", deals=200))
    check = verify(card, lambda view: calls.append(view) or greedy.act(view), seed=2)
    assert check.holds and len(calls) == 32 and "no fresh positions" in str(check)


def test_a_seed_gives_other_deals_which_the_card_remembers():
    own, other = (score("greedy", deals=4, seed=seed) for seed in (None, 0))
    assert own.score != other.score == score("greedy", deals=4, seed=0).score
    stored = Card.from_json(other.to_json())
    assert (
        stored.seed == 0 and "of seed 0" in stored.sentence() and verify(stored, "greedy", seed=1)
    )
    with pytest.raises(ValueError, match="of one seed"):
        own.minus(other)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A checkpoint that has left the folder of a run against a test opponent."""
    folder = tmp_path_factory.mktemp("shared")
    tiny = {"steps": 100, "games": 16, "evaluation_deals": 2, "evaluations": 2, "quiet": True}
    run = train(folder / "run", opponents=["hoarder-v1"], seed=5, **tiny)
    return score(run, deals=2), shutil.copy(run / "best.safetensors", folder / "shared.safetensors")


def test_a_checkpoint_carries_its_origin(shared):
    in_folder, alone = shared[0], score(shared[1], deals=2)
    assert replace(alone.seeds[0], agent="") == replace(in_folder.seeds[0], agent="")
    assert len(alone.flags) == 1 and "trained against hoarder-v1" in alone.flags[0]
    assert "declared" not in alone.sentence() and verify(in_folder, shared[1], seed=1).holds
    assert "opponents in training are unknown" in str(
        score(shutil.copy(RUN / "best.safetensors", shared[1].parent), deals=2)
    )


def test_a_dropped_flag_and_a_false_budget_fail(shared):
    card, file = shared
    assert f"flagged: {card.flags[0]}" in str(verify(card, file, seed=1))
    assert "lacks a flag" in verify(replace(card, flags=()), file, seed=1).reasons[0]
    cheaper = replace(card, seeds=(replace(card.seeds[0], budget=10),))
    assert "decisions, not 10" in verify(cheaper, file, seed=1).reasons[0]


def test_what_was_declared_is_marked_and_cannot_pass_for_recorded():
    model = rummy_env.as_agent(lambda observations: np.zeros(len(observations), int), "menu")
    card = score(model, deals=2, budget=5)
    assert "inputs: menu; budget: 5 decisions (declared)" in card.sentence()
    assert "not checked: budget" in str(verify(card, model, seed=1))
    forged = replace(card, seeds=(replace(card.seeds[0], recorded=("inputs", "budget")),))
    assert "its budget as recorded" in verify(forged, model, seed=1).reasons[0]
    on_planes = score(nearly_expert, deals=2, inputs="planes")  # it may make anything of them
    assert "inputs: planes (declared)" in on_planes.sentence()


def test_the_command_says_what_fails_and_a_card_from_a_file_says_that_it_is_one(
    card, rummy, tmp_path
):
    (tmp_path / "true.json").write_text(card.to_json())
    false = json.loads(edited(card, lambda margins: margins + 18).to_json()) | {"is_played": True}
    (tmp_path / "false.json").write_text(json.dumps(false))
    assert rummy("verify true.json expert --seed 1")[0] == 0
    status, out, _ = rummy("verify false.json expert --seed 1")
    assert status == 1 and "does not hold" in out and "+18.00" in out
    assert "read from a file" in rummy("score false.json")[1]
    assert "as many agents" in rummy("verify true.json expert greedy")[2]


@pytest.mark.parametrize("task", TASKS)
def test_the_reference_cards_are_whole_and_true(task):
    cards = reference_cards(task)
    assert {"random", "expert", "champion-v2", "champion-v3"} <= cards.keys()
    assert {card.played for card in cards.values()} == {(task, TASKS[task].deals, None)}
    if task == "round-v1":
        assert verify(cards["champion-v3"], "champion-v3", 32, seed=1).holds


def test_a_report_shows_the_reference_cards_but_keeps_only_the_users(rummy, tmp_path):
    assert rummy("score greedy --deals 2 --name mine --report report")[0] == 0
    assert "Self-play" in (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "report" / "scores.json").read_text())["name"] == "mine"


def test_a_stored_card_of_version_2_holds_for_its_stored_onnx_file():
    card = Card.from_json((SAMPLES / "score-2.json").read_text())
    assert (card.seed, len(card.by_round), card.seeds[0].recorded) == (7, 10, ("inputs",))
    assert verify(card, SAMPLES / "model-1.onnx", seed=1).holds
