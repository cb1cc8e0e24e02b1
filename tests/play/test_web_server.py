"""What the server of `rummy play --web` sends and refuses."""

import json
import os
import random
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from table_games import rummy

from rummy_env import Game, Rules
from rummy_env.record import load_game, save_game
from rummy_training.play.seating import Seating
from rummy_training.play.web.host import Host
from rummy_training.play.web.server import make_app
from rummy_training.play.web.ways import ways_to_play


class Page:
    """Asks as the page does, and keeps every byte that it is sent."""

    def __init__(self, host):
        self.client, self.sent, self.state = (
            make_app(host, "key", "once").test_client(),
            [],
            {"at": None},
        )
        self.ask("state")

    def ask(self, action, **fields):
        response = self.client.post(f"/key/{action}", json={"at": self.state["at"], **fields})
        self.sent.append(response.data)
        self.state = response.json.get("state", self.state)
        return response.json


@pytest.fixture
def sit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def sit(game=None, against="greedy", seat=0, save=None):
            stack.close()
            rules = game.rules if game else Rules()
            seating = Seating(seat, (against,) * (rules.players - 1))
            host = stack.enter_context(Host(rules, seating, "expert", save))
            if game:
                host.begin(game, seating, save, None)
            return Page(host)

        yield sit


def position(hand, rules=None, **more):
    return Game.from_position(rules or Rules(), [hand, "2C 3D 4S"], **more)


def saved_moves(name="rummy-1.json"):
    return [str(move) for move in load_game(name).moves]


@pytest.mark.filterwarnings("ignore:.*has not trained with")
@pytest.mark.parametrize(
    "rules", [Rules(target=300), Rules.load("partners", layoffs="after_meld", target=300)]
)
@pytest.mark.parametrize("seed", range(4))
def test_two_games_that_look_alike_to_the_seat_send_the_same_bytes(sit, rules, seed):
    game, rng, sent = Game(rules, seed), random.Random(seed), []
    while len(game.moves) < 10 + 7 * seed or game.to_play != 1:
        game.play(rng.choice(game.legal_moves()))
    twin = game.view(1).sample_game(seed, history=True)
    assert twin.hands != game.hands and twin.stock != game.stock and twin.seed != game.seed
    for each in (game, twin):
        page = sit(each, seat=1)
        for action in ("hint", "beliefs", "offers", "setup", "next", "review"):
            page.ask(action, round=1)
        for move in ("take 9", "discard X", "meld 2C 3C 4C", "take 1", "layoff X"):
            page.ask("move", move=move)
        for card in page.state["table"]["seats"][1]["cards"]:
            page.ask("ways", cards=[card])
        page.ask("undo")
        sent.append(page.sent)
        sit(), Path("rummy-1.json").unlink()
    assert sent[0] == sent[1]


def test_a_rounds_end_shows_its_hands_and_nothing_of_the_next(sit):
    sent = []
    for seed in (1, 2):
        page = sit(position("9D", Rules(target=500), phase="play", seed=seed))
        state = page.ask("move", move="discard 9D")["state"]
        assert state["table"]["seats"][1]["cards"] == ["2C", "3D", "4S"]
        assert state["table"]["sheet"] == [[1, [0, -15]]]
        sent.append(state)
        assert "no round is in play" in page.ask("undo")["error"]
        assert page.ask("deal")["state"]["table"]["seats"][1]["cards"] == []
        sit(), Path("rummy-1.json").unlink()
    assert sent[0] == sent[1]


def test_an_opponents_failure_does_not_tell_its_cards(sit, monkeypatch):
    Path("failing.py").write_text("def make(r, s):\n    return lambda view: str(view.hand)\n")
    monkeypatch.syspath_prepend(Path.cwd())
    page = sit(position("9D", pile="KH", to_play=1), "failing:make")
    assert "the terminal says why" in page.ask("next")["error"] and b"3D" not in page.sent[-1]


def test_a_request_sent_twice_or_from_a_second_tab_plays_once(sit):
    page = sit(Game(Rules(), 1))

    def twice(action, **fields):
        at = page.state["at"]
        first, second = [page.ask(action, at=at, **fields) for _ in range(2)]
        assert first == second and "error" not in first

    twice("move", move="draw")
    twice("move", move=f"discard {page.state['table']['seats'][0]['cards'][0]}")
    twice("next")
    assert len(saved_moves()) == 3
    twice("undo")
    assert saved_moves() == ["draw"] and len(load_game("rummy-1.json").notes["taken_back"]) == 1


def restarted(sit, record="rummy-1.json"):
    (page := sit()).ask("resume", record=record)
    return page


def offered(page):
    return [record["name"] for record in page.ask("offers")["offers"]["records"]]


def test_a_restart_changes_nothing_before_or_after_the_next_deal(sit):
    page = sit(position("9D", Rules(target=500), phase="play"))
    for action, fields in (("move", {"move": "discard 9D"}), ("deal", {}), ("next", {})):
        before = page.ask(action, **fields)["state"]
        page = restarted(sit)
        assert page.state | {"at": 0} == before | {"at": 0}
        assert (page.state["table"]["result"] is not None) == (action == "move")
    assert offered(page) == []  # it is in play


def test_a_long_meld_is_taken_back_whole_after_a_restart(sit):
    sit(position("5H 6H 7H 8H 9H KS KD", pile="2S", stock_top="TH")).ask("move", move="draw")
    page = restarted(sit)
    page.ask("lay", kind="meld", cards=["5H", "6H", "7H", "8H", "9H"])
    page.ask("lay", kind="layoff", cards=["TH"])
    for left in (4, 1, 0):
        restarted(sit).ask("undo")
        assert len(saved_moves()) == left


def test_an_unfinished_game_is_offered_whatever_its_name_and_age(sit):
    game = position("9D", Rules(target=500), pile="2S", totals=[120, -5])
    sit(game, save=Path("mine.json"))
    Path("away").mkdir(), sit(Game(Rules(), 1), save=Path("away/other.json"))
    Path("results.json").write_text("[1, 2]")
    for _ in range(25):
        sit(position("9D", phase="play")).ask("move", move="discard 9D")
    os.utime("mine.json", (1e9, 1e9))
    page = sit(save=Path("away/other.json"))
    other, mine = page.ask("offers")["offers"]["records"]
    assert Path(other["name"]) == Path("away/other.json")
    assert (mine["name"], mine["score"], mine["saved"]) == (
        "mine.json",
        "you: 120, greedy: -5",
        1e9,
    )
    assert page.ask("start")["state"]["record"] == "rummy-26.json"  # and not over the other
    assert page.ask("resume", record="mine.json")["state"]["record"] == "mine.json"


def test_a_record_that_names_code_is_listed_but_not_loaded(sit):
    game = Game(Rules(), 1)
    game.notes["play"] = {"seat": 0, "against": ["os:getcwd"]}
    save_game(game, "game.json")
    page = sit()
    (record,) = page.ask("offers")["offers"]["records"]
    assert not record["is_offered"] and "--against" in record["command"]
    assert "built in" in page.ask("resume", record="game.json")["error"]


def ways(page, cards, kind):
    answer = page.ask("ways", cards=cards.split())
    return [way["text"] for way in answer["ways"] if way["kind"] == kind] or answer["refusals"][
        kind
    ]


def test_a_jokers_card_is_asked_for_only_when_it_matters(sit):
    page = sit(position("5H 6H X 9S 9D 9C", phase="play"))
    assert ways(page, "5H 6H X", "meld") == ["a joker (as 4♥) 5♥ 6♥", "5♥ 6♥ a joker (as 7♥)"]
    assert len(ways(page, "9S 9D X", "meld")) == len(ways(page, "9S 9D 9C X", "meld")) == 1
    page = sit(position("2H 3H X 9S", Rules(joker_points="card"), phase="play"))
    assert ways(page, "2H 3H X", "meld") == ["a joker (as A♥) 2♥ 3♥"]
    assert len(ways(sit(position("7H X X 9S 9D", phase="play")), "7H X X", "meld")) == 4


def test_a_layoff_goes_on_the_meld_that_was_chosen(sit):
    page = sit(position("8H 9S 9D", melds=["5H 6H 7H", "8C 8D 8S", "KC KD KH"], phase="play"))
    places = {
        way["melds"][0]["place"]: way["way"] for way in page.ask("ways", cards=["8H"])["ways"]
    }
    assert sorted(places) == [0, 1]
    page.ask("lay", kind="layoff", cards=["8H"], way=places[1])
    assert saved_moves() == ["layoff 8H set"]


def test_cards_stay_together_where_they_can(sit):
    page = sit(position("7H 8H 8S 2H 2D", melds=["7C 7D 7S", "9H TH JH"], phase="play"))
    assert ways(page, "7H 8H", "layoff") == ["7♥ 8♥ 9♥ 10♥ J♥"]
    page = sit(position("5S 6S X 8S 9S 2C 2D", Rules(packs=2), melds=["5S 6S 7S"], phase="play"))
    assert ways(page, "5S 6S X 8S 9S", "meld") == ["5♠ 6♠ a joker (as 7♠) 8♠ 9♠"]
    page.ask("lay", kind="meld", cards=["5S", "6S", "X", "8S", "9S"])
    assert list(map(str, load_game("rummy-2.json").melds)) == ["5S 6S 7S", "5S 6S X=7S 8S 9S"]


def test_cards_that_cannot_stay_together_are_shown_apart(sit):
    melds = ["5H 6H 7H", "KC KD KH", "5H 6H 7H"]
    page = sit(position("8H KS 2D 2H", Rules(packs=2), melds=melds, phase="play"))
    (way,) = page.ask("ways", cards=["8H", "KS"])["ways"]
    assert [(meld["place"], meld["added"]) for meld in way["melds"]] == [(0, ["8H"]), (1, ["KS"])]


@pytest.mark.parametrize("seed", range(3))
def test_each_way_lands_where_it_is_shown_and_every_legal_move_is_a_way(seed):
    game, rng, tried = Game(Rules(players=5, hand_size=13), seed), random.Random(seed), 0
    while not game.is_over and tried < 40:
        view = game.view(game.to_play)
        for move in (move for move in view.legal_moves() if move.kind in ("meld", "layoff")):
            cards, tried, landed = [card.split("=")[0] for card in move.cards], tried + 1, []
            for way in ways_to_play(view, move.kind, cards):
                after = game.copy()
                for each in way.moves:
                    after.play(each)
                assert dict(enumerate(after.melds)) == dict(enumerate(game.melds)) | way.melds
                landed.append(way.moves)
            assert (move,) in landed or len(view.hand) <= len(cards) + 1
        game.play(rng.choice(view.legal_moves()))
    assert tried >= 40


def test_too_many_ways_are_refused(sit):
    hand, melds = "X X X X 2D 9D", ["4H 5H 6H", "7S 8S 9S", "9C TC JC", "5D 6D 7D", "QC QD QH"]
    page = sit(position(hand, Rules(packs=2), melds=melds, phase="play"))
    assert "play fewer at a time" in ways(page, "X X X X 2D 9D", "layoff")


def test_refusals_and_moves_are_in_a_card_players_words(sit):
    page = sit(position("5H 9H X KS", pile="QC TD", stock_top="4C"))
    assert page.ask("move", move="take 2")["error"].startswith("you would owe Q♣, the deepest")
    page.ask("move", move="take 1")
    assert ways(page, "5H 9H", "meld") == "a meld needs three cards"
    assert ways(page, "5H 9H X", "meld") == "that is not a run: its cards must be in sequence"
    assert ways(page, "X", "layoff").startswith("no meld takes it")
    table = page.ask("move", move="discard X")["state"]["table"]
    assert table["caption"] == "took 10♦ from the pile and discarded a joker."


@pytest.mark.filterwarnings("ignore:.*has not trained")
@pytest.mark.parametrize(("reshuffles", "text"), [(0, "end the round"), (1, "shuffle the pile")])
def test_a_draw_from_the_empty_stock_says_what_it_does(sit, reshuffles, text):
    rules = Rules(reshuffles=reshuffles)
    page = sit(position("9D", rules, pile=position("9D", rules).stock))
    draw = page.state["draws"]["0"]
    assert draw["text"].startswith(text) and draw["ends_round"] == (not reshuffles)


def test_with_no_unseen_card_in_another_hand_there_is_nothing_to_guess(sit):
    page = sit(position("9D", pile="2S", known=["", "2C 3D 4S"]))
    assert "nothing to guess" in page.ask("beliefs")["advice"]["verdict"]


@pytest.mark.parametrize(
    ("preset", "typed", "changes"),
    [
        ("pagat", {"hand_size": " ", "players": ""}, {}),
        ("pagat", {"target": ""}, {"target": None}),
        ("round", {"target": "1,000", "max_turns": " 1 000"}, {"target": 1000, "max_turns": 1000}),
        ("round", {"joker_points": "As its card, and 15 in hand"}, {"joker_points": "card"}),
        ("basic", {"players": "8", "high_ace": True}, {"players": 8, "high_ace": True}),
        ("round", {"teams": True}, {"teams": True, "players": 4}),
    ],
)
def test_fields_are_read_as_people_type_them(sit, preset, typed, changes):
    answer = sit().ask("setup", preset=preset, typed=typed)
    assert answer["setup"]["values"] == Rules.load(preset, **changes).to_dict()


def test_a_wrong_field_is_named_by_its_label(sit):
    page = sit()
    for option in page.ask("offers")["offers"]["options"]:
        error = page.ask("setup", typed={option["name"]: "1,0"})["error"]
        assert error.startswith(f"“{option['label']}” must be") and "_" not in error
    error = page.ask("setup", typed={"players": "8", "packs": "1", "hand_size": "13"})["error"]
    assert "“Cards dealt” at 13" in error and "=" not in error


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"against": ["os:getcwd"]}, "built in, or named on the command line"),
        ({"against": ["search:./run"]}, "built in"),
        ({"preset": "own.toml"}, "one of the presets"),
        ({"typed": {"teams": True, "players": "3"}}, "teams need “Players”"),
        ({"typed": {"source": "own.toml"}}, "unknown rule"),
        ({"seat": 2}, "seat must be"),
        ({"against": "greedy"}, "Expected `array`"),
    ],
)
def test_the_page_chooses_only_what_is_on_offer(sit, fields, words):
    Path("own.toml").write_text("jokers = 0")
    page = sit()
    assert words in page.ask("start", **fields)["error"]
    assert "can go on" in page.ask("resume", record="own.toml")["error"]
    assert [path.name for path in Path().iterdir()] == ["own.toml"]


def test_another_sites_requests_and_host_names_are_refused(sit):
    page = sit(Game(Rules(), 1))
    draw = {"at": page.state["at"], "move": "draw"}
    for how, status in (
        ({"json": draw, "headers": {"Origin": "http://site.example"}}, 403),
        ({"json": draw, "headers": {"Origin": "http://localhost:9"}}, 403),
        ({"json": draw, "headers": {"Origin": "null"}}, 403),
        ({"json": draw, "headers": {"Host": "site.example"}}, 400),
        ({"data": json.dumps(draw), "content_type": "text/plain"}, 415),
    ):
        response = page.client.post("/key/move", **how)
        assert response.status_code == status and b"seats" not in response.data
    assert page.client.get("/key/", headers={"Host": "site.example"}).status_code == 400
    assert page.client.get("/key/state").status_code == 405 and saved_moves() == []
    assert "frame-ancestors 'none'" in page.client.get("/key/").headers["Content-Security-Policy"]


def test_every_request_needs_the_token(sit):
    page = sit(Game(Rules(), 1))
    draw = {"at": page.state["at"], "move": "draw"}
    for start in ("", "/ke", "/keys", "/KEY", "/clé", "/other/key"):
        for response in (
            page.client.get(f"{start}/"),
            page.client.post(f"{start}/state", json={}),
            page.client.post(f"{start}/move", json=draw),
        ):
            assert response.status_code == 403 and b"key" not in response.data
    assert saved_moves() == [] and "Set-Cookie" not in page.client.get("/key/").headers


def test_the_address_on_a_browsers_command_line_works_once(sit):
    client = sit().client
    assert client.get("/once").location == "/key/" and client.get("/once").status_code == 403


def test_a_port_that_is_taken_is_one_line_and_leaves_no_record(sit, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = "--web", "--no-browser", "--seed", 1, "--port", taken.getsockname()[1]
        status, _, err = rummy(capsys, "play", *options)
    assert status == 1 and "try --port 0" in err and not any(Path().iterdir())
    assert "need --web" in rummy(capsys, "play", "--port", 0)[2]
