"""Playing on until it is one seat's move. `greedy` does so with no return to Python."""

from typing import Any

import numpy as np

from rummy_env._compiler.compiled import inline, kernel
from rummy_env._compiler.intrinsics import on_stack, short_loop
from rummy_env.agents.scripts.greedy import greedy_move
from rummy_env.batch.kernels import decks_at, fetch_early
from rummy_env.engine.actions import ACTIONS
from rummy_env.engine.legal import find_legal, is_legal, used_words, write_mask
from rummy_env.engine.play import GIVE_UP, advance
from rummy_env.engine.state import OVER, SEATS, Array, State, mover
from rummy_env.observation.history_v0 import note_deal, note_move
from rummy_env.observation.planes_v0.write import EVERYTHING, changed_by, observe, redraw

NO_ACTION = -2  # where there is no move to make before greedy's
_new_rewards = on_stack((SEATS,), np.float32)


@inline
def _play_turns(
    game: State,
    action: int,
    seat: int,
    arrays: Any,
    log: Array,
    mode: int,
    dense: bool,
    greedy: bool,
) -> tuple[int, float]:
    """Play an action and then, if `greedy`, its moves until `seat` is to move or the game is over.

    The observation and the mask are the mover's, before and after. Given a `log` with room in it,
    this also stops at a round's end or a full log, and returns the moves and what they paid `seat`.
    """
    legal, decks, result, rewards, observation, mask, rings = arrays
    moves, paid = 0, 0.0
    while action != NO_ACTION or (greedy and game.phase != OVER and game.to_play != seat):
        if action == NO_ACTION:
            action = greedy_move(observation, mask, game.house)
        if len(rings) and action != GIVE_UP:
            note_move(rings[0], game, action)
        stale, result.ended = used_words(legal), False
        advance(game, action, decks, result, rewards, mode, dense)
        if len(rings) and result.ended and game.phase != OVER:
            note_deal(rings[0], game)
        find_legal(game, legal)
        parts = EVERYTHING if result.ended else changed_by(game, action)
        redraw(game, mover(game), observation, parts)
        write_mask(legal, mask, stale | used_words(legal))
        if len(log):
            log[moves], moves = action, moves + 1
            paid, rewards[seat] = paid + rewards[seat], 0
            if result.ended or moves == len(log):
                break
        action = NO_ACTION
    return moves, paid


@kernel
def turns_in_batch(
    games: Array, actions: Array, batch: tuple[Array, ...], mode: int, dense: bool, greedy: bool
) -> int:
    """In these `games` of a batch that neither records nor resets itself.

    Those in which another seat is still to move are listed at the front. Returns their number.
    """
    states, legal, decks, results, observations, masks, rings, to_play, seats, rewards, done = batch
    waiting, own = 0, _new_rewards()
    for k, i in enumerate(games):
        fetch_early(states, observations, masks, games[min(k + 1, len(games) - 1)])
        game, action = states[i], actions[i]
        if action != NO_ACTION and not (0 <= action < ACTIONS and is_legal(legal[i], action)):
            action = GIVE_UP
        seen = observations[i], masks[i], rings[i : i + 1]
        # A lone move's rewards are rounded before they are added, as those of `Batch.step` are.
        paid = rewards[i] if greedy else own
        arrays = legal[i], decks[decks_at(decks, i)], results[i], paid, *seen
        _play_turns(game, action, seats[i], arrays, actions[:0], mode, dense, greedy)
        for seat in range(game.players * (not greedy)):
            short_loop()
            rewards[i, seat], own[seat] = rewards[i, seat] + own[seat], 0
        to_play[i], done[i] = game.to_play, game.phase == OVER
        if game.phase != OVER and game.to_play != seats[i]:
            games[waiting], waiting = i, waiting + 1
    return waiting


@kernel
def turns_in_game(
    state: Array,
    legal: Array,
    decks: Array,
    action: int,
    seat: int,
    mode: int,
    dense: bool,
    room: Any,
) -> tuple[int, float, bool]:
    """In a lone game. Returns the moves logged, what they paid `seat`, and if a round ended."""
    game, (results, rewards, observation, mask, no_rings, log) = state[0], room
    observe(game, mover(game), observation)
    write_mask(legal, mask, -1)
    rewards[seat] = 0
    arrays = legal, decks, results[0], rewards, observation, mask, no_rings
    moves, paid = _play_turns(game, action, seat, arrays, log, mode, dense, True)
    return moves, paid, results[0].ended
