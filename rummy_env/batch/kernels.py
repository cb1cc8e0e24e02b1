"""Kernels for a batch. `games` lists those to work on, and the other arrays hold them all."""

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import prefetch, short_loop, unsigned
from rummy_env.engine.actions import ACTIONS, DRAW_AT, GIVE_UP
from rummy_env.engine.deal import BATCH, NEXT_EPISODE, SAMPLING, start
from rummy_env.engine.legal import (
    count_legal,
    find_legal,
    is_legal,
    list_legal,
    nth_legal,
    random_legal,
    used_words,
    write_mask,
)
from rummy_env.engine.play import advance
from rummy_env.engine.rng import mix
from rummy_env.engine.score import leaders
from rummy_env.engine.state import DRAWING, NONE, OVER, PLAYING, STATE, Array, State, mover
from rummy_env.observation.history_v0 import note_deal, note_move
from rummy_env.observation.planes_v0 import write
from rummy_env.observation.planes_v0.layout import DEAL_SIZE
from rummy_env.observation.planes_v0.write import EVERYTHING, changed_by, redraw

# What `step_games` does to each game.
STEP, RESTART, REFRESH, PLAY_OUT = range(4)
# A step plays no more moves than this in one game, so that the log can make room first.
MOST_MOVES = 128
_STATE_BYTES = STATE.itemsize


@kernel
def seed_games(games: Array, states: Array, streams: Array, seeds: Array, derive: bool) -> None:
    """Give games their seeds: `seeds[i]` itself, or one derived from it and `i`."""
    for i in games:
        seed = mix(mix(seeds[i], BATCH), i) if derive else seeds[i]
        states[i].seed = seed
        streams[i] = mix(seed, SAMPLING)


@kernel
def next_episodes(games: Array, states: Array) -> None:
    for i in games:
        states[i].seed = mix(states[i].seed, NEXT_EPISODE)


@kernel
def first_refused(states: Array, legal: Array, actions: Array, where: Array, forfeit: bool) -> int:
    """The first chosen game that cannot take its action, or NONE."""
    for i in range(len(actions)):
        if where[i]:
            if not 0 <= actions[i] < ACTIONS:
                return i
            if not is_legal(legal[i], actions[i]) and (not forfeit or states[i].phase == OVER):
                return i
    return NONE


@inline
def _fetch_early(states: Array, observations: Array, masks: Array, i: int) -> None:
    """Start loading what a later game's move will read first. Processors do not foresee it."""
    for line in range(0, 4 * 64, 64):
        prefetch(masks, i * ACTIONS + line)
    for line in range(0, _STATE_BYTES, 64):
        prefetch(states, i * _STATE_BYTES + line)
    prefetch(observations, i * observations.shape[1] + DEAL_SIZE)


@inline
def _log(log: Array, log_sizes: Array, i: int, action: int) -> None:
    if len(log):
        log[i, log_sizes[i]] = action
        log_sizes[i] += 1


@inline
def _overwritten(game: State, observation: Array, mask: Array, action: int) -> bool:
    """Whether a user has scaled, clipped or filled these rows, as torch allows in spite of NumPy.

    They must then be written whole. Three entries whose values are known show it.
    """
    illegal = 0 if game.phase == DRAWING else DRAW_AT  # a discard before the draw, or a second draw
    is_mask_intact = mask[illegal] < mask[unsigned(action)]
    return observation[DEAL_SIZE] != game.deal_size or not is_mask_intact


@kernel
def step_games(
    games: Array,
    task: int,
    actions: Array,
    rewards: Array,
    done: Array,
    states: Array,
    legal: Array,
    streams: Array,
    observations: Array,
    masks: Array,
    to_play: Array,
    results: Array,
    final_scores: Array,
    decks: Array,
    log: Array,
    log_sizes: Array,
    rings: Array,
    mode: int,
    dense: bool,
    skip_forced: bool,
    autoreset: bool,
) -> None:
    """Step, deal, play out or only redraw these games. One kernel: each would compile it all.

    Playing out adds the number of moves made to `actions`.
    """
    # Each pass of this loop makes one move. It takes up the `following` game once `played` is 0.
    # Otherwise it stays with game `i`, which has a forced move or is being played out. Two nested
    # loops would be slower: the compiler sets up the inner one at length, and it mostly runs once.
    following = played = i = action = parts = stale = 0
    moving = dealing = fresh = False
    while played or following < len(games):
        if not played:
            i = unsigned(games[unsigned(following)])
            following += 1
            if task == STEP:
                results[i].ended = False
            later = games[unsigned(min(following + 1, len(games) - 1))]
            _fetch_early(states, observations, masks, later)
            stale, action = used_words(legal[i]), actions[i]
            moving, dealing, fresh = task == STEP, task == RESTART, False
            if moving and not is_legal(legal[i], action):
                action = GIVE_UP
            parts = 0
            if not moving or _overwritten(states[i], observations[i], masks[i], actions[i]):
                parts, stale = EVERYTHING, -1
            if len(rings) and task == REFRESH:
                rings[i, 0] = 0
        i = unsigned(i)
        game, moves = states[i], legal[i]
        played += 1
        if moving:
            _log(log, log_sizes, i, action)
            round_before = game.round
            if len(rings) and action != GIVE_UP:
                note_move(rings[i], game, action)
            advance(game, action, decks[i], results[i], rewards[i], mode, dense)
            parts |= EVERYTHING if results[i].ended else changed_by(game, action)
            if game.phase == OVER:
                done[i] = True
                for seat in range(game.players):
                    short_loop()
                    final_scores[i, seat] = game.totals[seat]
                if autoreset:
                    game.seed = mix(game.seed, NEXT_EPISODE)
                    dealing = True
            elif len(rings) and game.round != round_before:
                note_deal(rings[i], game)
        if dealing:
            stacked = decks[i]
            for row in range(len(stacked)):
                short_loop()
                stacked[row, 0] = NONE
            start(game, game.seed, stacked)
            log_sizes[i] = 0
            if len(rings):
                rings[i, 0] = 0
                note_deal(rings[i], game)
            dealing, fresh = False, True
        find_legal(game, moves)
        if task == PLAY_OUT and not done[i] and played < MOST_MOVES:
            streams[i] = mix(streams[i], 0)
            action, moving = random_legal(moves, streams[i]), True
            actions[i] += 1
            continue
        # A new episode stops at its first discard, so that it cannot end unseen.
        if skip_forced and task != REFRESH and played < MOST_MOVES:
            if count_legal(moves) == 1 and not (fresh and game.phase == PLAYING):
                action, moving = nth_legal(moves, 0), True
                continue
        redraw(game, mover(game), observations[i], parts)
        write_mask(moves, masks[i], stale | used_words(moves))
        to_play[i] = game.to_play
        played = 0


@kernel
def sample_games(games: Array, legal: Array, streams: Array, out: Array) -> None:
    for k in range(len(games)):
        i = unsigned(games[k])
        streams[i] = mix(streams[i], 0)
        out[i] = random_legal(legal[i], streams[i])


@kernel
def observe_games(games: Array, states: Array, seats: Array, out: Array) -> None:
    for i in games:
        write.observe(states[i], seats[i], out[i])


@kernel
def critic_states(games: Array, states: Array, out: Array) -> None:
    for i in games:
        write.write_state(states[i], out[i])


@kernel
def list_games(legal: Array, out: Array) -> int:
    """List each game's legal actions, if `out` has rows, and give the most that any has."""
    most = 0
    for i in range(len(legal)):
        most = max(most, list_legal(legal[i], out[i]) if len(out) else count_legal(legal[i]))
    return most


@kernel
def find_winners(states: Array, out: Array) -> None:
    for i in range(len(states)):
        if states[i].phase == OVER:
            for seat in range(out.shape[1]):
                out[i, seat] = leaders(states[i])[0] >> seat & 1
