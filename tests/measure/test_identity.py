"""Finished deals are used again only for the very agents that played them."""

import json
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import arena_agents
from rummy_env import Rules
from rummy_env.agents import scripted_agent
from rummy_training import AgentFaultError, checkpoint, evaluate, load_agent, tournament
from rummy_training.cli import main
from rummy_training.measure.play import job
from rummy_training.measure.statistics import ratings

SAMPLES = Path(__file__).parents[1] / "samples"
SHORT = Rules(max_turns=4)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(ratings, "_RESAMPLES", 5)
    monkeypatch.setattr(job, "_BATCHED_GAMES", 4)
    monkeypatch.setattr(job, "_GAME_BY_GAME", 4)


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


def reader(rules, seed):
    """A factory whose agent depends on a file."""
    return Nth(int(Path("place.txt").read_text()), is_stated=False)


def test_a_factory_that_states_no_identity_does_not_resume(rummy):
    words = f"eval {__name__}:reader --deals 2 --set max_turns=4 --resume j"
    Path("place.txt").write_text("0")
    assert "will not resume" in rummy(words)[2]
    Path("place.txt").write_text("-1")
    status, out, err = rummy(words)
    assert (status, out) == (1, "") and "nothing shows" in err


def test_fewer_retries_show_the_faults_that_more_had_hidden(journal):
    def run(retries, **more):
        flaky = arena_agents.Garbler(Rules(), 0, times=2)
        return evaluate("greedy", flaky, deals=4, retries=retries, on_illegal="forfeit", **more)

    assert run(3, resume=journal)[0].opponent_forfeits == 0
    resumed = run(0, resume=journal)
    assert resumed[0].opponent_forfeits > 0 and resumed.to_json() == run(0).to_json()


def as_earlier_version(journal, version):
    """Rewrite a file as that version would have, with an identity that nothing gives today."""
    header, *lines = map(json.loads, journal.read_text().splitlines())
    for line in lines:
        line["players"][0]["identity"] = "sha256:0123456789abcdef"
        if version == 1:
            line["agents"] = [(each["name"], each["identity"]) for each in line.pop("players")]
    lines = [header | {"version": version}, *lines]
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.mark.filterwarnings("ignore:.*will not resume")
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kind", ["file", "object", "factory"])
def test_an_outdated_identity_resumes_if_its_first_deals_repeat(
    kind, version, tmp_path, journal, played, monkeypatch
):
    def agent(variant):
        Path("place.txt").write_text(str(-variant))
        file = save_weights(tmp_path / "agent.safetensors", variant)
        return {"file": file, "object": load_agent(file, SHORT), "factory": f"{__name__}:reader"}[
            kind
        ]

    monkeypatch.chdir(tmp_path)
    unbroken = evaluate(agent(0), "greedy", SHORT, 6).to_json()
    evaluate(agent(0), "greedy", SHORT, 4, resume=journal)
    as_earlier_version(journal, version)
    for expected in ([0, 1, 4, 5], [0, 1]):
        played.clear()
        assert evaluate(agent(0), "greedy", SHORT, 6, resume=journal).to_json() == unbroken
        assert played == expected
    before = journal.read_bytes()
    with pytest.raises(ValueError, match="has changed since|nothing shows"):
        evaluate(agent(1), "greedy", SHORT, 6, resume=journal)
    assert journal.read_bytes() == before


def test_a_stated_identity_that_has_changed_is_refused_though_it_plays_alike(journal):
    evaluate(Nth(0), "greedy", SHORT, 2, resume=journal)
    journal.write_text(journal.read_text().replace('"version": 3', '"version": 2'))
    (agent := Nth(0)).identity = "another"
    with pytest.raises(ValueError, match="has changed since"):
        evaluate(agent, "greedy", SHORT, 2, resume=journal)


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
