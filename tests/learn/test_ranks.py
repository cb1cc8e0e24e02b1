"""Two ranks over gloo on loopback, started with the environment that torchrun gives them."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch

from rummy_training import checkpoint
from rummy_training.learn import distributed

# Runs the command, notes this rank's weights after each iteration, and can die at one.
RANK = """
import hashlib, os, signal, sys
from rummy_training.cli import main
from rummy_training.learn.train import Learner

iterate = Learner.iterate

def noted(learner):
    if learner.tally.iterations == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    terms = iterate(learner)
    weights = b"".join(w.detach().numpy().tobytes() for w in learner.network.parameters())
    digest = hashlib.sha1(weights).hexdigest()
    print("rank", learner.tally.iterations, digest, terms["entropy"], flush=True)
    return terms

Learner.iterate = noted
sys.exit(main(sys.argv[2:]))
"""
SETTINGS = "steps=6000 games=32 rollout=16 evaluations=4 evaluation_deals=4 threads=1"


SAMPLE = Path(__file__).parents[1] / "samples" / "run-selfplay-v1" / "best.safetensors"


def run_ranks(disks, words, deaths):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    group["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, str(death), *words, "--set", "device=cpu"],
            env=os.environ | group | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
            cwd=disks / str(rank),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank, death in enumerate(deaths)
    ]
    try:
        outputs = [rank.communicate(timeout=600) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    notes = [
        [line.split()[1:] for line in out.splitlines() if line.startswith("rank")]
        for out, _ in outputs
    ]
    return [rank.returncode for rank in ranks], notes, outputs[0][1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_two_ranks_keep_equal_weights_and_resume_after_one_is_killed(tmp_path):
    # Each works in a folder of its own, and only rank 0 has the opponent and the baseline.
    for rank in "01":
        (tmp_path / rank).mkdir()
    shutil.copy(SAMPLE, tmp_path / "0")
    words = ["train", "--out", "run"]
    words += [f"--set={key}=[{SAMPLE.name}]" for key in ("opponents", "baselines")]
    settings = [word for setting in SETTINGS.split() for word in ("--set", setting)]
    statuses, _, errors = run_ranks(tmp_path, words + settings, deaths=(-1, 5))
    assert statuses == [1, -9], errors
    assert "another rank has stopped" in errors and "Traceback" not in errors
    saved = checkpoint.read_header(tmp_path / "0/run/resume.safetensors")["tally"]["iterations"]
    assert saved > 0

    statuses, (first, second), errors = run_ranks(tmp_path, [*words, "--resume"], deaths=(-1, -1))
    assert statuses == [0, 0], errors
    assert int(first[0][0]) == saved + 1
    assert [note[:2] for note in first] == [note[:2] for note in second]
    assert first[0][2] != second[0][2], "each rank plays its own games"
    assert 6000 <= checkpoint.read_header(tmp_path / "0/run/latest.safetensors")["steps"] <= 6300
    assert list((tmp_path / "1").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "gpus", "has_nccl", "devices", "backend"),
    [
        ("cuda", 2, True, ["cuda:0", "cuda:1"], "nccl"),
        ("cuda", 1, True, ["cuda:0", "cuda:0"], "gloo"),
        ("cuda", 2, False, ["cuda:0", "cuda:1"], "gloo"),
        ("auto", 2, True, ["cpu", "cpu"], "gloo"),
        ("cpu", 1, False, ["cpu", "cpu"], "gloo"),
    ],
)
def test_nccl_needs_a_gpu_for_each_rank(monkeypatch, name, gpus, has_nccl, devices, backend):
    """CUDA and the other rank are mocked."""
    group = mock.Mock(is_nccl_available=lambda: has_nccl, get_world_size=lambda: 2)
    monkeypatch.setattr(distributed, "distributed", group)
    cuda = mock.Mock(is_available=lambda: True, device_count=lambda: gpus)
    faked = mock.Mock(cuda=cuda, tensor=torch.tensor, float64=torch.float64)
    faked.zeros = lambda _, device: mock.Mock(device=device)
    monkeypatch.setattr(distributed, "torch", faked)
    monkeypatch.setenv("WORLD_SIZE", "2")
    votes, chosen = [], []
    group.all_reduce = lambda tensor, group: votes.append(tensor.item()) or tensor.add_(votes[0])
    for rank in (1, 0):
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        with distributed.join_ranks() as ranks:
            ranks.use_device(name)
        chosen.insert(0, ranks.device)
    assert chosen == devices
    assert group.init_process_group.call_args_list == [mock.call("gloo")] * 2
    assert group.new_group.call_args_list == [mock.call(backend="nccl")] * 2 * (backend == "nccl")
