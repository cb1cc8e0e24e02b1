"""Your own agent needs one method. From this folder, measure it by name:

rummy eval own_agent:Hoarder --against random --against greedy
"""

import argparse

import rummy_training


class Hoarder:
    """Takes as much of the pile as it may, melds all it can, and drops its loneliest card."""

    def __init__(self, rules, seed):
        """The name `own_agent:Hoarder` calls this. The agent needs neither argument."""

    def act(self, view):
        def rating(move):
            if move.kind == "take":
                return move.depth - 1.5  # a single card is worth less than a draw
            if move.kind == "discard":
                card = move.cards[0]
                return -100 if card == "X" else -sum(held[0] == card[0] for held in view.hand)
            return len(move.cards)

        return max(view.legal_moves(), key=rating)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure Hoarder from Python.")
    parser.add_argument("--deals", type=int, default=300)
    deals = parser.parse_args().deals
    for result in rummy_training.evaluate("own_agent:Hoarder", ["random", "greedy"], deals=deals):
        low, high = result.margin_ci
        print(f"against {result.opponent}: {result.margin:+.1f} ({low:+.1f} to {high:+.1f})")
