import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from table_games import MATCH, NETWORK, owing, played, rummy

from rummy_env import Game, Move, Rules
from rummy_env.agents import scripted_agent
from rummy_env.record import save_game
from rummy_env.render.picture import draw_scene
from rummy_training.outputs import claim
from rummy_training.play.advice import Adviser, Opinion
from rummy_training.play.frames import frames_of

# Its ratings betray every hand that it has been shown.
NOSY = """
class Nosy:
    def __init__(self, rules, seed):
        self.seen = 0
    def act(self, view):
        return view.legal_moves()[0]
    def preferences(self, view):
        self.seen += sum(map(ord, "".join(view.hand)))
        return dict.fromkeys(view.legal_moves(), self.seen)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    save_game(played(), "game.json")


@pytest.mark.parametrize("rules", [MATCH, Rules.load("pagat"), Rules(target=50, max_turns=9)])
def test_each_round_ends_on_a_frame_with_its_cards_and_totals(rules):
    game = played(rules)
    frames = list(frames_of(game))
    endings = [frame.scene for frame in frames if frame.scene.to_play is None]
    assert [frame.move for frame in frames if frame.move] == game.moves
    assert len(endings) == len(game.round_scores) > 1
    totals = np.cumsum(game.round_scores, axis=0).tolist()
    assert [[seat.total for seat in scene.seats] for scene in endings] == totals
    assert [scene.round_number for scene in endings] == list(range(1, len(endings) + 1))
    assert [scene.winners for scene in endings] == [()] * (len(endings) - 1) + [game.winners]
    assert all(scene.turns_left < rules.max_turns for scene in endings)
    assert list(frames_of(game, round_number=2)) == [f for f in frames if f.scene.round_number == 2]


def test_the_text_numbers_every_move(capsys):
    status, out, _ = rummy(capsys, "replay", "game.json")
    listed = re.findall(r"^ +(\d+)  seat \d: (.*?)(?: \(.*)?$", out, re.M)
    assert status == 0 and "Game over" in out
    assert listed == [(str(n), str(move)) for n, move in enumerate(played().moves, 1)]
    tables = rummy(capsys, "replay", "game.json", "--tables")[1].count("Stock")
    assert tables == out.count("discard") + len(played().round_scores)


def test_a_seat_sees_only_its_own_draws_and_preferences(capsys):
    _, out, _ = rummy(capsys, "replay", "game.json", "--seat", 1, "--agent", "expert")
    assert set(re.findall(r"seat (\d): draw \(", out)) == {"1"}
    assert set(re.findall(r"seat (\d): .*\n +expert ", out)) == {"1"}


def test_two_games_that_look_alike_to_a_seat_give_it_the_same_text_page_and_gif(capsys):
    Path("nosy.py").write_text(NOSY, encoding="utf-8")
    game, outputs = played().rewind(9), []
    twin = game.view(0).sample_game(1, history=True)
    assert twin.hands != game.hands and twin.stock != game.stock
    for each in (game, twin):
        save_game(each, "game.json")
        replay = ["replay", "game.json", "--seat", 0, "--agent", "nosy:Nosy"]
        assert rummy(capsys, *replay, "--html", "g.html", "--gif", "g.gif")[0] == 0
        text = rummy(capsys, *replay, "--tables")[1]
        outputs.append((text, Path("g.html").read_bytes(), Path("g.gif").read_bytes()))
    assert outputs[0] == outputs[1] and "nosy:Nosy" in outputs[0][0]


def test_the_marks_are_where_the_agent_would_have_played_otherwise(capsys):
    save_game(record := played(Rules(max_turns=12), "random"), "random.json")
    greedy, game, expected = scripted_agent("greedy", record.rules), record.rewind(), []
    for number, move in enumerate(record.moves, 1):
        if greedy.act(game.view(game.to_play)) != move:
            expected.append(str(number))
        game.play(move)
    _, out, _ = rummy(capsys, "replay", "random.json", "--agent", "greedy")
    assert re.findall(r"^! +(\d+)", out, re.M) == expected != []


def test_an_agent_agrees_with_its_own_game():
    frames = frames_of(played(agent="expert"), Adviser("expert", MATCH))
    opinions = [frame.opinion for frame in frames if frame.opinion]
    assert [opinion.choice for opinion in opinions] == played(agent="expert").moves
    assert not any(opinion.differs for opinion in opinions)


def test_a_sampled_agent_is_marked_wherever_it_draws_another_move(capsys):
    game, adviser = Game(Rules(), 1), Adviser(str(NETWORK), Rules())
    for _ in range(20):
        game.play(adviser.choose(game.view(game.to_play)))
    save_game(game, "own.json")
    replay = ["replay", "own.json", "--agent", NETWORK]
    assert not re.search("^!", rummy(capsys, *replay)[1], re.M)
    out = rummy(capsys, *replay, "--sample")[1]
    assert len(re.findall("^!", out, re.M)) == out.count("(sampled) prefers") > 0


def test_probabilities_read_as_percentages_and_a_tie_is_no_difference():
    draw, take = Move.parse("draw"), Move.parse("take 1")
    network = Opinion("a", (draw, take), {draw: 0.75, take: 0.25}, played=take)
    assert network.rating(take) == "25%" and network.differs
    tied = Opinion("a", (draw, take), {draw: -2.0, take: -2.0}, played=take)
    assert tied.rating(take) == "-2.0" and not tied.differs


def test_the_gif_shows_every_frame(capsys):
    save_game(game := played(Rules(players=3, target=150, max_turns=4, max_rounds=3)), "game.json")
    assert rummy(capsys, "replay", "game.json", "--gif", "g.gif", "--round", 2, "--seat", 0)[0] == 0
    frames = list(frames_of(game, round_number=2))
    with Image.open("g.gif") as gif:
        assert gif.n_frames == len(frames) and gif.info["loop"] == 0
        gif.seek(len(frames) - 2)
        shown = np.asarray(gif.convert("RGB"), int)
    drawn = np.asarray(draw_scene(frames[-2].scene.seen_by(0), frames[-2].seen_by(0).caption()))
    assert (abs(shown - drawn).max(axis=2) > 48).mean() < 0.001


def test_unfinished_empty_and_forfeited_games_replay(capsys):
    forfeited = owing()
    forfeited.forfeit()
    for game, last in [(owing(), "is owed"), (Game(seed=1), "Draw"), (forfeited, "0 forfeited")]:
        save_game(game, "odd.json")
        replay = ["replay", "odd.json", "--agent", "expert"]
        assert last in rummy(capsys, *replay)[1].strip().splitlines()[-1]
        assert rummy(capsys, *replay, "--html", "odd.html", "--gif", "odd.gif")[0] == 0


def test_names_cannot_drive_the_terminal(capsys):
    game = played()
    game.names = ["\x1b[2Jann\r\n", "Zoë", ""]
    save_game(game, "named.json")
    _, out, _ = rummy(capsys, "replay", "named.json")
    assert "?[2Jann: " in out and "seat 2: " in out and out.isascii()
    assert "Zoë: " in rummy(capsys, "replay", "named.json", "--unicode")[1]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--seat 3", "--seat must be from 0 to 2"),
        ("--round 99 --html g.html", "there is no round 99"),
        ("--sample", "needs --agent"),
        ("--agent expert --sample", "no probabilities"),
        ("--agent exprt", "unknown agent"),
        ("--html game.json", "named twice"),
        ("--html g.html --gif g.html", "named twice"),
        ("--html other.json", "named like a record"),
        ("--html g.html --gif nowhere/g.gif", "no folder"),
        ("--gif .", "a folder"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(capsys, options, reason):
    status, out, errors = rummy(capsys, "replay", "game.json", *options.split())
    assert status == 1 and reason in errors and not out
    assert [path.name for path in Path().iterdir()] == ["game.json"]
    assert Path("game.json").read_text() == played().to_json()


def test_a_page_or_gif_that_another_command_is_making_is_refused(capsys):
    for held in ("g.html", "g.gif"):
        with claim(held):
            errors = rummy(capsys, "replay", "game.json", "--html=g.html", "--gif=g.gif")[2]
        assert f"another process is writing to {held}" in errors
    assert [path.name for path in Path().iterdir()] == ["game.json"]


def test_notes_are_copied_once_however_many_moves_there_are():
    class Note:
        copies = 0

        def __deepcopy__(self, memo):
            Note.copies += 1

    game = played()
    game.notes = {"first": Note()}
    assert len(list(frames_of(game))) > len(game.moves)
    assert Note.copies == 1


def test_every_path_may_start_with_a_tilde(capsys, monkeypatch, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    (home / "short.toml").write_text("max_turns = 2")
    for command in [
        "play --rules=~/short.toml --save=~/a.json",
        "play --resume=~/a.json",
        "play --resume=~/a.json --save=~/b.json",
        "hint ~/a.json",
        "hint --hand 2C --pile 3C --rules=~/short.toml",
        "replay ~/a.json --html=~/a.html --gif=~/a.gif",
    ]:
        assert rummy(capsys, *command.split())[0] == 0, command
    made = {path.name for path in home.iterdir()}
    assert made == {"short.toml", "a.json", "b.json", "a.html", "a.gif"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["game.json", "home"]
    assert "no folder" in rummy(capsys, "replay", "game.json", "--gif=~no-such-user/a.gif")[2]


def test_a_folder_that_takes_no_files_is_found_before_the_work(capsys, monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    errors = rummy(capsys, "replay", "game.json", "--agent", "exprt", "--html", "g.html")[2]
    assert "cannot write g.html: Permission denied" in errors
