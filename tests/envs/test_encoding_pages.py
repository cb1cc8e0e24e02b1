"""The tables of features against the code. Run this file to print them afresh."""

from pathlib import Path

import pytest
from test_environment_page import table

from rummy_env import Rules, spec
from rummy_env.features import features_v1 as features

DOCS = Path(__file__).parents[2] / "docs"


def listed(entries):
    """Entries that differ only in whose cards they are about share a row."""
    rows = {}
    for name, e in entries:
        key = name.rpartition(".")[2], f"{e.low:g} to {e.high:g}", e.meaning
        rows.setdefault(key, []).append(f"`{name}`")
    rows = [
        (", ".join(names if len(names) < 3 else names[:1]), *key[1:]) for key, names in rows.items()
    ]
    return table(("Feature", "Range", "Meaning"), rows)


def tables():
    menu = spec(None, "menu").observation
    slot = [(name[6:], field) for name, field in menu.items() if name.startswith("slot0.")]
    return {
        ("encodings.md", "MENU_TABLES"): "\n\n".join(
            [listed(item for item in menu.items() if not item[0].startswith("slot")), listed(slot)]
        ),
        ("features.md", "TABLE_TABLE"): listed((e.name, e) for e in features.TABLE),
        ("features.md", "MOVE_TABLE"): listed(
            (e.name, e) for e in features.MOVE if e not in features.TABLE
        ),
        ("features.md", "CARD_TABLE"): listed((e.name, e) for e in features.CARD),
    }


@pytest.mark.parametrize("key", tables())
def test_the_page_has_the_codes_table(key):
    assert f"\n\n{tables()[key]}\n" in (DOCS / key[0]).read_text(encoding="utf-8")


def test_the_page_has_the_sizes():
    page = (DOCS / "encodings.md").read_text(encoding="utf-8")
    for name in ("menu", "full_menu"):
        layout = spec(None, name)
        assert f'`"{name}"` | {layout.observation_size} float32 | {layout.num_actions} |' in page
    assert f"{spec().observation_size} to {spec(Rules(players=8)).observation_size} int8" in page


if __name__ == "__main__":
    print(*tables().values(), sep="\n\n")
