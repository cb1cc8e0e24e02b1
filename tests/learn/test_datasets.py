"""`rummy dataset`: what the shards hold is what was played."""

import json
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import rummy_env
from example_runs import margin_after
from rummy_env import Rules
from rummy_training import cli, write_dataset
from rummy_training import datasets as writing
from rummy_training.measure.entrants import enter

SAMPLE = Path(__file__).parents[1] / "samples" / "dataset-1"


def read(folder):
    shards = [dict(np.load(path)) for path in sorted(folder.glob("shard-*.npz"))]
    assert all(shard.pop("format") == 1 for shard in shards)
    return {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}


class Hoarder:
    """Has only `act`. It takes all it can, so its menus run to several pages."""

    def act(self, view):
        assert view.history
        takes = [move for move in view.legal_moves() if move.kind == "take"]
        return max(takes, key=lambda move: move.depth, default=view.legal_moves()[-1])


@pytest.mark.parametrize(
    ("encoding", "rules", "paying"),
    [
        ("planes", Rules(), {}),
        ("menu", Rules(players=3, target=300, max_rounds=2, max_turns=30), {"dense": True}),
        ("full_menu", Rules(players=4, max_turns=3), {"reward": "win"}),
        ("menu", Rules(players=3, target=300, max_rounds=3, max_turns=1), {}),
    ],
)
def test_the_rows_replay_in_the_environment(encoding, rules, paying, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_ROUNDS_A_BLOCK", 3)
    monkeypatch.setattr(writing, "_MATCHES_A_BLOCK", 3)
    agents = ["random", Hoarder()]
    data = read(
        write_dataset(agents, tmp_path, 5, rules=rules, encoding=encoding, hidden=True, **paying)
    )
    assert np.array_equal(data["agents"], (data["episodes"] + data["seats"]) % 2)
    assert (data["moves"] == -1).any() or rules.max_turns != 30, "no page was turned"
    env = rummy_env.env(rules, encoding=encoding, **paying)
    planes = rummy_env.env(rules)
    for episode, seed in enumerate(data["game_seeds"].tolist()):
        env.reset(seed=seed), planes.reset(seed=seed)
        rows = np.flatnonzero(data["episodes"] == episode)
        assert sorted(data["steps"][rows]) == list(range(len(rows)))
        waiting, latest = iter(rows[data["steps"][rows].argsort()]), {}
        paid, early = {}, {}
        for agent in env.agent_iter():
            seen, reward, over, _, _ = env.last()
            if agent in latest:
                paid[latest[agent]] = reward + early.pop(agent, 0)
                assert data["terminals"][latest[agent]] == over
            else:
                early[agent] = reward
            if over:
                env.step(None)
                continue
            row = next(waiting)
            assert latest.get(agent, row - 1) == row - 1
            assert agent == f"player_{data['seats'][row]}"
            assert np.array_equal(data["observations"][row], seen["observation"])
            assert np.array_equal(data["masks"][row], seen["action_mask"])
            assert np.array_equal(data["states"][row], planes.state())
            latest[agent] = row
            env.step(data["actions"][row])
            if data["moves"][row] >= 0:
                planes.step(data["moves"][row])
        assert data["rewards"][rows] == pytest.approx([paid[row] for row in rows], abs=1e-6)
        assert tuple(data["game_scores"][episode]) == tuple(env.game.scores)


def test_a_seed_repeats_the_stored_sample(tmp_path, capsys):
    words = f"dataset expert random --games 2 --encoding menu --hidden --seed 7 --out {tmp_path}"
    assert cli.main(words.split()) == 0
    assert "Wrote 2 games" in capsys.readouterr().out
    ours, stored = read(tmp_path), read(SAMPLE)
    assert {k: v.dtype for k, v in ours.items()} == {k: v.dtype for k, v in stored.items()}
    for name, array in stored.items():
        assert np.array_equal(ours[name], array) or array.dtype == np.float32
        assert np.allclose(ours[name], array, atol=1e-5)
    paths = tmp_path / "dataset.json", SAMPLE.with_name("dataset-1b.json"), SAMPLE / "dataset.json"
    now, later, first = (json.loads(path.read_text()) | {"versions": None} for path in paths)
    for facts in now, later, first:  # a file leaves out the options that came after it
        facts["rules"] = Rules.from_dict(facts["rules"])
    assert now == later
    for agent in now["agents"]:
        del agent["identity"], agent["sampled"]
    assert now == first


def test_a_sampled_network_is_another_agent_and_its_seed_repeats_it(tmp_path):
    network, facts, actions = SAMPLE.with_name("run-selfplay-v1"), [], []
    for name, flags in {"best": [], "drawn": ["--sample"], "again": ["--sample"]}.items():
        words = [str(network), "greedy", "--games=2", f"--out={tmp_path / name}", *flags]
        assert cli.main(["dataset", *words]) == 0
        facts.append(json.loads((tmp_path / name / "dataset.json").read_text())["agents"])
        actions.append(read(tmp_path / name)["actions"].tolist())
    assert actions[0] != actions[1] == actions[2]
    assert [[agent["sampled"] for agent in each] for each in facts[:2]] == [[0, 0], [1, 0]]
    assert facts[0][0]["identity"] == enter([network], Rules())[0].identity
    assert facts[0][0]["identity"] != facts[1][0]["identity"] == facts[2][0]["identity"]


def test_a_shard_opens_with_numpy_alone(tmp_path):
    folder = write_dataset("greedy", tmp_path, 1, hidden=True)
    code = "import sys, numpy; dict(numpy.load(sys.argv[1])); assert 'rummy_env' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, next(folder.glob("*.npz"))], check=True)


def test_memory_does_not_grow_with_the_games(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_ROUNDS_A_BLOCK", 32)
    peaks = []
    for games in (1, 32, 320):
        tracemalloc.start()
        write_dataset("greedy", tmp_path / str(games), games, rules=Rules(max_turns=8))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_shards_and_memory_are_bounded_by_size(tmp_path, monkeypatch):
    options = {"rules": Rules(players=8, target=500, max_rounds=1, max_turns=20), "hidden": True}
    write = partial(write_dataset, "random", games=32, encoding="full_menu", **options)
    whole = read(write(tmp_path / "whole"))
    size = sum(array.nbytes for array in whole.values())
    monkeypatch.setattr(writing, "_SHARD_BYTES", size // 10)
    tracemalloc.start()
    write(tmp_path / "cut")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 2
    shards = [dict(np.load(path)) for path in sorted(tmp_path.glob("cut/*.npz"))]
    assert json.loads((tmp_path / "cut/dataset.json").read_text())["shards"] == len(shards) < 16
    for shard in shards:
        rows = (array for array in shard.values() if array.shape[:1] == shard["seats"].shape)
        assert sum(array.nbytes for array in rows) <= size // 10
        assert len(set(shard["episodes"])) == len(shard["game_seeds"]) == len(shard["game_scores"])
    np.testing.assert_equal(read(tmp_path / "cut"), whole)


def test_a_game_larger_than_a_shard_has_one_to_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHARD_BYTES", 1)
    write_dataset("greedy", tmp_path, 2)
    episodes = [set(np.load(path)["episodes"]) for path in sorted(tmp_path.glob("*.npz"))]
    assert episodes == [{0}, {1}]


def test_a_second_writer_is_refused_before_the_first_has_a_shard(tmp_path):
    refusals = []

    class Intruder:
        def act(self, view):
            if not refusals:
                with pytest.raises(FileExistsError, match="another process") as refusal:
                    write_dataset("greedy", tmp_path / "data", 1)
                refusals.append(refusal)
            return view.legal_moves()[0]

    folder = write_dataset(Intruder(), tmp_path / "data", 1, rules=Rules(max_turns=2))
    assert refusals
    assert sorted(path.name for path in folder.iterdir()) == ["dataset.json", "shard-00000000.npz"]


def test_an_interrupted_dataset_keeps_its_shards_and_says_so(tmp_path, monkeypatch):
    def stop(_, written, __):
        if written == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(writing, "_ROUNDS_A_BLOCK", 2)
    with pytest.raises(KeyboardInterrupt):
        write_dataset("greedy", tmp_path, 10, progress=stop)
    facts, data = json.loads((tmp_path / "dataset.json").read_text()), read(tmp_path)
    assert (facts["complete"], facts["games"], facts["shards"]) == (False, 4, 2)
    assert facts["rows"] == len(data["actions"]) and "states" not in data


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "at least one agent"),
        ("gready", "did you mean 'greedy'"),
        ("greedy --sample", "no probabilities"),
        ("greedy --games 0", "games"),
        ("greedy --encoding menus", "did you mean 'menu'"),
        ("greedy --reward win --dense", "dense"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(words, message, tmp_path, capsys):
    assert cli.main(["dataset", *words.split(), "--out", str(tmp_path / "data")]) == 1
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_a_folder_with_files_is_refused(tmp_path):
    (tmp_path / "dataset.json").write_text("mine")
    with pytest.raises(FileExistsError, match="not empty"):
        write_dataset("greedy", tmp_path, 1)
    assert (tmp_path / "dataset.json").read_text() == "mine"


@pytest.mark.slow
def test_a_clone_of_the_expert_beats_greedy(monkeypatch):
    assert margin_after("clone_expert", "--games 400", monkeypatch) > 5
