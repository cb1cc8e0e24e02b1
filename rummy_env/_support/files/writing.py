"""Writing a file whole or not at all."""

import os
import tempfile
import time
from pathlib import Path

from rummy_env._support.files.names import expand_path

# Windows refuses to replace a file that any program has open: access denied, sharing violation.
_HELD = (5, 32)
_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)  # seconds


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file whole or not at all: a crash or a full disk leaves the old one in place."""
    target = Path(os.path.realpath(expand_path(path)))
    partial = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.partial"
    try:
        if target.exists() and not target.is_file():  # never replace a device or a pipe
            target.write_bytes(data)
            return
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        failure = type(error)(f"cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from None


def _replace(partial: Path, target: Path) -> None:
    """Wait a few seconds for a reader, such as an evaluation or a virus scanner, to let go."""
    for wait in (*_WAITS, None):
        try:
            return os.replace(partial, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD:
                raise
            if wait is None:
                reason = "it is read-only, or open in another program such as Excel"
                raise PermissionError(error.errno, reason) from None
            time.sleep(wait)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Return the path, with ``~`` expanded, or raise now what `write_atomic` would raise later."""
    target = expand_path(path)
    folder = Path(os.path.realpath(target)).parent
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if target.exists() and not target.is_file():
        return target
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror}") from None
    return target
