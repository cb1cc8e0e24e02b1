"""The OpenSpiel game against OpenSpiel's own checks, and against `Game`."""

import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy, rl_environment  # noqa: E402
from open_spiel.python.algorithms import evaluate_bots, mcts  # noqa: E402
from open_spiel.python.bots import uniform_random  # noqa: E402

from reference_check import random_rules  # noqa: E402
from rummy_env import Batch, Game, IllegalMoveError, Rules, spec  # noqa: E402
from rummy_env.agents import scripted_agent  # noqa: E402
from rummy_env.cards import CARD_TEXTS  # noqa: E402
from rummy_env.openspiel import AgentBot, OpenSpielAgent, load_game  # noqa: E402
from rummy_training import evaluate, tournament  # noqa: E402

MATCH = {"target": 60, "max_turns": 8, "max_rounds": 3}


def walk(game, seed):
    """Yield one state at each node of a random game, the last included."""
    state, rng = game.new_initial_state(), random.Random(seed)
    yield state
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
        yield state


def deal(state, cards):
    for card in cards:
        state.apply_action(CARD_TEXTS.index(card))


def knowledge(state, seat):
    methods = state.information_state_string, state.observation_string, state.observation_tensor
    return [method(seat) for method in methods]


@pytest.mark.parametrize("length", [{"max_turns": 24}, MATCH], ids=["round", "match"])
@pytest.mark.parametrize("players", [2, 3, 6])
def test_openspiels_own_checks(players, length):
    game = pyspiel.load_game("python_rummy", {"players": players, **length})
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize(("reward", "dense"), [("win", False), ("score", True), ("margin", True)])
def test_openspiels_own_checks_under_each_reward(reward, dense):
    game = load_game("pagat", players=4, reward=reward, dense=dense, max_turns=5, max_rounds=2)
    pyspiel.random_sim_test(game, num_sims=1, serialize=False, verbose=False)


@pytest.mark.parametrize("seed", range(12))
def test_the_same_deals_and_moves_give_the_same_game(seed):
    rng = random.Random(seed)
    rules = random_rules(rng)
    rules = rules.replace(max_rounds=3, rounds=rules.rounds and 3, reshuffles=0)
    reward = ["margin", "score", "win"][seed % 3]
    options = {"reward": reward, "dense": reward != "win" and seed % 2 == 0}
    batch, game = Batch(rules, 1, [seed], autoreset=False, **options), Game(rules, seed)
    state, paid = load_game(rules, **options).new_initial_state(), np.zeros(rules.players)
    while not game.is_over:
        if state.is_chance_node():
            hands, first = game.hands, game.to_play
            in_turn = hands[first:] + hands[:first]
            deal(state, [*sum(zip(*in_turn, strict=True), ()), *game.pile])
        seat, moves = game.to_play, game.legal_moves()
        assert state.current_player() == seat and state.view(seat) == game.view(seat)
        assert state.observation_tensor(seat) == batch.observations[0].tolist()
        assert state.legal_actions() == np.flatnonzero(batch.masks[0]).tolist()
        assert [*map(state.action_to_string, state.legal_actions())] == [*map(str, moves)]
        move, stock = rng.choice(moves), game.stock
        action = game.action_id(move)
        state.apply_action(action)
        if move.kind == "draw" and stock:
            chances = {CARD_TEXTS[card]: p for card, p in state.chance_outcomes()}
            assert chances == {card: n / len(stock) for card, n in Counter(stock).items()}
            deal(state, stock[:1])
        game.play(move)
        rewards = batch.step([action])[0][0]
        paid += rewards
        assert state.rewards() == pytest.approx(rewards, abs=1e-5)
    assert state.is_terminal() and state.returns() == pytest.approx(paid, abs=1e-4)
    assert state.view(0).scores == game.scores
    assert knowledge(state.get_game().state_of(game), 1) == knowledge(state, 1)


def test_normalizing_scales_the_large_entries_and_no_card():
    game = Game(seed=0)
    states = [load_game(normalize=switch).state_of(game) for switch in (False, True)]
    raw, scaled = (np.array(state.observation_tensor(0)) for state in states)
    fields = spec(game.rules).observation
    assert raw.max() == 39 and scaled[fields["stock_size"].slice] == pytest.approx(39 / 108)
    assert (raw[fields["hand"].slice] == scaled[fields["hand"].slice]).all() and scaled.max() <= 4


def test_the_deal_has_true_probabilities():
    state = load_game(players=5).new_initial_state()
    deal(state, ["AC", "X", "2C", "2C"])
    chances = {CARD_TEXTS[card]: round(p * 104, 9) for card, p in state.chance_outcomes()}
    assert chances == {card: 2 for card in CARD_TEXTS if card != "2C"} | {"AC": 1, "X": 3}


def test_rearranging_hidden_cards_changes_no_seats_knowledge():
    def seen(first, second, drawn):
        state, nodes = load_game(hand_size=3).new_initial_state(), []
        cards = [card for pair in zip(first, second, strict=True) for card in pair]
        draw = Game().action_id("draw")
        turns = [draw, drawn[0], "2C", draw, drawn[1], "2D"]  # a discard's id is its card
        for step in [*cards, "KS", *turns]:
            state.apply_action(step if step == draw else CARD_TEXTS.index(step))
            nodes.append([knowledge(state, seat) for seat in (0, 1)])
        return list(zip(*nodes, strict=True))

    hands = ["2C", "3C", "4C"], ["2D", "3D", "4D"]
    real = seen(*hands, ["5C", "5D"])
    for seat, other in enumerate(
        [
            seen(hands[0], ["X", "9H", "8S"], ["5C", "2D"]),
            seen(["QH", "2C", "X"], hands[1], ["7S", "5D"]),
        ]
    ):
        assert other[seat] == real[seat] and other[1 - seat][-1] != real[1 - seat][-1]


@pytest.mark.parametrize("players", [2, 3, 6])
def test_a_resample_has_the_same_information_state_and_a_history_that_replays(players):
    game, rng, changed = load_game(players=players, hand_size=4, **MATCH), random.Random(0), 0
    for number, state in enumerate(walk(game, seed=players)):
        seat = number % players
        sample = state.resample_from_infostate(seat, rng.random)
        assert knowledge(sample, seat) == knowledge(state, seat)
        assert (sample.current_player(), sample.returns()) == (
            state.current_player(),
            state.returns(),
        )
        assert len(sample.history()) == len(state.history())
        changed += sample.history() != state.history()
    again = game.new_initial_state()
    for action in sample.history():
        again.apply_action(action)
    assert str(again) == str(sample) and changed > number * 0.9


def test_information_states_have_perfect_recall():
    game, routes = load_game(hand_size=3, packs=2, rediscard=True, max_turns=4), {}
    for seed in range(150):
        rng, state, route = random.Random(seed), game.new_initial_state(), ()
        while not state.is_terminal():
            action = rng.choice(state.legal_actions()[: 1 + (len(state.history()) > 5)])
            if state.current_player() == 0:
                key = state.information_state_string()
                assert routes.setdefault(key, route) == route
                route += ((key, action),)
            state.apply_action(action)
    assert 20 < len(routes) < 450  # so states were reached more than once


@pytest.mark.parametrize("copier", ["clone", "deepcopy", "pickle", "serialize"])
def test_a_copy_goes_on_identically_and_apart(copier):
    game = load_game(players=3, dense=True, **MATCH)
    copiers = {
        "clone": lambda state: state.clone(),
        "deepcopy": copy.deepcopy,
        "pickle": lambda state: pickle.loads(pickle.dumps(state)),
        "serialize": lambda state: game.deserialize_state(state.serialize()),
    }
    copies = []
    for number, state in enumerate(walk(game, seed=1)):
        if number % 13 == 0:
            copies.append(copiers[copier](state))
    for twin in copies:
        for action in state.history()[len(twin.history()) :]:
            twin.apply_action(action)
        assert (str(twin), twin.returns()) == (str(state), state.returns())
        assert knowledge(twin.resample_from_infostate(2, lambda: 0.5), 2) == knowledge(state, 2)


def test_a_game_survives_its_name_and_pickling():
    game = load_game("bicycle", players=3, reward="win")
    for again in (pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game))):
        assert (again.rules, again.max_utility()) == (Rules.load("bicycle", players=3), 1)
    assert pyspiel.load_game("python_rummy", {"players": 6}).rules == Rules(players=6)


def test_bad_input_is_refused_and_changes_nothing():
    with pytest.raises(ValueError, match="players must be"):
        pyspiel.load_game("python_rummy", {"players": 9})
    game = load_game(hand_size=3)
    state = game.new_initial_state()
    deal(state, ["AC"])
    for outcome in (0, 53, 5000):
        with pytest.raises(IllegalMoveError, match="not a card that is left"):
            state.apply_action(outcome)
    deal(state, ["2C", "3C", "4C", "5C", "6C", "7C"])
    before = str(state), state.history()
    for action, reason in [
        (0, "a turn starts"),
        (54, "pile lacks"),
        (5000, "id must"),
        (-7, "id must"),
    ]:
        with pytest.raises(ValueError, match=reason):
            state.apply_action(action)
    assert (str(state), state.history()) == before
    with pytest.raises(ValueError, match="but OpenSpiel's has"):
        game.state_of(Game())
    with pytest.raises(TypeError, match="bot or policy"):
        OpenSpielAgent(game, "greedy")


def test_a_learner_sees_every_rounds_reward_through_the_chance_nodes():
    env, rng = rl_environment.Environment(load_game(**MATCH | {"target": 9000})), random.Random(0)
    env.seed(0)
    step, paid = env.reset(), []
    while not step.last():
        step = env.step([rng.choice(step.observations["legal_actions"][step.current_player()])])
        paid += [step.rewards[0]] * (step.rewards[0] != 0)
    margins = [(own - other) / 100 for own, other in env.get_state.view(0).round_scores]
    assert len(margins) == 3 and paid == pytest.approx([m for m in margins if m])


def test_our_agents_play_as_bots_the_moves_that_they_play_at_home():
    game = load_game()
    bots = [AgentBot(game, "greedy"), pyspiel.make_uniform_random_bot(1, 0)]
    rng = np.random.RandomState(0)
    margins = [
        evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng)[0] for _ in range(9)
    ]
    assert np.mean(margins) > 0.2
    greedy = scripted_agent("greedy", game.rules)
    for state in walk(game, seed=0):
        if state.current_player() >= 0:
            move = greedy.act(state.view(state.current_player()))
            assert state.action_to_string(bots[0].step(state)) == str(move)


def test_a_bot_in_evaluate_scores_as_the_agent_inside_it():
    game = load_game(max_turns=20)
    wrapped = OpenSpielAgent(game, AgentBot(game, "greedy"), name="wrapped")
    margins = [evaluate(a, "random", game.rules, deals=4)[0].margins for a in (wrapped, "greedy")]
    assert margins[0].tolist() == margins[1].tolist() and margins[0].any()


def test_policies_and_bots_play_in_a_tournament():
    game = load_game(max_turns=16)
    uniform = OpenSpielAgent(game, policy.UniformRandomPolicy(game), name="policy", history=False)
    by_seat = OpenSpielAgent(game, [pyspiel.make_uniform_random_bot(s, 0) for s in (0, 1)])
    assert set(uniform.preferences(Game(game.rules, 0).view(0)).values()) == {0.5}
    result = tournament([uniform, by_seat, "greedy"], game.rules, deals=30)
    assert max(result.ratings, key=lambda each: each.rating).agent == "greedy"


def test_a_bot_that_reads_the_whole_state_is_not_shown_the_real_one():
    class Spy(pyspiel.Bot):
        def step(self, state):
            hands.append(state.view(1).hand)
            return state.legal_actions()[0]

    hands, real = [], Game(seed=1)
    for game in (real, Game.from_position(Rules(), real.hands, real.pile)):
        OpenSpielAgent(load_game(), Spy()).act(game.view(0))
    assert len(hands) == 2 and real.hands[1] not in hands


@pytest.mark.parametrize(
    "make",
    [
        lambda seat: pyspiel.make_uniform_random_bot(seat, 0),
        lambda seat: uniform_random.UniformRandomBot(seat, np.random.RandomState(0)),
    ],
)
def test_a_bot_that_is_bound_to_a_seat_plays_there_and_is_refused_elsewhere(make):
    views = [Game.from_position(Rules(), [7, 7], to_play=seat).view(seat) for seat in (0, 1)]
    for seat in (0, 1):
        agent = OpenSpielAgent(load_game(), make(seat))
        assert agent.act(views[seat]) in views[seat].legal_moves()
        with pytest.raises(ValueError, match=f"another seat than {1 - seat}"):
            agent.act(views[1 - seat])


@pytest.mark.parametrize(
    "options",
    [{}, {"reward": "score"}, {"dense": True}, MATCH, MATCH | {"reward": "win"}],
    ids=str,
)
def test_rewards_are_called_terminal_exactly_when_they_are(options):
    game = load_game(**{"max_turns": 12} | options)
    states = (state for seed in range(3) for state in walk(game, seed))
    is_paid_early = any(any(state.rewards()) for state in states if not state.is_terminal())
    assert (game.get_type().reward_model == pyspiel.GameType.RewardModel.TERMINAL) != is_paid_early


def test_mcts_finds_the_deep_pickup_that_goes_out():
    game, rng = load_game(max_turns=1), np.random.RandomState(0)
    bot = mcts.MCTSBot(game, 1, 40, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    view = Game.from_position(game.rules, ["AS AD", 7], "AH 2C").view(0)
    assert str(OpenSpielAgent(game, bot).act(view)) == "take 2"


@pytest.mark.slow
def test_a_learner_that_needs_an_information_state_tensor_is_refused():
    from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver

    game = load_game()
    for ask in (lambda: DeepCFRSolver(game), game.information_state_tensor_size):
        with pytest.raises(ValueError, match="no information-state tensor: use observation_tensor"):
            ask()


def test_reshuffles_are_refused_by_name():
    with pytest.raises(ValueError, match="reshuffles"):
        load_game("basic")


def test_a_pickled_state_that_began_from_a_position_goes_on_identically():
    game = load_game(players=3, **MATCH)
    sample = Game(game.rules, seed=2).view(0).sample_game(0, history=False)
    state, choose = game.state_of(sample), random.Random(0).choice
    while not state.is_terminal():
        twin = pickle.loads(pickle.dumps(state))
        action = choose(state.legal_actions())
        for each in (state, twin):
            each.apply_action(action)
        assert (str(twin), twin.history()) == (str(state), state.history())
