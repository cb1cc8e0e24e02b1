"""Executors, files of finished deals, and agents that fail now and then."""

import json
import pickle
import re
import sys
import threading
import tracemalloc
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest

import arena_agents
from rummy_env import Rules
from rummy_training import AgentFaultError, cli, evaluate, load_agent, processes, tournament
from rummy_training.measure.play import job
from rummy_training.measure.statistics import ratings

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = Rules(max_turns=8)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    monkeypatch.setattr(job, "_BATCHED_GAMES", 16)


def everything(results):
    return results.to_json(), [(each.margins.tolist(), each.worst_games) for each in results]


def interrupt_at(deals):
    def progress(_, played, __):
        if played >= deals:
            raise KeyboardInterrupt

    return progress


class LastFirst(Executor):
    """Runs nothing until a result is wanted, and then the newest task first."""

    def __init__(self):
        self.tasks = []

    def submit(self, task):
        future = Future()
        future.result = lambda: self.run() or Future.result(future)
        self.tasks.append((future, task))
        return future

    def run(self):
        while self.tasks:
            future, task = self.tasks.pop()
            future.set_result(task())


@pytest.mark.parametrize(
    "agent", ["random", "arena_agents:Wanderer", arena_agents.Garbler(SHORT, 0)]
)
def test_the_executor_changes_nothing(agent):
    options = {"keep_games": 3, "adjust_luck": True, "on_illegal": "random"}
    alone = everything(evaluate(agent, "random", SHORT, 34, **options))
    with ThreadPoolExecutor(4) as threads:
        for executor in (threads, LastFirst()):
            shared = evaluate(agent, "random", SHORT, 34, executor=executor, **options)
            assert everything(shared) == alone


def test_precision_stops_at_the_same_deal_on_an_executor():
    options = {"rules": Rules(max_turns=2), "precision": 3, "deals": 400}
    (alone,) = evaluate("greedy", "random", **options)
    with ThreadPoolExecutor(2) as threads:
        (shared,) = evaluate("greedy", "random", executor=threads, **options)
    assert (shared.deals, shared.margin) == (alone.deals, alone.margin) and alone.deals < 400


def test_every_thread_has_a_deal_in_flight():
    together, seen = threading.Barrier(32, timeout=60), threading.local()

    def waits_for_the_others(view):
        if not getattr(seen, "waited", False):
            seen.waited = together.wait() >= 0
        return view.legal_moves()[0]

    with ThreadPoolExecutor(32) as threads:
        evaluate(waits_for_the_others, "greedy", Rules(max_turns=2), 32, executor=threads)
    assert not together.broken


def test_blocks_in_different_threads_share_no_memory_and_no_random_numbers():
    class Rememberer(arena_agents.Greedy):
        def act_batch(self, observations, masks, *, slots, first):
            self.started = getattr(self, "started", set())
            assert [slot not in self.started for slot in slots] == first.tolist()
            self.started.update(slots)
            return self.bot.act_batch(observations, masks)

    with ThreadPoolExecutor(3) as threads:
        evaluate(Rememberer(SHORT, 0), "random", SHORT, 24, executor=threads)
        (result,) = evaluate(
            load_agent("random"), "greedy", SHORT, 160, executor=threads, keep_games=320
        )
    # The first game of each block has the same slot, and the same two moves to choose from.
    firsts = [game for game in result.worst_games if game.deal % 8 == game.seat == 0]
    assert len({str(game.game().moves[0]) for game in firsts}) == 2


def test_a_fault_on_an_executor_names_the_agent():
    with ThreadPoolExecutor(2) as threads, pytest.raises(AgentFaultError, match="KeyError"):
        tournament(["greedy", "arena_agents:Crasher"], deals=20, executor=threads)


@pytest.mark.slow
def test_dask_gives_the_same_results_though_a_worker_is_killed(tmp_path, monkeypatch, capsys):
    distributed = pytest.importorskip("distributed")
    once = tmp_path / "once"
    once.touch()
    monkeypatch.setenv("ONCE", str(once))
    agents = ["arena_agents:Assassin", "random", arena_agents.Greedy(SHORT, 0)]
    alone = tournament(agents, SHORT, 16), evaluate(agents[0], agents[1:], SHORT, 16)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        before = set(client.nthreads())
        shared = tournament(agents, SHORT, 16, executor=client.get_executor())
        assert not once.exists() and before - set(client.nthreads())
        assert shared == alone[0]
        shared = evaluate(agents[0], agents[1:], SHORT, 16, executor=client.get_executor())
        assert everything(shared) == everything(alone[1])
        mended, executor = arena_agents.Mended(SHORT, once), client.get_executor()
        with pytest.raises(AgentFaultError) as kept:
            evaluate(mended, "greedy", SHORT, 2, executor=executor)
        once.touch()
        assert evaluate(mended, "greedy", SHORT, 2, executor=executor) and kept.value
        words = [
            "eval",
            str(SAMPLES / "run-selfplay-v1"),
            "--against=random",
            "--deals=2",
            "--json",
        ]
        capsys.readouterr()
        assert cli.main([*words, "--dask", cluster.scheduler_address]) == 0
        printed = capsys.readouterr().out
        assert cli.main(words) == 0 and capsys.readouterr().out == printed


def test_no_task_looks_like_an_earlier_one():
    class Caching(ThreadPoolExecutor):
        """Answers a task that it has seen from memory, as Dask does."""

        seen = {}

        def submit(self, task):
            key = pickle.dumps(task)
            return self.seen.get(key) or self.seen.setdefault(key, super().submit(task))

    with Caching(1) as executor:
        for _ in range(2):
            evaluate("greedy", "random", SHORT, 2, executor=executor)
    assert len(Caching.seen) == 2


def test_the_pool_is_no_larger_than_windows_allows(monkeypatch):
    monkeypatch.setattr(processes, "ProcessPoolExecutor", lambda count, *_: count)
    assert processes.process_pool(128) == (61 if sys.platform == "win32" else 128)
    monkeypatch.setattr(processes.sys, "platform", "win32")
    assert processes.process_pool(128) == 61


@pytest.mark.parametrize(
    "agent", ["random", "arena_agents:Wanderer", arena_agents.Greedy(SHORT, 0)]
)
def test_a_resumed_run_plays_only_what_is_missing_and_ends_the_same(agent, tmp_path, played):
    options = {"keep_games": 3, "adjust_luck": True, "compare": "greedy", "seed": 2**62 + 1}
    unbroken = evaluate(agent, "random", SHORT, 32, **options)
    options["resume"] = tmp_path / "deals.jsonl"
    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate(agent, "random", SHORT, 32, progress=interrupt_at(16), **options)
    partial = caught.value.results
    assert partial.partial and not unbroken.partial
    assert partial[0].raw_margins.tolist() == unbroken[0].raw_margins[:16].tolist()
    played.clear()
    with ThreadPoolExecutor(2) as threads:
        resumed = evaluate(agent, "random", SHORT, 32, executor=threads, **options)
    assert everything(resumed) == everything(unbroken)
    assert sorted(played) == sorted([*range(16, 32)] * 2)


def test_a_tournament_is_partial_after_ctrl_c_and_resumes(tmp_path, played):
    agents, file = ["expert", "greedy", "random", "random-v1"], tmp_path / "deals.jsonl"
    unbroken = tournament(agents, SHORT, 16)
    with pytest.raises(KeyboardInterrupt) as caught:
        tournament(agents, SHORT, 16, resume=file, progress=interrupt_at(24))
    partial = caught.value.results
    assert [each.games for each in partial.pairings] == [32, 32, 16, 16]
    assert partial.pairings[:2] == unbroken.pairings[:2]
    assert {each.agent for each in partial.ratings} == set(agents[:3])
    partial.write_report(tmp_path / "report")
    assert "Partial results" in (tmp_path / "report" / "index.html").read_text()
    played.clear()
    assert tournament(agents, SHORT, 16, resume=file) == unbroken
    assert len(played) == 6 * 16 - 24


def test_deals_that_end_out_of_turn_are_kept(tmp_path, played):
    options = {"rules": SHORT, "deals": 32, "resume": tmp_path / "deals.jsonl"}
    with pytest.raises(KeyboardInterrupt):
        evaluate("greedy", "random", executor=LastFirst(), progress=interrupt_at(8), **options)
    played.clear()
    assert evaluate("greedy", "random", **options)[0].deals == 32 and not played


@pytest.mark.parametrize("tail", [b"", b"\0" * 50])
def test_a_torn_line_is_played_again(tmp_path, played, tail):
    file = tmp_path / "deals.jsonl"
    whole = everything(evaluate("greedy", "random", SHORT, 24, resume=file))
    file.write_bytes(file.read_bytes()[:-40] + tail)
    played.clear()
    for _ in range(2):
        assert everything(evaluate("greedy", "random", SHORT, 24, resume=file)) == whole
    assert played == [*range(16, 24)]


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("damage", ["", "NaN,"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_stored_sample_resumes(tmp_path, played, encoding, damage, version):
    file, text = tmp_path / "deals.jsonl", (SAMPLES / f"deals-{version}.jsonl").read_text()
    text = re.sub(r'(?<="wins":\[\[)[^,]*,', damage or r"\g<0>", text)
    file.write_text(text, encoding, newline="\r\n")
    options = {"deals": 4, "adjust_luck": True, "keep_games": 1}
    resumed = evaluate("greedy", "random", resume=file, **options)
    assert len(played) == 4 * bool(damage)
    assert everything(resumed) == everything(evaluate("greedy", "random", **options))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed=0, not 1"),
        ({"rules": Rules(max_turns=9)}, "max_turns=8, not 9"),
        ({"adjust_luck": True}, "adjust_luck=False"),
        ({"agent": arena_agents.ranker(-1)}, "has changed"),
    ],
)
def test_other_settings_or_another_model_are_refused(tmp_path, change, cause):
    file = tmp_path / "deals.jsonl"
    options = {"agent": arena_agents.ranker(1)}
    options |= {"against": "greedy", "rules": SHORT, "deals": 2, "resume": file}
    evaluate(**options)
    before = file.read_bytes()
    evaluate(**options)
    with pytest.raises(ValueError, match=cause):
        evaluate(**options | change)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("my notes", "not a file of"), (json.dumps({"format": "rummy-deals", "version": 4}), "on 4")],
)
def test_another_file_is_left_alone(tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(ValueError, match=cause):
        evaluate("greedy", deals=2, resume=tmp_path / "file")
    assert (tmp_path / "file").read_text() == text


def test_a_large_file_that_is_no_journal_is_refused_at_its_first_line(tmp_path):
    evaluate("greedy", deals=2)
    with open(tmp_path / "film", "wb") as file:
        file.truncate(2**26)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="not a file of finished deals"):
            evaluate("greedy", deals=2, resume=tmp_path / "film")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_run_stopped_by_a_fault_goes_on_under_another_policy(tmp_path, played):
    agent, file = arena_agents.Garbler(SHORT, 0), tmp_path / "deals.jsonl"
    for on_illegal in ("forfeit", "random"):
        unbroken = evaluate(agent, "greedy", SHORT, 16, on_illegal=on_illegal)
        played.clear()
        resumed = evaluate(agent, "greedy", SHORT, 16, on_illegal=on_illegal, resume=file)
        assert everything(resumed) == everything(unbroken)
    assert 0 < len(played) < 16  # only the deals that had a forfeit


def test_retries_hide_faults_that_pass():
    (clean,) = evaluate("greedy", "expert", deals=8)
    flaky = arena_agents.Garbler(Rules(), 0, times=2)
    results = evaluate(flaky, "expert", deals=8, retries=2)
    assert results[0].margins.tolist() == clean.margins.tolist()
    assert results[0].retried == sum(flaky.asked.values()) * 2 / 3 > 0
    assert "asked again" in str(results)
    with pytest.raises(AgentFaultError, match="played illegally"):
        evaluate(flaky, "expert", deals=8, retries=1)


def test_a_random_move_stands_in_for_a_garbled_one_and_is_counted():
    agent = arena_agents.Garbler(Rules(), 0)
    (kept,) = evaluate(agent, "random", deals=20, on_illegal="random")
    assert kept.random_moves == sum(agent.asked.values()) > 10
    assert (kept.forfeits, kept.opponent_random_moves) == (0, 0)
    (lost,) = evaluate(agent, "random", deals=20, on_illegal="forfeit")
    assert lost.margin < 0 < 30 < kept.margin
    first, second = tournament(["random", agent], SHORT, 8, on_illegal="random").pairings
    assert first.random_moves == 0 < first.opponent_random_moves == second.random_moves
