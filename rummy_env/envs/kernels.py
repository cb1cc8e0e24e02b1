"""The compiled parts of the vector environments."""

from rummy_env._compiler.compiled import kernel
from rummy_env.engine.rng import draw_seating
from rummy_env.engine.state import NONE, OVER, Array
from rummy_env.observation.planes_v0.write import observe


@kernel
def observe_chosen(states: Array, seats: Array, games: Array, observations: Array) -> None:
    for i in games:
        observe(states[i], seats[i], observations[i])


@kernel
def read_outcomes(
    states: Array, results: Array, seats: Array, games: Array, scores: Array, outcomes: Array
) -> None:
    """The totals, and for the learner a row each of seat, melded, caught, went out, forfeited."""
    for k, i in enumerate(games):
        game, result, seat = states[i], results[i], seats[i]
        for other in range(scores.shape[1]):
            scores[k, other] = game.totals[other]
        scored = game.round > 0 or game.phase == OVER  # else the result is an older episode's
        outcomes[0, k] = seat
        outcomes[1, k], outcomes[2, k] = result.melded[seat] * scored, result.caught[seat] * scored
        outcomes[3, k] = result.went_out if scored else NONE
        outcomes[4, k] = game.forfeited != NONE


@kernel
def take_seats(
    games: Array,
    states: Array,
    fixed_seat: int,
    offered: Array,
    edges: Array,
    seats: Array,
    agent_at: Array,
    is_over: Array,
    unpaid: Array,
) -> None:
    players = unpaid.shape[1]
    for i in games:
        seats[i], ticket = draw_seating(states[i].seed, fixed_seat, players, edges[-1])
        choice = 0
        while edges[choice] <= ticket:
            choice += 1
        agent_at[i] = offered[choice]
        is_over[i] = False
        for seat in range(players):
            unpaid[i, seat] = 0


@kernel
def group_by_agent(games: Array, agent_at: Array, grouped: Array, edges: Array) -> None:
    """List the games by their agents, and note where each agent's end."""
    size = 0
    for place in range(len(edges) - 1):
        for i in games:
            if size < len(games):
                grouped[size] = i
                size += agent_at[i] == place
        edges[place + 1] = size
