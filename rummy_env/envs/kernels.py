"""The compiled loop of every environment: it deals, seats the players and plays their moves."""

import numpy as np

from rummy_env._compiler.closures import call
from rummy_env._compiler.compiled import helper, inline, kernel
from rummy_env._compiler.intrinsics import short_loop
from rummy_env.batch.kernels import RESTART, STEP, first_refused, next_episodes
from rummy_env.encoding.base import NO_MOVE, take_slots
from rummy_env.engine.rng import draw_seating
from rummy_env.engine.state import NONE, OVER, Array, State
from rummy_env.observation.planes_v0.write import observe

# What an environment keeps beside each game. The learner's `seat` is NONE where it holds them all.
EPISODE = np.dtype(
    [
        # All that the future depends on comes first.
        ("seat", "i8"), ("opponent", "i8"), ("unpaid", "f8"),
        # What the learner was last told.
        ("reward", "f8"), ("melded", "i8"), ("caught", "i8"), ("went_out", "i8"), ("skipped", "i8"),
        ("skipped_reward", "f8"), ("skipped_opponent", "i8"), ("forfeited", "?"), ("is_over", "?"),
        # The learner has yet to see it; an agent that Python asks has yet to be told of it.
        ("is_unseen", "?"), ("is_new", "?"),
    ],
    align=True,
)  # fmt: skip
SEATING = np.dtype([("seat", "i8"), ("partner", "i8"), ("is_float32", "?")], align=True)

# What a game waits for, unless it is an agent's move: then it has that agent's number.
STUCK, LEARNER, DEAL, DEAL_AGAIN, SEAT, MOVE, REPORT = range(-7, 0)
# An episode that ends before the learner's first move is dealt again, but not for ever.
MOST_DEALS = 1000
_BLOCK = 1024  # games at a time: enough to share a network's weights, few enough for the cache


@kernel
def accept(
    given: Array,
    acting: Array,
    actions: Array,
    tasks: Array,
    states: Array,
    legal: Array,
    forfeit: bool,
    slots: Array,
    pages: Array,
) -> int:
    """Set the learner's moves, and a deal where it is not acting. Or give the first refused."""
    if len(pages):
        refused = take_slots(given, acting, slots, pages, actions)
    else:
        refused = first_refused(states, legal, given, acting, forfeit)
    for i in range(len(given) if refused == NONE else 0):
        actions[i] = actions[i] if len(pages) else given[i]
        tasks[i] = DEAL if not acting[i] else REPORT if actions[i] == NO_MOVE else MOVE
    return refused


@inline
def _seat(episode: State, game: State, seat: int, offered: Array, edges: Array) -> None:
    episode.unpaid, episode.is_unseen = 0, True
    if len(offered):
        episode.seat, ticket = draw_seating(game.seed, seat, game.players, edges[-1])
        choice = 0
        while edges[choice] <= ticket:
            choice += 1
        episode.opponent = offered[choice]


@inline
def _next_task(episode: State, game: State, partner: int) -> int:
    if game.phase != OVER:
        if episode.seat == NONE or episode.seat == game.to_play:
            return LEARNER
        is_partner = partner != NONE and (game.to_play - episode.seat) % 2 == 0
        return partner if is_partner else episode.opponent
    if not episode.is_unseen:
        return LEARNER
    episode.skipped, episode.skipped_opponent = episode.skipped + 1, episode.opponent
    episode.skipped_reward += episode.unpaid
    return DEAL_AGAIN if episode.skipped < MOST_DEALS else STUCK


@helper
def _report(episode: State, game: State, result: State, observation: Array) -> None:
    if episode.is_unseen:  # what it has been paid so far comes with its first step
        episode.reward, episode.is_unseen = 0, False
    else:
        episode.reward, episode.unpaid = episode.unpaid, 0
        episode.skipped, episode.skipped_reward = 0, 0
    episode.is_over, episode.forfeited = game.phase == OVER, game.forfeited != NONE
    seat = game.to_play if episode.seat == NONE else episode.seat
    is_scored = game.round > 0 or episode.is_over  # else the result is an older episode's
    episode.melded = result.melded[seat] * is_scored
    episode.caught = result.caught[seat] * is_scored
    episode.went_out = result.went_out if is_scored else NONE
    if seat != game.to_play:  # a batch shows the last mover's view
        observe(game, seat, observation)


@kernel
def play(
    games: Array,
    queue: Array,
    step: int,
    agents: Array,
    is_greedy: Array,
    offered: Array,
    edges: Array,
    seating: Array,
    episodes: Array,
    tasks: Array,
    rewards: Array,
    pages: Array,
    batch: tuple[Array, ...],
) -> bool:
    """Do these games' tasks until each waits for the learner. Say if any needs Python first.

    `step` is the closure of the batch's `step_games`, and `agents` are those of `Replies`. A game
    needs Python if its agent has none or fails, if it is stuck, or if its log is full.
    """
    states, results, observations, masks, log, log_sizes = batch
    fixed_seat, partner, is_float32 = seating[0].seat, seating[0].partner, seating[0].is_float32
    needs_python = False
    for start in range(0, len(games), _BLOCK):
        # It goes round the tasks, with all the games that wait for each, until it finds none.
        task, idle = DEAL - 1, 0
        while idle < len(agents) - DEAL:
            task, idle, size = task + 1 if task + 1 < len(agents) else DEAL, idle + 1, 0
            for i in games[start : start + _BLOCK]:
                queue[size] = i
                size += tasks[i] == task
            while size:
                some, size, is_log_full = queue[:size], 0, False
                if task >= 0:
                    if not agents[task] or call(agents[task], (observations, masks, some)) != NONE:
                        break
                if task <= DEAL_AGAIN:
                    next_episodes(some, states)
                    call(step, (some, RESTART))
                is_move = task == MOVE or task >= 0
                for i in some:
                    episode = episodes[i]
                    for seat in range(rewards.shape[1]):
                        short_loop()
                        rewards[i, seat] = 0
                    # Released rewards keep their last bit, which depends on the order of the sums.
                    if is_move and is_float32 and partner == NONE and is_greedy[episode.opponent]:
                        rewards[i, episode.seat], episode.unpaid = episode.unpaid, 0
                if is_move:
                    call(step, (some, STEP))
                for i in some:
                    episode, game = episodes[i], states[i]
                    if is_move:
                        unpaid = episode.unpaid + rewards[i, episode.seat]
                        episode.unpaid = np.float32(unpaid) if is_float32 else unpaid
                        is_log_full |= log_sizes[i] == log.shape[1]
                    elif task != REPORT:
                        if task != DEAL_AGAIN:
                            episode.skipped, episode.skipped_reward = 0, 0
                        _seat(episode, game, fixed_seat, offered, edges)
                        if len(pages):
                            pages[i] = 0
                        episode.is_new = len(agents) and not (
                            agents[episode.opponent] and (partner == NONE or agents[partner])
                        )
                        needs_python |= episode.is_new
                    tasks[i] = _next_task(episode, game, partner)
                    if tasks[i] == LEARNER:
                        _report(episode, game, results[i], observations[i])
                    queue[size] = i
                    size += tasks[i] == task
                if is_log_full:
                    return True
                idle = 1
    for i in games:
        needs_python |= tasks[i] != LEARNER
    return needs_python
