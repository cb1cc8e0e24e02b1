"""The workbench: load, train, evaluate and play against Rummy agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rummy_training.datasets.writing import write_dataset
    from rummy_training.loading import load_agent
    from rummy_training.measure.play.games import AgentFaultError
    from rummy_training.measure.tasks.positions import Position, load_positions
    from rummy_training.measure.views.card import Card
    from rummy_training.measure.views.comparison import Comparison, compare
    from rummy_training.measure.views.evaluation import Difference, Evaluation, Result, evaluate
    from rummy_training.measure.views.score import score
    from rummy_training.measure.views.tournament import Tournament, tournament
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
    "compare",
    "evaluate",
    "load_agent",
    "load_positions",
    "review",
    "score",
    "tournament",
    "train",
    "write_dataset",
]

# Imported on first use, so that `rummy --help` does not wait for the engine.
_HOMES = {
    "AgentFaultError": "measure.play.games",
    "Card": "measure.views.card",
    "Comparison": "measure.views.comparison",
    "Difference": "measure.views.evaluation",
    "Evaluation": "measure.views.evaluation",
    "Position": "measure.tasks.positions",
    "Result": "measure.views.evaluation",
    "Review": "play.review",
    "Tournament": "measure.views.tournament",
    "compare": "measure.views.comparison",
    "evaluate": "measure.views.evaluation",
    "load_agent": "loading",
    "load_positions": "measure.tasks.positions",
    "review": "play.review",
    "score": "measure.views.score",
    "tournament": "measure.views.tournament",
    "train": "training",
    "write_dataset": "datasets.writing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
