"""The tables of champion-v3 in docs/results/agents.md: python scripts/champion_v3.py"""

import random
import warnings

from ladder import HOUSE_RULES, show
from random_rules import random_rules

from rummy_env import Rules
from rummy_env._support.files import preset_names
from rummy_training import evaluate
from rummy_training.measure.wording import POINTS, rules_in_brief, span

SEED = 3600  # of the deals and the random rules. Nothing was trained or tuned on either
GAMES, COMBINATIONS = 2400, 20


def measured(against: str, rules: Rules, games: int):
    deals, how = games // rules.players, {"adjust_luck": True, "workers": None}
    return evaluate("champion-v3", against, rules, deals, SEED, **how)[0]


def against_champion_v2() -> None:
    print("| Game | Deals | Margin | Wins |\n|---|---|---|---|")
    for rules, games in [
        (Rules(), 60_000),
        (Rules(target=500), 2000),
        (Rules(players=4), 16_000),
        (Rules(players=6), 12_000),
        (Rules(players=8), 12_000),
        (Rules.load("partners"), 6000),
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


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "champion-v2 has not trained")
    against_champion_v2()
    under_other_rules()
