"""Fuzz a parser with atheris (`pip install atheris`): only our own errors may come out.

    python scripts/fuzz.py moves -max_total_time=600

The targets are moves, positions and records. Further arguments go to libFuzzer, which saves a
failing input as crash-*; give that file in their place to run it again.
"""

import contextlib
import functools
import inspect
import json
import random
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

from rummy_env import Game, IllegalMoveError, Move, Rules

# Instrumented bytecode would not compile, so no module with kernels is among these.
PARSERS = [
    *("game.card_text", "game.moves", "game.positions", "game.records", "game.view", "game.game"),
    *("rules", "options", "_support.checks", "_support.files", "engine.melds", "engine.explain"),
]
SAMPLES = Path(__file__).parents[1] / "tests" / "samples"
WORDS = [
    *("draw", "take", "meld", "layoff", "lay off", "discard", "low", "high", "set", "joker"),
    *("X", "X=", "*", "**", "-", "10", "8H", "AH", "4H", "3H", "7C", "9c-q", "S9", "♥", "[", "]"),
]
KEYS = [
    *inspect.signature(Game.from_position).parameters,
    *Rules().to_dict(),
    *("decks", "forfeit", "notes", "names", "position"),
]
VALUES = [
    *(None, True, False, -1, 0, 1, 2, 3, 8, 13, 108, 299, 300, 2**70, 0.5, 1.0, float("nan")),
    *("", "X", "8H", "9H", "7C 7D X", "AS-KS", "\ud800", "play", "over", "none", "stop", {}),
]
MOVES = ["meld 8h X=9h 10h", "layoff 4h 3h", "take 8h", "take 2", "**discard X**", "meld 10h-q"]
POSITIONS = [
    "8H 9h,X|2D 9S|9♥2♣|5H-7H|7C 7D X|9H||KS",
    "[AS, 2S]|3||AH 2H X=3H|||||",
    "9c-q|S9 ST|2C|||||2D 3D|QS",
]


@functools.cache
def games() -> list[Game]:
    hands, melds = ["3H 4H 8H TH JH QH 7C 7D X X 9C", "2D 9S"], ["5H 6H 7H", "4C 4D 4S"]
    return [
        Game.from_position(Rules(packs=2), hands, "8H KS KC 3S KS QD", melds, phase=phase)
        for phase in ("draw", "play")
    ]


def check_is_ours(error: Exception) -> None:
    """A ValueError or TypeError counts only if one of our `raise` statements made it."""
    while error.__context__ and type(error.__context__) in (ValueError, TypeError):
        error = error.__context__
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_raised = "rummy_env" in frame.filename and (frame.line or "").startswith("raise ")
    if not is_raised and "json" not in frame.filename:  # its messages are passed on
        raise AssertionError("an error that we did not word") from error


def check_is_sound(game: Game) -> None:
    record = game.to_json()
    assert Game.from_json(record).to_json() == record
    assert bool(game.legal_moves()) != game.is_over
    assert str(game.view(0))


def moves(data: bytes) -> None:
    text = data.decode(errors="replace")
    try:
        move = Move.parse(text)
        assert Move.parse(str(move)) == move
    except IllegalMoveError as error:
        check_is_ours(error)
    for game in games():
        try:
            line = game.view(0).parse_line(text)
        except IllegalMoveError as error:
            check_is_ours(error)
            continue
        game = game.copy()
        for move in line:
            assert move in game.legal_moves()
            game.play(move)


def positions(data: bytes) -> None:
    fields = data.decode(errors="replace").split("|") + [""] * 9
    hand, other, pile, *melds, owed, taken, known, stock_top = fields[:9]
    try:
        game = Game.from_position(
            Rules(packs=1 + len(data) % 2),
            [hand, int(other) if other in list("0123456789") else other],
            pile,
            [meld for meld in melds if meld],
            phase="play" if owed or taken else "draw",
            owed=owed or None,
            taken=taken or None,
            known=["", known],
            stock_top=stock_top,
        )
    except ValueError as error:
        return check_is_ours(error)
    check_is_sound(game)


def records(data: bytes) -> None:
    try:
        game = Game.from_json(data)
    except ValueError as error:
        return check_is_ours(error)
    check_is_sound(game)


def first_inputs(target: str) -> list[str]:
    if target != "records":
        return MOVES if target == "moves" else POSITIONS
    samples = [json.loads(path.read_text()) for path in sorted(SAMPLES.glob("record_*.json"))]
    return [json.dumps(sample | {"moves": sample["moves"][:4]}) for sample in samples]


def mutate_record(data: bytes, most: int, seed: int) -> bytes:
    """Half the time change one value, since changed bytes are rarely JSON any more."""
    rng = random.Random(seed)
    with contextlib.suppress(ValueError, TypeError, IndexError, RecursionError):
        if seed % 2:
            parent = record = json.loads(data)
            while True:
                key = rng.choice(
                    [*parent, rng.choice(KEYS)] if isinstance(parent, dict) else range(len(parent))
                )
                old = parent.get(key) if isinstance(parent, dict) else parent[key]
                if not isinstance(old, dict | list) or rng.random() < 0.2:
                    break
                parent = old
            text = atheris.Mutate(str(old).encode(), 400).decode(errors="replace")
            values = [rng.choice(VALUES), rng.choices(VALUES, k=rng.randrange(4)), text]
            parent[key] = rng.choice(values)
            return json.dumps(record).encode()[:most]
    return atheris.Mutate(data, most)


def instrument() -> None:
    for name in PARSERS:
        module = sys.modules[f"rummy_env.{name}"]
        own = [v for v in vars(module).values() if getattr(v, "__module__", "") == module.__name__]
        methods = [m for v in own if isinstance(v, type) for m in vars(v).values()]
        for function in filter(inspect.isfunction, own + methods):
            if function.__code__.co_filename == module.__file__:
                atheris.instrument_func(function)


def main() -> None:
    targets = {target.__name__: target for target in (moves, positions, records)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    name, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        corpus, words = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        for number, text in enumerate(first_inputs(name)):
            (corpus / str(number)).write_bytes(text.encode())
            targets[name](text.encode())  # loads the kernels before any time limit applies
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
        words.write_text("".join(f'"{word}"\n' for word in escaped))
        inputs = [] if any(not option.startswith("-") for option in options) else [str(corpus)]
        arguments = [sys.argv[0], f"-dict={words}", "-timeout=10", *options, *inputs]
        instrument()
        mutator = {"custom_mutator": mutate_record} if name == "records" else {}
        atheris.Setup(arguments, targets[name], **mutator)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
