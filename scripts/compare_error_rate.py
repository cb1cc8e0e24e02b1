"""How often `rummy compare` calls equal methods different, simulated from real runs.

    rummy train --seeds 6 --minutes 0.5 --out runs/spread
    python scripts/compare_error_rate.py runs/spread

The real runs play the same deals. A simulated run is a strength, drawn with the real runs' spread,
plus a real run's results on resampled deals, less that run's mean. Two simulated methods draw on
different real runs, so they have the same true margin but do not suit the same deals.
"""

import argparse

import numpy as np

import rummy_training
from rummy_training.measure.methods import seeds_in
from rummy_training.measure.statistics.intervals import Sample, estimate, residual_variance

SEEDS = (3, 5, 10)
DEALS = 1000


def spread_of(margins):
    """The standard deviation of the runs' true margins: what the deals do not explain."""
    seen = margins.mean(axis=1).var(ddof=1)
    return max(seen - residual_variance(margins) / margins.shape[1], 0.0) ** 0.5


def difference_interval(first, second):
    return estimate(Sample(first[..., None]), Sample(second[..., None])).interval


def over_deals_alone(first, second):
    return difference_interval(first.mean(axis=0)[None], second.mean(axis=0)[None])


def called_different(
    margins, seeds, spreads, trials, failures=0.0, gap=0.0, interval=difference_interval
):
    """The share of simulated experiments whose interval leaves out zero."""
    generator = np.random.default_rng(0)
    pools = np.array_split(margins - margins.mean(axis=1, keepdims=True), 2)
    called = 0
    for _ in range(trials):
        deals = generator.integers(margins.shape[1], size=DEALS)
        first, second = (
            pool[generator.integers(len(pool), size=(seeds, DEALS)), deals]
            + generator.normal(0, spread, (seeds, 1))
            - 20.0 * (generator.random((seeds, 1)) < failures)
            for pool, spread in zip(pools, spreads, strict=True)
        )
        low, high = interval(first + gap, second)
        called += not low <= 0 <= high
    return called / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", help="a folder of four or more seeds of one method")
    parser.add_argument("--deals", type=int, default=5000)
    parser.add_argument("--trials", type=int, default=4000)
    args = parser.parse_args()
    runs = seeds_in(args.runs)
    if len(runs) < 4:
        parser.error(f"{args.runs} holds {len(runs)} runs; four or more are needed")
    margins = np.array(
        [rummy_training.evaluate(run, deals=args.deals, seed=500)[0].margins for run in runs]
    )
    real = spread_of(margins)
    print(f"Margins against expert: {margins.mean(axis=1).round(1)}; true spread {real:.2f}")
    print(f"Standard deviation of one run on one deal: {residual_variance(margins) ** 0.5:.1f}\n")
    cases = {
        "Equal, with the real spread": {"spreads": (real, real)},
        "Equal, with no spread": {"spreads": (0, 0)},
        "Equal, with a spread of 5 points": {"spreads": (5, 5)},
        "Equal, one with the real spread and one with 5": {"spreads": (real, 5)},
        "Equal, and one run in ten fails by 20 points": {"spreads": (real, real), "failures": 0.1},
        "Equal, real spread, by an interval over deals alone": {
            "spreads": (real, real),
            "interval": over_deals_alone,
        },
        "3 points apart, with the real spread": {"spreads": (real, real), "gap": 3},
        "6 points apart, with the real spread": {"spreads": (real, real), "gap": 6},
    }
    print("| The two methods |", " | ".join(f"{seeds} seeds" for seeds in SEEDS), "|")
    print("|---" * (1 + len(SEEDS)) + "|")
    for name, case in cases.items():
        shares = [called_different(margins, seeds, trials=args.trials, **case) for seeds in SEEDS]
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    main()
