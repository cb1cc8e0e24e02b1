"""The forward pass of the belief network, and the three uses of its predictions."""

import math

import numpy as np

from rummy_env._compiler.compiled import helper, kernel
from rummy_env._compiler.intrinsics import as_int, count, lowest, on_stack
from rummy_env.agents.networks.layers import BLOCK, add_rows, apply, bits_at, copy_row, dense, dot
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.hidden_cards import is_stock_known, sample_game
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import SEATS, Array, mover, show
from rummy_env.features.clues_v1.names import CARD, SEAT
from rummy_env.features.clues_v1.rows import fill_clues
from rummy_env.features.clues_v1.trail import Trail, follow
from rummy_env.features.clues_v1.unseen import Unseen, copies, read_unseen, total, without
from rummy_env.features.features_v1 import estimates
from rummy_env.features.features_v1.estimates import Hand, Table, hidden_count, new_pile, read_table
from rummy_env.features.features_v2.rows import HAND, HELD, PAIRS
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import plane

WIDTH = BLOCK
_FITS = 30  # passes that scale odds to the numbers of hidden cards
_MOST_LOGIT = 12.0
_POOLING = np.float32(1 / 32)

Arrays = tuple[Array, ...]

_new_boards = on_stack((len(CARD),), np.int64, zeroed=False)
_new_row = on_stack((1, len(SEAT)), np.float32, zeroed=False)
_new_work = on_stack((4, 2 * WIDTH), np.float32, zeroed=False)
_new_rows = on_stack((FACES, WIDTH), np.float32, zeroed=False)
_new_counts = on_stack((FACES,), np.float64, zeroed=False)
_new_out = on_stack((HAND + 1, FACES), np.float64)
_new_shares = on_stack((SEATS, FACES), np.float64)


@helper
def _odds(logit: float) -> float:
    return math.exp(max(-_MOST_LOGIT, min(logit, _MOST_LOGIT)))


@helper
def _predict(layers: Arrays, room: Arrays, live: int) -> None:
    """From the clues in `room`, the raw outputs for the `live` cards and for the hand."""
    boards, row, work, out, first_rows, second_rows = room
    seat, shifts, first, second, of_card, of_hand = layers
    summary, shift, ones, of_all = work[0:1], work[1:2], work[2], work[3:4]
    dense(summary, WIDTH, row, seat, 0.0)
    dense(shift, 2 * WIDTH, summary, shifts, -math.inf)
    pooled = summary[0, WIDTH:]
    for j in range(WIDTH):
        pooled[j], ones[j] = 0, 1
    rest, size = live, count(live)
    for k in range(size):
        card, rest = lowest(rest), rest & rest - 1
        copy_row(shift[0], first_rows[k], WIDTH)
        copy_row(shift[0, WIDTH:], second_rows[k], WIDTH)
        clues = bits_at(boards, 0, card) | bits_at(boards, 32, card) << 32
        add_rows(first_rows[k], ones, (0, 0), first, 0, clues, -math.inf)
        add_rows(first_rows[k], ones, (0, 0), first[64:], 0, bits_at(boards, 64, card), 0.0)
    apply(second_rows[:size], WIDTH, first_rows, WIDTH, second, 0.0)
    for k in range(size):
        card, live, own = lowest(live), live & live - 1, second_rows[k]
        for j in range(WIDTH):
            pooled[j] += own[j] * _POOLING
        for part in range(HAND):
            out[part, card] = dot(own, of_card[part], 0) + of_card[part, WIDTH]
    dense(of_all, WIDTH, summary, of_hand, -math.inf)
    for k in range(4):
        out[HAND, k] = of_all[0, k]


@kernel
def _read(
    layers: Arrays,
    out: Array,
    seen: Array,
    place: int,
    table: Table,
    trail: Trail,
    unseen: Unseen,
    guessed: Hand,
) -> int:
    """Predict one seat's hand, with HELD as the chance for each copy. Returns the live cards."""
    boards, row = _new_boards(), _new_row()
    live = fill_clues(boards, row[0], seen, place, table, trail, unseen, guessed)
    _predict(layers, (boards, row, _new_work(), out, _new_rows(), _new_rows()), live)
    held, size, counts = out[HELD], total(unseen), _new_counts()
    hidden = hidden_count(seen, place) - guessed.size
    for card in range(FACES):
        counts[card] = copies(unseen, card)
        held[card] = _odds(held[card]) if counts[card] else 0.0
    # The network says how much likelier each card is than usual. The number of cards is known.
    scale = hidden / max(size - hidden, 1e-9)
    for _ in range(4 * (0 < hidden < size)):
        mean = 0.0
        for card in range(FACES):
            mean += counts[card] * scale * held[card] / (1 + scale * held[card])
        scale *= hidden * (size - mean) / (mean * (size - hidden))
    for card in range(FACES):
        held[card] = scale * held[card] / (1 + scale * held[card])
    return live


@kernel
def read_rivals(
    observations: Array,
    history: Array,
    chosen: Array,
    layers: Arrays,
    every_card: bool,
    out: Array,
    house: int,
) -> None:
    """Fill zeroed readings of the next seat, as `features_v2` takes them.

    Of most cards it reads only HELD, and the rest is filled in only for `every_card`.
    """
    pile, raw = new_pile(), _new_out()
    for k in range(len(chosen)):
        seen, reading = observations[chosen[k]], out[k]
        trail = follow(history[chosen[k]], 1, pile)
        table, unseen = read_table(seen, pile, house), read_unseen(seen)
        live = _read(layers, raw, seen, 1, table, trail, unseen, Hand(0, 0, 0, 0))
        wanted = live if every_card else plane(seen, layout.HAND) | table.pile
        while live:
            card, live = lowest(live), live & live - 1
            expected = raw[HELD, card] * copies(unseen, card)
            reading[HELD, card] = expected if card == JOKER else min(expected, 0.95)
        while wanted:
            card, wanted = lowest(wanted), wanted & wanted - 1
            reading[PAIRS, card] = math.log1p(_odds(raw[PAIRS, card]))
            for part in range(PAIRS + 1, HAND):
                reading[part, card] = 1 / (1 + _odds(-raw[part, card]))
        for j in range(2):
            reading[HAND, j] = max(0.0, min(raw[HAND, j], 22.0))
            reading[HAND, 2 + j] = 1 / (1 + _odds(-raw[HAND, 2 + j]))


@kernel
def read_tables(
    observations: Array, history: Array, layers: Arrays, out: Array, house: int
) -> None:
    """Fill in every other seat's chances, scaled so that each card is in just one place."""
    pile, raw, shares = new_pile(), _new_out(), _new_shares()  # row 0 of them is the stock's
    for i in range(len(out)):
        seen = observations[i]
        unseen, players = read_unseen(seen), as_int(seen[layout.PLAYERS])
        for card in range(FACES):
            shares[0, card] = copies(unseen, card) > 0 and seen[layout.STOCK_SIZE] > 0
        for place in range(1, players):
            trail = follow(history[i], place, pile)
            table = read_table(seen, pile, house)
            _read(layers, raw, seen, place, table, trail, unseen, Hand(0, 0, 0, 0))
            for card in range(FACES):
                shares[place, card] = raw[HELD, card]
                shares[0, card] *= max(1 - shares[place, card], 1e-9)
        for _ in range(_FITS):
            for place in range(players):
                size = hidden_count(seen, place) if place else as_int(seen[layout.STOCK_SIZE])
                mean = 1e-30
                for card in range(FACES):
                    mean += shares[place, card] * copies(unseen, card)
                for card in range(FACES):
                    shares[place, card] *= size / mean
            for card in range(FACES):
                mean = 1e-30
                for place in range(players):
                    mean += shares[place, card]
                for place in range(players):
                    shares[place, card] /= mean
        for place in range(1, players):
            for card in range(FACES):
                out[i, place - 1, card] = shares[place, card]


@kernel
def deal_games(
    seen: Array,
    history: Array,
    state: Array,
    stream: int,
    first: int,
    layers: Arrays,
    games: Array,
) -> None:
    """Turn copies of `state`, the record of the mover's view, into whole games.

    Cards are guessed one at a time, each in the light of those before, so that pairs stay together.
    """
    view, seat, pile, raw = state[0], mover(state[0]), new_pile(), _new_out()
    for i in range(len(games)):
        game, seed, unseen = games[i], mix(stream, first + i), read_unseen(seen)
        # The network knows nothing of reshuffles, so after one the engine deals alone.
        for place in range(1, 1 if is_stock_known(game) else game.players):
            other, guessed = (seat + place) % game.players, Hand(0, 0, 0, 0)
            trail = follow(history, place, pile)
            table, held = read_table(seen, pile, view.house), raw[HELD]
            for _ in range(hidden_count(seen, place)):
                _read(layers, raw, seen, place, table, trail, unseen, guessed)
                mean = 0.0
                for card in range(FACES):
                    mean += held[card] * copies(unseen, card)
                left = mean * (below(mix(seed, total(unseen)), 1 << 20) + 0.5) / (1 << 20)
                pick = 0
                for card in range(FACES):
                    if left > 0 and copies(unseen, card):
                        pick, left = card, left - held[card] * copies(unseen, card)
                guessed = estimates.plus(guessed, 1 << pick, table.house)
                unseen = without(unseen, pick)
                show(game, other, pick)
        # The engine deals around cards that are known, and these are known for just that long.
        game.twins |= game.known_twins
        sample_game(games[i : i + 1], seat, seed)
        game.known_twins = view.known_twins
        for other in range(game.players):
            game.known[other] = view.known[other]
            game.known_jokers[other] = view.known_jokers[other]
