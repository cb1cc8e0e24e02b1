import sys

import pytest

from rummy_env import Game, Rules
from rummy_training import cli, load_agent, loading


@pytest.mark.parametrize(
    "name",
    [
        "random",
        "greedy",
        "expert",
        "expert-v1",
        "search@40",
        "search@8:greedy",
        "arena_agents:Wanderer",
    ],
)
def test_a_name_gives_an_agent_that_plays(name):
    rules = Rules(players=3)
    game = Game(rules, seed=1)
    assert load_agent(name, rules, seed=2).act(game.view(0)) in game.legal_moves()


def test_a_module_in_the_working_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "my_own_bot.py").write_text("from arena_agents import Wanderer as make\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    assert type(load_agent("my_own_bot:make")).__name__ == "Wanderer"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("exprt", "did you mean 'expert'"),
        ("", "unknown agent ''"),
        ("expert-v9", "expert-v9"),
        ("champion-v9", "did you mean 'champion-v3'"),
        ("champon", "did you mean 'champion'"),
        ("search@many", "many"),
        ("search:nobody", "unknown agent 'nobody'"),
        ("search:arena_agents:Wanderer", "no act_batch"),
        ("runs/none", "no checkpoint or run folder at runs.none"),
        ("none.safetensors", "no checkpoint"),
        ("sb3:none.zip", "no SB3 model at none.zip"),
        ("no_such_module:make", "No module named 'no_such_module'"),
        ("arena_agents:missing", "no attribute 'missing'"),
        ("arena_agents:nothing", "no act"),
        (3, "text or a path"),
    ],
)
def test_a_bad_name_is_explained(name, cause):
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        load_agent(name, Rules())


def test_a_zip_is_not_unpickled_unasked(tmp_path):
    (tmp_path / "model.zip").write_bytes(b"")
    with pytest.raises(ValueError, match="sb3:"):
        load_agent(tmp_path / "model.zip")


@pytest.mark.parametrize(
    ("settings", "given"),
    [
        (',stop=["END"]', {"stop": ["END"]}),
        (', stop = ["a,", "b"] , seed=1', {"stop": ["a,", "b"], "seed": 1}),
        (',extra_body={"top_k": 5, "A": true}', {"extra_body": {"top_k": 5, "A": True}}),
        (',user=Ann,logprobs=True,stop="1, 2"', {"user": "Ann", "logprobs": True, "stop": "1, 2"}),
    ],
)
def test_a_language_models_settings_reach_it_as_typed(settings, given, monkeypatch):
    made = []
    monkeypatch.setattr(loading, "ChatModel", lambda *a, **k: made.append((a, k)) or str)
    agent = load_agent(f"llm:org/m:8b{settings},timeout=5")
    assert made == [(("org/m:8b",), given | {"timeout": 5})]
    assert agent.name == f"llm:org/m:8b{settings}"


@pytest.mark.parametrize(
    "settings",
    [
        "SECRET",
        "stop=[SECRET]",
        'stop=["SECRET"]x',
        "user=SECRET,user=b",
        'extra_headers={"api-key": "SECRET"}',
        'extra_query={"key": "SECRET"}',
        "base_url=http://SECRET",
    ],
)
def test_bad_settings_are_refused_without_being_shown(settings):
    with pytest.raises(ValueError, match=r"settings follow|not JSON|into results") as refusal:
        load_agent(f"llm:m,{settings}")
    assert "SECRET" not in str(refusal.value)


def test_llm_names_a_model_even_beside_a_script_called_llm(tmp_path, monkeypatch):
    (tmp_path / "llm.py").write_text("raise SystemExit('the script was run')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(loading, "ChatModel", lambda model: str)
    assert load_agent("llm:make").name == "llm:make"


def test_a_factory_whose_file_has_changed_does_not_resume(tmp_path, monkeypatch, capsys):
    (tmp_path / "reading_bot.py").write_text(
        "import pathlib\n"
        "def make(rules, seed):\n"
        "    place = int(pathlib.Path('place.txt').read_text())\n"
        "    return lambda view: view.legal_moves()[place]\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for place in ("0", "-1"):
        (tmp_path / "place.txt").write_text(place)
        capsys.readouterr()
        status = cli.main(["eval", "reading_bot:make", "--deals=2", "--workers=1", "--resume=j"])
    assert status != 0 and "identity" in capsys.readouterr().err
