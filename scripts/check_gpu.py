"""Train, resume and evaluate with both trainers on a GPU, and print its speed beside the CPU's.

Without CUDA it says so and does nothing. `--device cpu` tries the script itself.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from rummy_training import evaluate, runs, train


def check(trainer: str, device: str, folder: Path, seconds: float) -> float:
    """Return the trainer's decisions a second."""
    train(folder, trainer=trainer, device=device, minutes=seconds / 120, quiet=True)
    before = runs.read_log(folder)[-1]
    train(folder, trainer=trainer, resume=True, minutes=seconds / 60, quiet=True)
    after = runs.read_log(folder)[-1]
    result = evaluate(folder, against="random", deals=200)[0]
    if after["steps"] <= before["steps"]:
        sys.exit(f"{trainer} on {device} did not go on when it was resumed")
    if result.margin_ci[0] <= 0:
        sys.exit(f"{trainer} on {device} did not learn: {result.margin:+.1f} against random")
    return after["steps"] / after["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=30, help="of each of the four runs")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print("Skipped: torch finds no GPU.")
        return
    for trainer in ("selfplay", "sb3"):
        for device in dict.fromkeys([options.device, "cpu"]):
            with TemporaryDirectory() as folder:
                speed = check(trainer, device, Path(folder), options.seconds)
            print(f"{trainer:9} {device:5} {speed:9,.0f} decisions a second", flush=True)


if __name__ == "__main__":
    main()
