"""Rows that wait on the disk until their games are over, since long games outgrow memory."""

from typing import IO

import numpy as np


class Spool:
    """A column that is appended to, and then read in any order."""

    def __init__(self, file: IO[bytes], like: np.ndarray) -> None:
        self._file, self._shape, self._dtype = file, like.shape[1:], like.dtype
        self.row_bytes = like[:1].nbytes

    def append(self, rows: np.ndarray) -> None:
        self._file.write(rows.tobytes())

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        rows = np.empty((len(places), *self._shape), self._dtype)
        for row, place in zip(rows, places.tolist(), strict=True):
            self._file.seek(place * self.row_bytes)
            row[:] = np.frombuffer(self._file.read(self.row_bytes), self._dtype)
        return rows
