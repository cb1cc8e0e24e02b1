"""The belief network: what it may see, whether its chances are chances, and whether it reads."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
from bot_games import TABLES, views

from rummy_env import Batch, Game, Rules, spec
from rummy_env.agents import Driver, scripted_agent
from rummy_env.cards import CARD_TEXTS, FACES
from rummy_env.features import clues_v1 as clues

BELIEFS = scripted_agent("champion-v2", Rules()).beliefs
CLUES = [entry.name for entry in clues.CARD]


def unseen(game, view):
    """The true counts of the cards that a view lacks: by seat, and in all."""
    hidden = {
        seat: Counter(hand) - Counter(view.known[seat])
        for seat, hand in enumerate(game.hands)
        if seat != view.seat
    }
    return hidden, sum(hidden.values(), Counter(game.stock))


@pytest.mark.parametrize("rules", TABLES)
def test_chances_add_up_and_depend_on_the_view_alone(rules):
    for game, mover in islice(views(rules, 3, 13), 5):
        for view in (mover, game.view((mover.seat + 1) % rules.players)):
            hidden, copies = unseen(game, view)
            beliefs = BELIEFS.of(view)
            assert beliefs.keys() == hidden.keys()
            for seat, chances in beliefs.items():
                assert chances.keys() == (copies.keys() if hidden[seat] else set())
                expected = sum(chance * copies[card] for card, chance in chances.items())
                assert expected == pytest.approx(hidden[seat].total(), abs=0.02)
            assert all(sum(b.get(card, 0) for b in beliefs.values()) < 1.001 for card in copies)
        twin = mover.sample_game(1, history=True)
        assert BELIEFS.of(twin.view(mover.seat)) == BELIEFS.of(mover)


@pytest.mark.parametrize("rules", TABLES)
def test_a_sampled_game_fits_the_view_and_has_every_card(rules):
    for game, view in islice(views(rules, 4, 11), 4):
        sample = BELIEFS.sample_game(view, 5)
        assert np.array_equal(sample.view(view.seat).observation, view.observation)
        assert unseen(sample, view)[1] == unseen(game, view)[1]
        assert sample.known == game.known
        assert sample.hands == BELIEFS.sample_game(view, 5).hands
        assert sample.hands != BELIEFS.sample_game(view, 6).hands or not game.stock


def test_samples_follow_the_chances():
    _, view = next(views(Rules(), 2, 20))
    other, chances = 1 - view.seat, BELIEFS.of(view)[1 - view.seat]
    counts = Counter(card for n in range(600) for card in BELIEFS.sample_game(view, n).hands[other])
    shares, wanted = np.array([(counts[c] / 600, p) for c, p in chances.items() if c != "X"]).T
    assert np.abs(shares - wanted).mean() < np.abs(wanted.mean() - wanted).mean() / 2


def test_it_reads_expert_better_than_chance_and_the_order_of_events_helps():
    rules, losses = Rules(), np.zeros(3)
    batch, expert = Batch(rules, 256, 5, history=clues.EVENTS), scripted_agent("expert", rules)
    fields = spec(rules).state
    for step in range(48):
        batch.step(expert.act_batch(batch.observations, batch.masks))
        if step % 6 == 5:
            states, history = batch.states, batch.history()
            held = (
                states[:, fields["hands"].slice][:, FACES:] - states[:, fields["seat1.known"].slice]
            )
            # Each round's moves backwards: the same events, in another order.
            backwards = history.copy()
            for events, row in zip(history, backwards, strict=True):
                start = np.flatnonzero(events[:, 0] == len(spec().kinds))[-1] + 1
                row[start:] = events[start:][::-1]
            read, misled = (
                BELIEFS.chances(batch.observations, h)[:, 0] for h in (history, backwards)
            )
            in_doubt = (read > 0) & (read < 0.999)
            even = np.broadcast_to(
                (held.sum(1) / np.maximum((read > 0).sum(1), 1))[:, None], read.shape
            )
            for k, chances in enumerate((read, misled, even)):
                losses[k] -= np.log(np.where(held > 0, chances, 1 - chances)[in_doubt] + 1e-6).sum()
    assert losses[0] < 0.996 * losses[1] and losses[0] < 0.96 * losses[2]


def test_the_clues_follow_the_order_of_play():
    game = Game.from_position(
        Rules(), ["2C 5C 9D JH", "3D 6H 8S KS"], pile="", stock_top="AC AD AH AS 4C 4D", seed=1
    )
    moves = "draw, discard 2C, draw, discard KS, draw, discard 9D, draw, discard 3D"
    for move in moves.split(", "):
        game.play(move)
    batch = Batch(Rules(), 1, history=clues.EVENTS)
    batch.set_game(0, game)
    (boards,) = clues.describe_examples(batch.states, batch.history(), None, 0).boards

    def cards(clue):
        return {
            text for card, text in enumerate(CARD_TEXTS) if boards[CLUES.index(clue)] >> card & 1
        }

    assert (cards("last_discard.is"), cards("second_discard.is")) == ({"3D"}, {"KS"})
    assert cards("last_discard.next") == {"2D", "4D"}
    assert cards("second_discard.rank") == {"KC", "KD", "KH"}
    assert cards("last_left.is") == {"2C", "KS", "9D"}


@pytest.mark.parametrize("rules", TABLES)
def test_examples_hold_the_truth_and_stay_in_range(rules):
    batch = Batch(rules, 32, 2, history=clues.EVENTS)
    driver, highs = Driver(scripted_agent("expert", rules), rules), [e.high for e in clues.SEAT]
    for step in range(60):
        batch.step(driver.actions(batch, range(32)))
        examples = clues.describe_examples(batch.states, batch.history(), None, step)
        held = examples.of_cards[..., 0]
        assert (held <= examples.copies).all() and (examples.live >= (examples.copies > 0)).all()
        np.testing.assert_allclose(held.sum(1), 7 * examples.seats[:, 0], atol=1e-4)
        assert (examples.seats >= 0).all() and (examples.seats <= highs).all()


def test_any_events_are_safe_and_wrong_shapes_are_refused():
    batch, dice = Batch(Rules(players=3), 64), np.random.default_rng(0)
    for low, high in ((-128, 128), (0, 4)):
        noise = dice.integers(low, high, (64, clues.EVENTS, 6))
        chances = BELIEFS.chances(batch.observations, noise)
        np.testing.assert_allclose(chances[..., :-1].sum(2), 6.7, atol=1.5)
    with pytest.raises(ValueError, match=r"history must have shape \(64, 128 or more, 6\)"):
        BELIEFS.chances(batch.observations, noise[:, :8])
    with pytest.raises(TypeError, match="need a View"):
        BELIEFS.of(Game())
    with pytest.raises(ValueError, match="not its turn"):
        BELIEFS.sample_game(Game().view(1), 0)
