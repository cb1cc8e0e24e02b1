"""How often the 95% intervals cover the truth: python scripts/interval_coverage.py

Each pairing is played for many deals, whose mean is taken as the truth. Small samples are then
drawn from those deals, and the table gives the share of their intervals that hold it.
"""

from collections.abc import Callable

import numpy as np

from rummy_env import Rules
from rummy_training.arena import intervals
from rummy_training.arena.blocks import Outcome, play_block
from rummy_training.arena.entrants import Entrant
from rummy_training.arena.ratings import fit_ratings
from rummy_training.arena.schedule import Schedule

SIZES = (5, 10, 30, 100, 1000)
SAMPLES = 4000
RATING_SAMPLES = 100


def play(agent: str, opponent: str, rules: Rules, deals: int) -> Outcome:
    schedule = Schedule.checked(rules, deals, seed=1, workers=1, on_illegal="raise")
    pair = Entrant.of(agent, rules), Entrant.of(opponent, rules)
    return Outcome.joined([play_block(schedule.block(*pair, s)) for s in schedule.spans(*pair)])


def report(name: str, interval: Callable[..., intervals.Interval], *games: np.ndarray) -> None:
    """Given two agents' games, the truth is the difference of their means."""
    truth = games[0].mean() - sum(other.mean() for other in games[1:])
    rng = np.random.default_rng(0)
    cells = []
    for size in SIZES:
        samples = rng.integers(len(games[0]), size=(SAMPLES, size))
        low, high = np.array([interval(*(each[deals] for each in games)) for deals in samples]).T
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


def main() -> None:
    print(f"| Figure | Truth | {' | '.join(f'{size} deals' for size in SIZES)} |")
    print("|---" * (len(SIZES) + 2) + "|")
    pairings = {
        "expert v greedy": play("expert", "greedy", Rules(), 20_000),
        "expert v random": play("expert", "random", Rules(), 20_000),
        "expert v greedy, match": play("expert", "greedy", Rules(target=500), 5_000),
        "random v three experts": play("random", "expert", Rules(players=4), 5_000),
    }
    for name, outcome in pairings.items():
        report(f"Margin, {name}", intervals.mean_interval, outcome.margins)
        report(f"Win rate, {name}", intervals.rate_interval, outcome.wins)

    expert, greedy = pairings["expert v random"], play("greedy", "random", Rules(), 20_000)
    name = "expert minus greedy, v random"
    report(f"Margin, {name}", intervals.margin_difference_interval, expert.margins, greedy.margins)
    report(f"Win rate, {name}", intervals.rate_difference_interval, expert.wins, greedy.wins)

    # Nearly equal agents: on nineteen deals in twenty their two games cancel exactly.
    margins = pairings["expert v greedy"].margins.copy()
    alike = np.arange(len(margins)) % 20 > 0
    margins[alike, 1] = -margins[alike, 0]
    report("Margin, 95% of deals tied", intervals.mean_interval, margins)

    field = {(0, 1): pairings["expert v greedy"], (0, 2): expert, (1, 2): greedy}
    report_ratings({pair: outcome.ahead.mean(axis=1) for pair, outcome in field.items()}, 3)


if __name__ == "__main__":
    main()
