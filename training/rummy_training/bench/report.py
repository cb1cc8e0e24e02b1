"""A benchmark run as a table, for the terminal and in Markdown, as JSON and as a chart."""

import json
from io import BytesIO
from statistics import median

from rummy_training.bench.cases import CASES, YARDSTICK, Speed
from rummy_training.bench.suite import Results
from rummy_training.terminal import print_line, print_table

FORMAT = 1


def figure(value: float) -> str:
    """Three significant digits, which is more than a timing deserves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def _table(results: Results) -> list[list[str]]:
    rows = [["Measure", "Median", "Range", "Times OpenSpiel"]]
    for key, samples in results.samples.items():
        case, ratio = CASES[key], results.ratio(key)
        spread = f"{figure(min(samples))} to {figure(max(samples))}" if samples[1:] else ""
        middle = f"{figure(median(samples))} {case.unit}"
        rows.append([case.label, middle, spread, figure(ratio) if ratio else ""])
    return rows if YARDSTICK in results.samples else [row[:-1] for row in rows]


def _notes(results: Results) -> list[str]:
    machine = results.machine
    return [
        f"Machine: {machine['processor']}, {machine['cores']} cores, {machine['system']}.",
        "Versions: " + ", ".join(map(" ".join, results.versions.items())) + ".",
        f"Speeds: {results.repeats} repeats of {results.seconds:g} s, with random legal play, "
        "on one thread unless stated.",
        *(f"Skipped {label}: {reason}." for label, reason in results.skipped.items()),
    ]


def show(results: Results) -> None:
    header, *rows = _table(results)
    print_table("", header, rows)
    for line in _notes(results):
        print_line(line)


def as_markdown(results: Results) -> str:
    header, *rows = _table(results)
    rule = ["---", *["--:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([*lines, "", *(f"- {line}" for line in _notes(results)), ""])


def as_json(results: Results) -> str:
    document = {"format": FORMAT} | vars(results)
    del document["samples"]
    document["ratios"] = [
        {"label": CASES[key].label, "key": key, "against": YARDSTICK, "ratio": ratio}
        for key in results.samples
        if (ratio := results.ratio(key))
    ]
    document["measurements"] = [
        {"key": key, "section": CASES[key].section, "label": CASES[key].label}
        | {"unit": CASES[key].unit, "median": median(samples), "samples": samples}
        for key, samples in results.samples.items()
    ]
    return json.dumps(document, indent=1) + "\n"


def as_png(results: Results) -> bytes | None:
    """The speeds' medians as bars, if any was timed."""
    from matplotlib.figure import Figure

    speeds = {k: median(v) for k, v in results.samples.items() if isinstance(CASES[k], Speed)}
    if not speeds:
        return None
    keys = sorted(speeds, key=speeds.__getitem__)
    picture = Figure(figsize=(9, 1 + 0.3 * len(keys)), dpi=110, layout="constrained")
    axes = picture.subplots()
    colours = ["#d08a2c" if key == YARDSTICK else "#1f6f8b" for key in keys]
    bars = axes.barh([CASES[k].label for k in keys], [speeds[k] for k in keys], color=colours)
    axes.bar_label(bars, [figure(speeds[key]) for key in keys], padding=4)
    axes.set(xscale="log", xlim=(speeds[keys[0]] / 3, speeds[keys[-1]] * 5))
    axes.set_xlabel(f"Steps a second, on {results.machine['processor']}")
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(content := BytesIO(), format="png")
    return content.getvalue()
