"""The network that reads the raw planes."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from tiny_runs import both_trainers, resume, train

import rummy_env
import rummy_training
from rummy_env import Batch, Game, Rules
from rummy_training import evaluate, score
from rummy_training.models import grid
from rummy_training.models.grid_network import GridNetwork
from rummy_training.sb3 import GridPolicy


def described(hand, pile, **more):
    view = Game.from_position(Rules(), [hand, "2C 4D"], pile, **more).view(0)
    positions = grid.describe(view.observation[None], view.action_mask[None])
    cards = [
        {name: x for name, x in zip(grid.CARD, row, strict=True) if x} for row in positions.cards
    ]
    return view, positions, cards


def test_a_row_shows_the_cards_with_which_it_could_meld():
    _, positions, (ace, king, joker, two, ace_of_spades) = described("AH KH X", "AS 2H")
    assert positions.groups.tolist() == [0, 0, 0, 1, 1]
    assert ace == {
        "card.hand": 1, "below.hand": 1, "above.in_pile": 1, "above.top": 1, "above.depth": 1 / 8,
        "rank.hand": 1, "rank.in_pile": 1, "rank.depth": 2 / 8, "ace": 1,
    }  # fmt: skip
    assert {name for name in king if "above" in name} == {"above.hand"}  # runs do not wrap
    assert {name for name in two if "below" in name} == {"below.hand"}
    assert joker == {"card.hand": 1, "joker": 1}
    assert ace_of_spades["card.depth"] == 2 / 8 and ace_of_spades["is_piled"]


def test_each_move_is_linked_to_its_card():
    view, positions, _ = described("AH KH X 9C", "AS 2H")
    links = dict(
        zip(map(str, map(view.move, positions.actions)), positions.move_cards, strict=True)
    )
    assert links == {"draw": 4, "take 1": 4, "take 2": 5}
    view, positions, _ = described("AH KH X 9C", "AS", phase="play")
    links = dict(
        zip(map(str, map(view.move, positions.actions)), positions.move_cards, strict=True)
    )
    assert [links[f"discard {card}"] for card in ("AH", "9C", "KH", "X")] == [0, 1, 2, 3]


@pytest.mark.parametrize("rules", [Rules(), Rules(players=6, hand_size=4)])
def test_a_position_is_scored_alike_in_any_batch(rules):
    torch.manual_seed(0)
    batch, network = Batch(rules, 32, seed=2), GridNetwork()
    for _ in range(30):
        batch.step(batch.sample_actions())
    together = network(batch.observations, batch.masks)[0]
    alone = [network(batch.observations[[i]], batch.masks[[i]])[0] for i in range(32)]
    torch.testing.assert_close(together, torch.cat(alone))
    assert np.array_equal(together.exp() > 0, batch.masks)


def test_scaled_planes_are_refused():
    batch = Batch(Rules(), 2)
    with pytest.raises(ValueError, match="do not normalise"):
        grid.describe(batch.observations / 3, batch.masks)


def test_the_policy_samples_its_own_distribution(tmp_path):
    model = MaskablePPO(GridPolicy, env := rummy_env.sb3_vec_env(1), seed=0)
    model.policy.network.logit.weight.data *= 300
    env.reset()
    seen = torch.as_tensor(env.step(np.array([53]))[0]).repeat(4000, 1)
    masks = env.action_masks().repeat(4000, 0)
    with torch.no_grad():
        chances = model.policy.get_distribution(seen[:1], masks[:1]).distribution.probs[0]
        actions, _, log_probs = model.policy(seen, action_masks=masks)
    assert (actions.bincount(minlength=len(chances)) / 4000 - chances).abs().max() < 0.03
    torch.testing.assert_close(log_probs.exp(), chances[actions], atol=1e-4, rtol=0)
    model.save(tmp_path / "grid.zip")
    played = (evaluate(each, "greedy", deals=4)[0] for each in (model, f"sb3:{tmp_path}/grid.zip"))
    assert len({result.margin for result in played}) == 1


@both_trainers
@pytest.mark.usefixtures("plain_curves")
def test_either_trainer_trains_resumes_and_scores_it(trainer, tmp_path):
    card = score(resume(trainer, train(trainer, tmp_path, network="grid"), steps=400), deals=2)
    assert card.inputs == "planes" and 400 <= card.budget < 440


@pytest.mark.slow
def test_it_learns_from_the_planes_alone(tmp_path):

    settings = {"opponent": "greedy", "steps": 150_000, "num_envs": 128, "eval_every": 0}
    run = rummy_training.train(tmp_path, trainer="sb3", config="sb3-grid", quiet=True, **settings)
    assert evaluate(run, "random", deals=300)[0].margin > 30
