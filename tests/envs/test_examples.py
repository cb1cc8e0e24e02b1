"""Each example runs, and each learner learns. Those for other libraries: other_libraries.py."""

import json
import runpy
from pathlib import Path

import pytest

from example_runs import EXAMPLES, margin_after, run_example
from rummy_env import Rules
from rummy_training import evaluate

TESTS = Path(__file__).parents[1]
RUNS = {
    "aec_loop": ("", "player_2 scored"),
    "batch_search": ("", "take 4"),
    "house_rules": ("", "totals"),
    "own_agent": ("--deals 5", "against greedy"),
    "recurrent_ppo": ("--steps 1 --deals 2", "adapt-v1"),
    "recurrent_self_play": ("--steps 1 --deals 2", "recurrent.onnx (inputs: planes (declared)"),
    "sb3_ppo": ("--steps 1 --deals 5", "test-v1"),  # its defaults need minutes to learn
    "text_agent": ("", "against greedy"),
}
# A short budget, and the margin against greedy that it must pass. Random play gets about -65.
LEARNERS = {
    "aec_self_play": ("--steps 30000", 0),
    "cleanrl_ppo": ("--steps 50000", 0),
    "maskable_ppo": ("--steps 30000", 0),
    "sb3_dqn": ("--steps 40000", 0),
}


def slow_but(names, quick):
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in names]


def test_none_is_left_out():
    tests = "".join(path.read_text(encoding="utf-8") for path in TESTS.glob("*/*.py"))
    pages = "".join(path.read_text(encoding="utf-8") for path in TESTS.parent.glob("docs/*/*.md"))
    for path in EXAMPLES.glob("*.py"):
        assert f'"{path.stem}"' in tests or path.name in tests
        assert f"examples/{path.name}" in pages


@pytest.mark.parametrize(
    "name", slow_but(RUNS, RUNS.keys() - {"sb3_ppo", "recurrent_ppo", "recurrent_self_play"})
)
def test_example(name, tmp_path, monkeypatch, capsys):
    arguments, expected = RUNS[name]
    monkeypatch.chdir(tmp_path)
    run_example(name, arguments, monkeypatch)
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("name", slow_but(LEARNERS, {"aec_self_play"}))
def test_learner_learns(name, monkeypatch, capsys):
    arguments, least = LEARNERS[name]
    assert margin_after(name, arguments, monkeypatch) > least
    assert "against test-v1" in capsys.readouterr().out


def test_the_table_takes_finished_rows_and_keeps_the_others(tmp_path):
    script = runpy.run_path(str(TESTS.parent / "scripts" / "learning_table.py"))
    rows = "".join(f"{script['label'](name)} old |\n" for name in ("menu_policy", "aec_self_play"))
    page, before = tmp_path / "page.md", f"Above\n\n{script['HEAD']}{rows}\nBelow\n\nEnd\n"
    page.write_text(before, encoding="utf-8")
    (tmp_path / "aec_self_play.json").write_text(
        json.dumps({"format": 2, "seconds": 7, "score": "+2"})
    )
    script["rewrite_table"](tmp_path, page)
    pairs = zip(before.splitlines(), page.read_text(encoding="utf-8").splitlines(), strict=True)
    (changed,) = [new for old, new in pairs if new != old]
    assert changed.endswith("self_play.py) | 7 s | +2 |")


def test_the_table_knows_every_row_of_its_page():
    script = runpy.run_path(str(TESTS.parent / "scripts" / "learning_table.py"))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert all(script["label"](name) in page for name in script["ROWS"])


def test_the_text_agents_bad_answers_are_retried_and_counted():
    example = runpy.run_path(str(EXAMPLES / "text_agent.py"))
    agent = example["TextAgent"](example["reply"])
    (result,) = evaluate(agent, "greedy", Rules(max_turns=6), 2, retries=1, on_illegal="forfeit")
    assert result.retried > 0 == result.forfeits
