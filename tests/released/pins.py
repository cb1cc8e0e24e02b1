"""Each release's folder holds `pins.json`, `arrays.npz` and files that the release wrote.

Run at a release, `python pins.py FOLDER` writes them. It leaves out the play that an earlier
release has pinned. Stored pins are never rewritten.
"""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np
import pinned_benchmark
import pinned_flags
import pinned_play as play

HERE = Path(__file__).resolve().parent
SAMPLES = HERE.parent / "samples"
PINS = {path.parent.name: json.loads(path.read_text()) for path in sorted(HERE.glob("*/pins.json"))}
DIGESTS = {key: value for pins in PINS.values() for key, value in pins["digests"].items()}
# In each of these, a tied round paid 1e-8 or so. These are ad681b6's digests with that set to 0.
DIGESTS |= {
    "batch/match300": "02afa8e606876be772a0",
    "batch/match500": "919b9343fcc83fd39d18",
    "batch/six": "72e4b18588acc39b2718",
    "one seat/round": "04fe595d3968726a9c69",
    "one seat/match300": "cbd074412c859d8d0dda",
    "one seat/match500": "7ddb879a4507e8a9c18b",
}
ARRAYS = {key: array for name in PINS for key, array in np.load(HERE / name / "arrays.npz").items()}


def stored(prefix):
    """The arrays whose names go on from `prefix`, by the rest of their names."""
    return {key.removeprefix(prefix): ARRAYS[key] for key in ARRAYS if key.startswith(prefix)}


def new_arrays(table, rules):
    for kind, (arrays, _) in play.NUMBERS.items():
        if not stored(f"{kind}/{table}/"):
            yield from ((f"{kind}/{table}/{name}", array) for name, array in arrays(rules).items())
    for name in play.POSITIONS:
        if f"moves/{name}/{table}" not in ARRAYS:
            agent, views, actions = play.moves(name, rules)
            yield f"moves/{name}/{table}", np.array(actions, np.int16)
            if name.startswith("champion"):
                yield ties_key(name, table), play.near_ties(agent, views)
    if f"moves/{play.SEARCH_V2}/{table}" not in ARRAYS:
        yield f"moves/{play.SEARCH_V2}/{table}", play.searches(rules)
        yield ties_key(play.SEARCH_V2, table), play.unsteady_searches(rules)


def ties_key(name, table):
    return f"ties/{table}" if name == "champion" else f"ties/{name}/{table}"


def write(folder):
    import pinned_files  # it needs torch, and the pins of play do not

    (folder / "files").mkdir(parents=True)
    pins = {
        "flags": {command: pinned_flags.flags(command) for command in pinned_flags.COMMANDS},
        "digests": {},
        "samples": pinned_files.hashes(SAMPLES),
    }
    makers = {f"benchmark/{name}": make for name, make in pinned_benchmark.MAKERS.items()}
    arrays = {key: make() for key, make in makers.items() if key not in ARRAYS}
    for table, rules in play.TABLES.items():
        arrays |= new_arrays(table, rules)
        for name in (name for name in play.PLAYS if f"{name}/{table}" not in DIGESTS):
            pins["digests"][f"{name}/{table}"] = play.digest(play.PLAYS[name](rules))
    with contextlib.chdir(folder / "files"):
        pinned_files.write_files()
        arrays |= {f"{folder.name}/{k}": a for k, a in pinned_files.network_outputs().items()}
    pins["files"] = pinned_files.hashes(folder / "files")
    np.savez_compressed(folder / "arrays.npz", **arrays)
    parts = (
        f' "{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in table.items())
        for part, table in pins.items()
    )
    (folder / "pins.json").write_text("{\n" + "\n },\n".join(parts) + "\n }\n}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
