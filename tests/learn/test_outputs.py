"""An output is checked before the work, has one writer, and is left without litter."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rummy_training.outputs import claim, is_empty

both_kinds = pytest.mark.parametrize("folder", [False, True], ids=["file", "folder"])


@both_kinds
def test_second_writer_is_refused_until_the_first_is_done(tmp_path, folder):
    with claim(tmp_path / "out", folder=folder) as path:
        assert path == tmp_path / "out"
        for _ in range(2):  # a refusal does not free it
            with pytest.raises(FileExistsError, match="another process is writing"):
                claim(tmp_path / ".." / tmp_path.name / "out", folder=folder).__enter__()
        with claim(tmp_path / "other", folder=folder):
            pass
    with claim(tmp_path / "out", folder=folder):
        pass
    assert not list(tmp_path.iterdir())


def test_only_what_was_written_remains(tmp_path):
    (tmp_path / "old").mkdir()
    with pytest.raises(KeyError), claim(tmp_path / "old/new/newer", folder=True) as path:
        assert is_empty(path)
        raise KeyError
    with claim(tmp_path / "a/b", folder=True) as path, claim(path / "c") as file:
        file.write_text("kept")
        assert not is_empty(path)
    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*")}
    assert left == {"old", "a", "a/b", "a/b/c"}


def test_what_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "file").touch()
    for path, folder, words in [
        (tmp_path, False, "it is a folder"),
        (tmp_path / "missing/file", False, "there is no folder"),
        (tmp_path / "file", True, "is not a folder"),
        (tmp_path / "file/inside", True, "is not a folder"),
    ]:
        with pytest.raises(OSError, match=words):
            claim(path, folder=folder).__enter__()
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such device")
def test_a_device_takes_any_number_of_writers():
    with claim(os.devnull), claim(os.devnull):
        pass


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
@both_kinds
def test_without_flock_the_message_says_what_to_remove(tmp_path, monkeypatch, code, folder):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    with claim(tmp_path / "out", folder=folder):
        with pytest.raises(FileExistsError):
            claim(tmp_path / "out", folder=folder).__enter__()
        [marker] = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not list(tmp_path.iterdir())

    marker.parent.mkdir(exist_ok=True)
    marker.write_text("4242\nanother-host\n")  # as a killed holder leaves it
    with pytest.raises(FileExistsError, match="was killed, remove") as refusal:
        claim(tmp_path / "out", folder=folder).__enter__()
    Path(re.search("remove (.+)", str(refusal.value))[1]).unlink()
    with claim(tmp_path / "out", folder=folder):
        pass


@pytest.mark.slow
def test_killed_holder_frees_its_output(tmp_path):
    script = "import os, sys; from rummy_training.outputs import claim\n"
    script += "with claim(sys.argv[1], folder=True): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert list(tmp_path.iterdir())
    with claim(tmp_path, folder=True):
        pass
    assert not list(tmp_path.iterdir())
