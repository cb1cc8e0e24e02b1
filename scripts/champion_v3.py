"""The tables of champion-v3 in docs/results/agents.md: python scripts/champion_v3.py [PART ...]

The parts are rival, rules and curve. The last needs the runs of `make champion-v3`.
"""

import random
import sys
import warnings
from pathlib import Path

from ladder import HOUSE_RULES, show
from matplotlib.figure import Figure

from rummy_env import Rules
from rummy_env._support.files import preset_names
from rummy_env.random_rules import random_rules
from rummy_training import checkpoint, evaluate, reference_cards, score
from rummy_training.measure.wording import POINTS, rules_in_brief, span

SEED = 3800  # of the deals and the random rules. Nothing was trained or tuned on either
GAMES, COMBINATIONS = 2400, 20
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "score-by-decisions.png"
RUNS = "champion-v3-first", "champion-v3-second", "champion-v3"
BEFORE = 222_000_000  # the decisions of champion and champion-v2, from which the runs start


def measured(against: str, rules: Rules, games: int):
    deals, how = games // rules.players, {"adjust_luck": True, "workers": None}
    return evaluate("champion-v3", against, rules, deals, SEED, **how)[0]


def against_champion_v2() -> None:
    print("| Game | Deals | Margin | Wins |\n|---|---|---|---|")
    for rules, games in [
        (Rules(), 60_000),
        (Rules(target=500), 2000),
        (Rules(players=4), 16_000),
        (Rules(players=6), 36_000),
        (Rules(players=8), 36_000),
        (Rules.load("partners"), 32_000),
    ]:
        result = measured("champion-v2", rules, games)
        show(rules_in_brief(rules), f"{result.deals:,}", result=result)


def combinations() -> list[Rules]:
    """Single rounds with two house rules or more, and any players and other options."""
    rng, found = random.Random(SEED), []
    while len(found) < COMBINATIONS:
        rules = random_rules(rng, target=None, rounds=None, max_rounds=100, max_turns=300)
        found += [rules] * (len(rules.house_rules) > 1)
    return found


def under_other_rules() -> None:
    """A preset's single round is played."""
    games = {
        f"`{name}`": Rules.load(name, target=None)
        for name in preset_names("rules")
        if "match" not in name
    }
    games |= {
        f"`{name}={value}`": Rules(**{name: value})
        for name, value in [*HOUSE_RULES, ("max_turns", 8)]
    }
    games |= {rules_in_brief(rules): rules for rules in combinations()}
    print("\n| Rules | Against `expert-v2` | Against `champion-v2` |\n|---|---|---|")
    for name, rules in games.items():
        results = [measured(each, rules, GAMES) for each in ("expert-v2", "champion-v2")]
        cells = [f"{each.margin:{POINTS}} ({span(each.margin_ci, POINTS)})" for each in results]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def curve() -> None:
    """Each point is a run's end, when its learning rate has fallen to zero."""
    cards = reference_cards()
    points = [
        ("`rummy train`, three seeds", 10**6, cards["Self-play"]),
        ("`rummy train`, three seeds", 10**7, cards["Self-play, ten million"]),
        ("`champion`", 52 * 10**6, cards["champion"]),
        ("`champion-v2`", BEFORE, cards["champion-v2"]),
    ]
    for run in RUNS:
        file = Path(f"runs/{run}/latest.safetensors")
        decisions = points[-1][1] + checkpoint.read_header(file)["steps"]
        points.append((f"`{run}`", decisions, cards.get(run) or score(file)))
    print("\n| Agent | Million decisions | Score | Against `champion-v2` |\n|---|---|---|---|")
    for name, decisions, card in points:
        print(f"| {name} | {decisions / 1e6:.0f} | {' | '.join(card.summary()[::2])} |")

    figure = Figure((5.5, 2.8), layout="constrained")
    axes, (_, decisions, cards) = figure.subplots(), zip(*points, strict=True)
    axes.plot(decisions, [card.score for card in cards], "o-", ms=3)
    axes.vlines(decisions, *zip(*(card.score_ci for card in cards), strict=True))
    axes.set(xscale="log", xlabel="Decisions in training", ylabel="Score, in points a round")
    figure.savefig(FIGURE, dpi=120)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "champion-v2 has not trained")
    parts = {"rival": against_champion_v2, "rules": under_other_rules, "curve": curve}
    for part in sys.argv[1:] or parts:
        parts[part]()
