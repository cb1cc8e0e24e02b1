"""Clues with the right answers, which come from the hidden hands and so serve training alone."""

from rummy_env._compiler.compiled import kernel
from rummy_env._compiler.intrinsics import as_int
from rummy_env._compiler.lanes import write
from rummy_env.cards import FACES, JOKER
from rummy_env.engine.fits import completing, playable
from rummy_env.engine.rng import below, mix
from rummy_env.engine.state import Array
from rummy_env.features.clues_v1.rows import fill_clues
from rummy_env.features.clues_v1.trail import follow
from rummy_env.features.clues_v1.unseen import copies, hidden_count, read_unseen, without
from rummy_env.features.features_v1.estimates import (
    Hand,
    for_others,
    left_over,
    new_pile,
    plus,
    read_hand,
    read_table,
)
from rummy_env.observation.planes_v0 import layout
from rummy_env.observation.planes_v0.read import seat_at


@kernel
def fill_examples(
    states: Array,
    history: Array,
    chosen: Array,
    seed: int,
    house: int,
    boards: Array,
    seats: Array,
    live: Array,
    unseen_copies: Array,
    of_cards: Array,
    of_hands: Array,
) -> None:
    """Half are about the next seat and the rest about any. In half, some cards are guessed."""
    pile = new_pile()
    for k in range(len(chosen)):
        state, stream = states[chosen[k]], mix(seed, k)
        players = max(as_int(state[layout.PLAYERS]), 2)
        place = 1 + below(mix(stream, -1), players - 1) * (mix(stream, -2) & 1)
        trail = follow(history[chosen[k]], place, pile)
        table, unseen = for_others(read_table(state, pile, house)), read_unseen(state)
        true_at, known_at = seat_at(players) + place * FACES, seat_at(place) + layout.KNOWN

        # Each set of so many hidden cards is as likely to be the guessed one.
        remaining, guessed, hidden = hidden_count(state, place), Hand(0, 0, 0, 0), 0
        wanted = below(mix(stream, -3), remaining) * (mix(stream, -4) & 1)
        for card in range(FACES):
            held = 0
            for _ in range(state[true_at + card] - state[known_at + card]):
                hidden |= (card != JOKER) << card
                if below(mix(stream, remaining), remaining) < wanted - guessed.size:
                    guessed, unseen = plus(guessed, 1 << card, table.house), without(unseen, card)
                else:
                    held += 1
                remaining -= 1
            of_cards[k, card, 0] = held

        cards = fill_clues(boards[k], seats[k], state, place, table, trail, unseen, guessed)
        hand, ends = read_hand(state, true_at, table.house), (table.low, table.high, table.sets)
        plays = playable(hand.cards, hand.jokers, 2, *ends, table.house)
        with_pile = playable(hand.cards | table.pile, hand.jokers, 2, *ends, table.house)
        for card in range(FACES):
            live[k, card], unseen_copies[k, card] = cards >> card & 1, copies(unseen, card)
            of_cards[k, card, 1] = completing(hidden, table.house) >> card & 1
            of_cards[k, card, 2], of_cards[k, card, 3] = plays >> card & 1, with_pile >> card & 1
        left = left_over(hand, table)
        points = left.points / 40, (hand.points - left.points) / 40
        write(of_hands[k], 0, (*points, left.size <= 1, left.size <= 2))
