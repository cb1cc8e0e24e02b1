import dataclasses
import re
import tomllib
from pathlib import Path

from rummy_training.learn.config import Config
from rummy_training.runs.config import build_config
from rummy_training.sb3.config import Config as Sb3Config

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "settings.md"


def test_the_page_lists_every_setting_with_its_default(tmp_path):
    section = PAGE.read_text(encoding="utf-8").split("## `rummy train`")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| `(.+?)` \|", section, re.MULTILINE)
    text = "".join(f"{name} = {default}\n" for name, default in rows)
    assert list(tomllib.loads(text)) == [field.name for field in dataclasses.fields(Config)]
    (tmp_path / "page.toml").write_text(text)
    assert build_config(Config, tmp_path / "page.toml", {}) == Config()
    assert build_config(Config, "selfplay", {}) == Config()


def test_the_page_has_the_defaults_of_sb3(tmp_path):
    section = PAGE.read_text(encoding="utf-8").split("## `rummy train sb3`")[1]
    (tmp_path / "page.toml").write_text(section.split("```toml")[1].split("```")[0])
    assert build_config(Sb3Config, tmp_path / "page.toml", {}) == Sb3Config()
