"""`rummy verify`."""

from pathlib import Path
from typing import Any, Literal

from rummy_training.cli.options import playing


def verify(
    card: Path,
    /,
    *agents: str,
    deals: int | None = None,
    seed: int | None = None,
    checkpoint: Literal["best", "latest"] = "best",
    on_illegal: Literal["raise", "forfeit", "random"] = "raise",
    retries: int = 0,
    workers: int | None = None,
) -> int:
    """Play a card's deals again, and then fresh ones. The exit status is 1 unless the card holds.

    For example:

        rummy verify mine.json policy.onnx

    Args:
        card: The file from `rummy score --json`.
        agents: Its agent, as for score: one for each of its seeds, in their order.
        deals: Play a random stretch of so many of each opponent's deals, and as many fresh ones.
            By default all, or 32 for an agent that does not play in batches.
        seed: Fixes that stretch and the fresh deals. By default nobody can foresee them.
        checkpoint: Which of each run's checkpoints plays.
        on_illegal: What follows a fault of the agent's, as when the card was played.
        retries: How many times to ask it again before that.
        workers: Processes to use, by default and at most one for each core.
    """
    from rummy_training.measure.views import verify
    from rummy_training.terminal import print_line

    if not agents:
        raise ValueError("name the card's agent after the card: rummy verify CARD AGENT")
    options: dict[str, Any] = {"on_illegal": on_illegal, "retries": retries, "workers": workers}
    with playing() as progress:
        options |= {"seed": seed, "checkpoint": checkpoint, "progress": progress}
        check = verify.verify(card, list(agents), deals, **options)
    for line in str(check).splitlines():
        print_line(line)
    return int(not check.holds)
