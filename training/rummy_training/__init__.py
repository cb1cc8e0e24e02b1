"""The workbench: load, train, evaluate and play against Rummy agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rummy_training.arena.evaluation import evaluate
    from rummy_training.arena.faults import AgentFaultError
    from rummy_training.arena.round_robin import Tournament, tournament
    from rummy_training.datasets.writing import write_dataset
    from rummy_training.experiments.comparison import Comparison, compare
    from rummy_training.loading import load_agent
    from rummy_training.play.review import Review, review
    from rummy_training.reports.results import Difference, Evaluation, Result
    from rummy_training.scoring.card import Card
    from rummy_training.scoring.playing import score
    from rummy_training.scoring.positions import Position, load_positions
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
    "AgentFaultError": "arena.faults",
    "Card": "scoring.card",
    "Comparison": "experiments.comparison",
    "Difference": "reports.results",
    "Evaluation": "reports.results",
    "Position": "scoring.positions",
    "Result": "reports.results",
    "Review": "play.review",
    "Tournament": "arena.round_robin",
    "compare": "experiments.comparison",
    "evaluate": "arena.evaluation",
    "load_agent": "loading",
    "load_positions": "scoring.positions",
    "review": "play.review",
    "score": "scoring.playing",
    "tournament": "arena.round_robin",
    "train": "training",
    "write_dataset": "datasets.writing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
