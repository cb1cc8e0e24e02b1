"""The tables that the pages take from the source, by the names that mark their places."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rummy_env import Game, Rules, spec
from rummy_env.features import features_v1 as features
from rummy_env.features import features_v2 as v2
from rummy_env.features import features_v3 as v3
from rummy_env.features import features_v4 as v4
from rummy_env.options import OPTIONS

Entries = Iterable[tuple[str, Any]]


def _table(head: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    first, *rest = (f"| {' | '.join(map(str, row))} |" for row in (head, *rows))
    return "\n".join([first, "|---" * (first.count("|") - 1) + "|", *rest])


def _fields(fields: Entries) -> str:
    rows = (
        (
            f"`{name}`",
            f.slice.start,
            " × ".join(map(str, f.shape)),
            f"{f.low} to {f.high}",
            f.meaning,
        )
        for name, f in fields
    )
    return _table(("Field", "At", "Entries", "Range", "Meaning"), rows)


def _features(entries: Entries) -> str:
    """Entries that differ only in whose cards they are about share a row."""
    shared: dict[tuple[str, str, str], list[str]] = {}
    for name, entry in entries:
        key = name.rpartition(".")[2], f"{entry.low:g} to {entry.high:g}", entry.meaning
        shared.setdefault(key, []).append(f"`{name}`")
    rows = ((", ".join(n if len(n) < 3 else n[:1]), *key[1:]) for key, n in shared.items())
    return _table(("Feature", "Range", "Meaning"), rows)


def _options(observed: bool) -> str:
    def code(value: object) -> str:
        return f"`{value!r}`".replace("'", '"')

    rows = []
    for option in (each for each in OPTIONS.values() if each.is_observed == observed):
        labels = option.choices | ({None: option.blank} if option.blank else {})
        values = ["{} to {:,}".format(*option.span)] if option.span else []
        values += ["`True` or `False`"] * option.is_switch
        values += [
            f"{code(value)}: {label[0].lower()}{label[1:]}" for value, label in labels.items()
        ]
        rows.append((f"`{option.name}`", option.label, code(option.default), ". ".join(values)))
    return _table(("Field", "Meaning", "Default", "Values"), rows)


def _actions() -> str:
    planes, rows = spec(), []
    game = Game.from_position(Rules(), hands=[7, 7], pile="AC")
    for number, kind in enumerate(planes.kinds):
        ids = np.flatnonzero(planes.action_kinds == number)
        assert ids[-1] - ids[0] + 1 == len(ids)
        note = " with `AC` on top" * (kind == "take")
        rows.append((f"`{kind}`", ids[0], len(ids), f"`{game.move(ids[0])}`{note}"))
    heading = f"The action space is `Discrete({planes.num_actions})`.\n\n"
    return heading + _table(("Kind", "First id", "Ids", "The first move"), rows)


def _sizes() -> str:
    specs = [spec(Rules(players=players)) for players in range(2, 9)]
    rows = [
        ("Observation", *(each.observation_size for each in specs)),
        ("State", *(each.state_size for each in specs)),
    ]
    return _table(("Players", *(each.players for each in specs)), rows)


def by_page() -> dict[str, dict[str, str]]:
    seen, menu = spec().observation, spec(None, "menu").observation.items()
    return {
        "rules.md": {"options": _options(True), "house rules": _options(False)},
        "spaces.md": {
            "menu": _features(item for item in menu if not item[0].startswith("slot")),
            "slot": _features((name[6:], f) for name, f in menu if name.startswith("slot0.")),
            "actions": _actions(),
            "sizes": _sizes(),
            "common": _fields(item for item in seen.items() if not item[0].startswith("seat")),
            "seat": _fields(item for item in seen.items() if item[0].startswith("seat0.")),
            "hidden": _fields(item for item in spec().state.items() if item[0] not in seen),
        },
        "features.md": {
            "rules": _features(
                (e.name, e) for e in v3.TABLE + v3.MOVE if e not in v2.TABLE + v2.MOVE
            ),
            "habits": _features((e.name, e) for e in v4.TABLE if e.name.startswith("earlier.")),
            "position": _features((e.name, e) for e in features.TABLE),
            "move": _features((e.name, e) for e in features.MOVE if e not in features.TABLE),
            "card": _features((e.name, e) for e in features.CARD),
        },
    }
