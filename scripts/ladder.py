"""The table of baselines in docs/evaluation.md: python scripts/ladder.py"""

from rummy_env import Rules
from rummy_training import evaluate
from rummy_training.reports.wording import PERCENT, POINTS, span

SEED = 500  # no baseline was tuned on these deals
GAMES = {"round": 10_000, "match500": 1_000}
RUNGS = {"greedy": ["random"], "expert": ["random", "greedy"]}


def main() -> None:
    print("| Rules | Players | Agent | Against | Margin | Wins |")
    print("|---|---|---|---|---|---|")
    for preset, deals in GAMES.items():
        for players in (2, 4):
            rules = Rules.load(preset, players=players)
            for agent, against in RUNGS.items():
                for each in evaluate(agent, against, rules, deals, SEED, workers=None):
                    margin = f"{each.margin:{POINTS}} ({span(each.margin_ci, POINTS)})"
                    wins = f"{each.win_rate:{PERCENT}} ({span(each.win_rate_ci, PERCENT)})"
                    cells = [
                        f"`{preset}`",
                        players,
                        f"`{agent}`",
                        f"`{each.opponent}`",
                        margin,
                        wins,
                    ]
                    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
