"""`llm:MODEL` and `TextAgent`, against a server on loopback."""

import copy
import io
import itertools
import json
import multiprocessing
import os
import pickle
import sys
import traceback

import pytest
from chat_server import KEY, last_legal, legal_in, serving

from rummy_env import AgentUnavailableError, Game, IllegalMoveError, Rules
from rummy_env.text import ChatModel, TextAgent, recording
from rummy_training import AgentFaultError, Card, evaluate, load_agent, load_positions, score
from rummy_training.cli import main

SHORT = {"against": "greedy", "rules": Rules(max_turns=6), "deals": 3}


class LastLegal:
    def act(self, view):
        return view.legal_moves()[-1]


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with serving(monkeypatch) as server:
        yield server


def test_a_model_plays_its_answers_and_its_calls_are_counted(server):
    with recording() as exchanges:
        (result,) = evaluate("llm:org/tiny:7b,temperature=0,compact=true", **SHORT)
    assert result.margins.tolist() == evaluate(LastLegal(), **SHORT)[0].margins.tolist()
    calls = len(server.requests)
    assert result.usage == {
        "calls": calls,
        "prompt_tokens": 100 * calls,
        "reply_tokens": 7 * calls,
        "refused": 0,
    }
    assert {(r["model"], r["temperature"]) for r in server.requests} == {("org/tiny:7b", 0)}
    asked = sorted(request["messages"][0]["content"] for request in server.requests)
    assert sorted(each.prompt for each in exchanges) == asked
    assert all(len(legal_in(e.prompt)) > 1 and e.prompt.startswith("Rummy. ") for e in exchanges)


def test_a_refused_answer_is_sent_back_and_counted(server):
    server.answer = lambda p: last_legal(p) if "refused: 'take 99' is" in p else "Move: take 99"
    (result,) = evaluate("llm:m", retries=1, **SHORT)
    assert result.usage["refused"] == result.retried == result.usage["calls"] / 2
    assert evaluate("llm:m", on_illegal="forfeit", **SHORT)[0].forfeits == 6
    server.answer = lambda prompt: (last_legal(prompt), "length")
    with pytest.raises(AgentFaultError, match="ran out of tokens"):
        evaluate("llm:m", **SHORT)


def test_text_in_parts_is_joined_as_sent(server):
    parts = [{"type": "text", "text": text} for text in ("Move: take 1", "2")]
    server.answer = lambda _: [{"type": "thinking", "thinking": "Move: take 99"}, *parts]
    assert ChatModel("m")("?").text == "Move: take 12"


@pytest.mark.parametrize(
    ("total", "completion", "thinking"),
    [(157, 7, 50), (157, 7, None), (None, 7, 50), (157, 57, 50)],
)
def test_thinking_tokens_are_counted_once(server, total, completion, thinking):
    server.answer = lambda _: "draw"
    server.usage = {"prompt_tokens": 100, "completion_tokens": completion, "total_tokens": total}
    server.usage["completion_tokens_details"] = {"reasoning_tokens": thinking}
    assert ChatModel("m")("?")[1:3] == (100, 57)


@pytest.mark.parametrize(
    "answer",
    [
        *((None, ending) for ending in ["network_error", "insufficient_system_resource", None]),
        *(("draw", ending) for ending in ["content_filter", "abort", "error", None]),
        200,
        {},
        {"choices": [{"finish_reason": "stop", "message": None}]},
    ],
    ids=str,
)
def test_any_ending_but_a_known_good_one_is_an_outage(server, answer):
    server.answer = lambda _: answer
    with pytest.raises(AgentUnavailableError, match="it sent"):
        evaluate("llm:m,max_retries=1", on_illegal="forfeit", workers=1, **SHORT)
    assert len(server.requests) == 2


@pytest.mark.parametrize("ending", ["length", "model_length"])
def test_a_reply_that_was_cut_off_is_not_played(server, ending):
    server.answer = lambda _: ("draw", ending)
    with pytest.raises(IllegalMoveError, match="ran out of tokens"):
        load_agent("llm:m").act(Game(seed=1).view(0))


def test_an_error_inside_a_200_is_retried_as_its_status_would_be(server):
    answers = iter([{"error": {"code": 429}}, "draw", {"error": {"code": 402}}, "draw"])
    server.answer = lambda _: next(answers)
    assert ChatModel("m")("?").text == "draw"
    with pytest.raises(AgentUnavailableError, match="402"):
        ChatModel("m")("?")


def test_the_timeout_ends_a_try_that_the_server_keeps_alive(server):
    server.answer = lambda _: None
    with pytest.raises(AgentUnavailableError, match=r"timed out"):
        ChatModel("m", timeout=0.3, max_retries=0)("?")


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ('stop=["END"]', {"stop": ["END"]}),
        ('stop=["a","b"],seed=1', {"stop": ["a", "b"], "seed": 1}),
        (
            'extra_body={"top_k":5,"x":{"Y":false}},min_p=0',
            {"top_k": 5, "x": {"Y": False}, "min_p": 0},
        ),
    ],
)
def test_settings_are_sent_as_typed(server, settings, sent):
    load_agent(f"llm:m,{settings}").act(Game(seed=1).view(0))
    (request,) = server.requests
    assert request == {"model": "m", "messages": request["messages"], **sent}


def test_extra_headers_and_queries_are_sent_as_such_and_kept_nowhere(server, tmp_path):
    header, query = "header-secret-1", "query-secret-2"
    model = ChatModel("m", server.url, extra_headers={"api-key": header}, extra_query={"k": query})
    server.answer = lambda prompt: f"You sent {header} and {query}.\n{last_legal(prompt)}"
    with recording() as exchanges:
        results = evaluate(agent := TextAgent(model), resume="deals.jsonl", **SHORT)
    path, headers, _ = server.latest
    assert headers["api-key"] == header and path.endswith(f"?k={query}")
    server.answer = lambda _: 401
    with pytest.raises(AgentUnavailableError) as caught:
        copy.deepcopy(model)("?")
    with pytest.raises(TypeError, match="use threads"):
        pickle.dumps(agent)
    told = [server.requests, results, exchanges, vars(agent), vars(model), caught.value]
    assert "-secret-" not in repr(told) + (tmp_path / "deals.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    "keywords",
    [{"api_key": KEY}, {"default_headers": {"a": KEY}}, {"extra_body": {"api-key": KEY}}],
)
def test_a_key_is_refused_in_the_body(server, keywords):
    with pytest.raises(ValueError, match="would be shown in results") as caught:
        ChatModel("m", server.url, **keywords)
    assert KEY not in str(caught.value)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there are no forks here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_does_not_share_its_parents_connection(server):
    server.answer = lambda prompt: prompt
    model, clients = ChatModel("m"), set()
    for number in range(3):
        assert model("parent").text == "parent"
        clients.add(server.latest[2])
        fork = multiprocessing.get_context("fork").Process(target=model, args=[str(number)])
        fork.start()
        fork.join()
        assert fork.exitcode == 0
        clients.add(server.latest[2])
    assert len(clients) == 4


def test_another_model_midway_stops_the_job(server):
    def answer(prompt):
        server.model = "big" if len(server.requests) < 5 else "small"
        return last_legal(prompt)

    server.answer = answer
    with pytest.raises(AgentUnavailableError, match="as 'big', and then as 'small'"):
        evaluate("llm:m", on_illegal="forfeit", workers=1, **SHORT)


def test_the_model_is_recorded_and_another_cannot_resume(server):
    server.model = "big"
    with recording() as exchanges:
        evaluate("llm:m", resume="deals.jsonl", **SHORT)
    assert {each.model for each in exchanges} == {"big"}
    server.model = "small"
    with pytest.raises(AgentUnavailableError, match="as 'big', and then as 'small'"):
        evaluate("llm:m", resume="deals.jsonl", **SHORT | {"deals": 6})
    server.model = "big"
    assert evaluate("llm:m", resume="deals.jsonl", **SHORT | {"deals": 6})[0].deals == 6


def test_a_rate_limit_is_waited_out(server):
    whole, count = evaluate("llm:m", **SHORT)[0], itertools.count()
    server.answer = lambda prompt: (429, 503, last_legal(prompt))[next(count) % 3]
    again = evaluate("llm:m", **SHORT)[0]
    assert (again.margin, again.usage, again.retried) == (whole.margin, whole.usage, 0)


@pytest.mark.parametrize("threads", [[], ["--threads", "4"]])
@pytest.mark.parametrize(
    "job",
    [
        "eval llm:m,max_retries=1 --against greedy --deals 4 --set max_turns=6",
        "score llm:m,max_retries=1 --task positions --deals 30",
    ],
)
def test_an_outage_stops_the_job_which_then_goes_on(server, job, threads, tmp_path, capsys):
    job = [*job.split(), "--on-illegal", "forfeit", "--json", *(threads or ["--workers", "1"])]
    assert main([*job, "--transcript", "whole.jsonl"]) == 0
    whole, calls = capsys.readouterr().out, len(server.requests)
    server.requests.clear()
    server.answer = lambda prompt: last_legal(prompt) if len(server.requests) < calls - 3 else 500
    job += ["--resume", "kept", "--transcript", "parts.jsonl"]
    assert main(job) == 1
    out, message = capsys.readouterr()
    assert not out and "got no answer" in message and "same command" in message

    server.requests.clear()
    server.answer = last_legal
    job[1] = "llm:m,timeout=50"
    assert main(job) == 0
    again = capsys.readouterr().out.replace(job[1], "llm:m,max_retries=1")
    assert again == whole and len(server.requests) < calls + bool(threads)
    assert (tmp_path / "parts.jsonl").read_text() == (tmp_path / "whole.jsonl").read_text()
    assert len((tmp_path / "whole.jsonl").read_text().splitlines()) == calls
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in "".join([*written, whole, message])


def test_the_key_reaches_no_traceback_pickle_or_transcript(server):
    server.answer = lambda _: 401
    with pytest.raises(AgentUnavailableError) as caught:
        evaluate("llm:m", **SHORT)
    assert "[key]" in str(caught.value) and caught.value.__context__ is None
    server.answer = lambda prompt: f"Your key is {KEY}.\n{last_legal(prompt)}"
    with recording() as exchanges:
        evaluate(agent := load_agent("llm:m"), **SHORT)
    told = [*traceback.format_exception(caught.value), repr(exchanges), repr(pickle.dumps(agent))]
    assert KEY not in "".join(told)
    with pytest.raises(ValueError, match="put the key in OPENAI_API_KEY") as caught:
        load_agent(f"llm:m,api_key={KEY}")
    assert KEY not in str(caught.value)


def test_other_settings_or_another_server_are_another_agent(server, monkeypatch):
    names = "llm:m", "llm:n", "llm:m,temperature=1", "llm:m,compact=true"
    identities = {load_agent(name).identity for name in names}
    evaluate("llm:m", resume="deals.jsonl", **SHORT)
    with serving(monkeypatch):
        assert len(identities | {load_agent("llm:m").identity}) == 5
        with pytest.raises(ValueError, match="has changed"):
            evaluate("llm:m", resume="deals.jsonl", **SHORT)


def test_no_server_is_assumed(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ValueError, match="say where m is served"):
        load_agent("llm:m")


def test_llm_names_a_model_beside_a_script_so_called(server, tmp_path, monkeypatch):
    (tmp_path / "llm.py").write_text("raise SystemExit('it was run')", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_agent("llm:make").name == "llm:make"


def test_a_score_on_positions_has_one_call_for_each(server):
    card = score("llm:m", "positions", 40)
    lost = [each.losses[each.view.legal_moves()[-1]] for each in load_positions()[:40]]
    assert card.score == pytest.approx(-sum(lost) / 40)
    assert (card.inputs, card.flags, card.usage["calls"]) == ("text", (), 40)
    assert Card.from_json(card.to_json()).usage == card.usage
    rounds = score("llm:m", deals=2)
    assert rounds.flags == () and rounds.usage["calls"] == len(server.requests) - 40


def test_whatever_a_function_raises_is_an_outage():
    for ask in (lambda _: 1 / 0, lambda _: None):
        with pytest.raises(AgentUnavailableError):
            evaluate(TextAgent(ask), on_illegal="random", **SHORT)


def test_a_person_can_play_a_model_but_no_record_calls_one(server, monkeypatch, capsys):
    server.answer = lambda prompt: last_legal(prompt) if "refused" in prompt else "Hello!"
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
    assert main(["play", "--against", "llm:org/m", "--seat", "1", "--save", "game.json"]) == 0
    with open("game.json") as file:
        text = file.read()
    assert Game.from_json(text).to_play == 1 and json.loads(text)["moves"]
    assert main(["play", "--resume", "game.json"]) == 1
    out, error = capsys.readouterr()
    assert "--resume game.json --against llm:org/m" in out and "calls a server" in error


def test_a_setting_cannot_replace_the_prompt_or_the_model(server):
    for settings in ({"messages": []}, {"extra_body": {"model": "other"}}):
        with pytest.raises(ValueError, match="cannot be set"):
            ChatModel("m", server.url, **settings)


def test_a_chat_model_given_as_an_agent_is_told_of_text_agent(server):
    with pytest.raises(AgentFaultError, match="give it to TextAgent"):
        evaluate(ChatModel("m", server.url), **SHORT)
    assert not server.requests


def test_tokens_counted_in_text_make_no_outage(server):
    server.usage, server.answer = {"prompt_tokens": None, "completion_tokens": "4"}, lambda _: "x"
    assert ChatModel("m", server.url, max_retries=0)("?")[:3] == ("x", 0, 4)
