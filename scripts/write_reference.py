"""Rewrite what docs/reference/ takes from the source: python scripts/write_reference.py"""

from pathlib import Path

from manual import api, commands, tables

from rummy_env._support.files import write_atomic

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"


def pages() -> dict[Path, str]:
    texts = {"api.md": api.page(), "commands.md": commands.page()}
    for page, parts in tables.by_page().items():
        text = (REFERENCE / page).read_text("utf-8")
        for name, table in parts.items():
            before, rest = text.split(start := f"<!-- generated: {name} -->")
            text = f"{before}{start}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}"
        texts[page] = text
    return {REFERENCE / page: text for page, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        write_atomic(path, text.encode())
