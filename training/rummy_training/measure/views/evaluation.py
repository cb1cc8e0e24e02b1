"""Being moved here."""

from rummy_training.arena.evaluation import evaluate as evaluate
