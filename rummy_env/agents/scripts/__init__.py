"""The scripted players: `random`, `greedy`, and `expert` with its variants."""
