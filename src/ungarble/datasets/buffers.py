"""Raw buffers. Until it is deciphered, each is an image of one row of bytes."""

import copy
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from ungarble._core import Array, InputError
from ungarble.datasets.byte_listings import LISTINGS, LONGEST_LISTING, read_listing
from ungarble.datasets.containers.folders import Tree
from ungarble.datasets.containers.numpy_files import write_array
from ungarble.datasets.foreign import is_buffer, passed_over
from ungarble.datasets.form import Form
from ungarble.datasets.local import LocalFile, let_go
from ungarble.datasets.origin import Origin, format_of
from ungarble.datasets.sample_files import (
    NEUTRAL,
    claims_no_format,
    describes_samples,
    with_neutral_suffix,
)
from ungarble.datasets.source import UNTOUCHED, Batch, Block, Edit, Outcome, Skipped, runs
from ungarble.datasets.stacks import Stream

PICTURE_FORMATS = (".png", ".tga", ".tif", ".npy")


class BufferSource:
    """Bytes in memory, a file, or the files of a folder: all, or those with a buffer's suffix.

    Files are mapped, so their size does not matter. A repaired buffer is written a frame at a time,
    as packed samples or in the format that the output names.
    """

    encoded = False
    blocks: Sequence[Block] = ()

    def __init__(
        self, stored: bytes | LocalFile | Tree, origin: Origin, every: bool = True
    ) -> None:
        self._stored, self.origin = stored, origin
        self.forms: Mapping[str, Form] = {}
        self.masks: Mapping[int, Sequence[int]] = {}
        self.others: list[Skipped] = []
        if isinstance(stored, Tree):
            self.others += stored.others
            self.names, self.sizes = list[str](), list[int]()
            for name, size in zip(stored.names, stored.sizes, strict=True):
                if every or is_buffer(name):
                    self.names.append(name)
                    self.sizes.append(size)
                else:
                    self.others.append(passed_over(name))
        else:
            self.names = [origin.name or "0"]
            self.sizes = [len(stored) if isinstance(stored, bytes) else stored.size]
        if not self.names or (not origin.folder and not self.sizes[0]):
            raise InputError(f"no bytes in {origin.address or 'the buffer'}")
        self._files = self.names  # the file that holds each picture
        self.chunks = runs(len(self.names), 1)

    def split(self, counts: Sequence[int]) -> "BufferSource":
        """Return a source in which each file is listed once for each of its pictures."""
        parts, rows = copy.copy(self), np.repeat(np.arange(len(counts)), counts).tolist()
        parts._files, parts.sizes = [self.names[k] for k in rows], [self.sizes[k] for k in rows]
        pairs = zip(self.names, counts, strict=True)
        parts.names = [f"{name}#{k}" if n > 1 else name for name, n in pairs for k in range(n)]
        parts.chunks = runs(len(rows), 1)
        return parts

    def split_as(self, names: Sequence[str]) -> "BufferSource":
        """Split the files as they were when a scan gave their pictures these names."""
        own = set(self.names)
        counts = Counter(name if name in own else name.rpartition("#")[0] for name in names)
        return self.split([counts[name] or 1 for name in self.names])

    def _bytes(self, index: int) -> Array:
        if isinstance(self._stored, bytes):
            return np.frombuffer(self._stored, np.uint8)
        name = self._files[index]
        file = self._stored.file(name) if isinstance(self._stored, Tree) else self._stored
        if not file.size:
            raise InputError("the file is empty")
        if format_of(name) in LISTINGS:
            with Path(file.path).open("rb") as text:
                return np.frombuffer(read_listing(text.read(LONGEST_LISTING + 1)), np.uint8)
        return np.asarray(np.memmap(file.path, np.uint8, "r"))

    def read(self, indices: Sequence[int]) -> Iterator[Batch | Skipped]:
        for index in indices:
            try:
                row = self._bytes(index)
            except (OSError, InputError) as error:
                yield Skipped.because(self.names[index], error)
                continue
            yield Batch(np.array([index]), row[None, None, :, None], Form((1, len(row), 1)))

    def _changed(self, edit: Edit, index: int) -> tuple[Stream, int]:
        """The picture of a buffer, and the number of its frames. Several lie along a first axis."""
        change, buffer = edit.changes[edit.labels[index]], self._bytes(index)[None, None, :, None]
        changes = getattr(change, "frames", [change])

        def frames() -> Iterator[Array]:
            for each in changes:
                frame = each(buffer)
                let_go(buffer)
                yield frame[..., 0] if frame.shape[3] == 1 else frame

        first = next(rest := frames())
        if len(changes) == 1:
            return Stream(first.shape[1:], first.dtype, iter(first)), 1
        shape = (len(changes), *first.shape[1:])
        return Stream(shape, first.dtype, itertools.chain([first], rest)), len(changes)

    def edited(self, edit: Edit) -> list[Array | None]:
        copies: list[Array | None] = []
        for index, item in enumerate(self.read(range(len(self.names)))):
            if isinstance(item, Skipped) or edit.labels[index] == UNTOUCHED:
                copies.append(None if isinstance(item, Skipped) else item.images.flatten())
            else:
                copies.append(self._changed(edit, index)[0].collect())
        return copies

    def save(self, target: Path, edit: Edit) -> Outcome:
        if isinstance(self._stored, Tree):
            return self._save_folder(self._stored, target, edit)
        kind, chosen = format_of(target.name), edit.touched
        if (
            not chosen
            and kind not in NEUTRAL
            and (kind in LISTINGS or kind != format_of(self._files[0]))
        ):
            raise InputError(f"no picture was found to write as {kind}")
        if len(chosen) > 1 and kind != ".tif":
            raise InputError(
                f"there are {len(chosen)} pictures: name a .tif output, or pick one with --only"
            )
        if chosen and not (kind in PICTURE_FORMATS or self._may_hold(target.name, edit, chosen[0])):
            raise InputError(
                f"the picture is not written as {kind}: name a .png, .tga, .tif or .npy output, or "
                "a .raw one for its packed samples"
            )
        with target.open("wb") as file:
            if not chosen:
                file.write(self._bytes(0).data)
            elif kind == ".tif":
                _write_tiff(file, [self._changed(edit, index) for index in chosen])
            else:
                _write(file, kind, *self._changed(edit, chosen[0]))
        if isinstance(self._stored, LocalFile):
            self._stored.lend_mode(target)
        return Outcome()

    def _may_hold(self, name: str, edit: Edit, index: int) -> bool:
        """Tell whether a file of this name may hold the packed samples of a repaired buffer."""
        if claims_no_format(name, self._files[index]) and format_of(name) not in LISTINGS:
            return True
        picture, frames = self._changed(edit, index)
        return describes_samples(name, math.prod(picture.shape[2 + (frames > 1) :]), picture.dtype)

    def _save_folder(self, tree: Tree, target: Path, edit: Edit) -> Outcome:
        outcome, changed = Outcome(), dict[str, list[int]]()
        for index in edit.touched:
            changed.setdefault(self._files[index], []).append(index)
        taken = {*tree.names, *(name.rpartition("/")[0] for name in tree.names)}
        for name, indices in changed.items():
            with suppress(OSError, InputError):  # `contents` reports it
                if not self._may_hold(name, edit, indices[0]):
                    outcome.renamed |= dict.fromkeys(indices, with_neutral_suffix(name, taken))
        renamed = {self._files[index]: name for index, name in outcome.renamed.items()}

        def contents(name: str) -> Iterator[bytes] | None:
            """Yield the samples of a file's pictures, one after another."""
            try:
                streams = [self._changed(edit, index)[0] for index in changed.get(name, ())]
            except (OSError, InputError) as error:
                outcome.include(Outcome.left(name, changed[name], error))
                return None
            return (part.tobytes() for each in streams for part in each.slices) if streams else None

        outcome.missing += tree.write(target, map(contents, tree.names), renamed)
        return outcome


def _write(file: IO[bytes], kind: str, picture: Stream, frames: int) -> None:
    if kind == ".npy":
        write_array(file, picture)
    elif kind == ".png":
        if frames > 1 or picture.dtype not in (np.uint8, np.uint16):
            what = f"{frames:,} frames" if frames > 1 else picture.dtype
            raise InputError(f"PNG cannot hold {what}: name a .tif or .npy output")
        file.write(imagecodecs.png_encode(picture.collect()))
    elif kind == ".tga":
        if frames > 1 or picture.dtype != np.uint8:
            raise InputError("TGA holds one picture of 8 bits: name a .tif or .npy output")
        Image.fromarray(picture.collect()).save(file, "TGA")
    else:
        file.writelines(part.tobytes() for part in picture.slices)


def _write_tiff(file: IO[bytes], pictures: Sequence[tuple[Stream, int]]) -> None:
    size = sum(math.prod(each.shape) * each.dtype.itemsize for each, _ in pictures)
    with tifffile.TiffWriter(file, bigtiff=size > 1 << 31) as writer:
        for picture, frames in pictures:
            channels = picture.shape[2 + (frames > 1) :]
            writer.write(
                (part[0] for part in picture.slices) if frames > 1 else picture.slices,
                shape=picture.shape,
                dtype=picture.dtype,
                photometric="rgb" if channels in ((3,), (4,)) else "minisblack",
                planarconfig="contig" if channels else None,
            )
