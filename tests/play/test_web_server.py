"""What the server of `rummy play --web` sends and refuses."""

import json
import random
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from table_games import rummy

from rummy_env import Game, Rules
from rummy_env.record import load_game
from rummy_training.play.seating import Seating
from rummy_training.play.web.host import Host
from rummy_training.play.web.server import make_app


class Page:
    """Asks as the page does, and keeps every byte that it is sent."""

    def __init__(self, host):
        self.client, self.sent, self.state = (
            make_app(host, "key", "once").test_client(),
            [],
            {"at": ""},
        )
        self.ask("state")

    def ask(self, action, **fields):
        response = self.client.post(f"/key/{action}", json={"at": self.state["at"], **fields})
        self.sent.append(response.data)
        self.state = response.json["state"]
        return response.json


@pytest.fixture
def sit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def sit(game=None, against="greedy", resumed=None, seat=0):
            stack.close()
            rules = game.rules if game else Rules()
            seating = Seating(seat, (against,) * (rules.players - 1))
            host = stack.enter_context(Host(rules, seating, "expert", None))
            if game:
                host.begin(game, seating, resumed)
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
        for action in ("hint", "beliefs", "setup", "next", "review"):
            page.ask(action, round=1)
        for text in ("take 9", "discard X", "meld 2C 3C 4C", "take 1", "layoff X"):
            page.ask("move", text=text)
        page.ask("undo")
        sent.append(page.sent)
        sit(), Path("rummy-1.json").unlink()
    assert sent[0] == sent[1]


def test_a_rounds_end_shows_its_hands_and_nothing_of_the_next(sit):
    sent = []
    for seed in (1, 2):
        page = sit(position("9D", Rules(target=500), phase="play", seed=seed))
        state = page.ask("move", text="discard 9D")["state"]
        assert state["table"]["seats"][1]["cards"] == "2C 3D 4S" and state["sheet"] == [
            [1, [0, -15]]
        ]
        sent.append(state | {"at": ""})
        assert "no round is in play" in page.ask("undo")["error"]
        assert page.ask("deal")["state"]["table"]["seats"][1]["cards"] == ""
        sit(), Path("rummy-1.json").unlink()
    assert sent[0] == sent[1]


def test_an_opponents_failure_does_not_tell_its_cards(sit, monkeypatch):
    Path("failing.py").write_text("def make(r, s):\n    return lambda view: str(view.hand)\n")
    monkeypatch.syspath_prepend(Path.cwd())
    page = sit(position("9D", pile="KH", to_play=1), "failing:make")
    assert "the terminal says why" in page.ask("next")["error"] and b"3D" not in page.sent[-1]


def test_a_request_sent_twice_or_from_a_second_tab_plays_once(sit):
    page = sit(Game(Rules(), 1))
    at = page.state["at"]
    assert [page.ask("move", text="draw", at=at).get("stale") for _ in "12"] == [None, True]
    page.ask("move", text=f"discard {page.state['table']['seats'][0]['cards'][:2]}")
    at = page.state["at"]
    assert [page.ask("next", at=at).get("stale") for _ in "12"] == [None, True]
    assert len(saved_moves()) == 3
    at = page.state["at"]
    assert [page.ask("undo", at=at).get("stale") for _ in "12"] == [None, True]
    assert saved_moves() == ["draw"] and len(load_game("rummy-1.json").notes["taken_back"]) == 1


def test_a_restarted_server_offers_the_game_as_it_was(sit):
    before = sit(Game(Rules(), 1)).ask("move", text="draw")["state"]
    page = sit()
    assert page.ask("setup")["setup"]["records"] == ["rummy-1.json"]
    assert page.ask("resume", record="rummy-1.json")["state"] == before
    assert page.ask("setup")["setup"]["records"] == []


def test_a_jokers_card_is_asked_for_only_when_it_matters(sit):
    page = sit(position("5H 6H X 9S 9D 9C", phase="play"))
    choices = page.ask("move", text="meld 5H 6H X")["choices"]
    assert [each["text"] for each in choices] == ["meld 5♥ 6♥ X=7♥", "meld X=4♥ 5♥ 6♥"][::-1]
    assert saved_moves() == [] and "choices" not in page.ask("move", text="meld 9S 9D X")
    page = sit(position("2H 3H X 9S", Rules(joker_points="card"), phase="play"))
    page.ask("move", text="meld 2H 3H X")
    assert saved_moves("rummy-2.json") == ["meld X=AH 2H 3H"]
    page = sit(position("7H X X 9S 9D", phase="play"))
    assert len(page.ask("move", text="meld 7H X X")["choices"]) == 4


def test_a_layoff_goes_on_the_meld_that_was_chosen(sit):
    page = sit(position("8H 9S 9D", melds=["5H 6H 7H", "8C 8D 8S", "KC KD KH"], phase="play"))
    assert "another meld" in page.ask("move", text="layoff 8H", onto=2)["error"]
    page.ask("move", text="layoff 8H", onto=1)
    assert saved_moves() == ["layoff 8H set"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"against": ["os:getcwd"]}, "built in, or named on the command line"),
        ({"against": ["search:./run"]}, "built in"),
        ({"preset": "own.toml"}, "one of the presets"),
        ({"changes": {"teams": True, "players": 3}}, "teams need players"),
        ({"changes": {"source": "own.toml"}}, "unknown rule"),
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
    draw = {"at": page.state["at"], "text": "draw"}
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
    draw = {"at": page.state["at"], "text": "draw"}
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
