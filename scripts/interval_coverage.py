"""How often the 95% intervals cover the truth: python scripts/interval_coverage.py

Each pairing is played for many deals, whose mean is taken as the truth. Small samples are then
drawn from those deals, and the table gives the share of their intervals that hold it.
With --luck it studies the margins that are adjusted for luck instead, and the deals that they save.
"""

import argparse

import numpy as np

from rummy_env import Rules
from rummy_training.measure.deals import Conditions
from rummy_training.measure.entrants import enter
from rummy_training.measure.luck import corrections
from rummy_training.measure.play.job import Job
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.statistics.ratings import fit_ratings
from rummy_training.measure.table import Row, Table
from rummy_training.measure.wording import rules_in_brief

SIZES = (5, 10, 30, 100, 1000)
SAMPLES = 4000
RATING_SAMPLES = 100
LUCK_SIZES = (30, 100, 1000)
LUCK_SEED = 900  # the valuer was neither trained nor chosen on these deals
LUCK_PAIRINGS = [
    ("champion", "expert", "round", 2, 4000),
    ("expert", "greedy", "round", 2, 4000),
    ("greedy", "random", "round", 2, 4000),
    ("random", "random", "round", 2, 2000),
    ("expert", "greedy", "round", 4, 2000),
    ("expert", "greedy", "match300", 2, 1500),
]


def play(
    agent: str, opponent: str, rules: Rules, deals: int, seed: int = 1, adjust_luck: bool = False
) -> Row:
    conditions = Conditions(rules, seed, adjust_luck=adjust_luck)
    row = Row(agent, tuple(enter([agent, opponent], rules)), conditions, deals)
    with Job() as job:
        job.play(Table([row]), agent)
    return row


def margins(row: Row) -> np.ndarray:
    return row.margins()[0]


def report(name: str, *games: np.ndarray, is_rate: bool = False) -> None:
    """Given two agents' games, the truth is the difference of their means."""
    truth = games[0].mean() - sum(other.mean() for other in games[1:])
    rng = np.random.default_rng(0)
    cells = []
    for size in SIZES:
        samples = rng.integers(len(games[0]), size=(SAMPLES, size))
        drawn = ([Sample(each[None, deals], is_rate) for each in games] for deals in samples)
        low, high = np.array([estimate(*each).interval for each in drawn]).T
        cells.append(f"{np.mean((low <= truth) & (truth <= high)):.1%}")
    print(f"| {name} | {truth:.3g} | {' | '.join(cells)} |", flush=True)


def report_ratings(ahead: dict[tuple[int, int], np.ndarray], agents: int) -> None:
    """A bootstrap is slow, so this row rests on fewer samples, each resampled less."""
    truth, _ = fit_ratings(ahead, agents, seed=0, resamples=1)
    rng = np.random.default_rng(0)
    cells = []
    for size in SIZES:
        covered = []
        for seed, deals in enumerate(rng.integers(len(ahead[0, 1]), size=(RATING_SAMPLES, size))):
            sample = {pair: shares[deals] for pair, shares in ahead.items()}
            low, high = fit_ratings(sample, agents, seed, resamples=200)[1].T
            covered.append((low <= truth) & (truth <= high))
        cells.append(f"{np.mean(covered):.1%}")
    print(f"| Ratings of expert, greedy and random | | {' | '.join(cells)} |")


def report_luck(name: str, row: Row) -> None:
    """Deals saved is the raw margin's variance over the adjusted one's: first between deals, with
    a bootstrap interval, and then between the means of small samples that fit their own
    coefficients."""
    outcome, games = row.outcome, margins(row)
    players, rng = row.conditions.rules.players, np.random.default_rng(0)
    shares = np.array([1] + [-1 / (players - 1)] * (players - 1))
    raw = games.mean(axis=1)
    adjusted = raw - corrections(raw, outcome.luck, shares)
    again = rng.integers(len(raw), size=(1000, len(raw)))
    low, high = np.quantile(raw[again].var(axis=1) / adjusted[again].var(axis=1), [0.025, 0.975])
    saved = f"{raw.var() / adjusted.var():.2f} ({low:.2f} to {high:.2f})"
    cells = [f"{len(raw):,}", f"{raw.std():.1f}", f"{adjusted.std():.1f}", saved]

    # Luck averages zero over all deals, so it must in the population that stands for them.
    luck = outcome.luck - outcome.luck.mean(axis=0)
    for size in LUCK_SIZES:
        found = []
        for deals in rng.integers(len(raw), size=(SAMPLES, size)):
            taken = corrections(raw[deals], luck[deals], shares)
            low, high = estimate(Sample(games[None, deals], luck=taken)).interval
            error = raw[deals].mean() - raw.mean()
            found.append((low <= raw.mean() <= high, error**2, (error - taken.mean()) ** 2))
        covered, before, after = np.mean(found, axis=0)
        cells.append(f"{covered:.1%}, {before / after:.2f}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def study_luck(trained: list[str]) -> None:
    sizes = " | ".join(f"{size} deals" for size in LUCK_SIZES)
    print(f"| Pairing | Deals | Raw SD | Adjusted SD | Deals saved | {sizes} |")
    print("|---" * (len(LUCK_SIZES) + 5) + "|")
    own = [(run, other, "round", 2, 3000) for run in trained for other in ("expert", "champion")]
    for agent, opponent, preset, players, deals in own + LUCK_PAIRINGS:
        rules = Rules.load(preset, players=players)
        row = play(agent, opponent, rules, deals, LUCK_SEED, adjust_luck=True)
        report_luck(f"`{agent}` v `{opponent}`, {rules_in_brief(rules)}", row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--luck", nargs="*", metavar="RUN", help="any trained agents to add")
    if (trained := parser.parse_args().luck) is not None:
        return study_luck(trained)
    print(f"| Figure | Truth | {' | '.join(f'{size} deals' for size in SIZES)} |")
    print("|---" * (len(SIZES) + 2) + "|")
    pairings = {
        "expert v greedy": play("expert", "greedy", Rules(), 20_000),
        "expert v random": play("expert", "random", Rules(), 20_000),
        "expert v greedy, match": play("expert", "greedy", Rules(target=500), 5_000),
        "random v three experts": play("random", "expert", Rules(players=4), 5_000),
    }
    for name, row in pairings.items():
        report(f"Margin, {name}", margins(row))
        report(f"Win rate, {name}", row.outcome.wins, is_rate=True)

    expert, greedy = pairings["expert v random"], play("greedy", "random", Rules(), 20_000)
    name = "expert minus greedy, v random"
    report(f"Margin, {name}", margins(expert), margins(greedy))
    report(f"Win rate, {name}", expert.outcome.wins, greedy.outcome.wins, is_rate=True)

    # Nearly equal agents: on nineteen deals in twenty their two games cancel exactly.
    games = margins(pairings["expert v greedy"])
    alike = np.arange(len(games)) % 20 > 0
    games[alike, 1] = -games[alike, 0]
    report("Margin, 95% of deals tied", games)

    field = {(0, 1): pairings["expert v greedy"], (0, 2): expert, (1, 2): greedy}
    report_ratings({pair: row.ahead().mean(axis=1) for pair, row in field.items()}, 3)


if __name__ == "__main__":
    main()
