"""The rules, one named position at a time, in the move notation. Piles run bottom to top."""

import pytest

from rummy_env import Game, IllegalMoveError, Rules


def position(hand, pile="", melds=(), rules=None, **keywords):
    return Game.from_position(rules or Rules(), [hand, "2D 9S"], pile, melds, **keywords)


def drawn(hand, melds=(), rules=None, **keywords):
    return position(hand, "", melds, rules, phase="play", **keywords)


def legal(game, kind=""):
    return {str(move) for move in game.legal_moves() if move.kind.startswith(kind)}


def play(game, moves):
    for move in moves.split(", "):
        game.play(move)
    return game


def last_stock_card(**options):
    """A game in which seat 0 is about to draw the last card of the stock."""
    return Game.from_position(Rules(**options), [26, 26], "2C", stock_top="9S")


def test_a_deep_pickup_needs_a_playable_card():
    assert legal(position("8S 8D 2C", "8H KC 3S QD")) == {"draw", "take 1", "take 4"}


def test_a_pickup_must_leave_a_card_to_discard():
    assert legal(position("5H", "6H 7H")) == {"draw", "take 1"}


def test_the_owed_card_can_force_a_meld():
    assert legal(play(position("5H 2C", "6H 7H"), "take 2")) == {"meld 5H 6H 7H"}


def test_the_owed_card_may_follow_another_layoff():
    game = position("8H", "9H 2C", ["5H 6H 7H"])
    play(game, "take 2, layoff 8H high, layoff 9H high, discard 2C")
    assert (game.is_over, game.scores, game.winners) == (True, (10, -10), (0,))


def test_a_meld_may_not_use_the_last_card():
    game = play(position("3C 3D", stock_top="3S"), "draw")
    assert legal(game) == {"discard 3C", "discard 3D", "discard 3S"}


def test_a_card_taken_alone_may_be_discarded_when_it_is_the_last():
    game = play(position("8H", "2C", ["5H 6H 7H"]), "take 1")
    assert legal(game) == {"layoff 8H high", "discard 8H"}
    assert legal(play(game, "layoff 8H high")) == {"discard 2C"}


def test_a_joker_keeps_its_declared_place():
    assert legal(drawn("6H AH 5H", ["3H 4H X=5H"]), "layoff") == {"layoff 6H high"}


def test_runs_do_not_wrap():
    assert legal(drawn("2S 9C", ["QS KS AS"]), "layoff") == set()
    assert legal(drawn("KS 9C", ["AS 2S 3S"]), "layoff") == set()
    assert legal(drawn("KS AS 2S 9C"), "meld") == set()


def test_twins_and_five_cards_are_not_sets():
    assert legal(drawn("6S 6S 6H 9C", rules=Rules(packs=2)), "meld") == set()
    game = play(drawn("KC KD KH KS X 9C"), "meld KC KD KH, layoff KS set")
    assert legal(game) == {"discard X", "discard 9C"}


@pytest.mark.parametrize(
    ("cards", "simple", "pips"), [("AH 2H 3H", 25, 6), ("QH KH AH", 35, 35), ("AC AD AH", 45, 45)]
)
def test_what_aces_score(cards, simple, pips):
    for scoring, points in (("simple", simple), ("pips", pips)):
        game = drawn(f"{cards} 9C", rules=Rules(scoring=scoring))
        assert play(game, f"meld {cards}, discard 9C").scores[0] == points


@pytest.mark.parametrize(("scoring", "score"), [("simple", 75), ("pips", 73)])
def test_cards_in_hand_are_subtracted(scoring, score):
    rules = Rules(scoring=scoring)
    game = Game.from_position(rules, ["2C", "KC 7D"], phase="play", points=[0, 90])
    assert play(game, "discard 2C").scores == (0, score)
    assert game.winners == (1,)  # the highest score wins, whoever went out


def test_a_joker_as_a_low_ace_still_scores_15():
    game = drawn("X 2H 3H 9C", rules=Rules(scoring="pips"))
    assert play(game, "meld X=AH 2H 3H").points == (20, 0)


def test_one_run_may_hold_both_aces():
    game = drawn("AH 9C", ["AH 2H 3H 4H 5H 6H 7H 8H 9H TH JH QH KH"], Rules(packs=2))
    assert len(play(game, "layoff AH high").melds[0].cards) == 14


def test_a_new_meld_needs_a_natural_card():
    melds = legal(drawn("X X X 9C", rules=Rules(packs=2)), "meld")
    assert len(melds) == 4 and all("9C" in meld for meld in melds)


def test_a_layoff_goes_on_the_oldest_meld_and_scores_for_its_player():
    game = drawn("8H 9C", ["5H 6H 7H", "X=5H 6H 7H"], Rules(packs=2), scorers=[1, 1])
    play(game, "layoff 8H high")
    assert [meld.scorers for meld in game.melds] == [(1, 1, 1, 0), (1, 1, 1)]
    assert game.points == (5, 40)


def test_a_twin_may_be_discarded_in_place_of_the_card_taken():
    assert "discard 4C" in legal(play(position("4C 9C", "4C", rules=Rules(packs=2)), "take 1"))


def test_rediscard():
    assert "discard 4C" not in legal(play(position("9C", "4C"), "take 1"))
    assert "discard 4C" in legal(play(position("9C", "4C", rules=Rules(rediscard=True)), "take 1"))


def test_without_a_final_discard_a_meld_goes_out():
    game = position("5H", "6H 7H", rules=Rules(final_discard=False))
    assert play(game, "take 2, meld 5H 6H 7H").is_over


def test_must_play_makes_a_single_card_owed():
    rules = Rules(top_discard="must_play")
    assert legal(position("5H 6H 9C", "KC", rules=rules)) == {"draw"}
    assert play(position("5H 6H 9C", "7H", rules=rules), "take 1").owed == "7H"


def test_without_layoffs_only_a_new_meld_grows():
    game = drawn("8H 2C 3C 4C 5C KD", ["5H 6H 7H"], Rules(layoffs="none"))
    assert legal(play(game, "meld 2C 3C 4C"), "layoff") == {"layoff 5C high"}
    assert legal(play(game, "discard KD, draw, discard 2D, take 1"), "layoff") == set()


def test_an_empty_stock_ends_the_round_when_someone_draws():
    game = play(last_stock_card(), "draw, discard 9S")
    assert not play(game.copy(), "take 1").is_over
    assert play(game, "draw").is_over


def test_empty_stock_stop_ends_the_round_with_the_turn():
    game = play(last_stock_card(empty_stock="stop"), "draw")
    assert not game.is_over
    assert play(game, "discard 9S").is_over


def test_players_who_trade_discards_reach_the_caps():
    game = Game(Rules(target=10_000, max_turns=4, max_rounds=3, rediscard=True), seed=0)
    while not game.is_over:
        play(game, f"take 1, discard {game.pile[-1]}")
    assert (len(game.moves), len(game.round_scores)) == (24, 3)


def test_dealing_goes_clockwise_from_the_rounds_first_player():
    deck = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] + ["X", "X"]
    game = Game(Rules(players=3, hand_size=3, target=500, max_turns=1), decks=[deck, deck])
    assert game.hands == (("AC", "4C", "7C"), ("2C", "5C", "8C"), ("3C", "6C", "9C"))
    assert (game.to_play, game.pile, game.stock[0]) == (0, ("TC",), "JC")
    play(game, "draw, discard JC")
    assert (game.to_play, game.hands[1]) == (1, ("AC", "4C", "7C"))


@pytest.mark.parametrize(
    ("totals", "last_round", "winners"),
    [((100, 90), 9, (0,)), ((100, 110), 9, ()), ((100, 110), 2, (0, 1)), ((99, 90), 9, ())],
)
def test_a_match_ends_with_a_lone_leader_or_at_the_cap(totals, last_round, winners):
    rules = Rules(target=100, max_rounds=last_round)
    before = [totals[0] - 50, totals[1] - 50]
    game = drawn("2C", rules=rules, points=[50, 50], totals=before, round_number=2)
    assert play(game, "discard 2C").winners == winners


def test_a_forfeit_costs_every_card_and_the_target():
    game = position("2C", rules=Rules(target=300), totals=[250, 0])
    game.forfeit()
    assert (game.scores, game.winners, game.forfeited) == ((250 - 410 - 300, 0), (1,), 0)
    with pytest.raises(IllegalMoveError, match="over"):
        game.forfeit()


@pytest.mark.parametrize(
    ("game", "move", "reason"),
    [
        (lambda: position("2C 3C", "KH"), "discard 2C", "a turn starts by drawing"),
        (lambda: drawn("2C 3C"), "draw", "only once"),
        (lambda: drawn("2C 3C"), "take 5", "only once"),
        (lambda: position("2C", "KH"), "take 2", "holds only 1 card$"),
        (lambda: position("2C", "KH"), "take 999", "holds only 1 card$"),
        (lambda: position("2C 3C", "KH 4D"), "take 2", "owe KH.*could not meld it or lay it off"),
        (lambda: position("5H", "6H 7H"), "take 2", "owe 6H.*no card to discard"),
        (lambda: drawn("2C 3C"), "discard 9S", "you hold no 9S"),
        (lambda: drawn("2C X 3C 8D"), "meld 2C X X", "you hold only one X"),
        (lambda: drawn("5H 6H 7H 2C", owed="5H"), "discard 2C", "you owe 5H"),
        (lambda: drawn("5H 2C", taken="5H"), "discard 5H", "took 5H alone"),
        (lambda: drawn("5H 6H 7H 8H 2C", owed="8H"), "meld 5H 6H 8H", "in sequence"),
        (lambda: drawn("5H 6H 7H 7C 7D 2C", owed="5H"), "meld 7C 7D 7H", "no longer play it"),
        (lambda: drawn("4C 4D 4S 8H", ["5H 6H 7H"], owed="8H"), "meld 4C 4D 4S", "owe 8H.*keep a"),
        (lambda: drawn("5H 6H 7H"), "meld 5H 6H 7H", "ends with a discard"),
        (lambda: drawn("8H", ["5H 6H 7H"]), "layoff 8H", "ends with a discard"),
        (lambda: drawn("2S 9C", ["QS KS AS"]), "layoff 2S high", "never wraps"),
        (lambda: drawn("8H 9C", ["5H 6H 7H"]), "layoff 8H low", "no meld takes it there"),
        (lambda: drawn("8H 9C", ["5H 6H 7H"], Rules(layoffs="none")), "layoff 8H", "this turn"),
        (lambda: drawn("KS AS 2S 9C"), "meld KS AS 2S", "do not wrap"),
        (lambda: drawn("9C"), "meld 6S 6S 6H", "no two cards of one suit"),
        (lambda: drawn("9C"), "meld KC KD KH KS X", "at most four"),
        (lambda: drawn("9C"), "meld X X X", "natural card"),
        (lambda: drawn("9C"), "meld 2C 3D 4H", "all one suit"),
        (lambda: drawn("4H 5H 6H 7H 9C"), "meld 4H 5H 6H 7H", "exactly three.*layoff 7H high"),
        (lambda: play(drawn("9C"), "discard 9C"), "draw", "the game is over"),
    ],
)
def test_an_illegal_move_names_its_rule_and_changes_nothing(game, move, reason):
    game = game()
    before = game.to_json(), game._state.tobytes()
    with pytest.raises(IllegalMoveError, match=reason):
        game.play(move)
    assert (game.to_json(), game._state.tobytes()) == before
