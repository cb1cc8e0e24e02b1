"""Plays the engine and the reference model side by side, over random options.

CI runs a sample. For a long run: PYTHONPATH=scripts python tests/reference_check.py 1000000
"""

import random
import sys
from collections import Counter

from reference_model import Model
from rummy_env import Game
from rummy_env.random_rules import random_rules as any_rules


def random_rules(rng):
    """Rules under which a game is short."""
    turns, rounds = rng.choice([1, 5, 30, 300, 300]), rng.randint(1, 4)
    return any_rules(
        rng, max_turns=turns, max_rounds=rounds, rounds=rng.choice([None, None, rounds])
    )


def random_deck(rules, rng):
    """Half the decks are only roughly shuffled, which deals many more melds than chance."""
    cards = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] * rules.packs
    key = rng.choice([None, None, lambda c: "A23456789TJQK".index(c[0]), lambda c: ord(c[1])])
    cards.sort(key=lambda card: rng.random() * 3 + (key(card) if key else 0))
    for _ in range(rules.jokers * rules.packs):
        cards.insert(rng.randrange(len(cards) if key is None else 30), "X")
    return cards


def random_style(rng):
    """How much a table likes each kind of move: some hoard cards, and some race to go out."""
    kinds = ("draw", "take", "meld", "layoff", "discard")
    return {kind: rng.choice([0.1, 1, 1, 10]) for kind in kinds}


def compare_game(seed, tally):
    rng = random.Random(seed)
    rules, style = random_rules(rng), random_style(rng)
    decks = [random_deck(rules, rng) for _ in range(rules.max_rounds)]
    game = Game(rules, seed, decks)

    def shuffle(cards):
        """The engine has moved first, so this is its order. They must be the same cards."""
        tally.update(reshuffles=1)
        stock = [*game.view(game.to_play).history[-1].cards, *game.stock]
        assert sorted(stock) == sorted(cards) == sorted(game.reshuffled), f"game {seed}"
        return stock

    model = Model(rules.to_dict(), decks.__getitem__, shuffle)
    while True:
        moves = game.legal_moves()
        legal, undecided = model.legal_moves()
        found = {
            "moves": sorted(str(move) for move in moves if str(move) not in undecided),
            "hands": [sorted(hand) for hand in game.hands],
            "pile": list(game.pile),
            "mover": game.to_play,
            "points": list(game.points),
            "rounds": [list(scores) for scores in game.round_scores],
            "totals": list(game.scores),
            "winners": list(game.winners),
        }
        expected = {
            "moves": sorted(legal),
            "hands": [sorted(hand) for hand in model.hands],
            "pile": model.pile,
            "mover": model.seat,
            "points": model.points,
            "rounds": model.round_scores,
            "totals": model.totals,
            "winners": model.winners,
        }
        assert found == expected, f"game {seed}: {found} != {expected}\n{game.to_json()}"
        if game.is_over:
            tally.update(games=1, rounds=len(model.round_scores), shared=len(model.winners) > 1)
            return
        tally.update(positions=1, legal=len(legal), owing=model.owed is not None)
        tally.update(house=bool(rules.house_rules))
        tally.update(gave_up_positions=bool(undecided), gave_up_moves=len(undecided))
        move = rng.choices(moves, [style[move.kind] for move in moves])[0]
        game.play(move)
        model.play(str(move))


def compare(positions, first_seed=0):
    """Compare whole games until this many positions have agreed, and return the counts."""
    tally = Counter()
    while tally["positions"] < positions:
        compare_game(first_seed + tally["games"], tally)
    return tally


if __name__ == "__main__":
    print(dict(compare(int(sys.argv[1]))))
