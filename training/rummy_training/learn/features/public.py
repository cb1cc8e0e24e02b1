"""What the policy sees: a row for the table, for each card in hand or pile, and for each move.

No number names a suit, and ranks show only as points and neighbours, so the same weights serve
every card. Suit order only breaks ties, as in which card stands for a set.
"""

from rummy_env.cards import JOKER
from rummy_env.engine import actions, layout
from rummy_env.engine.actions import (
    ACTION_BOARD,
    ACTION_CARDS,
    ACTION_JOKERS,
    ACTIONS,
    DETAIL,
    KIND,
    POINTS,
    SPOT,
    WORTH,
)
from rummy_env.engine.bits import SPOTS, cards_at, count, gather, lowest, spots
from rummy_env.engine.compiled import helper, kernel
from rummy_env.engine.fits import completing, meld_ends, pairing
from rummy_env.engine.score import worth
from rummy_env.engine.state import Array
from rummy_training.learn.features.reading import (
    Hand,
    Scene,
    best_pickup,
    board,
    danger,
    fits,
    left_over,
    number,
    partners,
    plus,
    read_hand,
    read_scene,
    seat_at,
    summarise,
    write,
)

CARD_WIDTH = 48
MOVE_WIDTH = 48
# The last of a table's numbers are zero in a single round under the default rules.
OPTION_WIDTH = 13
TABLE_WIDTH = 59 + OPTION_WIDTH


@helper
def _around(row: Array, at: int, card: int, cards: int) -> int:
    """Four numbers: which of `cards` are run neighbours, near and far, or of the same rank."""
    spot, held = spots(1 << card), spots(cards)
    near = held & (spot << 4 | spot >> 4)
    values = (
        count(near) / 1,
        count(held & (spot << 8 | spot >> 8)) / 1,
        count(cards & ~(1 << card) & 15 << (card & ~3)) / 2,
        (completing(cards) >> card & 1) / 1,
    )
    return write(row, at, values)


@helper
def _card(
    row: Array, card: int, hand: Hand, left: Hand, rival: Hand, scene: Scene, told: tuple[int, int]
) -> int:
    """What cards in the hand and in the pile have in common."""
    at = write(row, 0, (WORTH[scene.pips, card] / 10, (card == JOKER) / 1))
    if card == JOKER:
        return at + 35
    for cards in (hand.cards, scene.pile, rival.cards, scene.unseen, told[0], told[1]):
        at = _around(row, at, card, cards)
    bit = 1 << card
    outs = partners(card, left.cards)
    beyond = cards_at((scene.high << 4 | scene.low >> 4) & SPOTS)
    values = (
        (bit & (cards_at(scene.low | scene.high) | scene.sets) != 0) / 1,
        (bit & beyond != 0) / 1,
        (bit & left.cards != 0) / 1,
        (bit & pairing(left.cards) != 0) / 1,
        (bit & completing(left.cards | scene.pile) != 0) / 1,
        count(outs & scene.unseen) / 2,
        count(outs & scene.pile) / 1,
        count(outs & rival.cards) / 1,
        count(partners(card, scene.pile) & scene.unseen) / 2,
        count(partners(card, scene.unseen) & scene.unseen) / 4,
        (bit & told[1] != 0) / 1,
    )
    return write(row, at, values)


@helper
def _table(row: Array, seen: Array, hand: Hand, rival: Hand, scene: Scene, pile: Array) -> None:
    at = summarise(row, 0, hand, scene)
    at = summarise(row, at, rival, scene)
    at = best_pickup(row, at, hand, scene, pile, 1)
    at = best_pickup(row, at, rival, scene, pile, 1)
    players, mine = seen[layout.PLAYERS] + 0, seat_at(0)
    fewest, most_points, all_points, top_total = 99, 0, 0, -(10**6)
    for place in range(1, players):
        block = seat_at(place)
        fewest = min(fewest, seen[block + layout.HAND_SIZE])
        most_points = max(most_points, number(seen, block + layout.POINTS))
        all_points += number(seen, block + layout.POINTS)
        total = number(seen, block + layout.TOTAL) * 100 + seen[block + layout.TOTAL + 2]
        top_total = max(top_total, total)
    points, stock = number(seen, mine + layout.POINTS), seen[layout.STOCK_SIZE]
    total = number(seen, mine + layout.TOTAL) * 100 + seen[mine + layout.TOTAL + 2]
    rival_size, target = seen[seat_at(1) + layout.HAND_SIZE], number(seen, layout.TARGET)
    ends = cards_at(scene.low | scene.high) | scene.sets
    turns_left = number(seen, layout.TURNS_LEFT)
    values = (
        seen[layout.PHASE] / 1,
        (gather(seen, layout.OWED, 1) & (2 << JOKER) - 1 != 0) / 1,
        scene.pile_size / 10,
        worth(scene.pile, scene.pips) / 80,
        stock / 30,
        1 / (1 + stock),
        min(number(seen, layout.MAX_TURNS) - turns_left, 60) / 30,
        rival_size / 7,
        (rival_size == 1) / 1,
        (rival_size == 2) / 1,
        (rival_size - rival.size) / 7,
        fewest / 7,
        1 / max(fewest, 1),
        seen[seat_at(players - 1) + layout.HAND_SIZE] / 7,
        (points - most_points) / 100,
        all_points / (players - 1) / 100,
        count(ends & scene.unseen) / 4,
        count(ends & scene.unseen) / (1 + count(scene.unseen)),
        worth(scene.unseen, scene.pips) / (1 + count(scene.unseen)) / 10,
        scene.rival_odds * 2,
        scene.joker_odds * 2,
        (read_hand(seen, mine + layout.KNOWN).size) / 5,
        seen[layout.TABLE + JOKER] / 2,
    )
    at = write(row, at, values)
    options = (
        1 - 2 / players,
        max(0, 20 - turns_left) / 20,
        seen[layout.PACKS] - 1.0,
        1 - seen[layout.JOKERS] / 2,
        scene.pips / 1,
        1.0 - scene.keep,
        seen[layout.MUST_PLAY] / 1,
        seen[layout.REDISCARD] / 1,
        seen[layout.NO_LAYOFFS] / 1,
        seen[layout.STOP_AT_EMPTY] / 1,
        max(-3.0, min(3.0, (total - top_total) / 200)),
        200 / (100 + max(0, target - total - points)) * (target > 0),
        200 / (100 + max(0, target - top_total - most_points)) * (target > 0),
    )
    write(row, at, options)


@helper
def _scene_after(scene: Scene, action: int) -> Scene:
    kind, spot = KIND[action], SPOT[action] + 0
    low, high, sets = scene.low, scene.high, scene.sets
    if kind == actions.LOW:
        low = low & ~(1 << spot) | 1 << spot >> 4
    elif kind == actions.HIGH:
        high = (high & ~(1 << spot) | 1 << spot << 4) & SPOTS
    elif kind == actions.FOURTH:
        sets &= ~(15 << spot)
    else:
        ends = meld_ends(spot, 3, DETAIL[action] + 0)
        low, high, sets = low | ends[0], high | ends[1], sets | ends[2]
    return Scene(low, high, sets, *scene[3:])


@helper
def _threat(
    row: Array, at: int, rival: Hand, scene: Scene, pile: Array, risks: Array, changed: int
) -> int:
    """Three numbers on the pickups that a move opens to the rival. `changed` cards may differ."""
    added = weighted = certain = 0.0
    grown = rival
    for depth in range(1, scene.pile_size + 1):
        grown = plus(grown, pile[depth], scene.pips)
        risk = danger(pile[depth], grown, scene) if changed >> pile[depth] & 1 else risks[depth]
        added += risk - risks[depth]
        weighted += (risk - risks[depth]) * depth / 5
        certain = depth / 5 if risk == 1 else certain
    return write(row, at, (added, weighted, certain))


@helper
def _move(
    row: Array,
    action: int,
    seen: Array,
    hand: Hand,
    rival: Hand,
    scene: Scene,
    pile: Array,
    risks: Array,
) -> None:
    kind, card = KIND[action], ACTION_CARDS[action, 0] + 0
    row[kind] = 1
    at = len(actions.KINDS)
    after = hand
    if kind == actions.TAKE:
        for depth in range(1, seen[layout.PILE + action - actions.TAKE_AT] + 1):
            after = plus(after, pile[depth], scene.pips)
    elif kind != actions.DRAW:
        played, jokers = ACTION_BOARD[action], ACTION_JOKERS[action]
        after = Hand(
            hand.cards & (~played | board(seen, layout.HAND, 2)),
            hand.jokers - jokers,
            hand.size - count(played) - jokers,
            hand.points - worth(played, scene.pips) - jokers * WORTH[0, JOKER],
        )
    later = _scene_after(scene, action) if action >= actions.LOW_AT else scene
    at = summarise(row, at, after, later)
    # Moves of one position differ little, so the differences are given as well.
    before, left = left_over(hand, scene), left_over(after, later)
    outs, outs_before = completing(left.cards), completing(before.cards)
    opened = cards_at(later.low & ~scene.low | later.high & ~scene.high) | later.sets & ~scene.sets
    laid = POINTS[scene.pips, action]
    values = (
        laid / 20,
        (after.jokers - hand.jokers) / 1,
        (after.size - hand.size) / 4,
        (after.size == 0) / 1,
        (after.size == 1) / 1,
        (laid + after.points - left.points - hand.points + before.points) / 20,
        (left.points - before.points) / 20,
        (left.size - before.size) / 2,
        (count(outs & scene.unseen) - count(outs_before & scene.unseen)) / 2,
        count(opened & scene.unseen) / 2,
        count(opened & rival.cards) / 1,
        count(opened & after.cards) / 1,
    )
    at = write(row, at, values)
    if kind == actions.DISCARD:
        pile[0] = card
        fed = plus(rival, card, scene.pips)
        at = best_pickup(row, at, after, scene, pile, 0)
        at = _threat(row, at, fed, scene, pile, risks, pairing(1 << card) if card != JOKER else -1)
        best_pickup(row, at, rival, scene, pile, 0)
    elif action >= actions.LOW_AT:
        at = best_pickup(row, at, after, later, pile, 1)
        at = _threat(row, at, rival, later, pile, risks, -1)
        best_pickup(row, at, rival, later, pile, 1)


@helper
def _mask_bits(mask: Array, start: int) -> int:
    at = min(start, ACTIONS - 56)
    return gather(mask, at, 1) >> start - at


@kernel
def count_rows(observations: Array, masks: Array, chosen: Array) -> tuple[int, int]:
    """How many cards and moves `fill_rows` will write."""
    cards = moves = 0
    for i in chosen:
        seen = observations[i]
        cards += count(gather(seen, layout.HAND, 1) & (2 << JOKER) - 1) + seen[layout.PILE_SIZE]
        for start in range(0, ACTIONS, 56):
            moves += count(_mask_bits(masks[i], start))
    return cards, moves


@kernel
def fill_rows(
    observations: Array,
    masks: Array,
    chosen: Array,
    tables: Array,
    cards: Array,
    groups: Array,
    moves: Array,
    links: Array,
    starts: Array,
    pile: Array,
    risks: Array,
) -> None:
    """Fill zeroed rows. A move's `links` are its position, its card's row and its action."""
    c = m = 0
    for position in range(len(chosen)):
        seen, mask = observations[chosen[position]], masks[chosen[position]]
        scene = read_scene(seen, pile)
        hand, rival = read_hand(seen, layout.HAND), read_hand(seen, seat_at(1) + layout.KNOWN)
        left = left_over(hand, scene)
        told = (
            board(seen, seat_at(1) + layout.DISCARDED, 1),
            board(seen, seat_at(1) + layout.PASSED, 1),
        )
        _table(tables[position], seen, hand, rival, scene, pile)

        hand_at = c
        held = rest = hand.cards | (hand.jokers > 0) << JOKER
        while rest:
            card = lowest(rest)
            rest &= rest - 1
            at = _card(cards[c], card, hand, left, rival, scene, told)
            values = (
                fits(card, hand, scene) / 1,
                danger(card, rival, scene),
                seen[layout.HAND + card] / 1,
                seen[seat_at(0) + layout.KNOWN + card] / 1,
            )
            write(cards[c], at, values)
            groups[c] = 2 * position
            c += 1

        pile_at = c - 1
        mine, theirs = hand, rival
        for depth in range(1, scene.pile_size + 1):
            card = pile[depth]
            mine, theirs = plus(mine, card, scene.pips), plus(theirs, card, scene.pips)
            risks[depth] = danger(card, theirs, scene)
            at = _card(cards[c], card, hand, left, rival, scene, told)
            outs = 0 if card == JOKER else count(partners(card, mine.cards) & scene.unseen)
            write(cards[c], at, (fits(card, mine, scene) / 1, risks[depth], 0.0, 0.0))
            lying = (
                1.0,
                1 / depth,
                min(depth, 20) / 8,
                min(mine.points - hand.points, 160) / 60,
                outs / 2,
                risks[depth] * min(depth, 20) / 8,
                (told[0] >> card & 1) / 1,
            )
            write(cards[c], at + 4, lying)
            groups[c] = 2 * position + 1
            c += 1

        starts[position] = m
        for start in range(0, ACTIONS, 56):
            rest = _mask_bits(mask, start)
            while rest:
                action = start + lowest(rest)
                rest &= rest - 1
                _move(moves[m], action, seen, hand, rival, scene, pile, risks)
                if KIND[action] == actions.TAKE:
                    link = pile_at + seen[layout.PILE + action - actions.TAKE_AT]
                elif KIND[action] == actions.DRAW:
                    link = pile_at + min(scene.pile_size, 1)
                else:
                    card = lowest(ACTION_BOARD[action] | 1 << JOKER)
                    link = hand_at + count(held & (1 << card) - 1)
                links[0, m], links[1, m], links[2, m] = position, link, action
                m += 1
    starts[len(chosen)] = m
