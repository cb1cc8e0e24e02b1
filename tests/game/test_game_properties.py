"""What must hold in every position, under any rules."""

import copy
import gc
import pickle
import random
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference_check import random_deck, random_rules, random_style
from rummy_env import Batch, Game, IllegalMoveError, Move, Rules
from rummy_env.cards import CARD_TEXTS
from rummy_env.cards import face as card_number
from rummy_env.engine.actions import ACTIONS
from rummy_env.game.records import keywords_of

seeds = st.integers(0, 2**63 - 1)


def face(card):
    return CARD_TEXTS[card_number(card)]


def examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


def walk(seed, most=300):
    """Yield one game at each of its positions, the last included."""
    rng = random.Random(seed)
    rules, style = random_rules(rng), random_style(rng)
    game = Game(rules, seed, [random_deck(rules, rng)] * rng.randint(0, 1))
    yield game
    while not game.is_over and len(game.moves) < most:
        moves = game.legal_moves()
        game.play(rng.choices(moves, [style[move.kind] for move in moves])[0])
        yield game


def somewhere(seed):
    *_, game = walk(seed, most=seed % 61)
    return game


def all_cards(game):
    melded = [face(card) for meld in game.melds for card in meld.cards]
    return Counter([*sum(game.hands, ()), *game.pile, *game.stock, *melded])


def full_deck(rules):
    return Counter(random_deck(rules, random.Random(0)))


def same_future(one, other):
    """Play two games on alike, into the next deal if there is one."""
    rng = random.Random(0)
    for _ in range(150):
        assert (one.hands, one.scores) == (other.hands, other.scores)
        assert one.legal_moves() == other.legal_moves()
        if one.is_over:
            break
        move = rng.choice(one.legal_moves())
        one.play(move)
        other.play(move)


def seen_by(view):
    """All that a view says about the position, down to its bytes and its error messages."""
    refusals = []
    for text in ("draw", "take 2", "discard 9C", "discard X", "layoff X", "meld 2C 3C 4C"):
        try:
            refusals.append(view.parse(text))
        except IllegalMoveError as error:
            refusals.append(str(error))
    sample = view.sample_game(5)
    arrays = view.observation, view.action_mask, view._state, view._legal
    return [array.tobytes() for array in arrays], str(view), refusals, sample.hands, sample.stock


def rearranged(game, seat, rng):
    """The same position with the cards unseen by a seat shuffled, without the engine's sampler."""
    position = keywords_of(game)
    for _ in range(100):
        unknown = [Counter(h) - Counter(k) for h, k in zip(game.hands, game.known, strict=True)]
        unknown[seat] = Counter()
        pool = [*game.stock, *sum(unknown, Counter()).elements()]
        rng.shuffle(pool)
        hands = [
            [*game.known[s], *(pool.pop() for _ in u.elements())] for s, u in enumerate(unknown)
        ]
        hands[seat] = game.hands[seat]
        try:
            changes = {"hands": hands, "stock_top": pool, "seed": rng.getrandbits(60)}
            return Game.from_position(game.rules, **position | changes)
        except ValueError as error:
            assert "is owed, but" in str(error) or "was not reshuffled" in str(error)
    return game


@examples(40)
@given(seeds)
def test_cards_are_conserved_and_the_mover_always_has_a_move(seed):
    deck = None
    for game in walk(seed):
        deck = deck or full_deck(game.rules)
        assert all_cards(game) == deck
        assert bool(game.legal_moves()) != game.is_over
        assert game.hand_sizes == tuple(map(len, game.hands))
        assert not any(Counter(k) - Counter(h) for k, h in zip(game.known, game.hands, strict=True))
    for seat, total in enumerate(game.scores):
        assert total == sum(scores[seat] for scores in game.round_scores)


@examples(25)
@given(seeds)
def test_every_legal_move_applies_and_every_other_is_refused(seed):
    game = somewhere(seed)
    mask, before = game.view(game.to_play).action_mask, game._state.tobytes()
    assert [game.action_id(move) for move in game.legal_moves()] == np.flatnonzero(mask).tolist()
    for action in range(ACTIONS):
        if mask[action]:
            assert game.parse(str(game.move(action)).lower()) == game.move(action)
            game.copy().play(game.move(action))
        else:
            with pytest.raises(IllegalMoveError):
                game.play(game.move(action))
    assert game._state.tobytes() == before


@examples(30)
@given(seeds, st.sampled_from(["margin", "score", "win"]), st.booleans())
def test_rewards_sum_as_documented(seed, reward, dense):
    rules = random_rules(random.Random(seed))
    batch = Batch(
        rules, 1, seed, reward=reward, dense=dense and reward != "win", autoreset=False, record=True
    )
    paid, done = np.zeros(rules.players), [False]
    while not done[0]:
        rewards, done = batch.step(batch.sample_actions())
        paid += rewards[0]
    game = batch.game(0)
    scores = np.array(game.scores) / 100
    if reward == "win":
        scores = np.isin(range(rules.players), game.winners) / len(game.winners)
    others = (scores.sum() - scores) / (rules.players - 1)
    if rules.teams:
        scores *= rules.players // 2 if reward == "win" else 1
        others = np.roll(scores, 1)
    assert paid == pytest.approx(scores if reward == "score" else scores - others, abs=1e-3)


@examples(40)
@given(seeds, st.booleans())
def test_a_record_replays_to_the_same_game(seed, forfeit):
    game = somewhere(seed)
    if forfeit and not game.is_over:
        game.forfeit()
    again = Game.from_json(game.to_json())
    assert again._state.tobytes() == game._state.tobytes()
    assert (again.to_json(), again.view(1).history) == (game.to_json(), game.view(1).history)
    same_future(game, again)


@examples(60)
@given(seeds)
def test_a_record_can_start_from_any_position(seed):
    game = somewhere(seed)
    snapshot = Game._from_state(game.rules, game._state, decks=game._decks)
    again = Game.from_json(snapshot.to_json())
    for seat in range(game.rules.players):
        assert again.view(seat)._state.tobytes() == game.view(seat)._state.tobytes()
    same_future(game, again)


@examples(30)
@given(seeds, st.sampled_from([Game.copy, copy.copy, copy.deepcopy, None]))
def test_a_copy_goes_on_identically_and_apart(seed, copier):
    game = somewhere(seed)
    twin = copier(game) if copier else pickle.loads(pickle.dumps(game))
    same_future(game, twin)
    assert twin.to_json() == game.to_json()


@examples(60)
@given(seeds)
def test_rearranging_unseen_cards_changes_nothing_that_a_seat_sees(seed):
    game, rng = somewhere(seed), random.Random(seed)
    game = Game._from_state(game.rules, game._state)  # the position alone, with no history
    for seat in {game.to_play, rng.randrange(game.rules.players)}:
        view, other = game.view(seat), rearranged(game, seat, rng).view(seat)
        assert seen_by(view) == seen_by(other)
        assert pickle.dumps(view) == pickle.dumps(other)


def test_unseen_cards_leave_no_trace_in_the_history():
    deck = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] + ["X", "X"]
    swapped = list(deck)
    swapped[1], swapped[16], swapped[-1] = deck[16], deck[-1], deck[1]  # seat 1's deal and draw
    views = []
    for seed, cards in enumerate((deck, swapped)):
        game = Game(Rules(), seed, [cards])
        for move in ("draw", "discard AC", "draw", "discard 4C", "take 1"):
            game.play(move)
        views.append(game.view(0))
    assert pickle.dumps(views[0]) == pickle.dumps(views[1])
    assert [str(event) for event in views[0].history] == [
        "round 1: seat 0 is dealt AC 3C 5C 7C 9C JC KC",
        "2D is turned up",
        "seat 0: draw (3D)",
        "seat 0: discard AC",
        "seat 1: draw",
        "seat 1: discard 4C",
        "seat 0: take 1 (4C)",
    ]


@examples(20)
@given(seeds)
def test_the_history_is_a_perfect_recall_of_the_hand(seed):
    *_, game = walk(seed)
    view, hand = game.view(1), Counter()
    for event in view.history:
        if event.seat == 1:
            played = map(face, event.move.cards) if event.move else hand.elements()
            hand = hand - Counter(played) + Counter(event.cards)
    assert hand == Counter(view.hand)
    assert view.history[-1].round_number == game.round_number


def test_a_view_holds_no_game_and_does_not_follow_it():
    game = Game(Rules(), seed=123456789)
    view = game.view(0)
    before = seen_by(view), view.history
    view.observation[:] = 9
    view.action_mask[:] = 9
    game.play("draw")
    assert (seen_by(view), view.history) == before
    assert not any(isinstance(held, Game) for held in gc.get_referents(vars(view)))
    assert (123456789).to_bytes(4, "little") not in pickle.dumps(view)
    assert seen_by(pickle.loads(pickle.dumps(view))) == before[0]


@examples(15)
@given(seeds)
def test_a_sampled_game_fits_the_view_and_can_be_played(seed):
    for number, game in enumerate(walk(seed, most=150)):
        view = game.view(number % game.rules.players)
        sample = view.sample_game(number)
        assert sample.view(view.seat)._state.tobytes() == view._state.tobytes()
        assert all_cards(sample) == all_cards(game)
        assert bool(sample.legal_moves()) != game.is_over


def test_a_sample_finds_the_only_cards_that_settle_a_debt():
    # Seat 1 owes AH, and of 91 unseen cards only 2H with 3H can help it.
    rules = Rules(packs=2, jokers=0)
    pile = "AC AC AD AD AS AS KH KH 2H 3H"
    game = Game.from_position(
        rules, ["9C", "AH 2H 3H 9D"], pile, to_play=1, phase="play", owed="AH", known=["", "9D"]
    )
    for seed in range(30):
        assert game.view(0).sample_game(seed).legal_moves() == [Move.parse("meld AH 2H 3H")]


def test_samples_place_each_unseen_card_evenly():
    view = Game(Rules(jokers=0, target=500), seed=1).view(0)
    samples = [view.sample_game(seed) for seed in range(2200)]
    held = Counter(card for sample in samples for card in sample.hands[1])
    tops = Counter(sample.stock[0] for sample in samples)
    for counts, expected in ((held, 350), (tops, 50)):
        assert len(counts) == 44
        assert sum((n - expected) ** 2 / expected for n in counts.values()) < 80  # p = 0.0005
    assert len({sample.seed for sample in samples}) == len(samples)


def test_games_leave_the_global_generators_alone():
    before = random.getstate(), pickle.dumps(np.random.get_state())
    Game().view(0).sample_game(1).play("draw")
    Game.from_position(Rules(), [7, 7])
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == before


@examples(15)
@given(seeds)
def test_views_compare_and_hash_by_content(seed):
    game = somewhere(seed)
    view = game.view(0)
    alike = [game.view(0), Game.from_json(game.to_json()).view(0), pickle.loads(pickle.dumps(view))]
    assert {view, *alike} == {view} and view != game.view(1) and view != game
    assert view != view.sample_game(0).view(0)  # the same position, without the history
    if game.moves:
        assert view != game.rewind(len(game.moves) - 1).view(0)


def test_a_view_of_a_long_game_is_as_small_as_the_first_and_pickles():
    game, sizes = Game(Rules(rediscard=True, max_turns=10_000), seed=0), []
    for turns in (1, 3000):
        for _ in range(turns):
            top = game.pile[-1]
            game.play("take 1")
            game.play(f"discard {top}")
        game.view(0), game.copy()
        tracemalloc.start()
        view, _ = game.view(0), game.copy()
        sizes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert sizes[1] < 2 * sizes[0]
    assert pickle.loads(pickle.dumps(view)) == copy.deepcopy(view) == view
    assert pickle.loads(pickle.dumps(game)).view(0) == view
