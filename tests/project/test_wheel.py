"""What the wheel holds. `make test-install` goes on to install and use it."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import rummy_env

ROOT = Path(__file__).parents[2]
PLACES = {
    "rummy_env": "rummy_env",
    "training/rummy_training": "rummy_training",
    "configs": "rummy_env/configs",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dist"))
    (path,) = WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_it_holds_every_source_and_data_file_and_nothing_else(wheel):
    expected = {
        f"{place}/{path.relative_to(ROOT / source).as_posix()}"
        for source, place in PLACES.items()
        for path in (ROOT / source).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_it_has_the_version_the_command_and_the_licence(wheel):
    folder = f"rummy_env-{rummy_env.__version__}.dist-info"
    assert "rummy = rummy_training.cli:main" in wheel.read(f"{folder}/entry_points.txt").decode()
    assert wheel.read(f"{folder}/licenses/LICENSE").startswith(b"MIT License")


def test_shipped_weights_stay_small(wheel):
    weights = [entry for entry in wheel.infolist() if entry.filename.endswith(".safetensors")]
    assert sum(entry.file_size for entry in weights) < 5_500_000


def test_presets_are_found_in_the_unpacked_wheel(wheel, tmp_path):
    wheel.extractall(tmp_path)
    script = "from rummy_env._support import files; print(files.preset_path('rules', 'match500'))"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert Path(found.strip()).samefile(tmp_path / "rummy_env/configs/rules/match500.toml")
