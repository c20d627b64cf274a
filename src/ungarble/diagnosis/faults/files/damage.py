"""The transforms of damaged files. One holds a patch for each file of its group."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ungarble._core import Array, InputError
from ungarble.diagnosis.faults.files.patches import Patch, apply_splices, digest_file
from ungarble.transforms.protocol import Mismatch, Transform


@dataclass(frozen=True)
class FileDamage(Transform):
    """Damage to the bytes of some files, which `repair` undoes. It takes no arrays of samples.

    Attributes:
        patches: One for each file, in the order of the group.
    """

    moves: ClassVar[bool] = False
    patches: tuple[Patch, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "patches", tuple(Patch(*each) for each in self.patches))

    @cached_property
    def _by_digest(self) -> dict[str, Patch]:
        return {patch.digest: patch for patch in self.patches}

    def find_patch(self, data: bytes) -> Patch | None:
        """Return the patch that was made for a file, if any was."""
        return self._by_digest.get(digest_file(data))

    def restore(self, data: bytes) -> bytes:
        """Return the repaired form of one of the files."""
        if not (patch := self.find_patch(data)):
            raise InputError("the file has changed since it was scanned")
        return run_patch(patch, data)

    def apply(self, images: Array) -> Array:
        raise Mismatch(f"a {self.kind} strikes the bytes of certain files: use `repair` on those")

    def undo(self, images: Array) -> Array:
        return self.apply(images)

    def describe(self) -> str:
        (story, count), total = (
            Counter(x.story for x in self.patches).most_common()[0],
            len(self.patches),
        )
        if count == total:
            return f"{story} in all {total:,} files" if total > 1 else story
        return f"{story} ({count:,} of {total:,} files), and the others have such damage elsewhere"

    def code(self) -> None:
        return None

    @property
    def bits(self) -> float:
        return 32.0 * sum(len(patch.splices) + len(patch.runs) for patch in self.patches)

    @property
    def loss(self) -> str:
        if not (most := max(patch.lost for patch in self.patches)):
            return ""
        share = f"{most:.0%}" if most >= 0.01 else "less than 1%"
        if not any(patch.rebuilds for patch in self.patches):
            return "the detail that those scans held is gone"
        limit = "up to " if len(self.patches) > 1 and most >= 0.01 else ""
        return f"{limit}{share} of the picture is gone, and is filled in from its neighbours"


class BitError(FileDamage):
    """Single bits or bytes are wrong."""

    kind: ClassVar[str] = "bit-error"


class LostBytes(FileDamage):
    """Runs of bytes are missing, or were overwritten."""

    kind: ClassVar[str] = "lost-bytes"


class InsertedBytes(FileDamage):
    """Other data lie among the picture's."""

    kind: ClassVar[str] = "inserted-bytes"


class FileTextMode(FileDamage):
    """Line endings were converted."""

    kind: ClassVar[str] = "file-text-mode"


class WrongHeader(FileDamage):
    """The header is wrong or missing."""

    kind: ClassVar[str] = "header"


class Truncated(FileDamage):
    """The data end early."""

    kind: ClassVar[str] = "truncated"


def run_patch(patch: Patch, data: bytes) -> bytes:
    """Return the repaired form of the file that a patch was made for."""
    # These load kernels, which a scan of sound files does not need.
    from ungarble.diagnosis.faults.files import bmp, png, rebuilding

    data = apply_splices(data.replace(b"\r\n", b"\n") if patch.has_returns else data, patch.splices)
    if patch.runs:
        return rebuilding.rebuild(data, np.array(patch.runs), patch.end)
    if patch.rebuilds:
        return png.salvage(data) if png.is_png(data) else bmp.salvage(data)
    return data
