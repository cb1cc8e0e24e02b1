"""The tables of baselines in docs/results/agents.md: python scripts/ladder.py"""

from rummy_env import Rules
from rummy_training import Result, evaluate
from rummy_training.measure.wording import PERCENT, POINTS, span

SEED = 500  # no baseline was tuned on these deals
GAMES = {"round": 10_000, "match500": 1_000}
RUNGS = {"greedy": ["random"], "expert": ["random", "greedy"]}
HOUSE_RULES = [
    ("ace_points", 1), ("ace_points", 25), ("low_ace_points", 5), ("joker_points", 0),
    ("joker_points", 50), ("joker_points", "card"), ("high_ace", False), ("pickup", "top"),
    ("layoffs", "after_meld"), ("reshuffles", 2), ("going_out_bonus", 25), ("counting", "hands"),
]  # fmt: skip


def show(*labels: object, result: Result) -> None:
    margin = f"{result.margin:{POINTS}} ({span(result.margin_ci, POINTS)})"
    wins = f"{result.win_rate:{PERCENT}} ({span(result.win_rate_ci, PERCENT)})"
    print(f"| {' | '.join(map(str, [*labels, margin, wins]))} |", flush=True)


def ladder() -> None:
    print("| Rules | Players | Agent | Against | Margin | Wins |\n|---|---|---|---|---|---|")
    for preset, deals in GAMES.items():
        for players in (2, 4):
            rules = Rules.load(preset, players=players)
            for agent, against in RUNGS.items():
                for each in evaluate(agent, against, rules, deals, SEED, workers=None):
                    show(f"`{preset}`", players, f"`{agent}`", f"`{each.opponent}`", result=each)


def house_rules() -> None:
    games = {f"`{name}={value}`": Rules(**{name: value}) for name, value in HOUSE_RULES}
    games |= {f"`{preset}`": Rules.load(preset) for preset in ("basic", "block", "partners")}
    games["`basic` for four"] = Rules.load("basic", players=4)
    print("\n| Rules | Margin | Wins |\n|---|---|---|")
    for name, rules in games.items():
        show(name, result=evaluate("expert-v2", "greedy", rules, GAMES["round"], SEED)[0])


if __name__ == "__main__":
    ladder()
    house_rules()
