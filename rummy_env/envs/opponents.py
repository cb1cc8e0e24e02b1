"""Who fills the other seats of a one-seat environment, and asking them for their moves."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rummy_env.agents import SCRIPTED, Agent, is_scripted, scripted_agent
from rummy_env.checks import whole
from rummy_env.engine.compiled import kernel
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import NONE, Array
from rummy_env.errors import IllegalMoveError
from rummy_env.files import nearest
from rummy_env.game import Game
from rummy_env.rules import Rules

Opponent = str | Agent | Sequence[str | Agent]

# An episode that ends before the learner's first move is dealt again, but not for ever.
MOST_DEALS = 1000

# Counters in the stream of an episode's seed, apart from those of its deals.
_SEAT, _OPPONENT, _AGENT_STREAMS = -201, -202, -203


def checked_opponents(opponent: Opponent, rules: Rules) -> tuple[Any, ...]:
    """The agents to draw from. A name that is listed twice is one agent, drawn twice as often."""
    listed = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
    if not listed:
        raise ValueError("the list of opponents is empty")
    named: dict[str, Agent] = {}
    for entry in listed:
        if isinstance(entry, str):
            if not is_scripted(entry):
                raise ValueError(
                    f"unknown opponent {reprlib.repr(entry)}; {nearest(entry, SCRIPTED)} "
                    "(for any other agent, pass what rummy_training.load_agent returns)"
                )
            if entry not in named:
                named[entry] = scripted_agent(entry, rules)
        elif isinstance(entry, type) or not (hasattr(entry, "act") or is_batched(entry)):
            raise TypeError(
                "an opponent is a scripted agent's name, an object with act(view), "
                f"or a list of those, not {reprlib.repr(entry)}"
            )
    return tuple(named[entry] if isinstance(entry, str) else entry for entry in listed)


def checked_seat(seat: int | None, rules: Rules) -> int:
    return NONE if seat is None else whole("seat", seat, 0, rules.players - 1)


def is_batched(agent: Any) -> bool:
    return hasattr(agent, "act_batch")


@kernel
def draw_company(seed: int, seat: int, players: int, choices: int) -> tuple[int, int]:
    """The learner's seat, unless it is fixed, and which opponent it meets in this episode."""
    drawn = below(mix(seed, _SEAT), players)
    return drawn if seat == NONE else seat, below(mix(seed, _OPPONENT), choices)


@kernel
def _agent_seeds(seeds: Array, out: Array) -> None:
    for i in range(len(seeds)):
        for seat in range(out.shape[1]):
            out[i, seat] = mix(mix(seeds[i], _AGENT_STREAMS), seat)


def restart_streams(agent: Any, games: Array, seeds: Array, players: int) -> None:
    """Make an agent's chance in these games depend on their episodes' seeds alone."""
    if hasattr(agent, "reseed"):
        streams = np.empty((len(games), players), np.int64)
        _agent_seeds(seeds, streams)
        agent.reseed((games[:, None] * players + np.arange(players)).ravel(), streams.ravel())


def ask(agent: Any, game: Game) -> int:
    """The legal action of an agent that has only `act`. It may answer with a move's text."""
    move = agent.act(game.view(game.to_play))
    try:
        return game._legal_id(move)
    except (IllegalMoveError, TypeError) as error:
        raise IllegalMoveError(f"the opponent {_name(agent)} gave a bad move: {error}") from None


def ask_batch(agent: Any, observations: Array, masks: Array, slots: Array, first: Array) -> Array:
    """The legal actions of an agent that has `act_batch`, given fresh rows."""
    # The agent gets a copy of the masks, since these judge its answer.
    actions = np.asarray(agent.act_batch(observations, masks.copy(), slots=slots, first=first))
    if actions.dtype.kind not in "iu" or actions.shape != (len(masks),):
        raise IllegalMoveError(
            f"the opponent {_name(agent)} must return {len(masks)} whole action ids, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    ids = actions.astype(np.int64)
    if (bad := _first_illegal(masks, ids)) != NONE:
        raise IllegalMoveError(
            f"the opponent {_name(agent)} chose the illegal action {actions[bad]}"
        )
    return ids


@kernel
def _first_illegal(masks: Array, actions: Array) -> int:
    for i, action in enumerate(actions):
        if not (0 <= action < masks.shape[1] and masks[i, action]):
            return i
    return NONE


def no_first_move(stacked: bool) -> ValueError:
    why = "with these decks" if stacked else f"in {MOST_DEALS} deals running"
    return ValueError(f"{why}, the episode ended before the learner's seat had a move")


def warn_of_forfeit() -> None:
    warnings.warn(
        "an illegal action forfeited the episode. Choose among action_masks(), or pass "
        "on_illegal='raise' to find the cause. This is said once",
        stacklevel=4,
    )


def _name(agent: Any) -> str:
    return str(getattr(agent, "name", type(agent).__name__))
