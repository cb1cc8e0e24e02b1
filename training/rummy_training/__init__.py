"""The workbench: load, train, evaluate and play against Rummy agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rummy_training.datasets import write_dataset
    from rummy_training.exporting import export
    from rummy_training.learn.advantages import advantages
    from rummy_training.loading import load_agent
    from rummy_training.measure.play.games import AgentFaultError
    from rummy_training.measure.tasks.positions import Position, load_positions
    from rummy_training.measure.views.card import Card, reference_cards
    from rummy_training.measure.views.comparison import Comparison, compare
    from rummy_training.measure.views.evaluation import Difference, Evaluation, Result, evaluate
    from rummy_training.measure.views.score import score
    from rummy_training.measure.views.tournament import Tournament, tournament
    from rummy_training.measure.views.verify import verify
    from rummy_training.play.review import Review, review
    from rummy_training.training import train

__all__ = [
    "AgentFaultError",
    "Card",
    "Comparison",
    "Difference",
    "Evaluation",
    "Position",
    "Result",
    "Review",
    "Tournament",
    "advantages",
    "compare",
    "evaluate",
    "export",
    "load_agent",
    "load_positions",
    "reference_cards",
    "review",
    "score",
    "tournament",
    "train",
    "verify",
    "write_dataset",
]

# Imported on first use, so that `rummy --help` does not wait for the engine.
_HOMES = {
    "datasets": ["write_dataset"],
    "exporting": ["export"],
    "learn.advantages": ["advantages"],
    "loading": ["load_agent"],
    "measure.play.games": ["AgentFaultError"],
    "measure.tasks.positions": ["Position", "load_positions"],
    "measure.views.card": ["Card", "reference_cards"],
    "measure.views.comparison": ["Comparison", "compare"],
    "measure.views.evaluation": ["Difference", "Evaluation", "Result", "evaluate"],
    "measure.views.score": ["score"],
    "measure.views.tournament": ["Tournament", "tournament"],
    "measure.views.verify": ["verify"],
    "play.review": ["Review", "review"],
    "training": ["train"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
