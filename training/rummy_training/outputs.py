"""Files and folders that we write: checked first, with one writer, and saying what made them."""

import errno
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path

import filelock

from rummy_env._support.files import check_writable, expand_path

_LOCK = ".rummy.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def claim(output: str | os.PathLike[str], *, folder: bool = False) -> Iterator[Path]:
    """Hold a file, or a folder, from before the work until it is written. Yields its path.

        with claim(report, folder=True) as path:
            refuse_if_taken(path)  # look only now, when nobody else can change it
            write_atomic(path / "results.json", hours_of_work())

    Raises OSError at once if it could not be written, and FileExistsError if it is claimed
    already, even by this thread: so claim once, at the outermost call. A folder is made with its
    parents, and holds a hidden lock meanwhile, which `is_empty` overlooks. A file is not made, and
    its folder must exist. Afterwards the lock is gone, and so is a new folder that stayed empty.
    """
    path = _check_folder(output) if folder else check_writable(output)
    real = Path(os.path.realpath(path))
    with ExitStack() as stack:
        if folder:
            for new in reversed([each for each in (real, *real.parents) if not each.exists()]):
                new.mkdir(exist_ok=True)
                stack.callback(remove_if_empty, new)
            _lock(real / _LOCK, path, stack)
        elif path.is_file() or not path.exists():  # anyone may write to a device or a pipe
            _lock(real.with_name(f".{real.name[:100]}{_LOCK}"), path, stack)
        yield path


def is_empty(folder: Path) -> bool:
    """Whether a folder shows no files. Hidden ones are locks, or what `rm -r folder/*` leaves."""
    return not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir())


def package_versions(*others: str) -> dict[str, str]:
    """Those of Python, the engine and any of the `others` that are installed."""
    versions = {"python": platform.python_version()}
    for package in ("rummy-env", "numpy", "numba", *others):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _check_folder(folder: str | os.PathLike[str]) -> Path:
    """The folder, with `~` expanded. Fail now, not after hours of play, if it cannot be written."""
    path = expand_path(folder)
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise type(error)(f"cannot write in {nearest}: {error.strerror}") from None
    return path


def _lock(file: Path, output: Path, stack: ExitStack) -> None:
    """The system frees a lock when its holder dies. Without locks, its marker stays."""
    try:
        try:
            # Its own fallback, in some releases, removes the holder's marker.
            stack.enter_context(filelock.FileLock(file, timeout=0, fallback_to_soft=False))
            # Removed while it is held, or it might by then be the next writer's.
            stack.callback(_remove, file)
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            _remove(file)
            file = file.with_suffix(".marker")
            stack.enter_context(filelock.SoftFileLock(file, timeout=0))
    except filelock.Timeout:
        raise FileExistsError(
            f"another process is writing to {output}, or it is named twice; "
            f"if a writer was killed, remove {file}"
        ) from None


def _remove(file: Path) -> None:
    with suppress(OSError):  # on Windows it is still open, and filelock removes it
        file.unlink()


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
