"""Install the project as users would, into clean environments, and use it outside the checkout.

The git URL installs what is committed; the wheel, built by way of an sdist, the working tree.
"""

import argparse
import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]

EPISODE = """
import sys, gymnasium, rummy_env
assert rummy_env.__file__.startswith(sys.prefix), rummy_env.__file__
env = rummy_env.env(rules="match300", render_mode="rgb_array")
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
assert env.render().ndim == 3
gymnasium.make("rummy_env/Rummy-v0").reset(seed=0)
"""

CROWD = """
import multiprocessing, sys
from rummy_env import Batch
from rummy_env.batch.kernels import step_games

def play(barrier, reports):
    barrier.wait()
    batch = Batch(num_games=1024, threads=2)
    for _ in range(50):
        batch.step(batch.sample_actions())
    reports.put((len(step_games.stats.cache_misses), hash(tuple(batch.observations.sum(axis=0)))))

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    barrier, reports = context.Barrier(16), context.Queue()
    for _ in range(16):
        context.Process(target=play, args=(barrier, reports), daemon=True).start()
    compiled, outcomes = zip(*(reports.get(timeout=900) for _ in range(16)))
    assert sum(compiled) == 1 and len(set(outcomes)) == 1, (compiled, outcomes)
    print("  one of 16 compiled, into", step_games.stats.cache_path)
"""


def run(folder: Path, program: str, *arguments: object, status: int = 0, **extra: str) -> str:
    command = [str(folder / "venv" / "bin" / program), *map(str, arguments)]
    print("$", program, *(word.splitlines()[-1] for word in command[1:]), flush=True)
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "DISPLAY")}
    done = subprocess.run(
        command, cwd=folder, env=variables | extra, capture_output=True, text=True
    )
    if done.returncode != status:
        sys.exit(f"{done.stdout}{done.stderr}\nIt ended with {done.returncode}, not {status}.")
    return done.stderr if status else done.stdout


def evaluate(folder: Path, agent: str) -> None:
    text = run(folder, "rummy", "eval", agent, "--against", "random", "--deals", 50, "--json")
    print("  margin", json.loads(text)["results"][0]["margin"])


def cold_and_read_only(folder: Path) -> None:
    """Sixteen workers at once, each time with an empty cache. Root can write in any case."""
    (package,) = folder.glob("venv/lib/*/site-packages/rummy_env")
    (folder / "crowd.py").write_text(CROWD)
    subprocess.run(["chmod", "-R", "a-w", package], check=True)
    for method in "fork", "spawn":
        for cached in list(package.rglob("*.nb[ic]")):
            cached.unlink()
        home = str(folder / method)
        print(run(folder, "python", "crowd.py", method, HOME=home, XDG_CACHE_HOME=home), end="")
    subprocess.run(["chmod", "-R", "u+w", package], check=True)


def without_training(folder: Path) -> None:
    run(folder, "python", "-c", EPISODE)
    evaluate(folder, "greedy")
    evaluate(folder, "champion")
    evaluate(folder, "champion-v2")
    run(folder, "rummy", "bench", "--only", "ways", "--seconds", 0.01, "--report", "bench")
    advice = run(folder, "rummy", "train", status=1)
    if "[train]" not in advice or "Traceback" in advice:
        sys.exit(f"`rummy train` should say what to install, but said: {advice}")


def with_training(folder: Path) -> None:
    for name, command in {"ppo": ["train"], "sb3": ["train", "sb3"]}.items():
        run(folder, "rummy", *command, "--minutes", 0.05, "--out", name, "--overwrite")
        evaluate(folder, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", default="torch", help="the requirement for torch")
    torch = parser.parse_args().torch
    with TemporaryDirectory() as name:
        folder = Path(name)
        build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", name, str(ROOT)]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        (wheel,) = folder.glob("*.whl")
        venv.create(folder / "venv", with_pip=True)
        run(folder, "pip", "install", wheel)
        cold_and_read_only(folder)
        without_training(folder)
        run(folder, "pip", "install", f"{wheel}[train]", torch)
        with_training(folder)
        run(folder, "pip", "uninstall", "--yes", "rummy-env")
        run(folder, "pip", "install", f"rummy-env[train] @ git+file://localhost{ROOT.resolve()}")
        run(folder, "python", "-c", EPISODE)
        with_training(folder)
    print("The wheel, with and without [train], and the git URL all work.")


if __name__ == "__main__":
    main()
