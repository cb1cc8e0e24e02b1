import dataclasses
import re
import tomllib
from pathlib import Path

from rummy_training import runs
from rummy_training.learn.config import Config

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "settings.md"


def test_the_page_lists_every_setting_with_its_default(tmp_path):
    section = PAGE.read_text(encoding="utf-8").split("## `rummy train`")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| `(.+?)` \|", section, re.MULTILINE)
    text = "".join(f"{name} = {default}\n" for name, default in rows)
    assert list(tomllib.loads(text)) == [field.name for field in dataclasses.fields(Config)]
    (tmp_path / "page.toml").write_text(text)
    assert runs.load_config(Config, tmp_path / "page.toml") == Config()
    changed = re.findall(r"`(\w+ = [\w.]+)`", section.partition("| Setting")[0])
    (tmp_path / "preset.toml").write_text("\n".join(changed))
    assert runs.load_config(Config, "selfplay") == runs.load_config(
        Config, tmp_path / "preset.toml"
    )
