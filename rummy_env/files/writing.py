"""Writing a file whole or not at all."""

import os
from pathlib import Path


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file whole or not at all: a crash or a full disk leaves the old one in place."""
    target = Path(os.path.realpath(Path(path).expanduser()))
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
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        failure = type(error)(f"cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from None
