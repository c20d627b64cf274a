"""The features of all images. They outweigh every other result, so they wait in a file."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ungarble._core import Array
from ungarble.diagnosis.evidence.reference.features import FEATURES
from ungarble.diagnosis.evidence.reference.gaussian import thin

ROW_BYTES = 2 * FEATURES
BLOCK = 1 << 13  # rows that are read at a time


class FeatureFile:
    """A row for each image. A small table stays in memory."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(4 * BLOCK * ROW_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, rows: Array) -> None:
        self._file.write(rows.astype(np.float16).tobytes())

    def blocks(self, indices: Array) -> Iterator[Array]:
        """Yield the rows with these indices, which are in order."""
        for part in np.split(indices, np.flatnonzero(np.diff(indices // BLOCK)) + 1):
            first, last = (int(part[0]), int(part[-1])) if len(part) else (0, -1)
            self._file.seek(first * ROW_BYTES)
            span = np.frombuffer(self._file.read((last + 1 - first) * ROW_BYTES), np.float16)
            yield span.reshape(-1, FEATURES)[part - first]


@dataclass(frozen=True)
class Features:
    """Those of some images, not yet read."""

    file: FeatureFile
    indices: Array

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, which: Array | slice) -> "Features":
        return Features(self.file, self.indices[which])

    def blocks(self) -> Iterator[Array]:
        return self.file.blocks(self.indices)

    def sample(self) -> Array:
        """Read as many of them as are worth using."""
        return np.concatenate(list(self.file.blocks(thin(self.indices))))
