"""Finished deals are used again only for the very agents that played them."""

import importlib
import json
import random
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import arena_agents
from rummy_env import Rules, as_agent
from rummy_env.agents import scripted_agent
from rummy_training import AgentFaultError, checkpoint, evaluate, load_agent, tournament
from rummy_training.arena import ratings, schedule
from rummy_training.arena.entrants import Entrant
from rummy_training.cli import main

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = Rules(max_turns=4)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    monkeypatch.setattr(schedule, "_BATCHED_GAMES", 4)
    monkeypatch.setattr(schedule, "_GAME_BY_GAME", 4)


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "deals.jsonl"


def save_weights(file, seed):
    source, rng = checkpoint.find(SAMPLES / "run-selfplay-v1"), np.random.default_rng(seed)
    weights = {k: rng.normal(size=w.shape).astype(w.dtype) for k, w in load_file(source).items()}
    header = checkpoint.read_header(source) | {"rules": SHORT.to_dict()}
    save_file(weights, file, {"rummy": json.dumps(header)})
    return file


class Nth:
    def __init__(self, place, is_stated=True):
        self.place = place
        if is_stated:
            self.identity = f"move {place}"

    def act(self, view):
        return view.legal_moves()[self.place % len(view.legal_moves())]


class Stutterer(Nth):
    """Fails the first `place` times that it is asked about some positions."""

    def __init__(self, place):
        super().__init__(place)
        self.asked = {}

    def act(self, view):
        if view.observation.sum() % 5 == 0:
            position = view.observation.tobytes()
            self.asked[position] = self.asked.get(position, 0) + 1
            if self.asked[position] <= self.place:
                return "um"
        return super().act(view)


def test_an_agent_loaded_from_a_file_is_known_by_its_weights(tmp_path, journal, played):
    file = save_weights(tmp_path / "agent.safetensors", 0)
    first = evaluate(load_agent(file, SHORT), "greedy", SHORT, 2, resume=journal)
    evaluate(load_agent(file, SHORT), "greedy", SHORT, 2, resume=journal)
    assert played == [0, 1]
    assert first.identities == evaluate(file, "greedy", SHORT, 2).identities
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(load_agent(save_weights(file, 1), SHORT), "greedy", SHORT, 2, resume=journal)


def test_a_search_is_known_by_its_budget_its_guide_and_as_an_object_its_seed(tmp_path):
    def identity(agent):
        return Entrant.of(agent, SHORT).identity

    file, found = tmp_path / "guide.safetensors", []
    for weights in (0, 1):
        save_weights(file, weights)
        for name in (f"search@8:{file}", f"search@9:{file}"):
            assert identity(name) == identity(name)
            found += [identity(name), *(identity(load_agent(name, SHORT, s)) for s in (0, 1))]
    found += [identity(scripted_agent("search", SHORT, seed)) for seed in (0, 1)]
    found += [identity(scripted_agent("expert", rules)) for rules in (SHORT, Rules(jokers=0))]
    assert None not in found and len(set(found)) == len(found)


def test_an_object_put_first_gets_no_others_deals(journal, played):
    tournament([Nth(0), Nth(-1)], SHORT, 4, resume=journal)
    field = [Nth(1), Nth(0), Nth(-1)]
    unbroken = tournament(field, SHORT, 4)
    played.clear()
    assert tournament(field, SHORT, 4, resume=journal) == unbroken
    assert len(played) == 2 * 4


def test_objects_of_one_class_each_keep_their_identity_in_the_results():
    results = evaluate(Nth(0), [Nth(1), Nth(2, is_stated=False)], SHORT, 2)
    assert results.identities == {"Nth #1": "move 0", "Nth #2": "move 1", "Nth #3": None}
    assert results["Nth #2"] is results[0] and results["Nth"] is results[1]


def test_an_unknown_agent_plays_with_a_warning_but_does_not_resume(journal):
    field = [Nth(place, is_stated=False) for place in (0, 1, -1)]
    with pytest.warns(UserWarning, match="will not resume.*`identity`"):
        assert tournament(field, SHORT, 2, resume=journal) == tournament(field, SHORT, 2)
    before = journal.read_bytes()
    with pytest.raises(ValueError, match="nothing shows that Nth.*`identity`"):
        tournament(field, SHORT, 2, resume=journal)
    assert journal.read_bytes() == before


@pytest.mark.parametrize("edited", ["bots/main.py", "bots/near.py", "bots/__init__.py", "late.py"])
def test_a_factory_is_known_by_its_source_and_all_that_it_imports(
    tmp_path, journal, monkeypatch, edited, played
):
    sources = {
        "bots/__init__.py": "",
        "bots/main.py": "from .near import make\ndef unused():\n    import late\n",
        "bots/near.py": "from arena_agents import Wanderer as make\n",
        "late.py": "",
        "unrelated.py": "",
    }
    (tmp_path / "bots").mkdir()
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        for _ in range(2):
            evaluate("bots.main:make", "greedy", SHORT, 2, resume=journal)
            (tmp_path / "unrelated.py").write_text("x = 1")
        assert played == [0, 1]
        (tmp_path / edited).write_text(sources[edited] + "x = 1")
        sys.modules.pop(edited.removesuffix(".py").removesuffix("/__init__").replace("/", "."), 0)
        with pytest.raises(ValueError, match="has changed since"):
            evaluate("bots.main:make", "greedy", SHORT, 2, resume=journal)
    finally:
        for module in ("bots", "bots.main", "bots.near"):
            sys.modules.pop(module, None)


def test_fewer_retries_show_the_faults_that_more_had_hidden(journal):
    def run(retries, **more):
        flaky = arena_agents.Garbler(Rules(), 0, times=2)
        return evaluate("greedy", flaky, deals=4, retries=retries, on_illegal="forfeit", **more)

    assert run(3, resume=journal)[0].opponent_forfeits == 0
    resumed = run(0, resume=journal)
    assert resumed[0].opponent_forfeits > 0 and resumed.to_json() == run(0).to_json()


def test_version_1_resumes_only_for_agents_that_it_knew_for_certain(tmp_path, journal, played):
    file = save_weights(tmp_path / "agent.safetensors", 0)

    def as_version_1(agent):
        journal.unlink(missing_ok=True)
        results = evaluate(agent, "greedy", SHORT, 2, resume=journal)
        header, *lines = map(json.loads, journal.read_text().splitlines())
        for line in lines:
            line["agents"] = [
                (p["name"], results.agent_versions[p["name"]]) for p in line["players"]
            ]
            del line["players"]
        journal.write_text("".join(f"{json.dumps(x)}\n" for x in [header | {"version": 1}, *lines]))
        played.clear()

    for agent in (load_agent(file, SHORT), "arena_agents:Wanderer", Nth(0)):
        as_version_1(agent)
        with pytest.raises(ValueError, match="an earlier release"):
            evaluate(agent, "greedy", SHORT, 2, resume=journal)
    as_version_1(file)
    for _ in range(2):
        evaluate(file, "greedy", SHORT, 4, resume=journal)
    assert played == [2, 3]
    as_version_1(file)
    for sample, weights in ((True, 0), (False, 1)):
        with pytest.raises(ValueError, match="has changed since"):
            evaluate(save_weights(file, weights), "greedy", SHORT, 2, sample=sample, resume=journal)


@pytest.mark.parametrize("seed", range(12))
def test_after_any_changes_and_interruptions_a_run_is_refused_or_as_if_unbroken(
    seed, tmp_path, journal, played
):
    rng, file = random.Random(seed), tmp_path / "agent.safetensors"
    makers = [
        lambda k: save_weights(file, k),
        lambda k: load_agent(save_weights(file, k), SHORT),
        lambda k: load_agent(save_weights(file, 0), SHORT, k, sample=True),
        lambda k: scripted_agent("random", SHORT, k),
        lambda k: ("random", "random-v1")[k],
        lambda k: ("arena_agents:Wanderer", "arena_agents:Garbler")[k],
        lambda k: arena_agents.ranker(k - 0.5),
        lambda k: Stutterer(k + 1),
        lambda k: Nth(k, is_stated=False),
        Nth,
    ]
    choices = {
        "agent": [(makers[seed % len(makers)], k) for k in (0, 1)] + [(rng.choice(makers), 0)],
        "against": [(Stutterer, 2), (rng.choice(makers[3:]), 1)][:: rng.choice([1, 1, -1])],
        "deals": [3, 4, 6],
        "retries": [2, 0, 1],
        "on_illegal": ["random", "forfeit", "raise"],
        "seed": [0, 0, 0, 1],
        "rules": [SHORT, SHORT, SHORT.replace(jokers=0)],
        "keep_games": [1, 1, 0],
    }
    settings, saved = {key: values[0] for key, values in choices.items()}, 0

    def run(**more):
        made = {key: settings[key][0](settings[key][1]) for key in ("agent", "against")}
        try:
            results = evaluate(**settings | made | more)
        except AgentFaultError:
            return "a fault"
        return results.to_json(), results[0].margins.tolist(), results[0].worst_games

    def interrupt(*_):
        raise KeyboardInterrupt

    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(2) as threads:
        for _ in range(10):
            played.clear()
            unbroken, needed = run(), len(played)
            try:
                with suppress(KeyboardInterrupt):
                    run(resume=journal, progress=interrupt)
                played.clear()
                assert run(resume=journal, executor=rng.choice([None, threads])) == unbroken
                saved += len(played) < needed
            except ValueError as refusal:
                assert str(journal) in str(refusal)
                journal.unlink()
                assert run(resume=journal) == unbroken
            key = rng.choice([*choices, "agent", "against", "retries", "on_illegal"])
            settings[key] = rng.choice(choices[key])
    is_known = all(
        maker is not makers[8] for maker, _ in (choices["agent"][0], *choices["against"])
    )
    assert saved or not is_known, "it never used a finished deal"


def test_objects_that_differ_under_one_identity_do_not_share_deals(tmp_path):
    class Placed:
        identity = "v1"

        def __init__(self, place):
            self.place = place

        def act(self, view):
            return view.legal_moves()[self.place]

    options = {"rules": Rules(max_turns=4), "deals": 2, "resume": tmp_path / "deals.jsonl"}
    with pytest.raises(ValueError, match="both have the identity 'v1'"):
        evaluate(Placed(0), "greedy", compare=Placed(-1), **options)
    assert evaluate(Placed(0), Placed(0), **options)[0].margin == 0


def test_a_factory_that_was_edited_since_it_was_loaded_is_unknown(tmp_path, monkeypatch):
    def identity():
        return Entrant.of("edited_bot:make", Rules()).identity

    source = "from rummy_training import load_agent as a\nmake = lambda r, _: a('greedy', r)\n"
    (file := tmp_path / "edited_bot.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    first = identity()
    file.write_text(source.replace("greedy", "expert-v2"))
    assert identity() is None
    importlib.reload(sys.modules["edited_bot"])
    assert identity() not in (None, first)


def test_a_models_stated_identity_does_not_hide_its_transform():
    def model(seen):
        return seen[:, :8]

    model.identity = "mine"
    transforms = None, lambda seen: -seen, lambda seen: 2 * seen
    assert len({as_agent(model, "menu", transform=each).identity for each in transforms}) == 3


@pytest.mark.parametrize(
    "words",
    [
        "tournament greedy random --report out --resume out/tournament.json",
        "eval greedy --save-games out --resume out/games.csv",
    ],
)
def test_no_output_replaces_the_finished_deals(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*words.split(), "--deals=2"]) == 1
    assert not list(tmp_path.iterdir())
