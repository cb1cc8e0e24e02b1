"""What a release stored still opens, whole. If one of these fails, mend the code."""

import json
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pinned_files as files
import pinned_play as play
import pytest
from pins import ARRAYS, HERE, PINS, SAMPLES, stored
from sb3_contrib import MaskablePPO

import rummy_env
from rummy_env import Game, Rules
from rummy_env.record import load_game
from rummy_training import Card, checkpoint, load_agent, load_positions, run_files, runs


@pytest.fixture(params=[name for name in PINS if "files" in PINS[name]])
def release(request, tmp_path, monkeypatch):
    """A release, with a copy of its files as the working folder."""
    monkeypatch.chdir(shutil.copytree(HERE / request.param / "files", tmp_path / "files"))
    return request.param


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, part in parts for k, v in leaves(part, (*path, key)).items()}


def assert_holds(now, released):
    """Every key is still there, and every figure. Versions, notes and resampling may differ.

    So may an SB3 model's identity, which once hashed its code too.
    """
    now, released = leaves(now | {"notes": []}), leaves(released | {"notes": []})
    assert released.keys() <= now.keys()
    for path, value in released.items():
        if isinstance(value, str) and value.startswith("seeds/"):
            value = str(Path(value))  # a folder's name has this system's separator
        is_rehashed = "identit" in str(path) and str(value).startswith("sha256:")
        if not (is_rehashed or any("version" in str(key) or key == "rating_ci" for key in path)):
            assert now[path] == pytest.approx(value, abs=1e-3), path


@pytest.mark.parametrize("name", PINS)
def test_no_sample_has_changed(name):
    assert PINS[name]["samples"].items() <= files.hashes(SAMPLES).items()
    assert PINS[name].get("files", {}) == files.hashes(HERE / name / "files")


def test_the_shared_samples_open():
    for name in {name for pins in PINS.values() for name in pins["samples"]}:
        path = SAMPLES / name
        if name.startswith("record"):
            assert [str(move) for move in load_game(path).moves] == read_json(path)["moves"]
        elif path.suffix == ".safetensors" and path.stem != "resume":
            rules = Rules.from_dict(checkpoint.read_header(path)["rules"])
            view = next(play.positions(rules, 1))
            assert load_agent(path, rules).act(view) in view.legal_moves()
    assert run_files.read_facts(SAMPLES / "run-selfplay-v1")["kind"] == "selfplay"
    assert [row["steps"] for row in runs.read_log(SAMPLES / "run-selfplay-v1")] == [1239, 2064]


def test_the_first_releases_zip_plays_and_learns_on():
    path = HERE / "7cf76ba" / "cards.zip"
    chances, values = load_agent(f"sb3:{path}").evaluate_batch(*play.zip_inputs())
    np.testing.assert_allclose(chances, ARRAYS["zip/chances"], atol=1e-5)
    np.testing.assert_allclose(values, ARRAYS["zip/values"], atol=1e-5)
    model = MaskablePPO.load(path, env=rummy_env.sb3_vec_env(4))
    before = model.num_timesteps
    assert model.learn(128, reset_num_timesteps=False).num_timesteps == before + 128


def test_a_record_plays_to_its_end(release):
    game = load_game("record.json")
    assert game.is_over
    assert_holds(json.loads(game.to_json()), read_json("record.json"))


def test_checkpoints_and_zips_give_the_same_outputs(release):
    now, released = files.network_outputs(), stored(f"{release}/")
    assert now.keys() == released.keys()
    for name, array in released.items():
        np.testing.assert_allclose(now[name], array, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", files.ZIPS)
def test_a_zip_learns_on(release, name):
    algorithm, _, encoding, _ = files.ZIPS[name]
    model = algorithm.load(name, env=rummy_env.sb3_vec_env(4, encoding=encoding), n_epochs=1)
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128


@pytest.mark.parametrize("name", files.RUNS)
def test_a_run_resumes(release, name):
    folders = [path.parent for path in Path(name).rglob("run.json")]
    logs = [runs.read_log(folder) for folder in folders]
    given = {key: value for key, value in files.RUNS[name].items() if key in ("trainer", "seeds")}
    steps = int(max(log[-1]["steps"] for log in logs)) + 40
    files.train(name, resume=True, quiet=True, steps=steps, **given)
    for folder, before in zip(folders, logs, strict=True):
        after = runs.read_log(folder)
        assert all(old.items() <= new.items() for old, new in zip(before, after, strict=False))
        saved = checkpoint.read_header(folder / "latest.safetensors")["steps"]
        assert before[-1]["steps"] < saved == after[-1]["steps"] < 2 * steps


@pytest.mark.parametrize("name", files.RESULTS)
def test_a_journal_gives_the_stored_results(release, name):
    now, released = (
        json.loads(files.RESULTS[name](f"{name}.jsonl").to_json()),
        read_json(f"{name}.json"),
    )
    # These stored intervals were too narrow: one left the seeds out, and one had few deals.
    if part := {"comparison": "differences", "tournament": "ratings"}.get(name):
        for new, old in zip(now[part], released[part], strict=True):
            for key in [key for key in old if key.endswith("_ci")]:
                low, high = old.pop(key)
                assert new[key][0] <= low + 1e-3 and new[key][1] >= high - 1e-3
    assert_holds(now, released)


def test_a_journals_deals_are_not_played_again(release):
    header, *lines = map(json.loads, Path("evaluation.jsonl").read_text().splitlines())
    lines = [line | {"wins": [[0.5, 0.5]] * len(line["wins"])} for line in lines]
    Path("drawn.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in [header, *lines]))
    evaluation = files.RESULTS["evaluation"]("drawn.jsonl")
    assert {each.win_rate for each in (*evaluation.results, *evaluation.compared)} == {0.5}


def test_a_dataset_replays_and_is_written_alike(release):
    description, again = read_json("dataset/dataset.json"), files.write_dataset("again")
    assert_holds(read_json(again / "dataset.json"), description)
    shard, now = (dict(np.load(f"{each}/shard-00000000.npz")) for each in ("dataset", "again"))
    for name, array in shard.items():
        np.testing.assert_array_equal(now[name], array, name, strict=True)
    game = Game(Rules.from_dict(description["rules"]), int(shard["game_seeds"][0]))
    rows = shard["episodes"] == 0
    for action in shard["moves"][rows][shard["steps"][rows].argsort()]:
        game.play(game.move(int(action)))
    assert game.is_over
    assert list(game.scores) == shard["game_scores"][0].tolist()


def test_a_benchmark_has_the_same_keys(release):
    files.write_bench("again")
    now, released = (read_json(f"{folder}/bench.json") for folder in ("again", "bench"))
    assert released.keys() <= now.keys()
    assert released["measurements"][0].keys() <= now["measurements"][0].keys()


# The formats that ad681b6 was the first to write.
since_cards = pytest.mark.parametrize("release", ["ad681b6"], indirect=True)


@since_cards
@pytest.mark.parametrize("name", ["card.json", "positions-card.json"])
def test_a_card_opens_whole(release, name):
    card = Card.from_json(Path(name).read_text(encoding="utf-8"))
    assert_holds(json.loads(card.to_json()), read_json(name))


@since_cards
def test_a_scores_journals_give_the_stored_card(release):
    now, released = files.score_card("card-journals"), read_json("card.json")
    assert now.score == pytest.approx(released["score"], abs=1e-3)
    assert [seed.identity for seed in now.seeds] == [seed["identity"] for seed in released["seeds"]]


@since_cards
def test_a_set_of_positions_opens(release):
    (position,), (stored,) = (
        load_positions("positions.json"),
        read_json("positions.json")["positions"],
    )
    assert set(position.losses) == set(position.view.legal_moves())
    assert sorted(position.losses.values()) == pytest.approx(sorted(stored["losses"].values()))


@since_cards
def test_a_review_has_the_same_keys_and_with_its_guide_the_same_prices(release, monkeypatch):
    module = import_module("rummy_training.play.review")
    monkeypatch.setattr(module, "Pricer", partial(module.Pricer, guide="champion-v2"))
    now, released = json.loads(files.review().to_json()), read_json("review.json")
    assert leaves(released).keys() <= leaves(now).keys()
    assert now["total_loss"] == pytest.approx(released["total_loss"], abs=0.05)
