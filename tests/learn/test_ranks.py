"""Two ranks over gloo on loopback, started with the environment that torchrun gives them."""

import os
import socket
import subprocess
import sys

from rummy_training import checkpoint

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


def run_ranks(words, deaths):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    group["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, str(death), *words, "--set", "device=cpu"],
            env=os.environ | group | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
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


def test_two_ranks_keep_equal_weights_and_resume_after_one_is_killed(tmp_path):
    words = ["train", "--out", str(tmp_path / "run")]
    settings = [word for setting in SETTINGS.split() for word in ("--set", setting)]
    statuses, _, errors = run_ranks(words + settings, deaths=(-1, 5))
    assert statuses == [1, -9], errors
    assert "another rank has stopped" in errors and "Traceback" not in errors
    saved = checkpoint.read_header(tmp_path / "run" / "resume.safetensors")["tally"]["iterations"]
    assert saved > 0

    statuses, (first, second), errors = run_ranks([*words, "--resume"], deaths=(-1, -1))
    assert statuses == [0, 0], errors
    assert int(first[0][0]) == saved + 1
    assert [note[:2] for note in first] == [note[:2] for note in second]
    assert first[0][2] != second[0][2], "each rank plays its own games"
    assert checkpoint.read_header(tmp_path / "run" / "latest.safetensors")["steps"] >= 6000
