"""The figures on prices in docs/results/statistics.md.

python scripts/price_checks.py margins expert champion-v2 --deals 400
python scripts/price_checks.py positions
"""

import random

import cyclopts
import numpy as np
from scipy.stats import spearmanr

from rummy_env import Rules
from rummy_env.agents.registry import is_built_in
from rummy_training import evaluate, load_agent, reference_cards, score
from rummy_training.measure.statistics.intervals import Sample, estimate
from rummy_training.measure.wording import POINTS, span

SEED, TRIALS = 1200, 4000
app = cyclopts.App()


@app.command
def margins(agent: str, against: str, deals: int = 400, workers: int | None = None) -> None:
    """A row: the plain margin, the priced one, the deals saved, and how often it covers."""
    plain = evaluate(agent, against, deals=20_000, seed=SEED, workers=workers)[0]
    priced = evaluate(
        agent, against, deals=deals, seed=SEED + 1, workers=workers, price_moves=True
    )[0]
    rng = np.random.default_rng(SEED)
    saved = plain.margins.var() / rng.choice(priced.margins, (TRIALS, deals)).var(axis=1)
    row = [f"`{agent}`", f"`{against}`"]
    row += [f"{each.margin:{POINTS}} ({span(each.margin_ci, POINTS)})" for each in (plain, priced)]
    row += [f"{deals:,}", f"{plain.margins.var() / priced.margins.var():.1f}"]
    row[-1] += f" ({span(np.percentile(saved, [2.5, 97.5]), '.1f')})"
    for size in (10, 30):
        samples = rng.choice(priced.margins, (TRIALS, 1, size, 1))
        intervals = (estimate(Sample(each)).interval for each in samples)
        covered = [low <= plain.margin <= high for low, high in intervals]
        row.append(f"{np.mean(covered):.0%}")
    print(f"| {' | '.join(row)} |")


class Slipping:
    """`expert`, with a share of random moves."""

    def __init__(self, share: float, seed: int) -> None:
        self.share, self.rng = share, random.Random(f"{share} {seed}")
        self.expert = load_agent("expert", Rules())

    def act(self, view):
        slips = self.rng.random() < self.share
        return self.rng.choice(view.legal_moves()) if slips else self.expert.act(view)


@app.command
def positions(trials: int = 200) -> None:
    """How often 300 positions tell two near agents apart, and how they rank the shipped ones."""
    told = 0
    for trial in range(trials):
        better, worse = (score(Slipping(share, trial), "positions", 300) for share in (0.05, 0.2))
        told += better.minus(worse)[1][0] > 0
    print(f"5% and 20% of random moves were told apart in {told} of {trials} trials")
    cards = [card for name, card in reference_cards("positions").items() if is_built_in(name)]
    in_round = reference_cards()
    rounds = [in_round[card.name].score for card in cards]
    for card, in_rounds in sorted(zip(cards, rounds, strict=True), key=lambda each: -each[1]):
        print(f"| `{card.name}` | {card.shown(card.score, card.score_ci)} | {in_rounds:+.1f} |")
    print(f"Spearman's rho: {spearmanr([card.score for card in cards], rounds)[0]:.2f}")


if __name__ == "__main__":
    app()
