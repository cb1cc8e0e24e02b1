"""Train, resume and evaluate both trainers and GridPolicy on a GPU, and time them beside the CPU.

Without CUDA it says so and does nothing. `--device cpu` tries the script itself.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from rummy_training import evaluate, runs, train

LEARNERS = {"selfplay": ("selfplay", None), "sb3": ("sb3", None), "GridPolicy": ("sb3", "sb3-grid")}


def check(name: str, device: str, folder: Path, seconds: float) -> float:
    """Return the trainer's decisions a second."""
    trainer, config = LEARNERS[name]
    train(folder, trainer=trainer, config=config, device=device, minutes=seconds / 120, quiet=True)
    before = runs.read_log(folder)[-1]
    train(folder, trainer=trainer, resume=True, minutes=seconds / 60, quiet=True)
    after = runs.read_log(folder)[-1]
    result = evaluate(folder, against="random", deals=200)[0]
    if after["steps"] <= before["steps"]:
        sys.exit(f"{name} on {device} did not go on when it was resumed")
    if result.margin_ci[0] <= 0:
        sys.exit(f"{name} on {device} did not learn: {result.margin:+.1f} against random")
    return after["steps"] / after["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=30, help="of each run")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print("Skipped: torch finds no GPU.")
        return
    for name in LEARNERS:
        for device in dict.fromkeys([options.device, "cpu"]):
            with TemporaryDirectory() as folder:
                speed = check(name, device, Path(folder), options.seconds)
            print(f"{name:10} {device:5} {speed:9,.0f} decisions a second", flush=True)


if __name__ == "__main__":
    main()
