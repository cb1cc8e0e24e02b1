"""Records, stacked decks and positions: what they accept, and how they refuse the rest."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Game, Rules
from rummy_env._support import files
from rummy_env.record import load_game, save_game

SAMPLES = Path(__file__).parents[1] / "samples"
DECK = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] + ["X", "X"]


def sample(name="record_v1_position.json"):
    return json.loads((SAMPLES / name).read_text())


def test_records_of_version_1_stay_readable():
    game = load_game(SAMPLES / "record_v1.json")
    assert (game.names, game.notes) == (("North", "South"), {"Opponents": ["greedy"]})
    assert game.to_json() == (SAMPLES / "record_v1.json").read_text()
    assert load_game(SAMPLES / "record_v1_position.json").round_scores == ((10, 5),)


def test_names_and_notes_survive_and_copies_keep_their_own(tmp_path):
    game = Game(seed=1)
    game.names, game.notes = ["<b>Zoë", "\u201cB\u201d"], {"Seats": {"A": [1]}}
    game.copy().notes["Seats"]["A"].append(2)
    save_game(game, tmp_path / "game.json")
    again = load_game(tmp_path / "game.json")
    assert (list(again.names), again.notes) == (game.names, {"Seats": {"A": [1]}})


def test_a_game_without_a_seed_draws_one_and_records_it():
    game = Game()
    assert game.seed != Game().seed
    assert Game.from_json(game.to_json()).hands == game.hands


def test_the_seed_deals_the_rounds_after_the_decks():
    rules = Rules(target=500, max_turns=1)
    games = Game(rules, seed=4, decks=[" ".join(DECK).lower()]), Game(rules, seed=4)
    assert games[0].hands != games[1].hands
    for game in games:
        game.play("draw")
        game.play(game.legal_moves()[0])
    assert games[0].hands == games[1].hands


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"rules": "round"}, "must be a Rules"),
        ({"seed": -1}, "seed must be from 0"),
        ({"seed": 2**63}, "seed must be from 0"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"decks": DECK}, r"write decks=\[deck\]"),
        ({"decks": [DECK[1:]]}, "53 cards, not 54: it lacks AC"),
        ({"decks": [DECK, ["2C", *DECK[1:]]]}, r"decks\[1\] has 2 of 2C"),
        ({"decks": [[*range(54)]]}, "a card is text"),
        ({"decks": [DECK] * 1001}, "too many"),
    ],
)
def test_a_bad_start_is_refused(keywords, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        Game(**keywords)


@pytest.mark.parametrize("seat", [-1, 2, 0.0, None])
def test_a_bad_seat_is_refused(seat):
    with pytest.raises((TypeError, ValueError), match="seat must be"):
        Game().view(seat)


def test_a_position_deals_hands_given_by_size():
    game = Game.from_position(Rules(players=3), ["10h, X", 5, 3], "2c", known=["", "KS", ""])
    assert (game.hands[0], game.hand_sizes, game.stock_size) == (("TH", "X"), (2, 5, 3), 43)
    assert "KS" in game.hands[1]


def test_scorers_give_the_points():
    melds, scorers = ["AH 2H 3H X=4H", "7S X 7C"], [[0, 0, 0, 1], 1]
    game = Game.from_position(Rules(scoring="pips"), [7, 7], melds=melds, scorers=scorers)
    assert game.points == (6, 44)
    assert [str(meld) for meld in game.melds] == melds


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"hands": ["8H"]}, "each of the 2 seats"),
        ({"hands": ["8H", "8H"]}, "2 of 8H, but these rules have 1"),
        ({"hands": ["X X", "X"]}, "3 of X"),
        ({"hands": ["8H", ""]}, "seat 1 has no cards"),
        ({"hands": ["8H", 60]}, "cannot hold 60"),
        ({"pile": "2C 1Z"}, "pile: '1Z' is not a card"),
        ({"melds": ["5H 6H 9H"]}, r"melds\[0\].*not a run"),
        ({"melds": ["5H 6H X"]}, "say which you mean"),
        ({"melds": ["7H 6H 5H"], "scorers": [[0, 0, 1]]}, "write it in order"),
        ({"melds": ["5H 6H 7H"], "scorers": [2]}, "scorer of melds"),
        ({"melds": ["5H 6H 7H"], "new_melds": 1}, "made this turn"),
        ({"to_play": 2}, "to_play must be from 0 to 1"),
        ({"phase": "meld"}, "phase must be"),
        ({"owed": "8H"}, "only once the mover has drawn"),
        ({"owed": "8H", "phase": "play"}, "cannot play it"),
        ({"taken": "KC", "phase": "play"}, "its hand lacks it"),
        ({"points": [-5, 0]}, r"points\[0\] must be from 0"),
        ({"totals": [10, 0]}, "no target"),
        ({"totals": [300, 0], "rules": Rules(target=300)}, "already won"),
        ({"round_number": 2}, "round_number must be from 1 to 1"),
        ({"turns_played": 300}, "turns_played must be from 0 to 299"),
        ({"hands": [27, 27], "rules": Rules(empty_stock="stop")}, "the stock is empty"),
    ],
)
def test_an_impossible_position_is_refused(keywords, reason):
    with pytest.raises(ValueError, match=reason):
        Game.from_position(**{"rules": Rules(), "hands": ["8H 3C", "2D"]} | keywords)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"format": "chess"}, "not a game record"),
        ({"version": 2, "new": 1}, "version 2, and this release reads version 1"),
        ({"version": "1"}, "version must be a whole number"),
        ({"mvoes": []}, "did you mean 'moves'"),
        ({"seed": None}, "'seed' is missing"),
        ({"rules": {"jokrs": 1}}, "did you mean 'jokers'"),
        ({"position": {"hand": []}}, "did you mean 'hands'"),
        ({"moves": ["take 2", "discard 2C"]}, "move 2: .*you owe 9H"),
        ({"moves": [53]}, "move 1 must be text"),
        ({"moves": "draw"}, "moves must be a list"),
        ({"names": ["alone"]}, "names must be 2 texts"),
        ({"forfeit": "no"}, "true or false"),
    ],
)
def test_a_faulty_record_is_refused_with_the_cause(changes, reason):
    with pytest.raises(ValueError, match=reason):
        Game.from_json(json.dumps(sample() | changes))


def test_records_past_the_limits_are_refused(tmp_path):
    for depth in (files.MAX_NESTING + 2, 10**6):
        with pytest.raises(ValueError, match="nested deeper"):
            Game.from_json("[" * depth + "]" * depth)
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="larger than the limit"):
        load_game(tmp_path / "huge.json")


def places(value):
    """Every (container, key) in a record."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 4)):
            yield value, key
            yield from places(value[key])


ATOMS = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1,
        2,
        8,
        108,
        2**70,
        0.5,
        float("nan"),
        "",
        "X",
        "X=7",
        "8H",
        "play",
        "over",
    ]
    + ["draw", "7C 7D X", "X X X", "AS 2S 3S 4S", "\ud800", {}, {"a": 1}]
)
OPTIONAL = [
    "owed",
    "taken",
    "known",
    "discarded",
    "passed",
    "points",
    "phase",
    "new_melds",
    "forfeited",
    "stock_top",
]


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_damaged_record_gives_a_sound_game_or_a_value_error(data):
    record = sample(data.draw(st.sampled_from(["record_v1.json", "record_v1_position.json"])))
    record["moves"] = record["moves"][: data.draw(st.integers(0, 3))]
    spots = list(places(record))
    if "position" in record:
        spots += [(record["position"], key) for key in OPTIONAL]
    for container, key in data.draw(st.lists(st.sampled_from(spots), min_size=1, max_size=2)):
        container[key] = data.draw(ATOMS | st.lists(ATOMS, max_size=3))
    try:
        game = Game.from_json(json.dumps(record))
    except ValueError:
        return
    assert Game.from_json(game.to_json()).to_json() == game.to_json()
    assert bool(game.legal_moves()) != game.is_over


@pytest.mark.parametrize("seed", [7, 2**53 - 1, 2**53 + 1, 2**63 - 1])
@pytest.mark.parametrize(
    "start", [Game, lambda rules, seed: Game.from_position(rules, [7, 7], seed=seed)]
)
def test_a_record_survives_a_reader_that_uses_doubles(start, seed):
    game = start(Rules(target=300), seed)
    game.play("draw")
    rewritten = json.dumps(json.loads(game.to_json(), parse_int=float))
    again = Game.from_json(rewritten)
    assert (again.seed, again.stock, again.to_json()) == (seed, game.stock, game.to_json())


def test_a_large_seed_opens_as_text_and_as_a_number():
    record = sample("record_v1_large_seed.json")
    game = load_game(SAMPLES / "record_v1_large_seed.json")
    assert game.seed == 2**62 + 1 and len(game.moves) == 4
    assert Game.from_json(json.dumps(record | {"seed": 2**62 + 1})).hands == game.hands
    for rounded in (2**62, float(2**62)):
        with pytest.raises(ValueError, match="may have rounded its large seed"):
            Game.from_json(json.dumps(record | {"seed": rounded}))
