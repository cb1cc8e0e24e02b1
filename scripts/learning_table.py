"""Train every example, evaluate it, and rewrite the table in docs/libraries.md.

Each finished run leaves a file in --results and is not repeated, so the script can be stopped and
started again. Name rows, and a --seed, to run only those. Delete a file to run it anew.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "libraries.md"
HEAD = (
    "| Learner | Against | CPU time | Each seed | Points a round (95% interval) |\n"
    "|---|---|---|---|---|\n"
)
FORMAT = 1
DEALS, DEALS_SEED = 2000, 900


class Row(NamedTuple):
    learner: str
    seeds: tuple[int, ...] = (1,)
    against: str = "greedy"
    needs_libraries: bool = False


# Each but train_sb3 is a file in examples/ with a function train(seed).
ROWS = {
    "sb3_ppo": Row("SB3's PPO, every default", (1, 2, 3)),
    "sb3_dqn": Row("SB3's DQN", (1, 2, 3)),
    "maskable_ppo": Row("sb3-contrib's MaskablePPO"),
    "train_sb3": Row("[`rummy train sb3`](training.md#rummy-train-sb3) as it comes", (1, 2, 3)),
    "menu_policy": Row("SB3's PPO with `MenuPolicy`", (1, 2, 3), against="expert"),
    "torchrl_ppo": Row("TorchRL's PPO", needs_libraries=True),
    "tianshou_dqn": Row("Tianshou's DQN", needs_libraries=True),
    "rllib_ppo": Row("RLlib's PPO", needs_libraries=True),
    "cleanrl_ppo": Row("PPO in one file"),
    "aec_self_play": Row("Self-play through the AEC loop"),
    "self_play": Row("Self-play on `Batch`"),
    "clone_expert": Row("Imitation of `expert`, from a dataset"),
}


def measure(name: str, seed: int) -> dict:
    """Train one seed of one row in this process, and evaluate it."""
    import rummy_training
    from rummy_training import cli

    with tempfile.TemporaryDirectory() as folder:
        if name == "train_sb3":
            started, agent = time.process_time(), folder
            if status := cli.main(["train", "sb3", "--set", f"seed={seed}", "--out", folder]):
                sys.exit(status)
        else:
            sys.path.insert(0, str(ROOT / "examples"))
            train = importlib.import_module(name).train
            started = time.process_time()
            agent = train(seed)
        seconds = time.process_time() - started
        evaluation = rummy_training.evaluate(agent, ROWS[name].against, None, DEALS, DEALS_SEED)
    print(f"{name}, seed {seed}: {evaluation[0].margin:+.1f} after {seconds:.0f} s")
    return {"format": FORMAT, "seconds": seconds, "margins": evaluation[0].margins.tolist()}


def label(name: str) -> str:
    example = "" if name == "train_sb3" else f": [{name}.py](../examples/{name}.py)"
    return f"| {ROWS[name].learner}{example} |"


def table_line(name: str, runs: list[dict]) -> str:
    import numpy as np

    from rummy_training.experiments.intervals import method_interval

    if any(run["format"] != FORMAT for run in runs):
        sys.exit(f"the results of {name} are in another format: delete them")
    margins = np.array([run["margins"] for run in runs])
    low, high = method_interval(margins)
    cells = [
        f"`{ROWS[name].against}`",
        f"{np.mean([run['seconds'] for run in runs]):.0f} s",
        ", ".join(f"{margin:+.1f}" for margin in margins.mean(axis=1)) if len(runs) > 1 else "",
        f"{margins.mean():+.1f} ({low:+.1f} to {high:+.1f})",
    ]
    return f"{label(name)} {' | '.join(cells)} |"


def rewrite_table(results: Path, page: Path = PAGE) -> str:
    """Replace the rows whose every seed has a result. The others stay as they are."""
    before, _, rest = page.read_text(encoding="utf-8").partition(HEAD)
    old, _, after = f"\n{rest}".partition("\n\n")
    lines = []
    for name, row in ROWS.items():
        paths = [results / f"{name}-{seed}.json" for seed in row.seeds]
        if all(path.exists() for path in paths):
            lines.append(table_line(name, [json.loads(path.read_bytes()) for path in paths]))
        else:
            lines += [line for line in old.splitlines() if line.startswith(label(name))]
    table = HEAD + "\n".join(lines)
    page.write_text(f"{before}{table}\n\n{after}", encoding="utf-8")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; all by default")
    parser.add_argument("--seed", type=int, help="run this seed of one row, and leave the table")
    parser.add_argument("--results", type=Path, default=ROOT / "runs" / "learning-table")
    parser.add_argument(
        "--libraries-python",
        default=sys.executable,
        help="a Python that has TorchRL, Tianshou and RLlib",
    )
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no row is called {', '.join(sorted(unknown))}")
    if args.seed is not None and len(args.rows) != 1:
        parser.error("--seed needs exactly one row")
    os.environ.update(OMP_NUM_THREADS="1", RAY_ENABLE_AUTO_CONNECT="0")
    results = args.results.expanduser()
    results.mkdir(parents=True, exist_ok=True)

    if args.seed is not None:
        from rummy_env.files import write_atomic

        path = results / f"{args.rows[0]}-{args.seed}.json"
        if path.exists():
            print(f"{path} exists; delete it to run it anew")
        else:
            write_atomic(path, json.dumps(measure(args.rows[0], args.seed)).encode())
        return
    for name in args.rows or ROWS:
        python = args.libraries_python if ROWS[name].needs_libraries else sys.executable
        for seed in ROWS[name].seeds:
            if not (results / f"{name}-{seed}.json").exists():
                command = [python, __file__, name, "--seed", str(seed), "--results", str(results)]
                subprocess.run(command, check=True)
    print(rewrite_table(results))


if __name__ == "__main__":
    main()
