"""Train every example, score it, and rewrite the table in docs/results/learning.md.

Each finished run leaves a file in --results and is not repeated, so the script can be stopped and
started again. Name rows to run only those. Delete a file to run it anew.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results" / "learning.md"
HEAD = "| Learner | CPU time | Score (95% interval) |\n|---|---|---|\n"
FORMAT = 2
SEED, DEALS = 1, 256

# Each is a file in examples/ with a function train(seed).
ROWS = {
    "maskable_ppo": "sb3-contrib's MaskablePPO",
    "menu_policy": "SB3's PPO with `MenuPolicy`",
    "torchrl_ppo": "TorchRL's PPO",
    "tianshou_dqn": "Tianshou's DQN",
    "rllib_ppo": "RLlib's PPO",
    "rejax_ppo": "Rejax's PPO, four seeds at once",
    "cleanrl_ppo": "PPO in one file",
    "aec_self_play": "Self-play through the AEC loop",
    "recurrent_self_play": "A GRU on the planes, by self-play on `Batch`",
    "clone_expert": "Imitation of `expert`, from a dataset",
}
NEED_LIBRARIES = "torchrl_ppo", "tianshou_dqn", "rllib_ppo", "rejax_ppo"


def measure(name: str) -> dict:
    """Train one row in this process, and score it."""
    import rummy_training

    sys.path.insert(0, str(ROOT / "examples"))
    train = importlib.import_module(name).train
    started = time.process_time()
    agent = train(SEED)
    seconds = time.process_time() - started
    card = rummy_training.score(agent, deals=DEALS)
    return {"format": FORMAT, "seconds": seconds, "score": card.shown(card.score, card.score_ci)}


def label(name: str) -> str:
    return f"| {ROWS[name]}: [{name}.py](../../examples/{name}.py) |"


def table_line(name: str, run: dict) -> str:
    if run["format"] != FORMAT:
        sys.exit(f"the result of {name} is in another format: delete it")
    return f"{label(name)} {run['seconds']:.0f} s | {run['score']} |"


def rewrite_table(results: Path, page: Path = PAGE) -> str:
    """Replace the rows that have a result. The others stay as they are."""
    before, _, rest = page.read_text(encoding="utf-8").partition(HEAD)
    old, _, after = f"\n{rest}".partition("\n\n")
    lines = []
    for name in ROWS:
        if (path := results / f"{name}.json").exists():
            lines.append(table_line(name, json.loads(path.read_bytes())))
        else:
            lines += [line for line in old.splitlines() if line.startswith(label(name))]
    table = HEAD + "\n".join(lines)
    page.write_text(f"{before}{table}\n\n{after}", encoding="utf-8")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; all by default")
    parser.add_argument("--only", help="run this row in this process, and leave the table")
    parser.add_argument("--results", type=Path, default=ROOT / "runs" / "learning-table")
    parser.add_argument(
        "--libraries-python",
        default=sys.executable,
        help="a Python that has TorchRL, Tianshou, RLlib and Rejax",
    )
    args = parser.parse_args()
    if unknown := {*args.rows, args.only} - {*ROWS, None}:
        parser.error(f"no row is called {', '.join(sorted(unknown))}")
    os.environ.update(OMP_NUM_THREADS="1", RAY_ENABLE_AUTO_CONNECT="0")
    results = args.results.expanduser()
    results.mkdir(parents=True, exist_ok=True)

    if args.only:
        from rummy_env._support.files import write_atomic

        write_atomic(results / f"{args.only}.json", json.dumps(measure(args.only)).encode())
        return
    for name in args.rows or ROWS:
        python = args.libraries_python if name in NEED_LIBRARIES else sys.executable
        if not (results / f"{name}.json").exists():
            subprocess.run([python, __file__, "--only", name, "--results", results], check=True)
    print(rewrite_table(results))


if __name__ == "__main__":
    main()
