import io
import json
import os
import pickle
import sys
import tempfile
from pathlib import Path
from threading import get_ident

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import arena_agents
from rummy_env import Game, Rules, spec
from rummy_env._support import threads
from rummy_training import AgentFaultError, evaluate, load_agent, processes
from rummy_training.measure.deals import deal_seed
from rummy_training.measure.play import job

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(players=3, target=100), Rules(players=8), Rules(max_turns=6)]
)
def test_every_figure_agrees_with_the_games_replayed(rules):
    (result,) = evaluate("greedy", "random", rules, deals=4, seed=5, keep_games=100)
    players = rules.players
    assert (result.deals, result.games) == (4, 4 * players)
    assert sorted((g.deal, g.seat) for g in result.worst_games) == list(np.ndindex(4, players))
    margins, wins, points, rounds, turns, depths = np.zeros(4), np.zeros(4), 0, 0, 0, []
    for saved in result.worst_games:
        game = Game(rules, deal_seed(5, saved.deal))
        for move in saved.game().moves:
            kind, *rest = str(move).split()
            if game.to_play == saved.seat and kind in ("draw", "take"):
                turns += 1
                depths += map(int, rest)
            game.play(move)
        assert game.is_over
        own = game.scores[saved.seat]
        assert saved.margin == pytest.approx(own - (sum(game.scores) - own) / (players - 1))
        margins[saved.deal] += saved.margin / players
        wins[saved.deal] += (saved.seat in game.winners) / len(game.winners) / players
        points += own
        rounds += len(game.round_scores)
    assert result.margins == pytest.approx(margins)
    assert result.wins == pytest.approx(wins)
    assert (result.margin, result.win_rate) == pytest.approx((margins.mean(), wins.mean()))
    style = result.style
    assert style.rounds == pytest.approx(rounds / result.games)
    assert style.melded - style.caught == pytest.approx(points / rounds)
    assert style.pickup_rate == pytest.approx(len(depths) / turns)
    assert style.pickup_depth == pytest.approx(np.mean(depths))


def test_endings_are_counted():
    capped = evaluate("greedy", "greedy", Rules(max_turns=1, hand_size=13), deals=20)[0].style
    assert (capped.turn_cap, capped.goes_out) == (1, 0)
    usual = evaluate("greedy", "greedy", deals=200)[0].style
    assert usual.turn_cap < 0.05
    assert 0.4 < usual.goes_out <= 0.5


@pytest.mark.parametrize("name", ["random", "greedy", "expert"])
@pytest.mark.parametrize("players", [2, 4])
def test_an_agent_against_itself_scores_zero(name, players):
    result = evaluate(name, name, Rules(players=players), deals=200)[name]
    assert result.margin_ci[0] < 0 < result.margin_ci[1]
    assert result.win_rate_ci[0] < 1 / players < result.win_rate_ci[1]


def test_the_seed_fixes_the_results():
    first, again, other = (evaluate("random", "greedy", deals=30, seed=s) for s in (1, 1, 2))
    assert first.to_json() == again.to_json()
    assert not set(map(deal_seed, [1] * 30, range(30))) & set(map(deal_seed, [2] * 30, range(30)))
    assert first[0].margin != other[0].margin


@pytest.fixture
def eager_workers(monkeypatch):
    """Workers are used from the first block on, whatever the machine."""
    monkeypatch.setattr(job, "_SECONDS_TO_START", 0)
    monkeypatch.setattr(job, "usable_cores", lambda: 2)


@pytest.mark.slow
def test_workers_change_nothing(monkeypatch, eager_workers):
    rules = Rules(max_turns=10)
    run = {"against": ["random", "arena_agents:Wanderer"], "rules": rules, "keep_games": 3}
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    alone, shared = (evaluate("random", **run, deals=20, workers=count) for count in (1, 2))
    assert alone.to_json() == shared.to_json()
    for one, two in zip(alone, shared, strict=True):
        assert one.margins.tolist() == two.margins.tolist()
        assert one.worst_games == two.worst_games


def test_threads_that_value_luck_change_nothing(monkeypatch):
    monkeypatch.setattr(job, "usable_cores", lambda: 2)
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    threads, play = set(), job.play_block
    monkeypatch.setattr(job, "play_block", lambda *a: threads.add(get_ident()) or play(*a))
    alone, shared = (evaluate("random", deals=40, adjust_luck=True, workers=n) for n in (1, 2))
    assert alone.to_json() == shared.to_json() and len(threads) == 2


def test_a_worker_that_dies_is_reported_and_this_process_is_left_as_it_was(eager_workers):
    with threadpool_limits(2):
        before = dict(os.environ), threadpool_info(), tempfile.gettempdir()
        with pytest.raises(ChildProcessError, match="a worker process died"):
            evaluate("arena_agents:Dier", "random", deals=2, workers=2)
        assert (dict(os.environ), threadpool_info(), tempfile.gettempdir()) == before


def _threads_in_use():
    import scipy.linalg  # noqa: F401  (it loads a library of its own)

    return {each["num_threads"] for each in threadpool_info()}


@pytest.mark.slow
def test_a_worker_has_one_thread(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    with processes.process_pool(1) as pool:
        assert pool.submit(_threads_in_use).result() == {1}


def test_no_more_processes_play_than_there_are_cores(monkeypatch, eager_workers):
    monkeypatch.setattr(job, "usable_cores", lambda: 1)
    assert evaluate("arena_agents:Dier", "random", deals=2, workers=64)[0].deals == 2


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs cores to limit")
@pytest.mark.parametrize(("affinity", "quota"), [({0}, "max"), ({0, 1}, "100000")])
def test_cores_follow_the_affinity_mask_and_a_containers_quota(monkeypatch, affinity, quota):
    exists, opened, limit = os.path.exists, open, "/sys/fs/cgroup/cpu.max"

    def with_limit(path, *rest, **more):
        return io.StringIO(f"{quota} 100000\n") if path == limit else opened(path, *rest, **more)

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: affinity)
    monkeypatch.setattr(os.path, "exists", lambda path: path == limit or exists(path))
    monkeypatch.setattr("builtins.open", with_limit)
    assert threads.usable_cores.__wrapped__() == 1


class Spy:
    """Notes the order in which it is shown each seat of each deal."""

    made = []

    def __init__(self, rules=None, seed=None):
        self.seats = []
        Spy.made.append(self)

    def act(self, view):
        self.seats.append(view.seat)
        return view.legal_moves()[0]


class BatchSpy(Spy):
    def act_batch(self, observations, masks, *, slots, first):
        self.seats += (slots % 2).tolist()
        return masks.argmax(axis=1)


@pytest.mark.parametrize("kind", [Spy, BatchSpy])
def test_an_object_never_has_both_seats_of_a_deal_side_by_side(kind):
    agent, opponent = kind(), kind()
    evaluate(agent, opponent, Rules(max_turns=4), deals=3)
    assert agent.seats == sorted(agent.seats) and set(agent.seats) == {0, 1}
    assert opponent.seats == sorted(opponent.seats, reverse=True)


@pytest.mark.parametrize("players", [2, 3])
def test_a_factory_makes_an_agent_for_each_seat_of_each_seating(players, monkeypatch):
    monkeypatch.setattr(Spy, "made", [])
    evaluate(f"{__name__}:Spy", f"{__name__}:Spy", Rules(players=players, max_turns=6), deals=3)
    assert [len(set(spy.seats)) for spy in Spy.made if spy.seats] == [1] * players**2


def test_an_agent_with_only_act_plays_the_same_games():
    rules = Rules(players=3, target=60)
    slow = evaluate(arena_agents.Greedy(rules, 0), "expert", rules, deals=6)[0]
    fast = evaluate("greedy", "expert", rules, deals=6)[0]
    assert slow.margins.tolist() == fast.margins.tolist()
    assert slow.style == fast.style


def test_slots_and_first_mark_each_seat_of_each_game():
    class Rememberer(arena_agents.Greedy):
        started = []

        def act_batch(self, observations, masks, *, slots, first):
            assert len(set(slots)) == len(slots)
            assert [slot not in self.started for slot in slots] == first.tolist()
            self.started += slots[first].tolist()
            return self.bot.act_batch(observations, masks)

    rules = Rules(players=3, target=100)
    evaluate("greedy", Rememberer(rules, 0), rules, deals=5)
    assert len(Rememberer.started) == 5 * 3 * 2


def test_precision_plays_until_the_interval_is_that_narrow():
    (result,) = evaluate("expert", "greedy", precision=2)
    low, high = result.margin_ci
    assert 1.4 < max(high - result.margin, result.margin - low) <= 2
    again = evaluate("expert", "greedy", deals=result.deals)[0]
    assert again.margin_ci == result.margin_ci
    assert (result.precision_reached, again.precision_reached) == (True, None)
    with pytest.warns(UserWarning, match="precision of 0.01 was not reached against greedy"):
        (short,) = evaluate("expert", "greedy", deals=150, precision=0.01)
    assert (short.deals, short.precision_reached) == (150, False)


def test_a_comparison_uses_the_same_deals():
    both = evaluate("expert", "greedy", deals=300, compare="random")
    (difference,) = both.differences
    alone = evaluate("random", "greedy", deals=300)[0]
    assert both.compared[0].margins.tolist() == alone.margins.tolist()
    assert difference.margin == pytest.approx(both[0].margin - alone.margin)
    assert 0 < difference.margin_ci[0] < difference.margin < difference.margin_ci[1]
    assert 0 < difference.win_rate_ci[0] < difference.win_rate < difference.win_rate_ci[1]
    # The luck of the deal drops out of a paired difference.
    twins = evaluate("greedy", "expert", deals=300, compare="greedy-v1")
    assert twins.differences[0].margin == 0
    assert np.ptp(twins.differences[0].margin_ci) < np.ptp(twins[0].margin_ci) / 4


def test_the_worst_games_come_first(monkeypatch):
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    few, every = (evaluate("greedy", "expert", deals=10, keep_games=n)[0] for n in (3, 20))
    assert [game.margin for game in few.worst_games] == sorted(g.margin for g in every.worst_games)[
        :3
    ]


def test_json_keeps_its_fields():
    def keys(value):
        if isinstance(value, dict):
            return {key: keys(item) for key, item in value.items()}
        return [keys(item) for item in value] if isinstance(value, list) else None

    now = json.loads(evaluate("expert", "greedy", deals=20, compare="random").to_json())
    sample = json.loads((SAMPLES / "evaluation-1c.json").read_text())
    now["versions"].pop("torch", None)
    sample["rules"]["rounds"] = None
    assert keys(now) == keys(sample)
    released = json.loads((SAMPLES / "evaluation-1.json").read_text())
    assert now.keys() >= released.keys()
    for part in ("results", "compared", "differences"):
        assert keys(now[part][0]).items() >= keys(released[part][0]).items()
    assert now["agent_versions"]["expert"] == "expert-v1"
    assert Rules.from_dict(now["rules"]) == Rules()


def test_a_fault_names_the_agent_and_replays_to_the_decision():
    with pytest.raises(
        AgentFaultError, match="'arena_agents:Crasher'.*KeyError: 'three'"
    ) as caught:
        evaluate("greedy", "arena_agents:Crasher", deals=10)
    assert isinstance(caught.value.__cause__, KeyError)
    fault = pickle.loads(pickle.dumps(caught.value))  # as from a worker
    game = Game.from_json(fault.record)
    assert game.to_play == fault.seat
    with pytest.raises(KeyError):
        load_agent(fault.agent, game.rules).act(game.view(game.to_play))


def _raises_at_three_cards(actions, observations, masks):
    if (observations[:, spec().observation["pile_size"].slice] == 3).any():
        raise RuntimeError("three")
    return actions


def test_a_batch_that_raises_is_traced_to_its_game():
    agent = arena_agents.Batched(Rules(), _raises_at_three_cards)
    with pytest.raises(AgentFaultError, match="RuntimeError: three") as caught:
        evaluate(agent, "greedy", deals=10)
    assert len(Game.from_json(caught.value.record).view(0).pile) == 3
    batched = evaluate(agent, "greedy", deals=10, on_illegal="forfeit")[0]
    single = evaluate("arena_agents:Crasher", "greedy", deals=10, on_illegal="forfeit")[0]
    assert 0 < batched.forfeits == single.forfeits < batched.games
    assert batched.margins.tolist() == single.margins.tolist()


@pytest.mark.parametrize(
    ("agent", "problem"),
    [
        ("arena_agents:Overreacher", "take 50"),
        ("arena_agents:Mute", "returned None, not a move"),
        ("arena_agents:Quitter", "raised SystemExit"),
        (lambda actions, _, masks: masks.argmin(axis=1), "illegal action"),
        (lambda actions, *_: actions + 10**6, "illegal action"),
        (lambda actions, _, masks: actions - masks.shape[1], "illegal action"),
        (lambda actions, *_: actions * 1.0, "float64"),
        (lambda actions, *_: actions[:, None], "shape"),
        (lambda *_: None, "shape"),
    ],
)
def test_a_bad_answer_stops_the_run_or_forfeits(agent, problem):
    rules = Rules(players=3)
    if callable(agent):
        agent = arena_agents.Batched(rules, agent)
    with pytest.raises(AgentFaultError, match=problem):
        evaluate(agent, "greedy", rules, deals=2)
    (lost,) = evaluate(agent, "random", rules, deals=2, on_illegal="forfeit", keep_games=1)
    assert (lost.forfeits, lost.opponent_forfeits, lost.win_rate) == (6, 0, 0)
    assert lost.style.melded is None
    assert lost.worst_games[0].game().is_over
    (won,) = evaluate("random", agent, rules, deals=2, on_illegal="forfeit")
    assert (won.forfeits, won.opponent_forfeits, won.win_rate) == (0, 6, 0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"deals": 1}, "deals"),
        ({"deals": 2.5}, "deals"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"precision": 0}, "precision"),
        ({"precision": float("nan")}, "precision"),
        ({"on_illegal": "ignore"}, "on_illegal"),
        ({"against": []}, "no opponent"),
        ({"against": 3}, "act"),
        ({"against": arena_agents.Greedy}, "act"),
        ({"rules": 2}, "rules"),
        ({"keep_games": -1}, "keep"),
        ({"retries": -1}, "retries"),
        ({"adjust_luck": "no"}, "adjust_luck"),
        ({"executor": 4}, "Executor"),
        ({"mixed": True, "against": ["random", "expert"]}, "there must be 3"),
        ({"resume": "no/such/folder/deals.jsonl"}, "no folder"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        evaluate("greedy", **arguments)


def test_records_are_written_only_for_the_games_that_are_kept(monkeypatch):
    monkeypatch.setattr(job, "_BATCHED_GAMES", 8)
    written, to_json = [], Game.to_json
    monkeypatch.setattr(Game, "to_json", lambda game: written.append(game) or to_json(game))
    assert len(evaluate("greedy", "random", deals=40, keep_games=6)[0].worst_games) == 6
    assert len(written) == 6


class FirstMove:
    def act(self, view):
        return view.legal_moves()[0]


@pytest.mark.parametrize(
    "rules", [Rules.load("pagat"), Rules(target=500, players=4, teams=True, max_rounds=3)]
)
def test_forfeiting_a_match_costs_more_than_bad_play(rules):
    job = {"against": "greedy", "rules": rules, "deals": 2, "on_illegal": "forfeit"}
    (forfeiter,), (bad,) = (
        evaluate(each, keep_games=1, **job) for each in ("arena_agents:Mute", FirstMove())
    )
    assert forfeiter.margins.max() < bad.worst_games[0].margin
    worst = forfeiter.worst_games[0]
    a_round = min(worst.game().scores) + rules.target
    assert -500 < a_round < 0, "the record has the rules' own score"
    assert worst.margin == forfeiter.margin == a_round * rules.max_rounds - rules.target
    (winner,) = evaluate("greedy", **job | {"against": "arena_agents:Mute"})
    assert winner.margin == -forfeiter.margin


def test_results_hold_no_agent_and_so_can_be_pickled():
    agent = FirstMove()
    agent.unpicklable = lambda: None
    results = evaluate(agent, "greedy", deals=2, compare="random", keep_games=1)
    again = pickle.loads(pickle.dumps(results))
    assert again == results and again.to_json() == results.to_json()
    assert again != evaluate(agent, "greedy", deals=2, compare="random", seed=1)
