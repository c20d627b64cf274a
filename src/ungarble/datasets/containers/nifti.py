"""NIfTI volumes, as slices. Samples are read as they are stored, without the header's scaling."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ungarble._core import InputError, optional
from ungarble.datasets.annotations import NARROWEST
from ungarble.datasets.arrays import ArraySource
from ungarble.datasets.containers.mapped import Mapped, write_samples
from ungarble.datasets.form import Form
from ungarble.datasets.limits import check_frames
from ungarble.datasets.local import LocalFile, copy_span
from ungarble.datasets.origin import Origin
from ungarble.datasets.source import CannotKeep, NoImage, Skipped
from ungarble.datasets.stacks import Stream

LONGER_HEADER = 540  # bytes, of NIfTI-2


def _header(file: LocalFile) -> Any:
    nibabel = optional("nibabel", "medical", "NIfTI")
    with file.path.open("rb") as stream:
        start = stream.read(LONGER_HEADER)
    for kind in (nibabel.Nifti2Header, nibabel.Nifti1Header):
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    raise InputError("it has no NIfTI header")


class Nifti:
    others: Sequence[Skipped] = ()

    def __init__(self, file: LocalFile) -> None:
        self._file, header = file, _header(file)
        lengths, dtype = (*header.get_data_shape(), 1, 1), header.get_data_dtype()
        shape = (*lengths[:3], *(length for length in lengths[3:] if length != 1))
        if sorted(shape[:3])[1] < 2:
            raise NoImage("it holds a table or a surface, and no volume")
        across = 2 if min(shape[:2]) >= NARROWEST else int(np.argmin(shape[:3]))
        self.axes = f"{'hw'[:across]}n{'hw'[across:]}".ljust(len(shape), "n")
        check_frames(math.prod(shape[3:]) * shape[across])
        if dtype.names:  # colour, whose channels vary fastest
            shape, dtype, self.axes = (len(dtype.names), *shape), dtype[0], f"c{self.axes}"
        offset = max(header.get_data_offset(), header.single_vox_offset)
        self.arrays = {"": Mapped(shape, dtype, file, offset, "F").within(file.size)}

    def write(self, target: Path, changed: Mapping[str, Stream]) -> None:
        """The header and its extensions are copied, but for the type of the samples."""
        old, new, header = self.arrays[""], changed[""], _header(self._file)
        if new.shape != old.shape:
            raise CannotKeep("its size would change, and the affine would no longer be true")
        if new.dtype != old.dtype:
            header.set_data_dtype(new.dtype)
            new = replace(new, dtype=header.get_data_dtype())
        with self._file.path.open("rb") as given, target.open("wb") as file:
            copy_span(given, file, file.write(header.binaryblock), old.offset)
            write_samples(file, new, "F")
            copy_span(given, file, old.end, self._file.size)


class Volume(ArraySource):
    """Its slices are named `file#number`."""

    def __init__(self, file: LocalFile, origin: Origin) -> None:
        nifti = Nifti(file)
        super().__init__(nifti, origin, lambda _, array: Form.of(array.shape, nifti.axes))
        self.names = [f"{origin.name}#{number}" for number in range(len(self.names))]
        self.blocks = [replace(block, medium="volume") for block in self.blocks]
