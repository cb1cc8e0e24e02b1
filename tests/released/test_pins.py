"""What has been released still works. If one of these fails, mend the code and not the pin."""

import hashlib
import importlib
import json
from pathlib import Path

import numpy as np
import pins
import pytest
from sb3_contrib import MaskablePPO

import rummy_env
from rummy_env import Rules
from rummy_env.record import load_game
from rummy_training import checkpoint, load_agent, runs

FOLDER = Path(__file__).with_name("7cf76ba")
SAMPLES = Path(__file__).parents[1] / "samples"
PINS = json.loads((FOLDER / "pins.json").read_text())
ARRAYS = dict(np.load(FOLDER / "arrays.npz"))


def takes_every_call_of(released, now):
    """Whether each call that suited the `released` parameters means the same with `now`."""
    kinds = {name: kind for name, kind, _ in now}
    defaults = {name: default for name, _, default in now}
    for place, (name, kind, default) in enumerate(released):
        if kind.startswith("VAR_"):
            if kind not in kinds.values():
                return False
            continue
        if name not in kinds or default not in ("required", defaults[name]):
            return False
        if kind != "KEYWORD_ONLY" and [each[:2] for each in now[place:][:1]] != [[name, kind]]:
            return False
    known = {name for name, _, _ in released}
    added = [(kind, default) for name, kind, default in now if name not in known]
    return all(kind.startswith("VAR_") or default != "required" for kind, default in added)


def test_the_comparison_of_signatures_can_fail():
    def compare(released, now):
        return takes_every_call_of(pins.parameters(released), pins.parameters(now))

    assert compare(lambda a, b=1: 0, lambda a, b=1, *, c=2: 0)
    for now in (lambda a, c=2, b=1: 0, lambda a, b=2: 0, lambda a: 0, lambda a, b=1, *, c: 0):
        assert not compare(lambda a, b=1: 0, now)


def test_names_and_signatures():
    assert len(PINS["names"]) > 200
    found = {name: pins.find(name) for name in PINS["names"]}
    assert [
        name
        for name, released in PINS["names"].items()
        if released and not takes_every_call_of(released, pins.parameters(found[name]))
    ] == []
    assert {"Batch", "Game", "env", "spec"} <= set(importlib.import_module("rummy_env").__all__)


@pytest.mark.parametrize("command", PINS["flags"])
def test_flags(command):
    assert set(PINS["flags"][command]) <= set(pins.flags(command))


@pytest.mark.parametrize("play", pins.PLAYS)
def test_observations_masks_states_and_rewards(play):
    for table, rules in pins.TABLES.items():
        assert pins.digest(pins.PLAYS[play](rules)) == PINS["digests"][f"{play}/{table}"], table


def test_version_1_features():
    for table, rules in pins.TABLES.items():
        arrays = pins.feature_arrays(rules)
        prefix = f"features/{table}/"
        for key in (key for key in ARRAYS if key.startswith(prefix)):
            np.testing.assert_array_equal(arrays[key.removeprefix(prefix)], ARRAYS[key], key)


@pytest.mark.parametrize("name", pins.POSITIONS)
def test_moves(name):
    for table, rules in pins.TABLES.items():
        differs = pins.moves(name, rules)[2] != ARRAYS[f"moves/{name}/{table}"]
        if name == "champion":
            differs &= ~ARRAYS[f"ties/{table}"]
        assert not differs.any(), table


def test_evaluations():
    assert pins.evaluations() == PINS["evaluations"]


def test_an_sb3_zip_with_the_cards_policy():
    chances, values = load_agent(f"sb3:{FOLDER / 'cards.zip'}").evaluate_batch(*pins.zip_inputs())
    np.testing.assert_allclose(chances, ARRAYS["zip/chances"], atol=1e-5)
    np.testing.assert_allclose(values, ARRAYS["zip/values"], atol=1e-5)
    model = MaskablePPO.load(FOLDER / "cards.zip", env=rummy_env.sb3_vec_env(4))
    before = model.num_timesteps
    assert model.learn(128, reset_num_timesteps=False).num_timesteps == before + 128


def test_stored_samples_are_unchanged_and_open():
    for name, stored in PINS["samples"].items():
        path = SAMPLES / name
        assert hashlib.sha256(path.read_bytes()).hexdigest() == stored, name
        if name.startswith("record"):
            moves = json.loads(path.read_text())["moves"]
            assert [str(move) for move in load_game(path).moves] == moves
        elif path.suffix == ".safetensors" and path.stem != "resume":
            rules = Rules.from_dict(checkpoint.read_header(path)["rules"])
            view = next(pins.positions(rules, 1))
            assert load_agent(path, rules).act(view) in view.legal_moves()
    assert runs.read_facts(SAMPLES / "run-selfplay-v1")["kind"] == "selfplay"
    assert [row["steps"] for row in runs.read_log(SAMPLES / "run-selfplay-v1")] == [1239, 2064]
