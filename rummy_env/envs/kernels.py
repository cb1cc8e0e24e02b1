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
        # What the learner is told.
        ("reward", "f8"), ("melded", "i8"), ("caught", "i8"), ("went_out", "i8"), ("skipped", "i8"),
        ("skipped_reward", "f8"), ("skipped_opponent", "i8"), ("forfeited", "?"), ("is_over", "?"),
        ("is_unseen", "?"),  # the learner has yet to see it
    ],
    align=True,
)  # fmt: skip
# For all games: the learner's fixed seat and the partner's number, or NONE; how rewards are summed.
SETTINGS = np.dtype([("seat", "i8"), ("partner", "i8"), ("in_float32", "?")], align=True)

# Each game has a task. From 0 up it is that agent's move, and the kernel also does these:
DEAL_NEXT, DEAL_AGAIN, DEAL, SEAT, MOVE, GO_ON = range(-6, 0)
# These wait for Python: the learner's move, to tell agents of a deal, to grow the log, to give up.
LEARNER, BEGIN, MAKE_ROOM, STUCK = range(-10, -6)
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
    rewards: Array,
) -> int:
    """Set the learner's moves, and a deal where it is not acting. Or give the first refused."""
    if len(pages):
        refused = take_slots(given, acting, slots, pages, actions)
    else:
        refused = first_refused(states, legal, given, acting, forfeit)
    for i in range(len(given) if refused == NONE else 0):
        actions[i] = actions[i] if len(pages) else given[i]
        tasks[i] = DEAL_NEXT if not acting[i] else MOVE
        if acting[i] and actions[i] == NO_MOVE:
            tasks[i], rewards[i] = GO_ON, 0
    return refused


@helper
def _move(
    games: Array, step: int, episodes: Array, rewards: Array, settings: State, is_greedy: Array
) -> None:
    """Play the actions that are set, and add what they pay the learner to what it is owed."""
    for i in games:
        for seat in range(rewards.shape[1]):
            short_loop()
            rewards[i, seat] = 0
        # Released rewards keep their last bit, which depends on the order of these sums.
        if settings.in_float32 and settings.partner == NONE and is_greedy[episodes[i].opponent]:
            rewards[i, episodes[i].seat], episodes[i].unpaid = episodes[i].unpaid, 0
    call(step, (games, STEP))
    for i in games:
        unpaid = episodes[i].unpaid + rewards[i, episodes[i].seat]
        episodes[i].unpaid = np.float32(unpaid) if settings.in_float32 else unpaid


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
    settings: Array,
    episodes: Array,
    tasks: Array,
    rewards: Array,
    pages: Array,
    batch: tuple[Array, ...],
) -> bool:
    """Do these games' tasks until each waits for the learner. Say if any needs Python first.

    `step` is the closure of the batch's `step_games`, and `agents` are those of `Replies`. Python
    must ask an agent that has none, or whose closure fails.
    """
    states, results, observations, masks, log, log_sizes = batch
    partner = settings[0].partner
    for start in range(0, len(games), _BLOCK):
        # It goes round the tasks, doing each for all games that have it, until it finds none.
        task, idle = DEAL_NEXT - 1, 0
        while idle < len(agents) - DEAL_NEXT:
            task, idle, size = task + 1 if task + 1 < len(agents) else DEAL_NEXT, idle + 1, 0
            for i in games[start : start + _BLOCK]:
                queue[size] = i
                size += tasks[i] == task
            while size and (task < 0 or agents[task]):
                some, size = queue[:size], 0
                if task >= 0 and call(agents[task], (observations, masks, some)) != NONE:
                    break
                if task >= 0 or task == MOVE:
                    _move(some, step, episodes, rewards, settings[0], is_greedy)
                elif task <= DEAL:
                    next_episodes(some if task < DEAL else some[:0], states)
                    call(step, (some, RESTART))
                for i in some:
                    episode, game, needs_python = episodes[i], states[i], False
                    if task <= SEAT:
                        if task != DEAL_AGAIN:
                            episode.skipped, episode.skipped_reward = 0, 0
                        if len(pages):
                            pages[i] = 0
                        _seat(episode, game, settings[0].seat, offered, edges)
                        needs_python = len(agents) > 0 and agents[episode.opponent] == 0
                        needs_python |= partner != NONE and agents[partner] == 0
                    if needs_python or log_sizes[i] == log.shape[1]:
                        tasks[i] = BEGIN if needs_python else MAKE_ROOM
                    else:
                        tasks[i] = _next_task(episode, game, partner)
                    if tasks[i] == LEARNER:
                        _report(episode, game, results[i], observations[i])
                    queue[size] = i
                    size += tasks[i] == task
                idle = 1
    for i in games:
        if tasks[i] != LEARNER:
            return True
    return False
